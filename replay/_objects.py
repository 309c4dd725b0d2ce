"""The replay's copies of mapped files and shared segments."""

import errno
import mmap
import os
from collections.abc import Iterator, Sequence
from typing import Self

from replay._images import ElfFile

_PIECE = 1 << 20


def memory_file(name: str) -> int:
    """Builds of Python for old C libraries, such as conda's, lack `os.memfd_create`."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    import ctypes

    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class MemoryObject:
    """Kept in a memfd, so that the kernel keeps all mappings of it coherent, as when recording."""

    def __init__(self, name: str, size: int, debug_folders: Sequence[str]) -> None:
        self.name, self._debug_folders = name, debug_folders
        self._elf: ElfFile | None = None
        self.size = 0
        self._users = 1
        self._copy: MemoryObject | None = None  # one that is known to hold the same
        self._create()
        try:
            self.resize(size)
        except BaseException:
            self.close()
            raise

    def _create(self) -> None:
        self.descriptor = memory_file("pinball-object")

    def _destroy(self) -> None:
        os.close(self.descriptor)

    def _blank(self) -> "MemoryObject":
        return MemoryObject(self.name, 0, ())

    def share(self) -> Self:
        """It then needs one more `close`."""
        self._users += 1
        return self

    def close(self) -> None:
        self._users -= 1
        if not self._users:
            self._destroy()

    def stored(self) -> int:
        """The bytes that are not holes."""
        return os.fstat(self.descriptor).st_blocks * 512

    def _fill_from(self, source: "MemoryObject") -> None:
        self.resize(source.size)
        self.zero(0, self.size)
        for start, end in source._pieces():
            self.write(start, source.read(start, end - start))

    def _pieces(self) -> Iterator[tuple[int, int]]:
        """The ranges that are not holes."""
        end = 0
        while True:
            try:
                start = os.lseek(self.descriptor, end, os.SEEK_DATA)
            except OSError as error:
                if error.errno == errno.ENXIO:
                    return
                raise
            end = os.lseek(self.descriptor, start, os.SEEK_HOLE)
            yield from ((at, min(at + _PIECE, end)) for at in range(start, end, _PIECE))

    def save(self, is_writable: bool) -> "MemoryObject":
        """`is_writable` says that the program may have stored to it, unseen."""
        if self._copy and self._copy._users and not is_writable:
            return self._copy.share()
        saved = self._blank()
        saved._fill_from(self)
        self._copy = saved
        return saved

    def restore(self, saved: "MemoryObject", is_writable: bool) -> None:
        if self._copy is not saved or is_writable:
            self._fill_from(saved)
            self._copy = saved

    def elf(self) -> ElfFile | None:
        self._elf = self._elf or ElfFile.open(self.descriptor, self.name, self._debug_folders)
        return self._elf

    def read(self, offset: int, size: int) -> bytes:
        """As many of the bytes as there are."""
        return os.pread(self.descriptor, size, offset)

    def resize(self, size: int) -> None:
        os.ftruncate(self.descriptor, size)
        self.size, self._copy = size, None

    def write(self, offset: int, data: bytes) -> None:
        self._elf = self._copy = None
        view = memoryview(data)[: max(0, self.size - offset)]
        while view:
            written = os.pwrite(self.descriptor, view, offset)
            view, offset = view[written:], offset + written

    def zero(self, offset: int, size: int) -> None:
        self._copy = None
        end = min(offset + size, self.size)
        first_page, last_page = -(-offset // mmap.PAGESIZE), end // mmap.PAGESIZE
        if first_page >= last_page:
            self.write(offset, bytes(max(0, end - offset)))
            return
        start, stop = first_page * mmap.PAGESIZE, last_page * mmap.PAGESIZE
        with mmap.mmap(self.descriptor, stop - start, offset=start) as pages:
            pages.madvise(mmap.MADV_REMOVE)
        self.write(offset, bytes(start - offset))
        self.write(stop, bytes(end - stop))
