"""The replays of one of the two runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._errors import UnreadableError, UsageError
from replay._events import ImageEvent, Stop, Syscall, Thread
from replay._images import Symbols, is_system_image
from replay._plugin import Plugin, Scope
from replay.debug._diff._flow import Hasher, Hashes, Lister
from replay.debug._diff._inputs import Log
from replay.debug._diff._layout import Layout
from replay.debug._explain._recent import data_of
from replay.debug._explain._run import Run
from replay.debug._explain._stacks import Place, stack_of

Moment = tuple[int, int]
"""A process and a position."""
_LONGEST_VALUE = 1 << 17


class Snapshot(NamedTuple):
    order: int
    """Among the snapshots of the run, in all its processes."""
    stack: list[Place]
    symbols: Symbols
    code: bytes


def matches(path: str, wanted: str) -> bool:
    return path == wanted or bool(re.match(re.escape(wanted) + "([.-]|$)", path.rpartition("/")[2]))


class _Names(Plugin):
    """Follows which thread has each id."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._starts: Counter[int] = Counter()

    def on_thread_start(self, thread: Thread) -> None:
        self._starts[thread.tid] += 1

    def __call__(self, tid: int) -> str:
        return self._layout.name_of(tid, self._starts[tid] - 1) or ""

    def on_finish(self) -> None:
        self._starts.clear()


class _Setup(Plugin):
    def __init__(self) -> None:
        self.environment: dict[str, str] = {}
        self.build_ids: dict[str, str | None] = {}
        self._first = self.at_position(0, self._read_environment)

    def on_image_load(self, event: ImageEvent) -> None:
        self.build_ids[event.image.path] = event.image.build_id

    def _read_environment(self, stop: Stop) -> None:
        self._first.cancel()
        with suppress(UnreadableError):
            slot = stop.registers.rsp + 8 * (stop.read_int(stop.registers.rsp) + 2)
            while address := stop.read_int(slot):
                name, _, value = stop.read_string(address, _LONGEST_VALUE).partition("=")
                self.environment[name], slot = value, slot + 8


class _Visit(Plugin):
    """Stops at some positions of a process."""

    def __init__(self, pid: int, positions: Iterable[int], hook: Callable[[Stop], None]) -> None:
        self.scope = Scope(process=pid)
        for position in positions:
            self.at_position(position, hook)


class _Transfer(Plugin):
    def __init__(self, moment: Moment, hook: Callable[[Syscall], None]) -> None:
        self.scope = Scope(process=moment[0], start=moment[1], length=2)
        self._hook = hook

    def on_syscall(self, call: Syscall) -> None:
        self._hook(call)


class _Deadline(Plugin):
    """Ends the replay once each of the processes has got to its position."""

    def __init__(self, pid: int, position: int, waiting: set[int]) -> None:
        self.scope = Scope(process=pid)
        self.at_position(position, partial(self._arrive, waiting))

    def _arrive(self, waiting: set[int], stop: Stop) -> None:
        waiting.discard(stop.pid)
        if not waiting:
            self.end_replay()


def _deadlines(moments: Iterable[Moment]) -> list[Plugin]:
    latest = dict(sorted(moments))
    waiting = set(latest)
    return [_Deadline(pid, position, waiting) for pid, position in latest.items()]


class Side:
    def __init__(self, run: Run) -> None:
        self.run, self.layout = run, Layout(run)
        self._names, self.setup = _Names(self.layout), _Setup()
        self.log = Log(self._names)
        self.hashes: dict[str, dict[str, Hashes]] = {}
        """By the image's path, and by thread."""
        self.snapshots: dict[Moment, Snapshot] = {}
        self.data: dict[Moment, bytes] = {}

    def images(self, wanted: Sequence[str], everything: bool) -> list[str]:
        files = sorted(self.layout.code_files)
        if everything or wanted:
            return [f for f in files if everything or any(matches(f, name) for name in wanted)]
        own = [path for path in files if not is_system_image(path)]
        return own or [path for path in files if path in self.layout.programs]

    def survey(self, images: Sequence[str]) -> None:
        hashers = {path: Hasher(path, self._names) for path in images}
        # A file can be mapped as code and yet be no image, which is found out only at the end.
        with suppress(UsageError):
            self.run.replay([self._names, self.setup, self.log, *hashers.values()])
        self.hashes = {p: h.threads for p, h in hashers.items() if p in self.setup.build_ids}

    def list_branches(
        self, stretches: dict[tuple[str, str], int]
    ) -> dict[tuple[str, str], NDArray[np.uint64]]:
        """The keys are images and threads."""
        windows: dict[tuple[str, int], dict[str, range]] = {}
        for (path, name), number in stretches.items():
            hashes = self.hashes.get(path, {}).get(name)
            if hashes and number < len(hashes.starts):
                task = self.layout.tasks[name]
                start, end, *_ = *hashes.starts[number : number + 2], task.end
                windows.setdefault((path, task.pid), {})[name] = range(start, end)
        listers, ends = {}, []
        for (path, pid), threads in windows.items():
            start = min(window.start for window in threads.values())
            end = max(window.stop for window in threads.values())
            scope = Scope(process=pid, image=path, start=start, length=end - start)
            starts = {name: window.start for name, window in threads.items()}
            listers[path, pid] = Lister(scope, self._names, starts)
            ends.append((pid, end))
        if listers:
            self.run.replay([self._names, *listers.values(), *_deadlines(ends)])
        return {
            (path, name): listers[path, pid].table(name)
            for (path, pid), threads in windows.items()
            for name in threads
        }

    def visit(self, moments: set[Moment], transfers: set[Moment]) -> None:
        """Takes a snapshot at each moment, and the data of the system calls at `transfers`."""
        waiting = {(False, moment) for moment in moments} | {(True, each) for each in transfers}

        def arrive(stop: Stop) -> None:
            moment = stop.pid, stop.position
            if isinstance(stop, Syscall):
                self.data[moment] = data_of(stop)
            else:
                self._snapshot(stop)
            waiting.discard((isinstance(stop, Syscall), moment))
            if not waiting:
                plugins[0].end_replay()

        plugins: list[Plugin] = [_Transfer(moment, arrive) for moment in transfers]
        for pid in {pid for pid, _ in moments}:
            plugins.append(_Visit(pid, (at for of, at in moments if of == pid), arrive))
        if plugins:
            self.run.replay(plugins)

    def _snapshot(self, stop: Stop) -> None:
        code = b""
        with suppress(UnreadableError):
            while len(code) < 15:
                code += stop.read(stop.registers.rip + len(code), 1)
        snapshot = Snapshot(len(self.snapshots), stack_of(stop), stop.symbols, code)
        self.snapshots.setdefault((stop.pid, stop.position), snapshot)
