"""The hottest source lines; and instructions, where there are no lines."""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np

from replay._profiling._paths import Numbers, sum_by
from replay._report._figures import CHOICES, Data
from replay._report._places import Places
from replay._sampling._sources import source_line

_WIDEST_RATIO = 100


class _Line(NamedTuple):
    function: int
    file: str = ""
    line: int = 0
    place: int = -1
    """Of an instruction that has no line."""


def _lines_of(places: Places, function: int) -> dict[_Line, Numbers]:
    lines: dict[_Line, Numbers] = {}
    costs = places.costs
    for place in np.flatnonzero(places.function == function).tolist():
        sources = places.locate(place).sources
        if sources and sources[0].line:
            line = _Line(function, sources[0].file, sources[0].line)
        else:
            line = _Line(function, place=place)
        lines[line] = lines.get(line, 0) + costs[place]
    return lines


def _row(places: Places, line: _Line, cost: int) -> Data:
    function = places.functions[line.function]
    instruction = None if line.file else places.instruction(line.place)
    return {
        "function": function.name,
        "image": function.file.image.path if function.file.image else None,
        "file": line.file or None,
        "line": line.line or None,
        "address": f"{instruction.pc:#x}" if instruction else None,
        "text": str(instruction) if instruction else source_line(line.file, line.line),
        "count": cost,
    }


def hottest_lines(places: Places, count: int) -> dict[str, list[Data]]:
    """The first `count` by each event, but none that is negligible beside the first.

    Debug information is slow, so it is read only for functions that cost enough to hold one.
    """
    lines_of = cache(lambda function: _lines_of(places, function))
    by_function = sum_by(places.function, places.costs, len(places.functions))
    hottest = {}
    for event, (name, sums) in enumerate(zip(CHOICES, by_function.T, strict=True)):
        best: list[tuple[int, _Line]] = []
        for function in np.argsort(-sums, kind="stable").tolist():
            floor = -best[0][0] // _WIDEST_RATIO if best else 0
            if sums[function] <= max(floor, -best[-1][0] if len(best) == count else 0):
                break
            new = ((-int(costs[event]), line) for line, costs in lines_of(function).items())
            best = heapq.nsmallest(count, [*best, *(each for each in new if each[0])])
        hottest[name] = [
            _row(places, line, -cost) for cost, line in best if -cost > -best[0][0] // _WIDEST_RATIO
        ]
    return hottest
