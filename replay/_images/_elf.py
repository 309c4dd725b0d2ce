"""The headers of an ELF file, and bounded reads of what they describe.

The file comes from a stranger. No size or offset in it is believed beyond the file's own size,
and whatever makes no sense reads as absent.
"""

import os
import struct
import weakref
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

PT_LOAD, PT_DYNAMIC, PT_NOTE, PT_GNU_EH_FRAME = 1, 2, 4, 0x6474E550
SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 3, 4, 7, 8, 11
PF_X, SHF_ALLOC, SHF_EXECINSTR, SHF_COMPRESSED = 1, 2, 4, 0x800
ADDRESS_MASK = 2**64 - 1

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION = struct.Struct("<IIQQQQIIQQ")
IDENTITY = b"\x7fELF\x02\x01"
EM_X86_64 = 62

_SEGMENT = struct.Struct("<IIQQ8xQQQ")
_COMPRESSION = struct.Struct("<I4xQ8x")
_BUILD_ID_NOTE = b"\x03\0\0\0GNU\0"
_MAX_READ = 1 << 30
_MAX_SEGMENTS = 64
_MAX_SECTION_NAME = 64
_MAX_SMALL_TABLE = 1 << 16


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def expansion_limit(compressed_size: int) -> int:
    """More than real tables ever grow to, and far less than a bomb does."""
    return min(64 * compressed_size + (1 << 20), _MAX_READ)


def _unzstd(data: bytes, size: int) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
    except zstandard.ZstdError:
        return b""


def _unzlib(data: bytes, size: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(data, size)
    except zlib.error:
        return b""


_DECOMPRESSORS = {1: _unzlib, 2: _unzstd}


def _read_at(descriptor: int, size: int, offset: int) -> bytes:
    if hasattr(os, "pread"):
        return os.pread(descriptor, size, offset)
    os.lseek(descriptor, offset, os.SEEK_SET)  # Windows lacks it
    return os.read(descriptor, size)


class Elf:
    """Addresses are those of the file, before any bias."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read = read
        self.size = size
        header = HEADER.unpack(self.read(0, HEADER.size).ljust(HEADER.size, b"\0"))
        identity, _, machine, _, _, segments_at, self._sections_at, _, _, _, count = header[:11]
        self._section_count, self._names_index = header[12:]
        self.is_x86_64 = identity.startswith(IDENTITY) and machine == EM_X86_64
        rows = self.rows(_SEGMENT, segments_at, min(count, _MAX_SEGMENTS) * _SEGMENT.size)
        self.segments = [Segment(*row) for row in rows]
        self.loads = [
            segment
            for segment in self.segments
            if segment.type == PT_LOAD and segment.address + segment.memory_size <= ADDRESS_MASK
        ]

    @staticmethod
    def from_descriptor(descriptor: int) -> "Elf | None":
        """Keeps a copy of the descriptor for as long as it lives."""
        own = os.dup(descriptor)
        status = os.fstat(own)
        # Holes cost their maker nothing, so a table can claim gigabytes of them.
        most = expansion_limit(getattr(status, "st_blocks", 0) * 512 or status.st_size)
        elf = Elf(lambda offset, size: _read_at(own, min(size, most), offset), status.st_size)
        weakref.finalize(elf, os.close, own)
        return elf if elf.is_x86_64 else None

    @staticmethod
    def from_bytes(data: bytes) -> "Elf | None":
        elf = Elf(lambda offset, size: data[offset : offset + size], len(data))
        return elf if elf.is_x86_64 else None

    def read(self, offset: int, size: int) -> bytes:
        """As many of the bytes as the file has."""
        size = min(size, self.size - offset, _MAX_READ)
        try:
            return self._read(offset, size) if size > 0 and offset >= 0 else b""
        except OSError:
            return b""

    def read_at(self, address: int, size: int = _MAX_READ) -> bytes:
        """The bytes that are loaded at an address, up to the end of their segment."""
        for segment in self.loads:
            distance = address - segment.address
            if 0 <= distance < segment.file_size:
                return self.read(segment.offset + distance, min(size, segment.file_size - distance))
        return b""

    def rows(self, layout: struct.Struct, offset: int, size: int) -> list[tuple[int, ...]]:
        return whole_rows(layout, self.read(offset, size))

    def segment(self, type: int) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == type), None)

    def is_code(self, address: int) -> bool:
        return any(s.flags & PF_X and 0 <= address - s.address < s.memory_size for s in self.loads)

    @cached_property
    def sections(self) -> list[Section]:
        if not self._sections_at:
            return []
        rows = self.rows(SECTION, self._sections_at, self._section_count * SECTION.size)
        names = b""
        if self._names_index < len(rows):
            names = self.read(*rows[self._names_index][4:6])
        return [
            Section(names[at : at + _MAX_SECTION_NAME].partition(b"\0")[0].decode("latin-1"), *rest)
            for at, *rest in rows
        ]

    def section(self, name: str) -> Section | None:
        """The section of that name, if the file holds its contents."""
        return next((s for s in self.sections if s.name == name and s.type != SHT_NOBITS), None)

    def contents(self, section: Section | None) -> bytes:
        if section is None or section.type == SHT_NOBITS:
            return b""
        data = self.read(section.offset, section.size)
        if section.flags & SHF_COMPRESSED and len(data) > _COMPRESSION.size:
            method, size = _COMPRESSION.unpack_from(data)
            data = data[_COMPRESSION.size :]
        elif section.name.startswith(".zdebug_"):
            method, size, data = 1, int.from_bytes(data[4:12], "big"), data[12:]
        else:
            return data
        if method not in _DECOMPRESSORS or not 0 < size <= expansion_limit(len(data)):
            return b""
        return _DECOMPRESSORS[method](data, size)

    def debug_section(self, name: str) -> Section | None:
        return self.section(f".debug_{name}") or self.section(f".zdebug_{name}")

    @cached_property
    def dynamic(self) -> dict[int, int]:
        """The values of the dynamic tags."""
        tags: dict[int, int] = {}
        if segment := self.segment(PT_DYNAMIC):
            size = min(segment.file_size, _MAX_SMALL_TABLE)
            for tag, value in self.rows(struct.Struct("<QQ"), segment.offset, size):
                if not tag:
                    break
                tags[tag] = value
        return tags

    @cached_property
    def build_id(self) -> str | None:
        places = [(s.offset, s.file_size) for s in self.segments if s.type == PT_NOTE]
        # Go's linker leaves the note out of the segments, and dwz's files have no segments.
        if section := self.section(".note.gnu.build-id"):
            places.append((section.offset, section.size))
        for offset, size in places:
            notes = self.read(offset, min(size, _MAX_SMALL_TABLE))
            at = notes.find(_BUILD_ID_NOTE, 8)
            length = int.from_bytes(notes[at - 4 : at], "little")
            start = at + len(_BUILD_ID_NOTE)
            if at > 0 and 2 <= length <= min(64, len(notes) - start):
                return notes[start : start + length].hex()
        return None


def whole_rows(layout: struct.Struct, data: bytes) -> list[tuple[int, ...]]:
    return list(layout.iter_unpack(data[: len(data) - len(data) % layout.size]))
