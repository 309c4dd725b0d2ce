"""The batched hooks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from replay._analysis._names import extent_at
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._batches import (
    Batch,
    BlockBatch,
    BranchBatch,
    CallBatch,
    CallKind,
    InstructionBatch,
    MemoryBatch,
)
from replay._events import Registers
from replay._images import Symbols, function_starts, unwind
from replay._state import Process, Space
from replay._stream import (
    BLOCK_COLUMNS,
    CALL_VALUES,
    Block,
    CallStack,
    Columns,
    Decoder,
    Functions,
    Stretch,
)

_SLOT, _DEEPEST_SEED = 8, 1 << 20
_VALUES = frozenset(CALL_VALUES.names or ())


class _Follower:
    """One plugin's call stack for one thread."""

    def __init__(self, with_values: bool) -> None:
        self.stack = CallStack(with_values)
        self.edges: Edges | None = None
        self.interrupted_at: int | None = None
        """The pc, from a signal until its handler is about to run."""


class Batching:
    def __init__(self, stage: Stage, decoders: WeakKeyDictionary[Space, Decoder]) -> None:
        self._stage, self._decoders = stage, decoders
        self._unfinished: dict[Subscription, Block] = {}
        self._followers: dict[tuple[Subscription, int], _Follower] = {}
        self._functions: WeakKeyDictionary[Symbols, Functions] = WeakKeyDictionary()

    def _batch(
        self,
        cls: type[Batch],
        process: Process,
        tid: int,
        rows: int,
        compute: Callable[[str], NDArray[Any]],
    ) -> Batch:
        symbols, code = process.space.symbols, self._decoders[process.space].code
        return cls(
            pid=process.pid, tid=tid, symbols=symbols, code=code, _rows=rows, _compute=compute
        )

    def _table(self, cls: type[Batch], process: Process, tid: int, columns: Columns) -> Batch:
        return self._batch(cls, process, tid, len(columns["pc"]), columns.__getitem__)

    def _deliver(self, owner: Subscription, name: str, batch: Batch) -> None:
        if len(batch):
            self._stage.call(owner, owner.hooks[name], batch, None)

    def _shared_batch(self, name: str, process: Process, tid: int, part: Stretch) -> Batch:
        if name == "on_branches":
            return self._table(BranchBatch, process, tid, part.branches())
        if name == "on_memory":
            return self._batch(
                MemoryBatch, process, tid, part.reading.access_count, part.access_column
            )
        rows = part.reading.instruction_count
        return self._batch(InstructionBatch, process, tid, rows, part.instruction_column)

    def ran(self, process: Process, tid: int, stretch: Stretch, audience: Audience) -> None:
        parts: dict[Edges | None, Stretch] = {None: stretch}
        shared: dict[tuple[str, Edges | None], Batch] = {}
        for owner, edges in audience.items():
            for name in owner.batch_hooks:
                if name == "on_calls":
                    self._follow(owner, process, tid, stretch, edges)
                    continue
                if edges not in parts:
                    parts[edges] = stretch.select(edges or ())
                if name == "on_blocks":
                    columns = parts[edges].blocks(self._unfinished.setdefault(owner, Block()))
                    self._deliver(owner, name, self._table(BlockBatch, process, tid, columns))
                    continue
                if (name, edges) not in shared:
                    shared[name, edges] = self._shared_batch(name, process, tid, parts[edges])
                self._deliver(owner, name, shared[name, edges])

    def cut_blocks(self, process: Process, tid: int, owners: Iterable[Subscription]) -> None:
        for owner in owners:
            block = self._unfinished.pop(owner, None)
            if block and block.instructions:
                row = {
                    name: np.array([getattr(block, name)], t) for name, t in BLOCK_COLUMNS.items()
                }
                self._deliver(owner, "on_blocks", self._table(BlockBatch, process, tid, row))

    def _functions_of(self, process: Process) -> Functions:
        symbols = process.space.symbols
        if symbols not in self._functions:
            self._functions[symbols] = Functions(*function_starts(symbols))
        return self._functions[symbols]

    def _deliver_calls(
        self, owner: Subscription, follower: _Follower, process: Process, tid: int
    ) -> None:
        columns = follower.stack.take()
        if follower.edges is not None:
            edges = np.array(follower.edges, np.uint64)
            inside = np.searchsorted(edges, columns["function"], "right") % 2 == 1
            columns = {name: column[inside] for name, column in columns.items()}
        batch = self._table(CallBatch, process, tid, columns)
        self._deliver(
            owner, "on_calls", batch if owner.call_values else replace(batch, _absent=_VALUES)
        )

    def _follow(
        self, owner: Subscription, process: Process, tid: int, stretch: Stretch, edges: Edges | None
    ) -> None:
        if follower := self._followers.get((owner, tid)):
            follower.edges = edges
            follower.stack.follow(stretch, self._functions_of(process))
            self._deliver_calls(owner, follower, process, tid)

    def needs_registers(self, tid: int, audience: Iterable[Subscription]) -> bool:
        """Whether `settle_calls` must see the thread before it runs."""
        followers = (self._followers.get((s, tid)) for s in audience if "on_calls" in s.hooks)
        return any(each is None or each.interrupted_at is not None for each in followers)

    def settle_calls(self, process: Process, tid: int, audience: Audience) -> None:
        """Enters the functions that the thread is in without having called them."""
        if not self.needs_registers(tid, audience):
            return
        space, functions, now = process.space, self._functions_of(process), process.position
        registers = space.machine.registers()
        # Until it has set up its stack, a thread seems to be in its creator's frames.
        is_new = tid in process.unstarted
        for owner in (each for each in audience if "on_calls" in each.hooks):
            follower = self._followers.get((owner, tid))
            if follower is None:
                follower = self._followers[owner, tid] = _Follower(owner.call_values)
                for function, slot in reversed(
                    _live_frames(space, registers, 1 if is_new else _DEEPEST_SEED)
                ):
                    follower.stack.enter(functions, now, 0, function, slot, CallKind.CUT)
            elif follower.interrupted_at is not None:
                pc, follower.interrupted_at = follower.interrupted_at, None
                follower.stack.enter(
                    functions, now, pc, registers.rip, registers.rsp, CallKind.SIGNAL
                )
            follower.edges = audience[owner]
            self._deliver_calls(owner, follower, process, tid)

    def interrupt(self, tid: int, pc: int, owners: Iterable[Subscription]) -> None:
        for owner in owners:
            if follower := self._followers.get((owner, tid)):
                follower.interrupted_at = pc

    def cut_calls(self, process: Process, tid: int, owners: Iterable[Subscription]) -> None:
        for owner in owners:
            if follower := self._followers.pop((owner, tid), None):
                follower.stack.cut(process.position)
                self._deliver_calls(owner, follower, process, tid)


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
