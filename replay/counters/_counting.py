"""Counts the events of a whole pinball."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count as count_up

from pinballs import PinballError, ProcessInfo, Reader
from replay._costs._processor import Processor
from replay._costs._tables import CallTree, Costs
from replay._engine import Engine
from replay._errors import DivergenceError, UsageError
from replay._plugin import Plugin, Scope
from replay._selection import check_scopes, processes_with
from replay._text import suggestion
from replay.counters._breakdown import Breakdown, Part
from replay.counters._listing import NOT_OFFERED
from replay.counters._metrics import Names, Selection, split
from replay.counters._recorded import RecordedSensors
from replay.counters._regions import FunctionRegions, Markers, Stays
from replay.counters._replay_set import ReplayEventSet
from replay.counters._values import Counts, Region, Row, Value, Values

_Path = str | os.PathLike[str]
_SPLITS = "process", "thread", "function", "interval"
_USUAL_INTERVALS, _MOST_INTERVALS = 25, 10**6
_NOT_RECORDED = (
    "it is not among the recorded sensors, which `pinball info` lists;"
    " `pinball counters --list` says whether `record --sensor EVENT` can have it"
)


@dataclass(frozen=True, kw_only=True)
class Request:
    events: Names
    by: Names = ()
    interval: int | None = None
    regions: Sequence[str] = ()
    scope: Scope = field(default_factory=Scope)
    processor: Processor = field(default_factory=Processor)
    debug_folders: Sequence[_Path] = ()


class _Counter(ReplayEventSet):
    breakdown: Breakdown | None = None

    def __init__(self, request: Request, recorded: Values, has_sensors: bool) -> None:
        self._recorded, self._has_sensors = recorded, has_sensors
        super().__init__(request.events, scope=request.scope, processor=request.processor)

    def _unavailable(self, name: str) -> Value:
        """This machine need not know the sensors of the one that recorded."""
        if name in self._recorded:
            return self._recorded[name]
        value = super()._unavailable(name)
        is_left_out = self._has_sensors and name not in NOT_OFFERED
        return replace(value, reason=_NOT_RECORDED) if is_left_out else value

    def on_costs(self, costs: Costs) -> None:
        super().on_costs(costs)
        if self.breakdown:
            self.breakdown.add(costs)


class _TreeCounter(_Counter):
    """One plugin has one modelled core, so that its regions and its totals agree."""

    functions: FunctionRegions

    def on_call_tree(self, tree: CallTree) -> None:
        self.functions.add(tree)


def _splits(request: Request) -> set[str]:
    by = set(split(request.by))
    for word in sorted(by - set(_SPLITS)):
        raise UsageError(f"cannot split a run by {word}\n{suggestion(word, _SPLITS)}")
    if request.interval is not None:
        if request.interval < 1 or request.interval % 1:
            raise UsageError("an interval must be a whole number of instructions, at least one")
        by.add("interval")
    # Positions and threads belong to a process.
    return by | {"process"} if by & {"thread", "interval"} else by


def _round_interval(instructions: int) -> int:
    sizes = (int(digit * 10**power) for power in count_up() for digit in (1, 2, 5))
    return next(size for size in sizes if size * _USUAL_INTERVALS >= instructions)


def _interval(request: Request, processes: list[ProcessInfo]) -> int:
    start, length = request.scope.start, request.scope.length
    spans = [len(range(start, each["instructions"])[:length]) for each in processes]
    if request.interval is None:
        return _round_interval(max(spans, default=0))
    if sum(spans) > request.interval * _MOST_INTERVALS:
        raise UsageError(
            f"that makes more than {_MOST_INTERVALS:,} intervals\n"
            "choose longer ones, or a part of the run with --start and --length"
        )
    return int(request.interval)


class Counting:
    """After `run`, even one that a cut-off pinball ended, `result` has all that was counted."""

    def __init__(self, path: _Path, request: Request) -> None:
        self._path, self._request, self._by = path, request, _splits(request)
        scope = request.scope
        if request.regions and (scope.image or scope.function):
            raise UsageError(
                "a region counts all that it calls, so it cannot be limited to an image or function"
            )
        with Reader(path) as reader:
            self._info = reader.info()
            check_scopes(reader, [scope])
            self.processes = processes_with(scope.process, reader.name, self._info)
            self._sensors = RecordedSensors(reader, Selection(request.events).events, scope)
        cls = _TreeCounter if request.regions else _Counter
        self._counter = counter = cls(
            request, self._sensors.too_coarse(), bool(self._info["sensors"])
        )
        if "interval" in self._by:
            counter.interval = _interval(request, self.processes)
        if self._by:
            names = counter.counted_events
            counter.breakdown = Breakdown(self._by, names, scope.start, counter.interval)
        self._markers = Markers(counter)
        self._functions = FunctionRegions(request.regions, counter.counted_events)
        if isinstance(counter, _TreeCounter):
            counter.functions = self._functions
        self._never_called: list[str] = []
        self._pids = {t["tid"]: p["pid"] for p in self.processes for t in p["threads"]}
        self._programs = {
            each["pid"]: os.path.basename((*each["argv"], "")[0]) for each in self.processes
        }
        counter.start()

    def preview(self) -> Values:
        """Placeholders, but for the events that are certain to be unavailable."""
        blanks = self._counter._nothing() | self._sensors.totals()
        return self._counter._selection.evaluate(blanks, is_preview=True)

    def run(self, progress: Callable[[int, int], None] | None = None) -> None:
        needs_replay = self._counter._catalogue or self._by or not self._info["complete"]
        if not (needs_replay or self._request.regions):
            return
        plugins: list[Plugin] = [self._counter, self._markers]
        with Engine(
            self._path,
            plugins + [self._functions] * bool(self._request.regions),
            process=self._request.scope.process,
            progress=progress,
            debug_folders=self._request.debug_folders,
        ) as engine:
            engine.run()
        marked = {stays.name for stays in self._markers.stays()}
        self._never_called = self._functions.never_called(marked)

    def has_result_despite(self, error: PinballError) -> bool:
        has_counted = bool(self._counter._waiting or self._counter._regions)
        return has_counted and not isinstance(error, UsageError | DivergenceError)

    def _events(self, numbers: Iterable[int], sensors: Values) -> Values:
        return self._counter._selection.evaluate(self._counter._values(numbers) | sensors)

    def _row(self, part: Part, numbers: list[int]) -> Row:
        sensors = self._sensors.of_part(part, self._counter.interval)
        program = self._programs.get(part.pid or 0)
        return Row(**part._asdict(), program=program, events=self._events(numbers, sensors))

    def _regions(self) -> list[Region]:
        nothing = [0] * len(self._counter.counted_events)
        marked = list(self._markers.stays())
        names = {stays.name for stays in marked}
        called = [stays for stays in self._functions.in_order() if stays.name not in names]
        if self._request.regions:
            marked = [stays for stays in marked if stays.name in self._request.regions]
        sums: dict[tuple[str, int | None, int | None], list[int]] = {}
        for stays in *called, *marked, *(Stays(n, 0, 0, nothing) for n in self._never_called):
            pid = self._pids.get(stays.tid) if "process" in self._by else None
            key = stays.name, pid, stays.tid or None if "thread" in self._by else None
            pairs = zip(sums.get(key, [0, *nothing]), [stays.calls, *stays.numbers], strict=True)
            sums[key] = [old + new for old, new in pairs]
        sensors = self._sensors.too_coarse()
        return [
            Region(name=name, pid=pid, tid=tid, calls=calls, events=self._events(numbers, sensors))
            for (name, pid, tid), (calls, *numbers) in sums.items()
        ]

    def result(self) -> Counts:
        counter = self._counter
        counter._collect()
        assert counter._counts
        totals = (counter._counts.values() or counter._nothing()) | self._sensors.totals()
        idle = [f"{name} was never called; it may have been inlined" for name in self._never_called]
        counts = Counts(
            events=counter._selection.evaluate(totals),
            regions=self._regions(),
            interval=counter.interval if "interval" in self._by else None,
            exit_status=self._info["exit_status"],
            warnings=[*self._markers.warnings, *idle],
        )
        parts = counter.breakdown.parts() if counter.breakdown else ()
        return replace(counts, rows=[self._row(*pair) for pair in parts])


def count(
    path: _Path,
    events: Names,
    *,
    by: Names = (),
    interval: int | None = None,
    regions: Iterable[str] = (),
    scope: Scope | None = None,
    processor: Processor | None = None,
    debug_folders: Sequence[_Path] = (),
) -> Counts:
    """Replays a pinball, and counts its events as `pinball counters` does.

    `by` has any of process, thread, function and interval. `regions` names functions, or regions
    that the program marks; without it, the result has all that are marked.
    """
    request = Request(
        events=split(events),
        by=by,
        interval=interval,
        regions=[regions] if isinstance(regions, str) else list(regions),
        scope=scope or Scope(),
        processor=processor or Processor(),
        debug_folders=debug_folders,
    )
    counting = Counting(path, request)
    counting.run()
    return counting.result()
