"""The hottest source lines; and instructions, where there are no lines."""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np

from replay._profiling._paths import Numbers, sum_by
from replay._report._figures import CHOICES, Data
from replay._report._places import Places
from replay._sampling._sources import source_line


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


def _row(places: Places, line: _Line, costs: Numbers) -> Data:
    function = places.functions[line.function]
    instruction = None if line.file else places.instruction(line.place)
    return {
        "function": function.name,
        "image": function.file.image.path if function.file.image else None,
        "file": line.file or None,
        "line": line.line or None,
        "address": f"{instruction.pc:#x}" if instruction else None,
        "text": str(instruction) if instruction else source_line(line.file, line.line),
        "events": dict(zip(CHOICES, costs.tolist(), strict=True)),
    }


def hottest_lines(places: Places, count: int) -> list[Data]:
    """The first `count` by each event.

    Debug information is slow, so it is read only for functions that cost enough to hold one.
    """
    lines_of = cache(lambda function: _lines_of(places, function))
    by_function = sum_by(places.function, places.costs, len(places.functions))
    chosen: dict[_Line, Numbers] = {}
    for event, sums in enumerate(by_function.T):
        best: list[tuple[int, _Line]] = []
        for function in np.argsort(-sums, kind="stable").tolist():
            if sums[function] <= (-best[-1][0] if len(best) == count else 0):
                break
            new = ((-int(costs[event]), line) for line, costs in lines_of(function).items())
            best = heapq.nsmallest(count, [*best, *(each for each in new if each[0])])
        chosen |= {line: lines_of(line.function)[line] for _, line in best}
    return [_row(places, line, costs) for line, costs in chosen.items()]
