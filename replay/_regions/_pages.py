"""Sets of pages."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator

import numpy as np

PAGE = 4096


def pages_of(address: int, size: int) -> range:
    return range(address // PAGE, (address + size - 1) // PAGE + 1) if size > 0 else range(0)


class Ranges:
    """Sorted ranges of whole pages, that do not touch each other."""

    def __init__(self, pages: Collection[int]) -> None:
        numbers = np.sort(np.fromiter(pages, np.int64, len(pages)))
        breaks = np.flatnonzero(np.diff(numbers) > 1)
        self._starts = [PAGE * n for n in [*numbers[:1].tolist(), *numbers[breaks + 1].tolist()]]
        self._ends = [PAGE * (n + 1) for n in [*numbers[breaks].tolist(), *numbers[-1:].tolist()]]

    def spans(self) -> list[tuple[int, int]]:
        """Their starts and sizes."""
        return [(start, end - start) for start, end in zip(self._starts, self._ends, strict=True)]

    def overlapping(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        """The starts and ends of those that have a part in a range of bytes."""
        end = address + size
        for index in range(bisect_right(self._ends, address), bisect_left(self._starts, end)):
            yield self._starts[index], self._ends[index]

    def within(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        """The starts and ends of their parts in a range of bytes."""
        for start, end in self.overlapping(address, size):
            yield max(start, address), min(end, address + size)

    def has_any(self, address: int, size: int) -> bool:
        return any(self.within(address, size))

    def smallest_gaps(self, most_ranges: int) -> Iterable[range]:
        """The pages to add for there to be no more ranges than that."""
        gaps = map(range, (e // PAGE for e in self._ends), (s // PAGE for s in self._starts[1:]))
        return sorted(gaps, key=len)[: max(len(self._starts) - most_ranges, 0)]
