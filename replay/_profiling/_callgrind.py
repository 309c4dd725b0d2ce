"""The format of callgrind, with the cost of each instruction, source line and call site."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

import replay
from replay._images._names import is_cold
from replay._profiling._filter import apportion
from replay._profiling._functions import Function, identity
from replay._profiling._paths import NONE, Numbers
from replay._profiling._profile import Profile, unite
from replay._profiling._run import Profiler, Run
from replay._text import command_line, printable

if TYPE_CHECKING:
    from replay._costs._tables import Costs

_ROWS_WORTH_MERGING = 1_000_000
_NO_FILE = "???"


class InstructionCosts:
    """By image and offset, over all processes and pinballs."""

    def __init__(self) -> None:
        self.images: dict[str, int] = {"": 0}
        self._tables: list[list[Numbers]] = []  # image, offset, costs
        self._new_rows = 0

    def add(self, costs: "Costs", events: Sequence[str]) -> None:
        image, offset = np.zeros(len(costs), np.int64), costs.pc.astype(np.int64)
        for each in sorted(costs.symbols.images, key=lambda each: each.start):
            rows = (costs.pc >= each.start) & (costs.pc < each.end)
            image[rows] = self.images.setdefault(identity(each), len(self.images))
            offset[rows] = costs.pc[rows].astype(np.int64) - each.bias
        self._tables.append([image, offset, np.stack([costs.events[e] for e in events], axis=1)])
        self._new_rows += len(costs)
        if self._new_rows > _ROWS_WORTH_MERGING:
            self.table()

    def table(self) -> list[Numbers]:
        """Images, offsets and costs, sorted by the first two; or nothing."""
        if self._new_rows:
            *keys, costs = map(np.concatenate, zip(*self._tables, strict=True))
            self._tables, self._new_rows = [unite(keys, [costs])], 0
        return self._tables[0] if self._tables else []


class InstructionMeter(replay.Plugin):
    """It models the processor as its profiler does, and so counts the same."""

    def __init__(self, profiler: Profiler, costs: InstructionCosts) -> None:
        self.scope, self.processor = profiler.scope, profiler.processor
        self.counted_events = profiler.counted_events
        self._costs = costs

    def on_costs(self, costs: "Costs") -> None:
        self._costs.add(costs, self.counted_events)


def _extents(function: Function) -> list[tuple[int, int]]:
    """The offsets of its code, with what the compiler has moved away as cold."""
    location = function.location
    if location is None or (image := location.image) is None:
        return []
    extents = [image._extent_at(location.address)]
    if location.symbol:
        name = location.symbol.raw_name
        for start, end in image._function_extents(name):
            piece = image._symbol_at(start)
            if piece and is_cold(piece.raw_name) and piece.raw_name.startswith(f"{name}.cold"):
                extents.append((start, end))
    return [(start - image.bias, end - image.bias) for start, end in filter(None, extents)]


def _own_costs(
    function: Function, exclusive: Numbers, meter: InstructionCosts
) -> tuple[Numbers, Numbers]:
    """Offsets and their costs. Offset 0 has the rest, such as stubs and hidden functions."""
    offsets, costs = [np.empty(0, np.int64)], [np.empty((0, len(exclusive)), np.int64)]
    if function.location and (table := meter.table()):
        image = meter.images.get(identity(function.location.image), NONE)
        first, last = table[0].searchsorted([image, image + 1])
        for extent in _extents(function):
            start, end = first + table[1][first:last].searchsorted(extent)
            offsets.append(table[1][start:end])
            costs.append(table[2][start:end])
    own = np.concatenate(costs)
    if np.any(own.sum(axis=0) > exclusive):  # another function jumps into the middle of this one
        own = apportion(np.minimum(own.sum(axis=0), exclusive), own)
    return np.append(np.concatenate(offsets), 0), np.vstack([own, exclusive - own.sum(axis=0)])


def _source(function: Function, offset: int) -> tuple[str, int]:
    image = function.location.image if function.location and offset else None
    sources = image._sources_at(offset + image.bias) if image else ()
    return (sources[0].file, sources[0].line) if sources else ("", 0)


class _Writer:
    def __init__(self, run: Run, profile: Profile, meter: InstructionCosts) -> None:
        self._run, self._profile, self._meter = run, profile, meter
        self._labels = run.functions.labels(printable)
        self._ids: dict[str, dict[str, int]] = {"ob": {}, "fl": {}, "fn": {}}
        self._file = ""

    def _name(self, key: str, kind: str, name: str) -> str:
        ids = self._ids[kind]
        if name in ids:
            return f"{key}=({ids[name]})\n"
        ids[name] = len(ids) + 1
        return f"{key}=({ids[name]}) {printable(name) or _NO_FILE}\n"

    def _context(self, number: int, prefix: str) -> str:
        function = self._run.functions[number]
        return (
            self._name(f"{prefix}ob", "ob", function.image)
            + self._name(f"{prefix}fl", "fl", _source(function, function.offset)[0])
            + self._name(f"{prefix}fn", "fn", self._labels[number])
        )

    def _move(self, file: str) -> str:
        """To the file that code was inlined from, or back."""
        previous, self._file = self._file, file
        return "" if file == previous else self._name("fi", "fl", file)

    def function(self, row: int) -> Iterator[str]:
        flat, edges = self._profile.flat, self._profile.edges
        number = int(flat.function[row])
        function = self._run.functions[number]
        home = self._file = _source(function, function.offset)[0]
        yield "\n" + self._context(number, "")
        offsets, costs = _own_costs(function, flat.exclusive[row], self._meter)
        for offset, values in zip(offsets.tolist(), costs.tolist(), strict=True):
            if any(values):
                file, line = _source(function, offset)
                yield f"{self._move(file or home)}{offset:#x} {line} {' '.join(map(str, values))}\n"
        for edge in range(*edges.caller.searchsorted([number, number + 1])):
            site, callee = max(int(edges.site[edge]), 0), self._run.functions[edges.function[edge]]
            file, line = _source(function, site)
            yield self._move(file or home) + self._context(int(edges.function[edge]), "c")
            target = f"{callee.offset:#x} {_source(callee, callee.offset)[1]}"
            yield f"calls={edges.calls[edge]} {target}\n"
            yield f"{site:#x} {line} {' '.join(map(str, edges.inclusive[edge].tolist()))}\n"


def callgrind(run: Run, profile: Profile, meter: InstructionCosts) -> Iterator[bytes]:
    names = [re.sub(r"\W+", "_", event.name) for event in run.events]
    totals = " ".join(map(str, profile.total))
    header = ["# callgrind format", "version: 1", "creator: pinball"]
    header += [f"cmd: {command_line(process.argv)}" for process in run.processes[:1]]
    for name, event in zip(names, run.events, strict=True):
        header += [f"desc: {name}: {event.kind}"]
    header += ["positions: instr line", f"events: {' '.join(names)}", f"summary: {totals}", ""]
    yield "\n".join(header).encode()
    writer = _Writer(run, profile, meter)
    for row in range(len(profile.flat.function)):
        yield "".join(writer.function(row)).encode()
    yield f"\ntotals: {totals}\n".encode()
