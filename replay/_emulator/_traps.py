"""Where a machine has been asked to stop: breakpoints, returns and watched ranges."""

from collections import Counter
from collections.abc import Iterable, Sequence

from replay._emulator._accesses import Access
from replay._emulator._layout import FILTER_SIZE
from replay._machine import Watch

_MARGIN = 16  # Python runs the instructions with longer accesses


class Traps:
    def __init__(self) -> None:
        self.breakpoints: frozenset[int] = frozenset()
        self.returns: set[int] = set()
        self._watches: Sequence[Watch] = ()
        self._sharing: Counter[int] = Counter()
        self.filters = bytearray(3 * FILTER_SIZE)
        """The fine one, the coarse one, and that of returns."""
        self.are_filters_new = True

    def set_watches(self, watches: Sequence[Watch]) -> None:
        fine, coarse = bytearray(2 * FILTER_SIZE), bytearray(FILTER_SIZE)
        for start, end, _ in watches:
            start -= _MARGIN
            first, size = start % FILTER_SIZE, min(end - start, FILTER_SIZE)
            wrapped = max(first + size - FILTER_SIZE, 0)
            fine[first : first + size], fine[:wrapped] = b"\1" * size, b"\1" * wrapped
            for high in range(start >> 16, (end - 1 >> 16) + 1)[:FILTER_SIZE]:
                coarse[(high & 0xFF) << 8 | high >> 8 & 0xFF] = 1
        self.filters[: 2 * FILTER_SIZE] = fine[:FILTER_SIZE] + coarse
        self._watches, self.are_filters_new = list(watches), True

    def watch_return(self, rsp: int, wanted: bool) -> None:
        if wanted == (rsp in self.returns):
            return
        (self.returns.add if wanted else self.returns.remove)(rsp)
        index = rsp % FILTER_SIZE
        self._sharing[index] += 1 if wanted else -1
        self.filters[2 * FILTER_SIZE + index] = self._sharing[index] > 0
        self.are_filters_new = True

    def reach(self, accesses: Iterable[Access]) -> range:
        """One range that holds all the watched bytes that they touch."""
        touched = [
            (max(address, start), min(address + size, end))
            for address, size, is_write in accesses
            for start, end, reads in self._watches
            if address < end and start < address + size and (is_write or reads)
        ]
        if not touched:
            return range(0)
        return range(min(start for start, _ in touched), max(end for _, end in touched))
