"""An address space: its mappings, and the pages that it has made its own.

Unicorn is slow with many mappings, so it sees none of these. It gets each page when it first faults
on it. Addresses here are numbers of pages, except in the methods that read and write.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from typing import NamedTuple, Self

from pinballs import DamagedError, PinballError, records
from replay._emulator._frames import ZEROS, Frames, pieces
from replay._emulator._layout import PAGE, USER_END
from replay._emulator._object import EmulatedObject, keys_within
from replay._emulator._page_tables import PageTables
from replay._emulator._processor import Processor
from replay._machine import MemoryChange, MemoryUse

MOST_MAPPINGS = 1 << 18

_READABLE = records.READ | records.WRITE | records.EXECUTE
_MUTABLE = records.WRITE | records.SHARED | records.VOLATILE


class _Mapping(NamedTuple):
    first: int
    end: int
    access: int
    backing: EmulatedObject | None
    shift: int
    """From a page of the address space to that of the object."""


def _pages_of(address: int, size: int) -> tuple[int, int]:
    if (address | size) % PAGE or not size or address + size > USER_END:
        raise DamagedError("it holds a mapping that makes no sense")
    return address // PAGE, (address + size) // PAGE


class Memory:
    def __init__(self, processor: Processor, frames: Frames) -> None:
        self._processor, self._frames = processor, frames
        self.tables = PageTables(processor, frames)
        self._firsts: list[int] = []
        self._mappings: list[_Mapping] = []
        self._private: dict[int, int] = {}
        self.code_stamp = object()
        """Address spaces with the same one have the same code."""

    def copy(self) -> Self:
        twin = type(self)(self._processor, self._frames)
        twin._firsts, twin._mappings = self._firsts.copy(), self._mappings.copy()
        twin._private, twin.code_stamp = self._private.copy(), self.code_stamp
        self._frames.share(self._private.values())
        self.tables.protect_all()
        for backing in {each.backing for each in self._mappings if each.backing}:
            backing.mappers.add(twin)
        return twin

    def close(self) -> None:
        self.tables.close()
        self._frames.release(self._private.values())
        self._firsts, self._mappings, self._private = [], [], {}

    def use(self) -> MemoryUse:
        pages = Counter(map(self._frames.users.__getitem__, self._private.values()))
        share = sum(count * PAGE // users for users, count in pages.items())
        return MemoryUse(len(self._private) * PAGE, share, pages[1] * PAGE)

    def _find(self, page: int) -> _Mapping | None:
        index = bisect_right(self._firsts, page) - 1
        return self._mappings[index] if index >= 0 and page < self._mappings[index].end else None

    def _split(self, page: int) -> int:
        """Returns the index of the first mapping from there on."""
        index = bisect_left(self._firsts, page)
        if index and page < (old := self._mappings[index - 1]).end:
            self._mappings[index - 1 : index] = old._replace(end=page), old._replace(first=page)
            self._firsts.insert(index, page)
        return index

    def _replace(self, first: int, end: int, new: list[_Mapping]) -> list[_Mapping]:
        """Returns what was there. Private pages stay."""
        place = slice(self._split(first), self._split(end))
        old = self._mappings[place]
        self._mappings[place], self._firsts[place] = new, [each.first for each in new]
        if len(self._firsts) > MOST_MAPPINGS:
            raise PinballError(
                f"the emulator is limited to {MOST_MAPPINGS:,} mappings in a process"
            )
        if any(each.access & records.EXECUTE for each in (*old, *new)):
            self.code_stamp = object()
        self.tables.forget(first, end)
        return old

    def _drop_private(self, first: int, end: int) -> None:
        self._frames.release(map(self._private.pop, keys_within(self._private, first, end)))

    def _with_access(self, old: list[_Mapping], access: int, distance: int = 0) -> list[_Mapping]:
        new: list[_Mapping] = []
        for first, end, before, backing, shift in old:
            after = access & ~records.SHARED | before & records.SHARED
            new.append(_Mapping(first + distance, end + distance, after, backing, shift - distance))
        return new

    def _join(self, page: int) -> None:
        """Anonymous neighbours, of which a growing heap would otherwise make too many."""
        index = bisect_left(self._firsts, page)
        if 0 < index < len(self._firsts):
            low, high = self._mappings[index - 1 : index + 1]
            if (low.end, low.access, low.backing, None) == (high.first, *high[2:4], low.backing):
                self._mappings[index - 1 : index + 1] = [low._replace(end=high.end)]
                del self._firsts[index]

    def change(self, change: MemoryChange, backing: EmulatedObject | None) -> None:
        first, end = _pages_of(change.address, change.size)
        if isinstance(change, records.Map):
            self._map(change, backing)
        elif isinstance(change, records.Unmap):
            self._replace(first, end, [])
            self._drop_private(first, end)
        elif isinstance(change, records.Discard):
            self._discard(first, end)
        elif isinstance(change, records.Protect):
            self._replace(
                first, end, self._with_access(self._replace(first, end, []), change.access)
            )
        else:
            self._move(change)
        self._join(first)
        self._join(end)

    def _map(self, change: records.Map, backing: EmulatedObject | None) -> None:
        first, end = _pages_of(change.address, change.size)
        offset = change.offset if backing else 0
        if offset % PAGE:
            raise DamagedError("it holds a mapping that makes no sense")
        if backing is None and change.access & records.SHARED:
            backing = EmulatedObject(self._frames, "", change.size, ())
        if backing:
            backing.mappers.add(self)
        shift = offset // PAGE - first
        self._replace(first, end, [_Mapping(first, end, change.access, backing, shift)])
        self._drop_private(first, end)

    def _discard(self, first: int, end: int) -> None:
        self._replace(first, end, self._replace(first, end, []))
        self._drop_private(first, end)

    def _move(self, change: records.Move) -> None:
        first, end = _pages_of(change.address, change.size)
        new_first, new_end = _pages_of(change.new_address, change.size)
        distance, old = new_first - first, self._replace(first, end, [])
        moved = {
            page + distance: self._private.pop(page)
            for page in keys_within(self._private, first, end)
        }
        self._replace(new_first, new_end, self._with_access(old, change.access, distance))
        self._drop_private(new_first, new_end)
        self._private |= moved

    def cut_off(self, backing: EmulatedObject, first_page: int) -> None:
        for each in [each for each in self._mappings if each.backing is backing]:
            if (first := max(each.first, first_page - each.shift)) < each.end:
                self._discard(first, each.end)

    def _content(self, page: int, needed: int) -> memoryview | bytes | None:
        mapping = self._find(page)
        if mapping is None or not mapping.access & needed:
            return None
        frame = self._private.get(page)
        if frame is None and mapping.backing is None:
            return ZEROS
        if frame is None and mapping.backing:
            frame = mapping.backing.frame(page + mapping.shift)
        return None if frame is None else self._frames.view(frame)

    def _own(self, page: int) -> int | None:
        """The frame that stores to the page go to. It is entered in the tables if it is new."""
        mapping = self._find(page)
        if mapping is None or not mapping.access & records.WRITE:
            return None
        if mapping.backing and mapping.access & records.SHARED:
            return mapping.backing.frame(page + mapping.shift)
        old = self._private.get(page)
        if old and self._frames.users[old] == 1:
            return old
        if (content := self._content(page, _READABLE)) is None:
            return None
        frame = self._private[page] = self._frames.take(content)
        self._frames.release([old] if old else [])
        self.tables.enter(page, frame, True)
        return frame

    def fault_in(self, address: int, is_write: bool) -> bool:
        """False if the program has no such access."""
        page = address // PAGE
        mapping = self._find(page)
        if mapping is None or not mapping.access & _READABLE:
            return False
        frame = self._private.get(page)
        if is_write:
            frame = self._own(page)
        elif frame is None and mapping.backing:
            frame = mapping.backing.frame(page + mapping.shift)
        else:
            frame = self._private[page] = frame or self._frames.take()
            is_write = bool(mapping.access & records.WRITE) and self._frames.users[frame] == 1
        if frame is not None:
            self.tables.enter(page, frame, is_write)
        return frame is not None

    def code_page(self, page: int) -> tuple[memoryview | bytes, bool] | None:
        """Its bytes, and whether they can change while its mapping does not."""
        content, mapping = self._content(page, records.EXECUTE), self._find(page)
        return (content, bool(mapping.access & _MUTABLE)) if mapping and content else None

    def read(self, address: int, size: int) -> bytes | None:
        parts = []
        for page, start, end in pieces(address, size):
            if (content := self._content(page, _READABLE)) is None:
                return None
            parts.append(content[start:end])
        return b"".join(parts)

    def write(self, address: int, data: bytes) -> bool:
        """Like the program's own stores, it can fail midway."""
        rest = memoryview(data)
        for page, start, end in pieces(address, len(data)):
            if (frame := self._own(page)) is None:
                return False
            self._frames.view(frame)[start:end], rest = rest[: end - start], rest[end - start :]
        return True
