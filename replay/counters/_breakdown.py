"""Costs added up by process, thread, interval and function."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from replay._code import Code
from replay._costs._tables import Costs
from replay._images import Symbols, function_name, function_starts

_UNSEEN = -1


class Part(NamedTuple):
    """The fields of a `Row` that tell it from the others."""

    pid: int | None = None
    tid: int | None = None
    start: int | None = None
    function: str | None = None
    image: str | None = None


class _Functions:
    """Numbers the functions. Processes that run the same image share the numbers."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[str, str | None], int] = {}
        self._known: WeakKeyDictionary[Code, tuple[Symbols, NDArray[np.int32]]]
        self._known = WeakKeyDictionary()
        self._starts: WeakKeyDictionary[Symbols, NDArray[np.uint64]] = WeakKeyDictionary()

    def _look_up(self, symbols: Symbols, pcs: NDArray[np.uint64]) -> NDArray[np.int32]:
        """`pcs` is sorted, so one question settles all that lie in one function."""
        if symbols not in self._starts:
            self._starts[symbols] = np.append(function_starts(symbols)[0], np.uint64(2**64 - 1))
        starts = self._starts[symbols]
        limits = np.searchsorted(pcs, starts[np.searchsorted(starts, pcs, "right")])
        found, at = np.empty(len(pcs), np.int32), 0
        while at < len(pcs):
            location, end = symbols.locate(pcs[at]), at + 1
            image = location.image
            if extent := image and image._extent_at(location.address):
                end = max(end, min(int(limits[at]), int(pcs.searchsorted(np.uint64(extent[1])))))
            key = function_name(location), image.path if image else None
            found[at:end] = self.numbers.setdefault(key, len(self.numbers))
            at = end
        return found

    def of(self, costs: Costs) -> NDArray[np.int32]:
        symbols, table = self._known.get(costs.code, (None, None))
        if table is None or symbols is not costs.symbols:
            table = np.empty(0, np.int32)
        if (needed := int(costs.instruction.max()) + 1) > len(table):
            table = np.pad(table, (0, 2 * needed - len(table)), constant_values=_UNSEEN)
        self._known[costs.code] = costs.symbols, table
        is_new = table[costs.instruction] == _UNSEEN
        if is_new.any():
            pcs, inverse = np.unique(costs.pc[is_new], return_inverse=True)
            table[costs.instruction[is_new]] = self._look_up(costs.symbols, pcs)[inverse]
        return table[costs.instruction]


class Breakdown:
    def __init__(
        self, by: Collection[str], events: Sequence[str], start: int, interval: int
    ) -> None:
        self._by, self._events, self._start, self._interval = by, events, start, interval
        self._functions = _Functions()
        self._sums: dict[Part, tuple[NDArray[np.int32], NDArray[np.int64]]] = {}
        """Function numbers, and a row of sums for each."""

    def add(self, costs: Costs) -> None:
        start = costs.position - (costs.position - self._start) % self._interval
        part = Part(
            costs.pid if "process" in self._by else None,
            costs.tid if "thread" in self._by else None,
            start if "interval" in self._by else None,
        )
        rows = np.stack([costs.events[name] for name in self._events], axis=1)
        if "function" in self._by:
            functions = self._functions.of(costs)
        else:
            functions, rows = np.zeros(1, np.int32), rows.sum(axis=0, keepdims=True)
        if earlier := self._sums.get(part):
            functions, rows = np.append(earlier[0], functions), np.vstack((earlier[1], rows))
        order = np.argsort(functions, kind="stable")
        distinct, firsts = np.unique(functions[order], return_index=True)
        self._sums[part] = distinct, np.add.reduceat(rows[order], firsts)

    def parts(self) -> Iterator[tuple[Part, list[int]]]:
        """By process, thread and interval; in each, the function with most of the first event."""
        names: list[tuple[str | None, str | None]] = [*self._functions.numbers] or [(None, None)]
        for part in sorted(self._sums, key=lambda part: [each or 0 for each in part]):
            functions, rows = (each.tolist() for each in self._sums[part])
            found = (
                (Part(*part[:3], *names[function]), row)
                for function, row in zip(functions, rows, strict=True)
            )
            yield from sorted(found, key=lambda pair: (-pair[1][0], pair[0].function))
