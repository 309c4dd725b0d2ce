"""The debug information of one file. pyelftools is slow, so a unit is read only when needed."""

import struct
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from replay._images._cursor import Cursor
from replay._images._dwarf_sections import open_dwarf
from replay._images._elf import Elf, whole_rows
from replay._images._image import Source
from replay._images._ranges import Ranges
from replay._images._unit import Unit, tolerantly

_RANGE = struct.Struct("<QQ")


class DebugInfo:
    """Addresses are those of the file, and a unit is known by its offset in .debug_info."""

    def __init__(self, elf: Elf, find_shared: Callable[[str], Elf | None]) -> None:
        self._elf = elf
        self._dwarf = open_dwarf(elf, find_shared)
        self._units: dict[int, Unit | None] = {}
        self._listed = dict(self._read_address_ranges())

    def sources(self, address: int) -> tuple[Source, ...]:
        if not self._is_code(address):
            return ()
        offset = self._listed_ranges.at(address)
        if offset is None:
            offset = self._other_ranges.at(address)
        unit = None if offset is None else self._unit(offset)
        return unit.sources(address) if unit else ()

    @cached_property
    def all_lines(self) -> tuple[NDArray[np.uint64], list[str]]:
        """Rows of start, end, file number and line that do not overlap, and the files."""
        files: dict[str, int] = {}
        parts = [np.empty((0, 4), np.uint64)]
        for offset in self._offsets():
            if self._listed.get(offset, True) and (unit := self._unit(offset)):
                rows = [
                    (start, end, files.setdefault(file, len(files)), line)
                    for start, end, (file, line) in unit.read_lines()
                    if line
                ]
                parts.append(np.array(rows, np.uint64).reshape(-1, 4))
        table = np.concatenate(parts)
        table = table[table[:, 0].argsort(kind="stable")]
        # Each unit that has a copy of an inline function describes the one that the linker kept.
        is_new = np.ones(len(table), np.bool_)
        is_new[1:] = table[1:, 0] >= np.maximum.accumulate(table[:-1, 1])
        return table[is_new], list(files)

    def _is_code(self, address: int) -> bool:
        # A linker leaves the information on code that it has discarded, at address 0 or 1.
        return address > 1 and self._elf.is_code(address)

    def _unit(self, offset: int) -> Unit | None:
        if offset not in self._units:
            self._units[offset] = None
            with tolerantly:
                self._units[offset] = Unit(
                    self._dwarf, self._dwarf.get_CU_at(offset), self._is_code
                )
        return self._units[offset]

    def _offsets(self) -> list[int]:
        offsets: list[int] = []
        with tolerantly:
            offsets.extend(unit.cu_offset for unit in self._dwarf.iter_CUs())
        return offsets

    def _read_address_ranges(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """pyelftools would leave out the units that are listed as having no code."""
        cursor = Cursor(self._elf.contents(self._elf.debug_section("aranges")))
        with tolerantly:
            while cursor.has_more():
                table = cursor.take(cursor.fixed(4))
                _, offset, address_size = struct.unpack_from("<HIB", table)
                if address_size == 8:
                    rows = whole_rows(_RANGE, table[12:])
                    yield offset, [(low, low + size) for low, size in rows if self._is_code(low)]

    @cached_property
    def _listed_ranges(self) -> Ranges[int]:
        return Ranges((*row, offset) for offset, rows in self._listed.items() for row in rows)

    @cached_property
    def _other_ranges(self) -> Ranges[int]:
        """clang and Go write no .debug_aranges, but may be linked with objects that have them."""
        units = {
            offset: self._unit(offset) for offset in self._offsets() if offset not in self._listed
        }
        return Ranges(
            (*row, offset) for offset, unit in units.items() if unit for row in unit.ranges()
        )
