"""The stretches in which a thread does not synchronise, and the bytes that each leg touches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replay._batches import MemoryBatch
from replay._elfie._course import Leg
from replay._plugin import Plugin

SHORTEST_ERRAND = 20_000
# A barrier or a lock is often released by a plain store soon after an atomic instruction.
_AFTERMATH = 200
_MOST_PARTS = 64
_Column = NDArray[np.uint64]


class QuietStretches(Plugin):
    def __init__(self, legs: Sequence[Leg]) -> None:
        self._legs = legs
        self._gaps: list[tuple[int, int]] = []
        self._last_atomic = -_AFTERMATH

    def on_memory(self, batch: MemoryBatch) -> None:
        if batch.is_atomic.any():
            atomics = np.append(self._last_atomic, batch.position[batch.is_atomic])
            wide = np.flatnonzero(np.diff(atomics) > SHORTEST_ERRAND)
            self._gaps += zip(atomics[wide].tolist(), atomics[wide + 1].tolist(), strict=True)
            self._last_atomic = int(atomics[-1])

    def cuts(self) -> set[int]:
        """They make a leg of each, which ends before any system call."""
        gaps = [(self._last_atomic, self._legs[-1].end), *reversed(self._gaps)]
        cuts: set[int] = set()
        for leg in self._legs:
            while gaps and gaps[-1][0] < leg.end:
                start = max(leg.start, gaps[-1][0] + _AFTERMATH)
                end = min(leg.end - (leg.next_pc is None), gaps[-1][1])
                cuts.update((start, end) if end - start >= SHORTEST_ERRAND else ())
                if gaps[-1][1] > leg.end:
                    break
                gaps.pop()
        return cuts


class Spans(NamedTuple):
    """Ranges of bytes, sorted and apart."""

    starts: _Column
    ends: _Column

    @classmethod
    def of(cls, starts: _Column, ends: _Column) -> Self:
        starts, ends = np.sort(starts), np.sort(ends)
        is_gap = starts[1:] > ends[:-1]
        return cls(
            np.append(starts[:1], starts[1:][is_gap]), np.append(ends[:-1][is_gap], ends[-1:])
        )

    @classmethod
    def of_pairs(cls, pairs: Iterable[tuple[int, int]]) -> Self:
        return cls.of(*np.array(list(pairs), np.uint64).reshape(-1, 2).T)

    @classmethod
    def union(cls, parts: Sequence[Self]) -> Self:
        return cls.of(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))

    def meets(self, other: "Spans") -> bool:
        few, many = sorted((self, other), key=lambda each: len(each.starts))
        passed = np.searchsorted(many.ends, few.starts, "right")
        return bool((passed < np.searchsorted(many.starts, few.ends)).any())


NOTHING = Spans.of_pairs(())


class Footprint(NamedTuple):
    reads: Spans = NOTHING
    writes: Spans = NOTHING

    def conflicts_with(self, other: "Footprint") -> bool:
        return any(map(self.writes.meets, other)) or self.reads.meets(other.writes)


class Footprints(Plugin):
    def __init__(self, legs: Sequence[Leg]) -> None:
        self._legs, self._ends = legs, np.array([leg.end for leg in legs])
        self._parts: list[tuple[list[Spans], list[Spans]]] = [([], []) for _ in legs]

    def _rows_by_leg(self, position: NDArray[np.int64]) -> Iterator[tuple[int, slice]]:
        first, last = np.searchsorted(self._ends, position[[0, -1]], "right").tolist()
        edges = [0, *np.searchsorted(position, self._ends[first:last]).tolist(), len(position)]
        return enumerate((slice(*each) for each in pairwise(edges)), first)

    def on_memory(self, batch: MemoryBatch) -> None:
        for number, rows in self._rows_by_leg(batch.position):
            starts, is_write = batch.address[rows], batch.is_write[rows]
            ends = starts + batch.size[rows]
            for parts, chosen in zip(self._parts[number], (~is_write, is_write), strict=True):
                parts.append(Spans.of(starts[chosen], ends[chosen]))
                if len(parts) > _MOST_PARTS:
                    parts[:] = [Spans.union(parts)]

    def by_leg(self) -> dict[Leg, Footprint]:
        every = (Footprint(*map(Spans.union, both)) for both in self._parts)
        return dict(zip(self._legs, every, strict=True))
