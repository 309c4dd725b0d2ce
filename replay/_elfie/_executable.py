"""Writes a static ELF executable."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import BinaryIO, NamedTuple

from replay._images import Symbol
from replay._images._elf import (
    EM_X86_64,
    HEADER,
    IDENTITY,
    PT_LOAD,
    SECTION,
    SHF_ALLOC,
    SHF_EXECINSTR,
    SHT_STRTAB,
    SHT_SYMTAB,
)
from replay._regions._pages import PAGE

READABLE, WRITABLE, EXECUTABLE = 4, 2, 1

_SEGMENT, _SYMBOL = struct.Struct("<IIQQQQQQ"), struct.Struct("<IBxHQQ")
_ET_EXEC, _VERSION, _PT_GNU_STACK, _SHT_PROGBITS, _GLOBAL_FUNCTION = 2, 1, 0x6474E551, 1, 0x12
_MOST_SECTIONS = 0xFF00 - 4
_SECTION_NAMES = b"\0.text\0.symtab\0.strtab\0.shstrtab\0"


class Segment(NamedTuple):
    address: int
    size: int
    flags: int
    data: bytes | bytearray = b""


class Text(NamedTuple):
    """Code for debuggers and profilers to know."""

    address: int
    size: int
    source: int
    """The address at which a segment loads it."""


def _symbol_table(symbols: Iterable[Symbol], texts: Sequence[Text]) -> tuple[bytes, bytes]:
    """A function is cut down to each text that has a part of it."""
    rows, names = [bytes(_SYMBOL.size)], bytearray(1)
    ends = [text.address + text.size for text in texts]
    for symbol in symbols:
        end = symbol.address + max(symbol.size, 1)
        for index in range(bisect_right(ends, symbol.address), len(texts)):
            if (start := max(texts[index].address, symbol.address)) >= end:
                break
            size = min(ends[index], end) - start
            rows.append(_SYMBOL.pack(len(names), _GLOBAL_FUNCTION, index + 1, start, size))
            names += symbol.raw_name.encode(errors="backslashreplace") + b"\0"
    return b"".join(rows), bytes(names)


def _without_overlaps(texts: Iterable[Text]) -> list[Text]:
    kept: list[Text] = []
    for text in sorted(texts):
        if not kept or kept[-1].address + kept[-1].size <= text.address:
            kept.append(text)
    return kept[-_MOST_SECTIONS:]


def write_executable(
    file: BinaryIO,
    entry: int,
    segments: Iterable[Segment],
    texts: Iterable[Text],
    functions: Iterable[Symbol],
) -> int:
    """Returns its size."""
    segments, texts = sorted(each for each in segments if each.size), _without_overlaps(texts)
    parts: list[bytes | bytearray] = []
    size = PAGE

    def append(data: bytes | bytearray, alignment: int = 8) -> int:
        nonlocal size
        padding = bytes(-size % alignment)
        parts.extend((padding, data))
        size += len(padding) + len(data)
        return size - len(data)

    def section(name: bytes, kind: int, flags: int, *place: int, link: int = 0) -> bytes:
        table = (link, 1, 8, _SYMBOL.size) if link else (0, 0, 1, 0)
        return SECTION.pack(_SECTION_NAMES.index(name + b"\0"), kind, flags, *place, *table)

    offsets = [append(each.data, PAGE) for each in segments]
    program_rows = [
        _SEGMENT.pack(PT_LOAD, flags, offset, address, address, len(data), memory_size, PAGE)
        for offset, (address, memory_size, flags, data) in zip(offsets, segments, strict=True)
    ]
    program_rows.append(_SEGMENT.pack(_PT_GNU_STACK, READABLE | WRITABLE, 0, 0, 0, 0, 0, 16))

    section_rows = [bytes(SECTION.size)]
    for text in texts:
        index = bisect_right(segments, text.source, key=lambda each: each.address) - 1
        place = text.address, offsets[index] + text.source - segments[index].address, text.size
        section_rows.append(section(b".text", _SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, *place))
    table, names = _symbol_table(functions, texts)
    link = len(section_rows) + 1
    section_rows.append(section(b".symtab", SHT_SYMTAB, 0, 0, append(table), len(table), link=link))
    for name, data in (b".strtab", names), (b".shstrtab", _SECTION_NAMES):
        section_rows.append(section(name, SHT_STRTAB, 0, 0, append(data), len(data)))

    header = HEADER.pack(
        *(IDENTITY + bytes([_VERSION]), _ET_EXEC, EM_X86_64, _VERSION, entry),
        *(HEADER.size, append(b"".join(section_rows)), 0, HEADER.size),
        *(_SEGMENT.size, len(program_rows), SECTION.size, len(section_rows), len(section_rows) - 1),
    )
    file.write((header + b"".join(program_rows)).ljust(PAGE, b"\0"))
    file.writelines(parts)
    return size
