"""The code in a tool's own process."""

import contextlib
import os
from collections.abc import Iterable

from replay._images import ElfFile, Image, _variables

_WORD = 8


def images_of(pid: int, addresses: Iterable[int]) -> list[Image]:
    images: list[Image] = []
    with contextlib.suppress(OSError), open(f"/proc/{pid}/maps", "rb") as maps:
        for line in maps:
            extent, _, offset, _, _, *path = os.fsdecode(line).rstrip("\n").split(None, 5)
            start, end = (int(edge, 16) for edge in extent.split("-"))
            if not path or not any(start <= address < end for address in addresses):
                continue
            with contextlib.suppress(OSError), open(path[0], "rb") as file:
                elf = ElfFile.open(file.fileno(), path[0])
                if elf and (image := elf.place(start, int(offset, 16))):
                    images.append(image)
    return images


def result_size(pid: int, function: int) -> int:
    """By its debug information, as the cast to AFUNPTR loses the type; or else all of rax."""
    from replay._images._unit import tolerantly

    for image in images_of(pid, [function]):
        for unit in _variables._units(image, [function]):
            with tolerantly:
                entry = unit._calls_at(function - image.bias)[0].entry
                if (size := _variables._size(unit, _variables._type(entry))) in (1, 2, 4):
                    return size
    return _WORD
