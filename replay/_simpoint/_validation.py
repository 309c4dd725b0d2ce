"""Compares the whole run with the estimate from its regions, on the modelled processor."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._costs._processor import Processor
from replay._costs._tables import Costs
from replay._plugin import Plugin, Scope
from replay._simpoint._phases import Point
from replay._simpoint._profile import Numbers, Profile, Span

Rates = NDArray[np.float64]
"""For each metric, its events for each instruction."""


class Metric(NamedTuple):
    key: str
    title: str
    events: tuple[str, ...]
    delay: str = ""
    """The setting of the processor that says what each costs."""
    is_exact: bool = False


_MISPREDICTIONS = "PAPI_BR_MSP", "model:::INDIRECT_MSP", "model:::RETURN_MSP"
METRICS = (
    Metric("loads", "Loads", ("PAPI_LD_INS",), is_exact=True),
    Metric("stores", "Stores", ("PAPI_SR_INS",), is_exact=True),
    Metric("branches", "Branches", ("PAPI_BR_INS",), is_exact=True),
    Metric("integer", "Integer", ("PAPI_INT_INS",), is_exact=True),
    Metric("floating_point", "Floating point", ("PAPI_FP_INS",), is_exact=True),
    Metric("vector", "Vector", ("PAPI_VEC_INS",), is_exact=True),
    Metric("l1i_misses", "L1 code misses", ("PAPI_L1_ICM",), "l1_miss_cycles"),
    Metric("l1d_misses", "L1 data misses", ("PAPI_L1_DCM",), "l1_miss_cycles"),
    Metric("l2_misses", "L2 misses", ("PAPI_L2_TCM",), "l2_miss_cycles"),
    Metric("l3_misses", "L3 misses", ("PAPI_L3_TCM",), "l3_miss_cycles"),
    Metric("tlb_misses", "TLB misses", ("PAPI_TLB_TL",), "tlb_miss_cycles"),
    Metric("page_walks", "Page walks", ("model:::PAGE_WALKS",), "page_walk_cycles"),
    Metric("mispredictions", "Mispredictions", _MISPREDICTIONS, "mispredict_cycles"),
    Metric("cpi", "CPI", ("PAPI_TOT_CYC",)),
)
CPI = -1
_COLUMNS = [("PAPI_TOT_INS",), *(metric.events for metric in METRICS)]


class Trial(NamedTuple):
    """One choice of regions and warm-up, and what it gives."""

    points: Sequence[Point]
    warmup: int
    whole: Rates
    cold: Rates
    """The estimate when each region starts on a cold model at its warm-up."""
    warm: Rates
    """The estimate when each finds the model as the whole run has left it."""
    used: int
    """Instructions, with those of the warm-ups."""

    @property
    def error(self) -> float:
        return float(self.cold[CPI] / self.whole[CPI] - 1)

    @property
    def sampling_error(self) -> float:
        return float(self.warm[CPI] / self.whole[CPI] - 1)

    @property
    def warmup_error(self) -> float:
        return self.error - self.sampling_error


class _Meter(Plugin):
    """Sums the events between each two marks, on a model that is cold at `first`."""

    counted_events = tuple(event for events in _COLUMNS for event in events)
    interval = 2**62

    def __init__(self, profile: Profile, model: Processor, first: int, marks: list[int]) -> None:
        self.scope, self.processor = Scope(start=first, length=marks[-1] - first), model
        self.marks, self._spinning = marks, profile.spinning
        self.sums = np.zeros((len(marks) - 1, len(_COLUMNS)), np.int64)
        for mark in marks[:-1]:
            self.at_position(mark, lambda _: self.flush_costs())

    def on_costs(self, costs: Costs) -> None:
        if (part := bisect_right(self.marks, costs.position) - 1) >= 0:
            works = ~self._spinning.covers(costs.symbols, costs.pc) if self._spinning else True
            self.sums[part] += [
                sum(costs.events[name].sum(where=works) for name in names) for names in _COLUMNS
            ]


class _Ending(Plugin):
    def __init__(self, position: int) -> None:
        self.at_position(position, lambda _: self.end_replay())


def _rates(sums: Numbers) -> Rates:
    rates: Rates = sums[1:] / sums[0]
    return rates


def _weighted(points: Sequence[Point], sums: Iterable[Numbers]) -> Rates:
    weights = [point.weight for point in points]
    estimate: Rates = np.average([_rates(each) for each in sums], axis=0, weights=weights)
    return estimate


class Validator:
    """Its first replay models the whole run. The later ones model only regions that are new."""

    def __init__(self, profile: Profile, processor: Processor, keeps_all: bool = False) -> None:
        """With `keeps_all`, later trials can have other points than the first."""
        self.profile, self.processor, self._keeps_all = profile, processor, keeps_all
        self.replays = 0
        self._whole: _Meter | None = None
        self._cold: dict[Span, Numbers] = {}

    def _whole_meter(self, spans: Iterable[Span]) -> _Meter:
        bounds = self.profile.bounds.tolist()
        edges = (edge for span in spans for edge in (span.start, span.start + span.length))
        marks = bounds if self._keeps_all else sorted({bounds[0], *edges, bounds[-1]})
        return _Meter(self.profile, self.processor, 0, marks)

    def _measure(self, spans: set[Span]) -> None:
        meters = {
            span: _Meter(
                self.profile,
                self.processor,
                span.start - span.warmup,
                [span.start, span.start + span.length],
            )
            for span in sorted(spans - self._cold.keys())
        }
        plugins = list(meters.values())
        if self._whole is None:
            self._whole = self._whole_meter(spans)
            plugins.append(self._whole)
        if not plugins:
            return
        error = self.profile.run.replay([*plugins, _Ending(max(p.marks[-1] for p in plugins))])
        if error and not self.profile.error:
            raise error
        self.replays += 1
        self._cold |= {span: meter.sums[0] for span, meter in meters.items()}

    def _whole_and_warm(self, points: Sequence[Point]) -> tuple[Rates, Rates]:
        assert self._whole
        marks, sums = self._whole.marks, self._whole.sums
        parts = (bisect_right(marks, self.profile.bounds[point.interval]) - 1 for point in points)
        return _rates(sums.sum(axis=0)), _weighted(points, (sums[part] for part in parts))

    def sampling_error(self, points: Sequence[Point]) -> float:
        """Needs no replay, after the first."""
        whole, warm = self._whole_and_warm(points)
        return float(warm[CPI] / whole[CPI] - 1)

    def spans(self, points: Sequence[Point], warmup: int) -> list[Span]:
        return [self.profile.window(point.interval, warmup) for point in points]

    def used(self, points: Sequence[Point], warmup: int) -> int:
        return sum(span.length + span.warmup for span in self.spans(points, warmup))

    def trials(self, points: Sequence[Point], warmups: Sequence[int]) -> list[Trial]:
        """In one replay."""
        self._measure({span for warmup in warmups for span in self.spans(points, warmup)})
        whole, warm = self._whole_and_warm(points)

        def trial(warmup: int) -> Trial:
            cold = _weighted(points, (self._cold[span] for span in self.spans(points, warmup)))
            return Trial(points, warmup, whole, cold, warm, self.used(points, warmup))

        return [trial(warmup) for warmup in warmups]
