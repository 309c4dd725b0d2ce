"""The call stacks of threads, for `on_calls` and `on_call_tree`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from replay._analysis._batching import Batching, rows_within
from replay._analysis._names import extent_at
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._analysis._timing import CallTimer, Timing
from replay._analysis._trees import GrowingTree
from replay._backend import Backend
from replay._batches import CallBatch, CallKind
from replay._events import Registers
from replay._images import Image, Symbols, function_starts, unwind
from replay._state import Process, Space
from replay._stream import CALL_VALUES, CallStack, Functions, Stretch

_SLOT, _DEEPEST_SEED = 8, 1 << 20
_VALUES = frozenset(CALL_VALUES.names or ())

_Key = tuple[Subscription, str, int]
"""The plugin, its hook, and the thread."""


class _Follower:
    def __init__(self, owner: Subscription, hook: str, backend: Backend) -> None:
        self.growing = GrowingTree(owner.demand) if owner.demand and hook != "on_calls" else None
        self.stack = backend.call_stack(
            owner.call_values, self.growing.tree if self.growing else None
        )
        self.edges: Edges | None = None
        self.interrupted_at: int | None = None
        """The pc, from a signal until its handler is about to run."""
        self.timing: Timing | None = None
        if self.growing and owner.demand and isinstance(owner.plugin, CallTimer):
            self.timing = Timing(owner.plugin, owner.demand, self.growing.tree)


class Following:
    backend: Backend

    def __init__(self, stage: Stage, batching: Batching) -> None:
        self._stage, self._batching = stage, batching
        self._followers: dict[_Key, _Follower] = {}
        self._functions: WeakKeyDictionary[Symbols, Functions] = WeakKeyDictionary()
        self.is_warming = False
        """In a region's warm-up the models run, but nothing comes of them, and no tree grows."""

    def _keys(self, owners: Iterable[Subscription], tid: int) -> Iterator[_Key]:
        hooks = ("on_calls",) if self.is_warming else ("on_calls", "on_call_tree")
        return ((owner, hook, tid) for owner in owners for hook in hooks if hook in owner.hooks)

    def functions(self, space: Space) -> Functions:
        if space.symbols not in self._functions:
            self._functions[space.symbols] = self.backend.functions(*function_starts(space.symbols))
        return self._functions[space.symbols]

    def tree_stack(self, owner: Subscription, process: Process, tid: int) -> CallStack | None:
        """The stack that feeds the thread's tree, for whoever is about to feed it."""
        follower = self._followers.get((owner, "on_call_tree", tid))
        if follower and follower.growing:
            follower.growing.use(process.space.symbols)
        if follower and follower.timing:
            follower.timing.aim(process.space.symbols, follower.edges)
        return follower.stack if follower else None

    def _deliver(self, key: _Key, follower: _Follower, process: Process) -> None:
        owner, hook, tid = key
        if follower.growing:
            return
        columns = rows_within(follower.stack.take(), "function", follower.edges)
        batch = self._batching.table(CallBatch, process, tid, columns)
        self._batching.deliver(
            owner, hook, batch if owner.call_values else replace(batch, _absent=_VALUES)
        )

    def follow(
        self,
        owner: Subscription,
        hook: str,
        process: Process,
        tid: int,
        stretch: Stretch,
        is_alone: bool,
    ) -> None:
        if follower := self._followers.get((owner, hook, tid)):
            follow = follower.stack.follow_alone if is_alone else follower.stack.follow
            follow(stretch, self.functions(process.space))
            self._deliver((owner, hook, tid), follower, process)

    def prepare(self, tid: int, audience: Audience) -> bool:
        """Returns whether `settle` must see the thread before it runs."""
        is_unsettled = False
        for key in self._keys(audience, tid):
            if follower := self._followers.get(key):
                follower.edges = audience[key[0]]
            is_unsettled |= follower is None or follower.interrupted_at is not None
        return is_unsettled

    def settle(self, process: Process, tid: int, audience: Audience) -> None:
        """Enters the functions that the thread is in without having called them."""
        if not self.prepare(tid, audience):
            return
        space, now = process.space, process.position
        functions, registers = self.functions(space), space.machine.registers()
        # Until it has set up its stack, a thread seems to be in its creator's frames.
        limit = 1 if tid in process.unstarted else _DEEPEST_SEED
        for key in self._keys(audience, tid):
            is_new = key not in self._followers
            follower = self._followers[key] = self._followers.get(key) or _Follower(
                *key[:2], self.backend
            )
            if follower.growing:
                follower.growing.use(space.symbols)
            if follower.timing:
                follower.timing.aim(space.symbols, audience[key[0]])
            if is_new:
                for function, slot in reversed(_live_frames(space, registers, limit)):
                    follower.stack.enter(functions, now, 0, function, slot, CallKind.CUT)
            elif follower.interrupted_at is not None:
                pc, follower.interrupted_at = follower.interrupted_at, None
                follower.stack.enter(
                    functions, now, pc, registers.rip, registers.rsp, CallKind.SIGNAL
                )
            follower.edges = audience[key[0]]
            self._deliver(key, follower, process)

    def interrupt(self, tid: int, pc: int, owners: Iterable[Subscription]) -> None:
        for follower in filter(None, map(self._followers.get, self._keys(owners, tid))):
            follower.interrupted_at = pc

    def retire(self, process: Process, image: Image) -> None:
        for (_, _, tid), follower in self._followers.items():
            if follower.growing and tid in process.threads:
                follower.growing.tree.retire(image.start, image.end)

    def cut(self, process: Process, tid: int, owners: Iterable[Subscription]) -> None:
        for key in self._keys(owners, tid):
            if follower := self._followers.pop(key, None):
                if follower.timing:
                    follower.timing.before_cut()
                follower.stack.cut(process.position)
                if follower.timing:
                    follower.timing.after_cut(process.pid, tid)
                self._deliver(key, follower, process)
                if follower.growing:
                    tree = follower.growing.finish(process.pid, tid, process.position)
                    self._stage.call(key[0], key[0].hooks["on_call_tree"], tree, None)


def _live_frames(space: Space, registers: Registers, limit: int) -> list[tuple[int, int]]:
    """Each function on the stack and the place of its return address, innermost first."""
    frames: list[tuple[int, int]] = []
    slot, is_exact = registers.rsp, True
    for frame in unwind(space.symbols, registers, space.machine.read, limit):
        slot = frame.cfa - _SLOT if frame.cfa else slot + _SLOT * bool(frames)
        if not frame.is_signal:
            frames.append((extent_at(space.symbols, frame.pc - (not is_exact))[0], slot))
        is_exact = frame.is_signal
    return frames
