"""Runs a meter for each process of each plugin that wants costs, samples or call trees."""

import math
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from replay._analysis._batching import Batching, rows_within
from replay._analysis._counters import Counters
from replay._analysis._following import Following
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._costs._demand import Demand
from replay._costs._tables import Costs, FetchBatch, SampleBatch
from replay._costs._transfers import transfers
from replay._events import Syscall
from replay._machine import Probe
from replay._state import Process, Space
from replay._stream import Decoder, Meter, Stretch

_SAMPLE_HOOKS = {"on_samples": SampleBatch, "on_fetch_samples": FetchBatch}


class _Gauge:
    """One plugin's meter in one process."""

    def __init__(self, owner: Subscription, demand: Demand, decoder: Decoder, number: int) -> None:
        self.owner, self.demand = owner, demand
        self.meter = Meter(demand, decoder, number)
        self.edges: Edges | None = None
        self.tid: int | None = None
        """The thread that it measures, if it sees the one that runs."""
        self.start = 0
        self.end = math.inf

    def receive(self, counts: NDArray[Any], decoder: Decoder) -> None:
        self.meter.add_counts(counts)


class Metering:
    def __init__(
        self,
        stage: Stage,
        decoders: WeakKeyDictionary[Space, Decoder],
        counters: Counters,
        batching: Batching,
        following: Following,
    ) -> None:
        self._stage, self._decoders, self._counters = stage, decoders, counters
        self._batching, self._following = batching, following
        self._gauges: dict[Process, dict[Subscription, _Gauge]] = {}
        self._made: dict[Subscription, int] = {}

    def _of(self, process: Process) -> list[_Gauge]:
        return list(self._gauges.get(process, {}).values())

    def _deliver(self, process: Process, gauge: _Gauge) -> None:
        hook = gauge.owner.hooks.get("on_costs")
        if not hook or gauge.tid is None:
            return
        if gauge.demand.probes & Probe.COUNTS:
            self._counters.collect(process.space)
        start, gauge.start = gauge.start, process.position
        gauge.end = gauge.owner.interval_end(gauge.start)
        rows = rows_within(gauge.meter.take_costs(), "pc", gauge.edges)
        if len(rows["pc"]) and not self._following.is_warming:
            costs = Costs(
                pid=process.pid,
                tid=gauge.tid,
                position=start,
                length=process.position - start,
                symbols=process.space.symbols,
                code=self._decoders[process.space].code,
                pc=rows["pc"],
                instruction=rows["instruction"],
                events=gauge.demand.events_of(rows["tallies"]),
            )
            self._stage.call(gauge.owner, hook, costs, None)

    def _switch(self, process: Process, gauge: _Gauge, tid: int | None) -> None:
        if gauge.tid != tid:
            self._deliver(process, gauge)
            gauge.tid, gauge.start, gauge.end = tid, process.position, math.inf
            if tid is not None and "on_costs" in gauge.owner.hooks:
                gauge.end = gauge.owner.interval_end(gauge.start)
        stack = None if tid is None else self._following.tree_stack(gauge.owner, process, tid)
        gauge.meter.set_stack(stack, process.position)

    def catch_up(self, process: Process) -> None:
        for gauge in self._of(process):
            if gauge.end <= process.position:
                self._deliver(process, gauge)

    def prepare(self, process: Process, tid: int, audience: Audience) -> float:
        """Returns the position at which to be called again."""
        self.catch_up(process)
        for owner in audience:
            if owner.demand and owner not in self._gauges.setdefault(process, {}):
                number = self._made[owner] = self._made.get(owner, -1) + 1
                decoder = self._decoders[process.space]
                self._gauges[process][owner] = _Gauge(owner, owner.demand, decoder, number)
        gauges = self._of(process)
        for gauge in gauges:
            self._switch(process, gauge, tid if gauge.owner in audience else None)
            gauge.edges = audience.get(gauge.owner)
        return min((gauge.end for gauge in gauges), default=math.inf)

    def receivers(self, process: Process) -> list[_Gauge]:
        return [g for g in self._of(process) if g.tid and g.demand.probes & Probe.COUNTS]

    def ran(self, process: Process, stretch: Stretch, has_one_reader: bool) -> None:
        for gauge in self._of(process):
            owner, meter, tid = gauge.owner, gauge.meter, gauge.tid
            if tid is None:
                continue
            if not gauge.demand.probes & Probe.RUNS:
                self._following.follow(owner, "on_call_tree", process, tid, stretch, has_one_reader)
                continue
            has_tree = "on_call_tree" in owner.hooks
            functions = self._following.functions(process.space) if has_tree else None
            meter.run(stretch, functions, has_one_reader)
            for name, cls in _SAMPLE_HOOKS.items():
                if name in owner.hooks:
                    columns = rows_within(meter.take_samples(cls is FetchBatch), "pc", gauge.edges)
                    batch = self._batching.table(cls, process, tid, columns)
                    if not self._following.is_warming:
                        self._batching.deliver(owner, name, batch)

    def charge(self, process: Process, call: Syscall, audience: Iterable[Subscription]) -> None:
        for gauge in self._of(process):
            if gauge.owner.is_charged and gauge.owner in audience:
                # A call that never returns is charged as its thread ends, in another's turn.
                running = gauge.tid
                self._switch(process, gauge, call.tid)
                gauge.meter.charge(call.pc, transfers(call))
                self._switch(process, gauge, running)

    def flush(self, owner: Subscription) -> None:
        for process, gauges in list(self._gauges.items()):
            if owner in gauges:
                self._deliver(process, gauges[owner])

    def flush_process(self, process: Process) -> None:
        for gauge in self._of(process):
            self._deliver(process, gauge)

    def end_thread(self, process: Process, tid: int) -> None:
        for gauge in self._of(process):
            if gauge.tid == tid:
                self._switch(process, gauge, None)

    def close(self, process: Process, owners: Iterable[Subscription]) -> None:
        gauges = self._gauges.get(process, {})
        for owner in owners:
            if owner in gauges:
                self._switch(process, gauges.pop(owner), None)
        if not gauges:
            self._gauges.pop(process, None)
