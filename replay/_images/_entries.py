"""The entries of an ELF file's symbol tables, read by lief.

lief is native code that believes what a file says: overlapping names, for one, make it allocate
gigabytes for a small file. So it never sees a stranger's file, but an excerpt that holds one
checked table. That also spares it reading the code and the DWARF.
"""

import struct
from typing import NamedTuple

from replay._images._elf import (
    EM_X86_64,
    HEADER,
    IDENTITY,
    SECTION,
    SHT_DYNSYM,
    SHT_STRTAB,
    SHT_SYMTAB,
    Elf,
    expansion_limit,
    whole_rows,
)

_ENTRY_SIZE = 24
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


def _excerpt(table: bytes, names: bytes) -> bytes:
    table_at = HEADER.size + 3 * SECTION.size
    names_at = table_at + len(table)
    sizes = HEADER.size, 0, 0, SECTION.size, 3, 0
    return b"".join(
        [
            HEADER.pack(IDENTITY + b"\1", 1, EM_X86_64, 1, 0, 0, HEADER.size, 0, *sizes),
            bytes(SECTION.size),
            SECTION.pack(0, SHT_SYMTAB, 0, 0, table_at, len(table), 2, 0, 8, _ENTRY_SIZE),
            SECTION.pack(0, SHT_STRTAB, 0, 0, names_at, len(names), 0, 0, 1, 0),
            table,
            names,
        ]
    )


def _parse(table: bytes, names: bytes, versions: bytes) -> list[Entry]:
    if len(table) < _ENTRY_SIZE or not names:
        return []
    import lief

    lief.logging.disable()
    names += b"\0"
    table = table[: _affordable(table, names) * _ENTRY_SIZE]
    binary = lief.ELF.parse(_excerpt(table, names))
    if binary is None:
        return []
    hidden = versions[1::2].ljust(len(table) // _ENTRY_SIZE, b"\0")
    entries = []
    for symbol, version in zip(binary.symtab_symbols, hidden, strict=False):
        name: str | bytes = symbol.name
        if isinstance(name, bytes):
            name = name.decode(errors="replace")
        is_outdated = version >= 0x80
        if "@" in name and "/" not in name:  # Go's import paths can hold an @ too.
            is_outdated = "@@" not in name
            name = name.partition("@")[0]
        binding, type = divmod(symbol.information, 16)
        entries.append(
            Entry(name, symbol.value, symbol.size, type, binding, symbol.shndx, is_outdated)
        )
    return entries
