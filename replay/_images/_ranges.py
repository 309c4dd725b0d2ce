"""Looks up an address among ranges."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, TypeVar

T = TypeVar("T")


class Ranges(Generic[T]):
    def __init__(self, rows: Iterable[tuple[int, int, T]]) -> None:
        """Each row is a start, an end and a value."""
        self.rows = sorted(rows, key=lambda row: row[0])
        self._starts = [row[0] for row in self.rows]
        self._reach = list(accumulate((row[1] for row in self.rows), max))

    def at(self, address: int) -> T | None:
        """Of overlapping ranges, the one that starts last wins."""
        index = bisect_right(self._starts, address) - 1
        while index >= 0 and address < self._reach[index]:
            _, end, value = self.rows[index]
            if address < end:
                return value
            index -= 1
        return None
