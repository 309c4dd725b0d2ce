"""Mapped files and shared segments, in the emulator's own memory."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Protocol

from replay._emulator._frames import ZEROS, Frames, pieces
from replay._emulator._layout import PAGE
from replay._images import ElfFile
from replay._objects import MemoryObject

_LARGEST = 2**63 - 1


def keys_within(pages: dict[int, int], first: int, end: int) -> list[int]:
    """A range can be vast."""
    if end - first < len(pages):
        return [page for page in range(first, end) if page in pages]
    return [page for page in pages if first <= page < end]


class Mapper(Protocol):
    def cut_off(self, backing: "EmulatedObject", first_page: int) -> None: ...


class _Content:
    """It lasts while anything maps the object, or an image is read from it."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self.pages: dict[int, int] = {}
        weakref.finalize(self, frames.release, self.pages.values()).atexit = False

    def read(self, offset: int, size: int) -> bytes:
        return b"".join(
            (self.frames.view(self.pages[page]) if page in self.pages else ZEROS)[start:end]
            for page, start, end in pieces(offset, size)
        )


class EmulatedObject(MemoryObject):
    """A page keeps its frame once it has one, so all mappings of it stay coherent."""

    def __init__(self, frames: Frames, name: str, size: int, debug_folders: Sequence[str]) -> None:
        self._frames, self._content = frames, _Content(frames)
        self._pages = self._content.pages
        self.mappers: weakref.WeakSet[Mapper] = weakref.WeakSet()
        super().__init__(name, size, debug_folders)

    def _create(self) -> None:
        pass

    def _destroy(self) -> None:
        pass

    def _blank(self) -> MemoryObject:
        return EmulatedObject(self._frames, self.name, 0, ())

    def frame(self, page: int) -> int | None:
        """None past the end."""
        if page not in self._pages and page * PAGE < self.size:
            self._pages[page] = self._frames.take()
        return self._pages.get(page)

    def stored(self) -> int:
        return len(self._pages) * PAGE

    def _pieces(self) -> Iterator[tuple[int, int]]:
        return ((page * PAGE, min((page + 1) * PAGE, self.size)) for page in sorted(self._pages))

    def elf(self) -> ElfFile | None:
        self._elf = self._elf or ElfFile.from_reader(
            self._content.read, self.size, self.stored(), self.name, self._debug_folders
        )
        return self._elf

    def read(self, offset: int, size: int) -> bytes:
        return self._content.read(offset, min(size, self.size - offset))

    def resize(self, size: int) -> None:
        if size > _LARGEST:
            raise OverflowError
        if size < self.size:
            first = -(-size // PAGE)
            if size // PAGE in self._pages and size % PAGE:
                self._frames.view(self._pages[first - 1])[size % PAGE :] = ZEROS[size % PAGE :]
            for mapper in list(self.mappers):
                mapper.cut_off(self, first)
            self._frames.release(map(self._pages.pop, keys_within(self._pages, first, _LARGEST)))
        self.size, self._copy = size, None

    def write(self, offset: int, data: bytes) -> None:
        self._elf = self._copy = None
        rest = memoryview(data)
        for page, start, end in pieces(offset, min(len(data), self.size - offset)):
            self._frames.view(self.frame(page) or 0)[start:end] = rest[: end - start]
            rest = rest[end - start :]

    def zero(self, offset: int, size: int) -> None:
        self._copy = None
        stop = min(offset + size, self.size)
        for page in keys_within(self._pages, offset // PAGE, -(-stop // PAGE)):
            start, end = max(offset - page * PAGE, 0), min(stop - page * PAGE, PAGE)
            self._frames.view(self._pages[page])[start:end] = ZEROS[start:end]
