"""The images that each live process has loaded."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from replay._images import ElfFile, Symbols
from replay._images._elf import Elf

_VDSO = "[vdso]"


def _own_vdso() -> Elf | None:
    """The kernel gives every 64-bit process the same."""
    with contextlib.suppress(OSError), open("/proc/self/mem", "rb", buffering=0) as memory:
        maps = Path("/proc/self/maps").read_bytes()
        if found := re.search(rb"^(\w+)-(\w+) .* \[vdso\]$", maps, re.MULTILINE):
            start, end = int(found[1], 16), int(found[2], 16)
            return Elf.from_bytes(os.pread(memory.fileno(), end - start, start))
    return None


class LoadedImages:
    def __init__(self, debug_folders: Sequence[str]) -> None:
        self._debug_folders = debug_folders
        self._files: dict[tuple[str, int, int], ElfFile | None] = {}
        self._symbols: dict[int, Symbols] = {}
        self._nothing = Symbols([])
        vdso = _own_vdso()
        self._vdso = ElfFile(vdso, _VDSO, debug_folders) if vdso else None
        self.unreadable: set[str] = set()

    def of(self, pid: int) -> Symbols:
        return self._symbols.get(pid, self._nothing)

    def forked(self, pid: int, parent: int) -> None:
        self._symbols[pid] = self.of(parent)

    def executed(self, pid: int) -> None:
        self._symbols.pop(pid, None)

    def mapped(self, pid: int, path: str, address: int, offset: int, moment: int) -> None:
        """`moment` is by CLOCK_MONOTONIC, in ns."""
        file = self._file(path, moment)
        image = file.place(address, offset) if file else None
        images = self.of(pid).images
        if image and not any(old._file is file and old.bias == image.bias for old in images):
            # No record tells of unmapping, so an image stays until another takes its place.
            kept = [old for old in images if old.end <= image.start or image.end <= old.start]
            self._symbols[pid] = Symbols([*kept, image])

    def _file(self, path: str, moment: int) -> ElfFile | None:
        if path == _VDSO:
            return self._vdso
        if not path.startswith("/") or path.startswith(("//", "/dev/zero", "/memfd:")):
            return None
        with contextlib.suppress(OSError):
            status, now = os.stat(path), time.time_ns()
            # A file that has changed since it was mapped would give wrong names.
            has_changed = now - (time.monotonic_ns() - moment) < status.st_mtime_ns <= now
            if os.path.isfile(path) and not has_changed:
                key = path, status.st_ino, status.st_mtime_ns
                if key not in self._files:
                    with open(path, "rb") as file:
                        self._files[key] = ElfFile.open(file.fileno(), path, self._debug_folders)
                return self._files[key]
        self.unreadable.add(path)
        return None
