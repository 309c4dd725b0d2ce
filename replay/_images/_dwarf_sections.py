"""Hands a stranger's DWARF to pyelftools, with limits on what that can cost."""

import io
from collections.abc import Callable

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from replay._images._cursor import Cursor, MalformedError
from replay._images._elf import Elf

_NEEDED = "info", "abbrev", "line", "ranges", "rnglists", "loclists", "addr", "str_offsets"
_UNUSED = "aranges", "frame", "str", "line_str", "loc", "pubtypes", "pubnames", "sup", "types"
_MAX_STRING = 4096
_READS_PER_BYTE = 32
_HIGH_BITS = bytes(byte >> 7 for byte in range(256))
_ENDLESS_NUMBER = b"\1" * 16384
_FORM_STRING = 0x08
# strp, strp_sup, line_strp and GNU_strp_alt
_OFFSET_FORMS = 0x0E, 0x1D, 0x1F, 0x1F21


class Budget:
    """Tables that overlap, or entries that take no room, would take for ever to parse."""

    def __init__(self, amount: int) -> None:
        self.left = amount

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise MalformedError


class _MeteredStream(io.BytesIO):
    def __init__(self, data: bytes, budget: Budget) -> None:
        super().__init__(data)
        self._budget = budget

    def read(self, size: int | None = -1, /) -> bytes:
        budget = self._budget
        budget.left -= 1
        if budget.left < 0:
            raise MalformedError
        return io.BytesIO.read(self, size)


class Dwarf(DWARFInfo):
    def __init__(self, elf: Elf) -> None:
        data = {name: _load(elf, name) for name in _NEEDED}
        self.budget = Budget(_READS_PER_BYTE * sum(map(len, data.values())) + 100_000)
        self._lines = data["line"]
        self._strings = elf.contents(elf.debug_section("str"))
        self._line_strings = elf.contents(elf.debug_section("line_str"))
        sections: dict[str, DebugSectionDescriptor | None] = {
            f"debug_{name}_sec": None for name in _NEEDED + _UNUSED
        }
        for name, contents in data.items():
            if contents:
                stream = _MeteredStream(contents, self.budget)
                descriptor = DebugSectionDescriptor(stream, name, 0, len(contents), 0)
                sections[f"debug_{name}_sec"] = descriptor
        config = DwarfConfig(little_endian=True, machine_arch="x64", default_address_size=8)
        super().__init__(config, eh_frame_sec=None, gnu_debugaltlink_sec=None, **sections)

    def get_string_from_table(self, offset: int) -> bytes:
        return _string_at(self._strings, offset)

    def get_string_from_linetable(self, offset: int) -> bytes:
        return _string_at(self._line_strings, offset)

    def check_line_header(self, offset: int, offset_size: int) -> None:
        """DWARF 5 lets a header claim any number of directories or files that take no room."""
        cursor = Cursor(self._lines, offset)
        if cursor.fixed(4) == 0xFFFFFFFF:
            cursor.take(8)
        if cursor.fixed(2) < 5:
            return
        cursor.take(2 + offset_size + 5)
        cursor.take(max(cursor.byte() - 1, 0))
        forms = _read_forms(cursor)
        if len(forms) != 1:
            raise MalformedError
        for _ in range(cursor.uleb()):
            self.budget.spend(1)
            cursor.string() if forms[0] == _FORM_STRING else cursor.take(offset_size)
        _read_forms(cursor)


def open_dwarf(elf: Elf, find_shared: Callable[[str], Elf | None]) -> Dwarf:
    dwarf = Dwarf(elf)
    # A path, which is ignored, and the build id of the file that dwz has moved shared parts to.
    build_id = elf.contents(elf.section(".gnu_debugaltlink")).partition(b"\0")[2]
    if 2 <= len(build_id) <= 64 and (shared := find_shared(build_id.hex())):
        dwarf.supplementary_dwarfinfo = Dwarf(shared)
    return dwarf


def text(value: object) -> str:
    """A string attribute, which is a number if it lies in a file that is missing."""
    return value[:_MAX_STRING].decode(errors="replace") if isinstance(value, bytes) else ""


def _load(elf: Elf, name: str) -> bytes:
    data = elf.contents(elf.debug_section(name))
    # Decoding a LEB128 number takes quadratic time.
    at = data.translate(_HIGH_BITS).find(_ENDLESS_NUMBER)
    return data if at < 0 else data[:at]


def _string_at(strings: bytes, offset: int) -> bytes:
    end = strings.find(b"\0", offset, offset + _MAX_STRING)
    return strings[offset : end if end >= 0 else offset + _MAX_STRING]


def _read_forms(cursor: Cursor) -> list[int]:
    forms = [(cursor.uleb(), cursor.uleb())[1] for _ in range(cursor.byte())]
    if not forms or forms[0] not in (_FORM_STRING, *_OFFSET_FORMS):
        raise MalformedError
    return forms
