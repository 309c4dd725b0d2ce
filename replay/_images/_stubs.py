"""The entries of the procedure linkage tables, which have no symbols of their own."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from replay._images._elf import PF_X, SHF_ALLOC, SHT_RELA, Elf
from replay._images._entries import Entry, dynamic_entries

_SECTIONS = ".plt", ".plt.sec", ".plt.got", ".iplt"
_GLOB_DAT, _JUMP_SLOT, _IRELATIVE = 6, 7, 37
_DT_PLTRELSZ, _DT_RELA, _DT_RELASZ, _DT_JMPREL = 2, 7, 8, 23
# [endbr64] [mov $index, %r11d, from mold] [bnd] jmp *slot(%rip)
_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(?:\x41\xbb....)?\xf2?\xff\x25(....)", re.DOTALL)
_ALIGNMENT = 8
_MAX_SIZE = 16


class Stub(NamedTuple):
    name: str
    address: int
    size: int


def stub_ranges(elf: Elf) -> list[tuple[int, int]]:
    return [(s.address, s.address + s.size) for s in map(elf.section, _SECTIONS) if s]


def find_stubs(
    elf: Elf, dynamic: list[Entry], resolver_name: Callable[[int], str | None]
) -> list[Stub]:
    """Follows each entry's jump to its slot, and the slot to the relocation that fills it."""
    # With no sections all code is searched, where a tail call through the GOT looks like a stub.
    types = (_GLOB_DAT, _JUMP_SLOT, _IRELATIVE) if elf.sections else (_JUMP_SLOT, _IRELATIVE)
    slots = {}
    for slot, type, index, addend in _relocations(elf, types):
        if type == _IRELATIVE:
            slots[slot] = resolver_name(addend) or f"*ABS*+{addend:#x}"
        elif index < len(dynamic) and dynamic[index].name:
            slots[slot] = dynamic[index].name
    ranges = stub_ranges(elf)
    if not elf.sections:
        ranges = [(s.address, s.address + s.file_size) for s in elf.loads if s.flags & PF_X][:2]
    stubs = []
    for start, end in ranges if slots else ():
        jumps = {
            start + jump.start(): start + jump.end() + struct.unpack("<i", jump[1])[0]
            for jump in _JUMP.finditer(elf.read_at(start, end - start))
            if (start + jump.start()) % _ALIGNMENT == 0
        }
        for address, slot in jumps.items():
            if slot in slots:
                size = _ALIGNMENT if address + _ALIGNMENT in jumps else _MAX_SIZE
                stubs.append(Stub(f"{slots[slot]}@plt", address, min(size, end - address)))
    return stubs


def function_slots(elf: Elf) -> dict[int | str, list[int]]:
    """Where the loader notes a function's address: by its resolver, or by its name."""
    dynamic = dynamic_entries(elf)
    slots: dict[int | str, list[int]] = {}
    for slot, type, index, addend in _relocations(elf, (_GLOB_DAT, _JUMP_SLOT, _IRELATIVE)):
        if type == _IRELATIVE or index < len(dynamic):
            slots.setdefault(addend if type == _IRELATIVE else dynamic[index].name, []).append(slot)
    return slots


def _relocations(elf: Elf, types: tuple[int, ...]) -> Iterator[tuple[int, int, int, int]]:
    import numpy as np

    tags = elf.dynamic
    tables = [
        elf.read_at(tags[address], tags.get(size, 0))
        for address, size in ((_DT_RELA, _DT_RELASZ), (_DT_JMPREL, _DT_PLTRELSZ))
        if address in tags
    ]
    if not tables:  # A static program finds its own through symbols.
        sections = [s for s in elf.sections if s.type == SHT_RELA and s.flags & SHF_ALLOC]
        tables = [elf.contents(section) for section in sections[:2]]
    layout = np.dtype([("slot", "<u8"), ("type", "<u4"), ("index", "<u4"), ("addend", "<u8")])
    for table in tables:
        rows = np.frombuffer(table, layout, len(table) // layout.itemsize)
        yield from rows[np.isin(rows["type"], types)].tolist()
