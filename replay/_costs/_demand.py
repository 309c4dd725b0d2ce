"""Works out the least that a replay must do to give a plugin its events and samples."""

from collections.abc import Collection
from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._costs import _catalogue
from replay._costs._processor import Processor
from replay._costs._traits import TRAITS, traits
from replay._costs._transfers import TRANSFERS
from replay._errors import UsageError
from replay._machine import Probe
from replay._plugin import Plugin

_LONGEST_PERIOD, _MOST_REMEMBERED = 2**60, 1 << 19


class Part(IntFlag):
    """`enum part` in tracer/models/costs/meter.h."""

    CACHES = 1
    TLBS = 2
    OUTCOMES = 4
    PREDICTOR = 8
    COSTS = 16
    SAMPLES = 32
    FETCH_SAMPLES = 64


_MEMORY = Part.CACHES | Part.TLBS
_MODEL = _MEMORY | Part.OUTCOMES | Part.PREDICTOR
_PARTS = {
    "on_costs": Part.COSTS,
    "on_samples": Part.SAMPLES | _MODEL,
    "on_fetch_samples": Part.FETCH_SAMPLES | _MODEL,
    "taken": Part.OUTCOMES,
    **dict.fromkeys(_catalogue.ACCESS_TALLIES + _catalogue.CACHE_TALLIES, Part.CACHES),
    **dict.fromkeys(_catalogue.TLB_TALLIES, Part.TLBS),
    **dict.fromkeys(_catalogue.PREDICTOR_TALLIES, Part.OUTCOMES | Part.PREDICTOR),
}


def _check(plugin: Plugin, has_events: bool, has_samples: bool) -> None:
    name = type(plugin).__name__
    if not isinstance(plugin.processor, Processor):
        raise UsageError(f"the attribute processor of {name} must be a replay.Processor")
    if has_events and isinstance(plugin.counted_events, str):
        raise UsageError(f"the counted_events of {name} must be a list of names")
    period, seed = plugin.sample_period, plugin.sample_seed
    if has_samples and not (type(period) is int and 0 < period <= _LONGEST_PERIOD):
        raise UsageError(f"the sample_period of {name} must be a whole number from 1 to 2**60")
    if has_samples and type(seed) is not int:
        raise UsageError(f"the sample_seed of {name} must be a whole number")


class Demand:
    def __init__(self, plugin: Plugin, hooks: Collection[str]) -> None:
        has_tree = "on_call_tree" in hooks
        has_events = has_tree or "on_costs" in hooks
        has_samples = "on_samples" in hooks or "on_fetch_samples" in hooks
        _check(plugin, has_events, has_samples)
        self.processor = plugin.processor
        self.period, self.seed = (
            (plugin.sample_period, plugin.sample_seed) if has_samples else (1, 0)
        )
        formulas = _catalogue.formulas(plugin.counted_events if has_events else (), self.processor)
        used = (tally for formula in formulas.values() for tally in formula)
        self.tallies = list(dict.fromkeys(["instructions", *used]))
        """The columns of a row of costs."""
        self._factors = {
            name: [(self.tallies.index(tally), factor) for tally, factor in formula.items()]
            for name, formula in formulas.items()
        }
        self.transfers = {t: column for column, t in enumerate(self.tallies) if t in TRANSFERS}
        self._traits = {c: TRAITS.index(t) for c, t in enumerate(self.tallies) if t in TRAITS}
        self.has_traits = bool(self._traits)
        self._remembered: dict[bytes, bytes] = {}

        self.parts = Part(0)
        for name in *hooks, *self.tallies:
            self.parts |= _PARTS.get(name, 0)
        has_memory = bool(self.parts & _MEMORY)
        self.has_memory_only = has_memory and not self.parts & ~(_MEMORY | Part.COSTS)
        kinds = Probe.ADDRESSES if has_memory else Probe(0)
        kinds |= Probe.OUTCOMES if self.parts & Part.OUTCOMES else 0
        if kinds or (has_tree and self.has_traits):
            kinds |= Probe.RUNS
        elif self.parts & Part.COSTS:
            kinds |= Probe.COUNTS
        self.probes = int(kinds)

    def fixed_costs(self, instructions: NDArray[Any]) -> NDArray[np.uint8]:
        """A row for each of the library's instructions."""
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        known, data, size = self._remembered, instructions["bytes"].tobytes(), 15
        codes = [
            data[number * size : number * size + length]
            for number, length in enumerate((instructions["length"] & size).tolist())
        ]
        known |= {code: traits(code) for code in set(codes).difference(known)}
        table = np.frombuffer(b"".join(map(known.__getitem__, codes)), np.uint8)
        rows = np.zeros((len(codes), len(self.tallies)), np.uint8)
        rows[:, list(self._traits)] = table.reshape(-1, len(TRAITS))[:, list(self._traits.values())]
        return rows

    def events_of(self, rows: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
        events = {name: np.zeros(len(rows), np.int64) for name in self._factors}
        for name, factors in self._factors.items():
            for column, factor in factors:
                events[name] += factor * rows[:, column]
        return events
