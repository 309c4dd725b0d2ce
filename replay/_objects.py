"""The replay's copies of mapped files and shared segments."""

import mmap
import os
from collections.abc import Sequence

from replay._images import ElfFile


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
        self._name, self._debug_folders = name, debug_folders
        self._elf: ElfFile | None = None
        self.size = 0
        self.descriptor = memory_file("pinball-object")
        try:
            self.resize(size)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        os.close(self.descriptor)

    def elf(self) -> ElfFile | None:
        self._elf = self._elf or ElfFile.open(self.descriptor, self._name, self._debug_folders)
        return self._elf

    def resize(self, size: int) -> None:
        os.ftruncate(self.descriptor, size)
        self.size = size

    def write(self, offset: int, data: bytes) -> None:
        self._elf = None
        view = memoryview(data)[: max(0, self.size - offset)]
        while view:
            written = os.pwrite(self.descriptor, view, offset)
            view, offset = view[written:], offset + written

    def zero(self, offset: int, size: int) -> None:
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
