"""The entries of an ELF file's symbol tables."""

import struct
from typing import NamedTuple

from replay._images._elf import SHT_DYNSYM, SHT_SYMTAB, Elf, expansion_limit, whole_rows

_ENTRY = struct.Struct("<IBxHQQ")
_ENTRY_SIZE = _ENTRY.size
_MAX_ENTRIES = 2_000_000
_DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ = 4, 5, 6, 10
_DT_GNU_HASH, _DT_VERSYM = 0x6FFFFEF5, 0x6FFFFFF0
_WORD = struct.Struct("<I")


class Entry(NamedTuple):
    name: str
    address: int
    size: int
    type: int
    binding: int
    section: int
    is_outdated: bool
    """It is kept only for programs that were linked against an old version."""


def static_entries(elf: Elf) -> list[Entry]:
    return _parse(*_tables_of_section(elf, SHT_SYMTAB), b"")


def dynamic_entries(elf: Elf) -> list[Entry]:
    """In the order by which relocations number them."""
    table, names = _tables_of_section(elf, SHT_DYNSYM)
    tags = elf.dynamic
    if not table and {_DT_SYMTAB, _DT_STRTAB, _DT_STRSZ} <= tags.keys():
        table = elf.read_at(tags[_DT_SYMTAB], _count_dynamic(elf) * _ENTRY_SIZE)
        names = elf.read_at(tags[_DT_STRTAB], tags[_DT_STRSZ])
    versions = elf.read_at(tags.get(_DT_VERSYM, -1), 2 * len(table) // _ENTRY_SIZE)
    return _parse(table, names, versions)


def _tables_of_section(elf: Elf, type: int) -> tuple[bytes, bytes]:
    for section in elf.sections:
        if section.type == type and section.link < len(elf.sections):
            return elf.contents(section), elf.contents(elf.sections[section.link])
    return b"", b""


def _count_dynamic(elf: Elf) -> int:
    """Without section headers, only the hash tables tell where the symbols end."""
    tags = elf.dynamic

    def words(address: int, count: int) -> list[int]:
        return [word for (word,) in whole_rows(_WORD, elf.read_at(address, 4 * count))]

    if header := words(tags.get(_DT_HASH, -1), 2):
        return header[-1]
    if len(header := words(tags.get(_DT_GNU_HASH, -1), 3)) < 3:
        return 0
    bucket_count, first_hashed, filter_size = header
    buckets = tags[_DT_GNU_HASH] + 16 + 8 * filter_size
    last_chain = max(words(buckets, min(bucket_count, _MAX_ENTRIES)), default=0)
    if last_chain < first_hashed:
        # Nothing is exported. GNU ld then gives no count, but puts the names next.
        return max(first_hashed, (tags[_DT_STRTAB] - tags[_DT_SYMTAB]) // _ENTRY_SIZE)
    chain = words(buckets + 4 * (bucket_count + last_chain - first_hashed), 4096)
    return last_chain + next((i + 1 for i, word in enumerate(chain) if word & 1), 0)


def _affordable(table: bytes, names: bytes) -> int:
    """How many entries can be read before their names outgrow any honest table."""
    import numpy as np

    count = min(len(table) // _ENTRY_SIZE, _MAX_ENTRIES)
    starts = np.frombuffer(table, "<u4", count * 6)[::6].clip(max=len(names) - 1)
    ends = np.flatnonzero(np.frombuffer(names, np.uint8) == 0)
    lengths = ends[ends.searchsorted(starts)] - starts
    return int(lengths.cumsum().searchsorted(expansion_limit(len(names)) // 8 + len(names)))


def _parse(table: bytes, names: bytes, versions: bytes) -> list[Entry]:
    if len(table) < _ENTRY_SIZE or not names:
        return []
    names += b"\0"
    rows = _ENTRY.iter_unpack(table[: _affordable(table, names) * _ENTRY_SIZE])
    hidden = versions[1::2].ljust(len(table) // _ENTRY_SIZE, b"\0")
    entries = []
    for (at, information, section, address, size), version in zip(rows, hidden, strict=False):
        name = names[at : names.find(0, at)].decode(errors="replace")
        is_outdated = version >= 0x80
        if "@" in name and "/" not in name:  # Go's import paths can hold an @ too.
            is_outdated = "@@" not in name
            name = name.partition("@")[0]
        binding, type = divmod(information, 16)
        entries.append(Entry(name, address, size, type, binding, section, is_outdated))
    return entries
