"""Counters over time. Time counts the instructions of all processes, in the order that they ran."""

import numpy as np

from replay._costs._tables import Costs
from replay._profiling._paths import Numbers, sum_by
from replay._report._figures import CURVES, EVENTS, INSTRUCTIONS, MIX, Data, rounded
from replay._report._places import Places

_LAYERS, _HOTTEST = 7, 5


def round_width(instructions: int, most_intervals: int) -> int:
    least = max(-(-instructions // most_intervals), 1)
    power: int = 10 ** (len(str(least)) - 1)
    return min(step * power for step in (1, 2, 5, 10) if step * power >= least)


class Intervals:
    """Each ends with the first costs that reach a multiple of `width`, so that none are split."""

    def __init__(self, origin: int, width: int) -> None:
        self.places = Places()
        self._width = width
        self._edges = [origin]
        self._counts: list[dict[str, int]] = []
        self._functions: list[tuple[Numbers, Numbers]] = []
        self._open_counts = dict.fromkeys(EVENTS, 0)
        self._open_functions = np.zeros(0, np.int64)

    def add(self, costs: Costs) -> None:
        """`costs` must follow the last with nothing in between."""
        functions = self.places.add(costs)
        if missing := len(self.places.functions) - len(self._open_functions):
            self._open_functions = np.pad(self._open_functions, (0, missing))
        np.add.at(self._open_functions, functions, costs.events[INSTRUCTIONS])
        for name in EVENTS:
            self._open_counts[name] += int(costs.events[name].sum())
        elapsed = self._edges[-1] - self._edges[0]
        if elapsed % self._width + self._open_counts[INSTRUCTIONS] >= self._width:
            self.close()

    def close(self) -> None:
        if self._open_counts[INSTRUCTIONS]:
            ran = np.flatnonzero(self._open_functions)
            self._functions.append((ran, self._open_functions[ran]))
            self._edges.append(self._edges[-1] + self._open_counts[INSTRUCTIONS])
            self._counts.append(self._open_counts)
            self._open_counts = dict.fromkeys(EVENTS, 0)
            self._open_functions[ran] = 0

    @property
    def totals(self) -> dict[str, int]:
        return {name: sum(counts[name] for counts in self._counts) for name in EVENTS}

    def data(self) -> Data:
        """`functions` starts with the hottest of the whole run, which have `shares`."""
        known = self.places.functions
        overall = sum_by(self.places.function, self.places.costs[:, 0], len(known))
        layers = np.argsort(-overall, kind="stable")[:_LAYERS].tolist()
        numbers = {function: number for number, function in enumerate(layers)}
        shares: list[list[object]] = [[] for _ in layers]
        hottest = []
        for ran, counts in self._functions:
            for values, function in zip(shares, layers, strict=True):
                values.append(rounded(float(counts[ran == function].sum() / counts.sum())))
            rows = np.argsort(-counts, kind="stable")[:_HOTTEST]
            pairs = zip(ran[rows].tolist(), counts[rows].tolist(), strict=True)
            hottest.append([(numbers.setdefault(each, len(numbers)), n) for each, n in pairs])
        return {
            "edges": self._edges,
            "functions": [known[function].name for function in numbers],
            "shares": shares,
            "hottest": hottest,
            "series": CURVES.over(self._counts),
            "mix": MIX.over(self._counts),
        }
