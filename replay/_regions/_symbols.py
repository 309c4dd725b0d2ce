"""The parts of an image's file that give it names, lines and backtraces."""

from collections.abc import Iterator
from typing import NamedTuple

from replay._images._elf import (
    HEADER,
    PT_DYNAMIC,
    PT_NOTE,
    SECTION,
    SHF_ALLOC,
    SHT_NOBITS,
    Elf,
    Section,
)
from replay._regions._pages import PAGE

MOST_DEBUG_BYTES = 8 << 20

_SHT_PROGBITS, _TYPE_FIELD = 1, 4
_DEBUG = (".debug_", ".zdebug_")
_LOADED_BUT_NEEDED = (".eh_frame", ".plt", ".iplt", ".got", ".interp", ".note")


class Excerpt(NamedTuple):
    ranges: list[tuple[int, int]]
    """Offsets and sizes."""
    patches: list[tuple[int, bytes]]
    """They mark the debug sections that are left out, so that a debug file is looked for."""


def _is_needed(section: Section) -> bool:
    is_program = section.type == _SHT_PROGBITS and section.flags & SHF_ALLOC
    return section.type != SHT_NOBITS and (
        not is_program or section.name.startswith(_LOADED_BUT_NEEDED)
    )


def _headers(elf: Elf, table: int) -> Iterator[tuple[int, int]]:
    yield 0, PAGE
    yield table, len(elf.sections) * SECTION.size
    for segment in filter(None, map(elf.segment, (PT_DYNAMIC, PT_NOTE))):
        yield segment.offset, segment.file_size


def excerpt_of(elf: Elf, keeps_debug: bool) -> Excerpt:
    if not elf.sections:  # only a reader of its tables could tell them from its code
        return Excerpt([(0, elf.size)], [])
    table = HEADER.unpack(elf.read(0, HEADER.size))[6]
    debug = {n: each for n, each in enumerate(elf.sections) if each.name.startswith(_DEBUG)}
    is_small = sum(each.size for each in debug.values()) <= MOST_DEBUG_BYTES
    dropped = {n for n in debug if not (keeps_debug or is_small or "frame" in debug[n].name)}
    kept = (each for n, each in enumerate(elf.sections) if n not in dropped and _is_needed(each))
    absent = SHT_NOBITS.to_bytes(4, "little")
    return Excerpt(
        [*_headers(elf, table), *((each.offset, each.size) for each in kept)],
        [(table + number * SECTION.size + _TYPE_FIELD, absent) for number in sorted(dropped)],
    )
