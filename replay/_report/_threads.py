"""Who ran when, in a size that depends on neither the length of the run nor its threads."""

from dataclasses import dataclass, field

from pinballs import ProcessInfo
from replay._events import Event, Process, Signal, Slice, Thread
from replay._plugin import Plugin, Scope
from replay._report._figures import Data
from replay._text import command_line, counted, signal_name

MOST_LANES = 32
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


def _lanes(processes: list[ProcessInfo]) -> tuple[dict[tuple[int, int], _Lane], _Lane]:
    """One for each of the busiest threads, and one for the rest."""
    threads = [(process, thread) for process in processes for thread in process["threads"]]
    busiest = sorted(range(len(threads)), key=lambda number: -threads[number][1]["instructions"])
    kept = busiest if len(busiest) <= MOST_LANES else busiest[: MOST_LANES - 1]
    lanes = {}
    for process, thread in (threads[number] for number in sorted(kept)):
        pid, tid, name = process["pid"], thread["tid"], process["program"].rpartition("/")[2]
        label = f"{pid} {name}" if tid == pid else f"{pid} {name}, thread {tid}"
        lanes[pid, tid] = _Lane(label, pid, tid, command_line(process["argv"]))
    return lanes, _Lane(counted(len(threads) - len(kept), "other thread"))


class Timeline(Plugin):
    def __init__(
        self, processes: list[ProcessInfo], scope: Scope, time: range, most_spans: int
    ) -> None:
        self.scope = scope
        self._lanes, self._others = _lanes(processes)
        self._time, self._now = time, time.start
        # Two spans in a row reach further than the grain, which bounds their number.
        parts = min(_FINEST, most_spans // (2 * (len(self._lanes) + 1)))
        self._grain = len(time) // max(parts, 1)

    def _lane(self, event: Event) -> _Lane:
        return self._lanes.get((event.pid, event.tid), self._others)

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
        how = f"exits with {process.exit_status}"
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
                "end": max(lane.end or self._now, lane.spans[-1][1] if lane.spans else 0),
                "instructions": sum(ran for _, _, ran in lane.spans),
                "marks": list(lane.marks.values()),
            }
            for lane in (*self._lanes.values(), self._others)
            if lane.spans or lane.marks
        ]
