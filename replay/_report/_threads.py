"""Who ran when, in a size that depends on neither the length of the run nor its threads."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pinballs import ProcessInfo
from replay._events import Event, Process, Signal, Slice, Thread
from replay._plugin import Plugin, Scope
from replay._report._figures import Data
from replay._text import command_line, signal_name

MOST_LANES = 32
_SHARE_OF_THE_BUSY = 0.01
_FINEST = 1000
"""Parts of the time axis that a window can tell apart."""
_MARKS_OF_A_KIND = 100


@dataclass
class _Lane:
    label: str
    pid: int | None = None
    tid: int | None = None
    command: str | None = None
    start: int | None = None
    end: int | None = None
    spans: list[list[int]] = field(default_factory=list)
    """Start, end, and how many instructions it ran between them."""
    marks: dict[tuple[str, int], Data] = field(default_factory=dict)


class _Task(NamedTuple):
    pid: int
    tid: int
    program: str
    argv: list[str]
    instructions: int


def _weight(tasks: list[_Task]) -> int:
    return sum(task.instructions for task in tasks)


def _groups(tasks: list[_Task]) -> list[list[_Task]]:
    """If there are too many, only the busy stay alone, and the rest go by their programs."""
    if len(tasks) <= MOST_LANES:
        return [[task] for task in tasks]
    least = _weight(tasks) * _SHARE_OF_THE_BUSY
    busy = heapq.nlargest(MOST_LANES // 2, range(len(tasks)), lambda n: tasks[n].instructions)
    by_key: dict[int | str, list[_Task]] = {}
    for number, task in enumerate(tasks):
        is_alone = number in busy and task.instructions >= least
        by_key.setdefault(number if is_alone else task.program, []).append(task)
    if len(by_key) <= MOST_LANES:
        return list(by_key.values())
    kept = heapq.nlargest(MOST_LANES - 1, by_key, lambda key: _weight(by_key[key]))
    rest = [task for key, group in by_key.items() if key not in kept for task in group]
    return [*(group for key, group in by_key.items() if key in kept), rest]


def _lane_for(tasks: list[_Task]) -> _Lane:
    pid, tid, program, argv, _ = tasks[0]
    if len(tasks) == 1:
        label = f"{pid} {program}" if tid == pid else f"{pid} {program}, thread {tid}"
        return _Lane(label, pid, tid, command_line(argv))
    what = "processes" if all(task.pid == task.tid for task in tasks) else "threads"
    if any(task.program != program for task in tasks):
        return _Lane(f"{len(tasks):,} other {what}")
    return _Lane(f"{len(tasks):,} {what} of {program}")


def _tasks(processes: list[ProcessInfo]) -> Iterator[_Task]:
    for process in processes:
        pid, program = process["pid"], process["program"].rpartition("/")[2]
        for thread in process["threads"]:
            yield _Task(pid, thread["tid"], program, process["argv"], thread["instructions"])


class Timeline(Plugin):
    def __init__(
        self,
        processes: list[ProcessInfo],
        scope: Scope,
        time: range,
        most_spans: int,
        ends_early: bool = False,
    ) -> None:
        self.scope, self._ends_early = scope, ends_early
        groups = _groups(list(_tasks(processes)))
        # A recording that is still going on can have threads that were not yet listed.
        self._lanes = [*map(_lane_for, groups), _Lane("other threads")]
        self._numbers = {
            (task.pid, task.tid): number for number, group in enumerate(groups) for task in group
        }
        self._time, self._now = time, time.start
        # Two spans in a row reach further than the grain, which bounds their number.
        parts = min(_FINEST, most_spans // (2 * len(self._lanes)))
        self._grain = len(time) // max(parts, 1)

    def _lane(self, event: Event) -> _Lane:
        return self._lanes[self._numbers.get((event.pid, event.tid), -1)]

    def _mark(self, event: Event, kind: str, text: str) -> None:
        elapsed = event.position - self.scope.start
        if elapsed < 0 or (self.scope.length is not None and elapsed > self.scope.length):
            return
        part = (self._now - self._time.start) * _MARKS_OF_A_KIND // max(len(self._time), 1)
        mark = {"at": self._now, "kind": kind, "text": text, "count": 0}
        self._lane(event).marks.setdefault((kind, part), mark)["count"] += 1

    def on_slice(self, piece: Slice) -> None:
        start, spans = self._now, self._lane(piece).spans
        self._now += piece.instructions
        if spans and (
            spans[-1][0] + spans[-1][2] == start or self._now - spans[-1][0] <= self._grain
        ):
            spans[-1][1:] = self._now, spans[-1][2] + piece.instructions
        else:
            spans.append([start, self._now, piece.instructions])

    def on_thread_start(self, thread: Thread) -> None:
        lane = self._lane(thread)
        lane.start, lane.end = self._now if lane.start is None else lane.start, None

    def on_thread_end(self, thread: Thread) -> None:
        self._lane(thread).end = self._now

    def on_process_start(self, process: Process) -> None:
        self._mark(process, "start", f"{process.pid} starts")

    def on_exec(self, process: Process) -> None:
        self._mark(process, "exec", f"{process.pid} runs {command_line(process.argv)}")

    def on_process_end(self, process: Process) -> None:
        how = (
            "reaches the region's end" if self._ends_early else f"exits with {process.exit_status}"
        )
        if process.signal:
            how = f"is killed by {signal_name(process.signal)}"
        self._mark(process, "end", f"{process.pid} {how}")

    def on_signal(self, signal: Signal) -> None:
        self._mark(signal, "signal", f"{signal.tid} gets {signal.name}")

    def data(self) -> list[Data]:
        return [
            {
                **vars(lane),
                "start": self._time.start if lane.start is None else lane.start,
                "end": self._now if lane.end is None else lane.end,
                "instructions": sum(ran for _, _, ran in lane.spans),
                "marks": list(lane.marks.values()),
            }
            for lane in self._lanes
            if lane.spans or lane.marks
        ]
