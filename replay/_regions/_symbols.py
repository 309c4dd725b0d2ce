"""The parts of an image's file that give it names, lines and backtraces."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from replay._images._elf import (
    HEADER,
    PF_X,
    PT_DYNAMIC,
    PT_NOTE,
    SECTION,
    SHF_ALLOC,
    SHT_NOBITS,
    Elf,
    Section,
)
from replay._images._entries import dynamic_entries
from replay._images._file import ElfFile
from replay._regions._pages import PAGE

MOST_DEBUG_BYTES = 8 << 20

_SHT_PROGBITS, _TYPE_FIELD, _STT_GNU_IFUNC = 1, 4, 10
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


def code_for_tools(file: ElfFile, pages: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Starts and ends in the file. A Pin tool decodes a function from its start, however little of
    it runs, and learns the versions of an ifunc from its resolver."""
    elf = file.elf
    resolvers = [entry.address for entry in dynamic_entries(elf) if entry.type == _STT_GNU_IFUNC]
    resolvers += (key for key in file.slots if isinstance(key, int))
    edges = [offset for start, end in pages for offset in (start, end - 1)]
    for segment in (each for each in elf.loads if each.flags & PF_X):
        shift = segment.address - segment.offset
        for address in (*resolvers, *(offset + shift for offset in edges)):
            if 0 <= address - segment.address < segment.file_size and (
                fde := file.call_frames.find(address)
            ):
                yield max(fde.start - shift, 0), min(fde.end - shift, elf.size)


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
