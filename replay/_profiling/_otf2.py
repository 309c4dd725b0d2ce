"""A trace of calls and MPI messages in OTF2. Its clock counts the instructions of a pinball."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import otf2  # type: ignore[import-untyped,unused-ignore]

import replay
from replay._profiling._groups import Group
from replay._profiling._mpi_rank import Message
from replay._profiling._parts import divide
from replay._profiling._run import Process, Profiler, Run, Thread
from replay._text import printable
from replay.tracers._tracer import Clock

_ARCHIVE = "traces"
_EVENT_FILE = re.compile(r"\d+\.(def|evt)")
_CHUNK = 256 << 10  # the smallest; each thread has one
_TICKS_PER_SECOND = 10**9
_PARADIGMS = {
    Group.MPI: otf2.Paradigm.MPI,
    Group.OPENMP: otf2.Paradigm.OPENMP,
    Group.OPENMP_RUNTIME: otf2.Paradigm.OPENMP,
}


def _clear(folder: Path) -> None:
    """The library refuses to replace an archive."""
    for path in (folder / _ARCHIVE).glob("*"):
        if _EVENT_FILE.fullmatch(path.name):
            path.unlink()
    if (folder / _ARCHIVE).exists():
        (folder / _ARCHIVE).rmdir()
    for suffix in ".otf2", ".def":
        (folder / f"{_ARCHIVE}{suffix}").unlink(missing_ok=True)


class Archive:
    def __init__(self, run: Run, folder: Path) -> None:
        _clear(folder)
        self._run = run
        self._trace = otf2.writer.Writer(
            str(folder),
            _ARCHIVE,
            chunk_size_events=_CHUNK,
            chunk_size_definitions=_CHUNK,
            timer_resolution=_TICKS_PER_SECOND,
        )
        self._definitions = self._trace.definitions
        self._machine = self._definitions.system_tree_node("machine")
        self._regions: dict[int, Any] = {}
        self._processes: dict[Process, Any] = {}
        self._locations: dict[Thread, Any] = {}
        self._world: Any = None
        self._groups: list[Any] = []
        self._ranks = 0

    def region(self, number: int) -> Any:
        if number not in self._regions:
            function = self._run.functions[number]
            self._regions[number] = self._definitions.region(
                printable(function.name),
                description=printable(f"{function.image}+{function.offset:#x}"),
                paradigm=_PARADIGMS.get(function.group, otf2.Paradigm.COMPILER),
            )
        return self._regions[number]

    def _process(self, name: str) -> Any:
        return self._definitions.location_groups.create(name, system_tree_parent=self._machine)

    def writer(self, thread: Thread) -> Any:
        if thread not in self._locations:
            if thread.process not in self._processes:
                self._processes[thread.process] = self._process("")
            self._locations[thread] = self._definitions.location(
                f"thread {thread.number}", group=self._processes[thread.process]
            )
        return self._trace.event_writer_from_location(self._locations[thread])

    def world(self, peer: int) -> Any:
        """MPI_COMM_WORLD, which gets its members once they are all known."""
        if self._world is None:
            self._groups = [
                self._definitions.group(
                    name, group_type=kind, paradigm=otf2.Paradigm.MPI, members=[]
                )
                for name, kind in (
                    ("MPI ranks", otf2.GroupType.COMM_LOCATIONS),
                    ("MPI_COMM_WORLD", otf2.GroupType.COMM_GROUP),
                )
            ]
            self._world = self._definitions.comm("MPI_COMM_WORLD", group=self._groups[1])
        self._ranks = max(self._ranks, peer + 1)
        return self._world

    def _members(self) -> Iterator[Any]:
        first = {part.identity["rank"]: part.threads[0] for part in divide(self._locations, "rank")}
        for rank in range(max(self._ranks, max(first) + 1)):
            if rank in first:
                yield self._locations[first[rank]]
            else:  # its pinball was not given
                absent = self._definitions.location("thread 0", group=self._process(f"rank {rank}"))
                self._trace.event_writer_from_location(absent)
                yield absent

    def close(self) -> None:
        # Ranks are known only after their first events, and the package's own setters fail.
        for part in divide(self._locations, "process"):
            self._processes[part.threads[0].process]._name = printable(part.label)
        if self._world:
            members = tuple(self._members())
            for group in self._groups:
                group._members = members
        self._trace.close()


class CallTrace(replay.Plugin):
    """Adds one pinball to an archive. `clock` must come before it in the replay."""

    def __init__(self, archive: Archive, profiler: Profiler, max_depth: int | None) -> None:
        self.scope, self.clock = profiler.scope, Clock()
        self._archive, self._profiler, self._max_depth = archive, profiler, max_depth

    def on_calls(self, batch: replay.CallBatch) -> None:
        run = self._profiler.run
        addresses, index = np.unique(batch.function, return_inverse=True)
        numbers = run.functions.numbers(list(map(batch.symbols.locate, addresses)))[index]
        rows = run.shown[numbers] != 0 if run.shown else np.ones(len(batch), np.bool_)
        if self._max_depth is not None:
            rows &= batch.depth <= self._max_depth
        writer = self._archive.writer(self._profiler.threads[batch.tid])
        regions = {each: self._archive.region(each) for each in np.unique(numbers[rows]).tolist()}
        times = batch.position[rows] + self.clock.to_run_time(batch.pid)
        columns = times.tolist(), batch.is_return[rows].tolist(), numbers[rows].tolist()
        changes = writer.enter, writer.leave
        for time, is_return, number in zip(*columns, strict=True):
            changes[is_return](time, regions[number])

    def add_message(self, stop: replay.Stop, message: Message) -> None:
        transfer = message.transfer
        if transfer.peer is not None and message.tag >= 0 and transfer.size != "unknown":
            writer = self._archive.writer(self._profiler.threads[stop.tid])
            write = writer.mpi_send if transfer.direction == "send" else writer.mpi_recv
            time = stop.position + self.clock.to_run_time(stop.pid)
            write(
                time, transfer.peer, self._archive.world(transfer.peer), message.tag, message.size
            )
