"""The mappings of an address space, as its records have left them."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Self

from pinballs import records
from replay._machine import MemoryChange


def part_of(mapping: records.Map, start: int, end: int) -> records.Map:
    offset = mapping.offset + start - mapping.address if mapping.object_id else 0
    return mapping._replace(address=start, size=end - start, offset=offset)


class Mappings:
    def __init__(self, program: records.Exec) -> None:
        self.program = program
        self._sorted: list[records.Map] = []

    def copy(self) -> Self:
        twin = type(self)(self.program)
        twin._sorted = self._sorted.copy()
        return twin

    def __iter__(self) -> Iterator[records.Map]:
        return iter(self._sorted)

    def _ending_after(self, address: int) -> int:
        return bisect_right(self._sorted, address, key=lambda each: each.address + each.size)

    def at(self, address: int) -> records.Map | None:
        found = self._sorted[(index := self._ending_after(address)) : index + 1]
        return found[0] if found and found[0].address <= address else None

    def within(self, address: int, size: int) -> Iterator[records.Map]:
        """Their parts in a range of bytes."""
        end = address + size
        for index in range(self._ending_after(address), len(self._sorted)):
            if (each := self._sorted[index]).address >= end:
                return
            yield part_of(each, max(each.address, address), min(each.address + each.size, end))

    def _split_at(self, address: int) -> int:
        """Returns the index of the first that starts there or later."""
        index, whole = self._ending_after(address), self.at(address)
        if whole is None or whole.address == address:
            return index
        self._sorted[index : index + 1] = (
            part_of(whole, whole.address, address),
            part_of(whole, address, whole.address + whole.size),
        )
        return index + 1

    def _replace(self, start: int, size: int, new: list[records.Map]) -> list[records.Map]:
        place = slice(self._split_at(start), self._split_at(start + size))
        old, self._sorted[place] = self._sorted[place], new
        return old

    def apply(self, change: MemoryChange) -> None:
        if isinstance(change, records.Discard):
            return
        start, size = change.address, change.size
        old = self._replace(start, size, [change] if isinstance(change, records.Map) else [])
        if isinstance(change, records.Protect):
            new = [m._replace(access=change.access | m.access & records.SHARED) for m in old]
            self._replace(start, size, new)
        elif isinstance(change, records.Move):
            moved = [m._replace(address=m.address + change.new_address - start) for m in old]
            self._replace(change.new_address, size, moved)
