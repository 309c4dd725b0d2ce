"""One replay of a pinball, and all that the report keeps of it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pinballs import Info, PinballError
from replay._costs._processor import Processor
from replay._costs._tables import CallTree, Costs
from replay._engine import Engine
from replay._errors import UsageError
from replay._events import Process, Switch
from replay._plugin import Plugin, Scope
from replay._profiling._functions import Functions
from replay._report._calls import Calls
from replay._report._figures import EVENTS
from replay._report._intervals import Intervals, round_width
from replay._report._phases import Phases
from replay._report._threads import Timeline
from replay._sampling._sampler import Sampling, suitable_period
from replay._selection import ends_early, processes_with

_PINBALLS_IN_FULL = 4
_PIECES_OF_AN_INTERVAL = 4


@dataclass(frozen=True)
class Options:
    scope: Scope
    processor: Processor
    debug_folders: Sequence[str] = ()
    pinballs: int = 1

    def allowance(self, least: int, most: int) -> int:
        """How many of something a pinball may show. The more share a page, the fewer."""
        return max(least, min(most, most * _PINBALLS_IN_FULL // self.pinballs))


class _Meter(Plugin):
    """Has all the hooks that need the modelled processor, so that only one copy of that runs."""

    counted_events = EVENTS

    def __init__(self, sampler: Plugin, intervals: Intervals, calls: Calls, interval: int) -> None:
        self.scope, self.processor, self.interval = sampler.scope, sampler.processor, interval
        self.sample_period, self.sample_seed = sampler.sample_period, sampler.sample_seed
        self.on_samples = sampler.on_samples  # type: ignore[method-assign]
        self._intervals, self._calls = intervals, calls
        self._programs: dict[int, str] = {}
        self._pid: int | None = None

    def on_process_start(self, process: Process) -> None:
        self._programs[process.pid] = process.program.rpartition("/")[2]

    on_exec = on_process_start

    def on_thread_switch(self, switch: Switch) -> None:
        # Otherwise one delivery could span the turns of other processes.
        if self._pid not in (None, switch.pid):
            self.flush_costs()
        self._pid = switch.pid

    def on_costs(self, costs: Costs) -> None:
        self._intervals.add(costs)

    def on_call_tree(self, tree: CallTree) -> None:
        self._calls.add(self._programs[tree.pid], tree)


def _after_warmup(scope: Scope, info: Info) -> Scope:
    hidden = max(info["region"]["warmup"] - scope.start, 0) if info["region"] else 0
    length = None if scope.length is None else max(scope.length - hidden, 0)
    return dataclasses.replace(scope, start=scope.start + hidden, length=length)


class Observation:
    def __init__(self, path: str, info: Info, options: Options, functions: Functions) -> None:
        self.path, self.info, self.options = path, info, options
        self.failure: PinballError | None = None
        scope = _after_warmup(options.scope, info)
        self.processes = processes_with(scope.process, path, info)
        windows = (range(scope.start, each["instructions"]) for each in self.processes)
        length = sum(len(window[: scope.length]) for window in windows)
        is_alone = len(self.processes) == 1
        origin = scope.start if is_alone else 0  # so that the time is the position, where it can be
        width = round_width(length, options.allowance(60, 250))

        self.calls = Calls(functions)
        self.intervals = Intervals(origin, width)
        self.time = range(origin, origin + length)
        spans = options.allowance(2000, 30_000)
        self.timeline = Timeline(self.processes, scope, self.time, spans, ends_early(info))
        self.phases = Phases(path, self.processes, scope, options.allowance(60, 250))
        self.period = suitable_period(length)
        self.sampling = Sampling(
            period=self.period, processor=options.processor, scope=options.scope, with_data=True
        )
        *watchers, sampler = self.sampling.plugins
        # The intervals of a process must be short to fill those of the run evenly.
        is_aligned = is_alone and (scope.start - options.scope.start) % width == 0
        interval = width if is_aligned else max(width // _PIECES_OF_AN_INTERVAL, 1)
        meter = _Meter(sampler, self.intervals, self.calls, interval)
        self._plugins = [*watchers, meter, self.timeline, *self.phases.plugins]

    def replay(self, progress: Callable[[int, int], None] | None = None) -> None:
        """If the replay stops early, `failure` says why, and the rest holds the part before."""
        with Engine(
            self.path,
            self._plugins,
            process=self.options.scope.process,
            progress=progress,
            debug_folders=self.options.debug_folders,
        ) as engine:
            try:
                engine.run()
            except PinballError as error:
                if isinstance(error, UsageError):
                    raise
                self.failure = error
        self.intervals.close()
