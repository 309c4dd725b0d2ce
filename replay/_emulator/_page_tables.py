"""The page tables of one address space. They only cache what its mappings say."""

import numpy as np

from replay._emulator._frames import Frames
from replay._emulator._processor import NO_EXECUTE, PRESENT, TABLE, USER, WRITABLE, Processor

_ORDER, _ENTRIES = 9, 512


class PageTables:
    """The program's pages are never executable: only the cache is."""

    def __init__(self, processor: Processor, frames: Frames) -> None:
        self._processor, self._frames = processor, frames
        self._own: list[int] = []
        self._levels: list[dict[int, memoryview]] = [{}, {}, {}, {}]
        self._leaves = self._levels[0]
        self._top = self._levels[3][0] = self._new_table()

    def _new_table(self) -> memoryview:
        self._own.append(self._frames.take())
        return self._frames.view(self._own[-1]).cast("Q")

    def _table(self, level: int, number: int) -> memoryview:
        tables = self._levels[level]
        if number not in tables:
            above = self._table(level + 1, number >> _ORDER)
            tables[number] = self._new_table()
            above[number % _ENTRIES] = self._own[-1] | TABLE
        return tables[number]

    def _note_loss(self) -> None:
        self._processor.must_flush |= self._processor.page_tables == self._own[0]

    def activate(self, cache_table: int) -> None:
        # The processor marks an entry as accessed, in its low byte.
        if self._processor.page_tables != self._own[0] or self._top[-1] >> 8 != cache_table >> 8:
            self._top[-1] = cache_table | TABLE
            self._processor.page_tables, self._processor.must_flush = self._own[0], True

    def enter(self, page: int, frame: int, is_writable: bool) -> None:
        table = self._table(0, page >> _ORDER)
        if table[page % _ENTRIES]:
            self._note_loss()
        table[page % _ENTRIES] = frame | PRESENT | USER | NO_EXECUTE | WRITABLE * is_writable

    def forget(self, first: int, end: int) -> None:
        numbers = range(first >> _ORDER, (end - 1 >> _ORDER) + 1)
        for number in numbers if len(numbers) < len(self._leaves) else self._leaves:
            if number in numbers and number in self._leaves:
                start = number << _ORDER
                part = np.asarray(self._leaves[number])[max(first - start, 0) : end - start]
                if part.any():
                    part[:] = 0
                    self._note_loss()

    def protect_all(self) -> None:
        for table in self._leaves.values():
            entries = np.asarray(table)
            entries &= ~np.uint64(WRITABLE)
        self._note_loss()

    def close(self) -> None:
        if self._own and self._processor.page_tables == self._own[0]:
            self._processor.page_tables = 0
        self._frames.release(self._own)
        self._own.clear()
