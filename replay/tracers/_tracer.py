"""What all tracers have in common."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

import replay


def escape(untrusted: str) -> str:
    """Leaves nothing that could break a line, steer a terminal, or fail to be UTF-8."""
    if untrusted.isprintable():
        return untrusted
    return "".join(map(_escape_character, untrusted))


def _escape_character(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # stands for a byte
        return f"\\x{ord(character) & 0xFF:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


@dataclass(frozen=True, kw_only=True)
class Options:
    scope: replay.Scope = field(default_factory=replay.Scope)
    names: dict[int, str] = field(default_factory=dict)
    """Of the processes, by pid."""
    has_threads: bool = False
    """Whether the run has several threads, so that each line of text must name its own."""
    ends_early: bool = False
    """Whether it is a region whose exit is made up."""
    lines: bool = False
    max_depth: int | None = None
    string_limit: int = 32
    syscalls: frozenset[str] | None = None
    hidden_syscalls: frozenset[str] = frozenset()

    def shows_syscall(self, name: str) -> bool:
        return name not in self.hidden_syscalls and (self.syscalls is None or name in self.syscalls)

    def prefix(self, tid: int) -> str:
        return f"[pid {tid:5}] " if self.has_threads else ""


class Tracer(replay.Plugin):
    is_empty = True
    """Whether the scope has held nothing to trace so far."""

    def helpers(self) -> list[replay.Plugin]:
        """The plugins that must come before it in the same replay."""
        return []

    def remark(self) -> str | None:
        """What the user should know once the trace is written."""
        if self.region and self.region.warmup > self.scope.start:
            return f"positions below {self.region.warmup:,} are the warm-up; --start leaves it out"
        return None

    def close(self) -> None:
        """Writes what makes the trace a whole file, however the replay has ended."""


class Clock(replay.Plugin):
    """Turns the position of a process that is at, or just past, its latest slice into times.

    It is a plugin of its own because it must also see what lies outside the tracer's scope.
    """

    def __init__(self) -> None:
        self.now = 0
        """The instructions of all processes, up to the end of the latest slice."""
        self._positions: dict[int, int] = {}
        self._retired: dict[int, int] = {}
        self._running: int | None = None

    def on_thread_switch(self, switch: replay.Switch) -> None:
        self._running = switch.tid

    def on_process_start(self, process: replay.Process) -> None:
        self._positions[process.pid] = process.position

    def on_slice(self, piece: replay.Slice) -> None:
        self.now += piece.instructions
        self._positions[piece.pid] = piece.position + piece.instructions
        self._retired[piece.tid] = self._retired.get(piece.tid, 0) + piece.instructions

    def to_run_time(self, pid: int) -> int:
        """What to add to a position, for the instructions of all processes."""
        return self.now - self._positions.get(pid, 0)

    def thread_times(self, batch: replay.CallBatch) -> NDArray[np.int64]:
        """How many instructions the batch's own thread had retired at each row."""
        since_slice = batch.position - self._positions.get(batch.pid, 0)
        return self._retired.get(batch.tid, 0) + since_slice * (batch.tid == self._running)


class WindowEnd(replay.Plugin):
    """Ends the replay once the processes that reach a window have all passed it, or ended."""

    def __init__(self, process: int | None, start: int, end: int, processes: int) -> None:
        self.scope = replay.Scope(process=process)
        self._start, self._awaited = start, processes
        self._passed: set[int] = set()
        self.at_position(end, self._pass)

    def _pass(self, stop: replay.Stop) -> None:
        self._passed.add(stop.pid)
        self._count(stop)

    def on_process_end(self, process: replay.Process) -> None:
        if process.pid in self._passed:
            self._passed.remove(process.pid)  # another process may get the id
        else:
            self._count(process)

    def _count(self, event: replay.Stop | replay.Process) -> None:
        if event.position > self._start:
            self._awaited -= 1
            if not self._awaited:
                self.end_replay()
