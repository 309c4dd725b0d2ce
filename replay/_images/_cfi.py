"""Finds the FDE, the unwinding information, for an address in a file."""

import re
import struct
from array import array
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property, lru_cache

from replay._images._cursor import Cursor, MalformedError
from replay._images._elf import ADDRESS_MASK, PF_X, PT_GNU_EH_FRAME, Elf
from replay._images._rules import Cie, Fde, Rule, rule_at, starts_function

# Version 1, with the only encodings that linkers use: 32-bit offsets and a 32-bit count.
_SEARCH_TABLE = b"\x01\x1b\x03\x3b"
# What every assembler starts .eh_frame with.
_FIRST_CIE = re.compile(rb"[\x10-\x20]\0{7}\x01zR\0\x01\x78\x10\x01\x1b")
_LONG_FORMAT = 0xFFFFFFFF
_MAX_CIE = 256
_MAX_FDE = 1 << 20
_ENOUGH_FOR_ENTRY = 64
# Its length, the distances to its CIE and its code, and the length of its augmentation data.
_USUAL_FDE = struct.Struct("<IIi4xB")
_RELATIVE_32_BITS = 0x1B
# Nothing happens before the first instruction: padding, and then a step or the end.
_IDLE_START = re.compile(rb"\0*(?:[\x41-\x7f]|\x02[^\0]|\Z)")


class _Section:
    """An .eh_frame or a .debug_frame. Positions are addresses in one, and offsets in the other."""

    def __init__(self, read: Callable[[int, int], bytes], first: int, is_eh: bool) -> None:
        self._read = read
        self._first = first
        self._is_eh = is_eh
        self._cie = lru_cache(maxsize=1024)(self._parse_cie)
        self._verdict = lru_cache(maxsize=4096)(self._judge)

    def _record(self, position: int, limit: int) -> tuple[Cursor, int | None, int]:
        """A record's body, the position of its CIE unless it is one, and that of the next."""
        cursor = Cursor(self._read(position, _ENOUGH_FOR_ENTRY), 0, position)
        length, id_size = cursor.fixed(4), 4
        if length == _LONG_FORMAT:
            length, id_size = cursor.fixed(8), 4 if self._is_eh else 8
        size, id_position = cursor.at + length, position + cursor.at
        wanted = min(size, limit)
        cursor.data = (
            self._read(position, wanted) if wanted > len(cursor.data) else cursor.data[:size]
        )
        id = cursor.fixed(id_size)
        if self._is_eh:
            return cursor, id_position - id if id else None, position + size
        return cursor, None if id == 256**id_size - 1 else id, position + size

    def _parse_cie(self, position: int) -> Cie:
        cursor, parent, _ = self._record(position, _MAX_CIE)
        version, augmentation = cursor.byte(), cursor.string().decode("latin-1")
        if parent is not None or augmentation[:1] not in "z":
            raise MalformedError
        if version >= 4:
            cursor.take(2)
        code_alignment, data_alignment, _ = cursor.uleb(), cursor.sleb(), cursor.uleb()
        encoding = 0
        extra = Cursor(cursor.block() if augmentation else b"")
        for letter in augmentation:
            if letter == "R":
                encoding = extra.byte()
            elif letter == "P":
                extra.pointer(extra.byte())
            elif letter == "L":
                extra.byte()
        program = cursor.data[cursor.at :]
        is_signal = "S" in augmentation
        return Cie(code_alignment, data_alignment, encoding, bool(augmentation), is_signal, program)

    def fde(self, position: int, limit: int = _MAX_FDE) -> Fde | None:
        try:
            cursor, parent, _ = self._record(position, limit)
            if parent is None:
                return None
            cie = self._cie(parent)
            start = cursor.pointer(cie.pointer_encoding)
            size = cursor.pointer(cie.pointer_encoding & 0xF)
            if cie.has_augmentation_data:
                cursor.block()
        except MalformedError:
            return None
        return Fde(start, start + size, cie, cursor.data[cursor.at :])

    def _judge(self, cie_position: int, program: bytes) -> bool | None:
        """Whether an FDE starts a function, or None if its layout is not the usual one."""
        try:
            cie = self._cie(cie_position)
        except MalformedError:
            return None
        is_usual = cie.pointer_encoding == _RELATIVE_32_BITS and cie.code_alignment == 1
        return starts_function(Fde(0, 1, cie, program)) if is_usual else None

    def function_start(self, position: int) -> int | None:
        """Where an FDE's code starts, if a function does. Most FDEs begin like an earlier one."""
        head = self._read(position, _ENOUGH_FOR_ENTRY)
        if self._is_eh and len(head) == _ENOUGH_FOR_ENTRY:
            length, to_cie, to_code, extra = _USUAL_FDE.unpack_from(head)
            start, end = _USUAL_FDE.size + extra, min(length + 4, len(head))
            if start <= end and length != _LONG_FORMAT:
                program = b"" if _IDLE_START.match(head, start, end) else head[start:end]
                if (verdict := self._verdict(position + 4 - to_cie, program)) is not None:
                    return position + 8 + to_code & ADDRESS_MASK if verdict else None
        fde = self.fde(position, _ENOUGH_FOR_ENTRY)
        return fde.start if fde and starts_function(fde) else None

    def scan(self) -> "_Index":
        found = []
        position = self._first
        try:
            while True:
                fde = self.fde(position, _ENOUGH_FOR_ENTRY)
                # A linker leaves the FDEs of code that it has discarded at address 0.
                if fde and 0 < fde.start < fde.end:
                    found.append((fde.start, position))
                position = self._record(position, 0)[2]
        except MalformedError:
            found.sort()
        return _Index(self, [start for start, _ in found], [position for _, position in found], 0)


class _Index:
    """Where each function starts and where its FDE is, sorted, and relative to `base`."""

    def __init__(
        self, section: _Section, starts: Sequence[int], positions: Sequence[int], base: int
    ) -> None:
        self._section = section
        self._starts = starts
        self._positions = positions
        self._base = base

    def find(self, address: int) -> Fde | None:
        after = bisect_right(self._starts, address - self._base)
        fde = self._section.fde(self._positions[after - 1] + self._base) if after else None
        return fde if fde and fde.start <= address < fde.end else None

    def function_starts(self, skipped: Container[int]) -> Iterator[int]:
        for start, position in zip(self._starts, self._positions, strict=False):
            if start + self._base not in skipped:
                found = self._section.function_start(position + self._base)
                if found is not None:
                    yield found


def _scan(data: bytes, address: int, is_eh: bool) -> _Index:
    def read(position: int, size: int) -> bytes:
        return data[position - address : position - address + size] if position >= address else b""

    return _Section(read, address, is_eh).scan()


class CallFrames:
    def __init__(self, elf: Elf, debug_file: Callable[[], Elf | None]) -> None:
        self._elf = elf
        self._debug_file = debug_file
        self.rule = lru_cache(maxsize=1 << 16)(self._rule)

    @cached_property
    def _eh_frame(self) -> _Index:
        elf = self._elf
        if segment := elf.segment(PT_GNU_EH_FRAME):
            header = elf.read_at(segment.address, 12)
            if header.startswith(_SEARCH_TABLE):
                data = elf.read_at(segment.address + 12, 8 * int.from_bytes(header[8:], "little"))
                table = array("i", data[: len(data) & -8])
                frames = _Section(elf.read_at, 0, is_eh=True)
                return _Index(frames, table[::2], table[1::2], segment.address)
        # GCC gives a static program no search table.
        if section := elf.section(".eh_frame"):
            return _scan(elf.contents(section), section.address, is_eh=True)
        for segment in elf.loads[:4] if not elf.sections else ():
            data = elf.read_at(segment.address)
            if first := _FIRST_CIE.search(data):
                return _scan(data[first.start() :], segment.address + first.start(), is_eh=True)
        return _scan(b"", 0, is_eh=True)

    @cached_property
    def _debug_frame(self) -> _Index:
        elf = self._elf if self._elf.debug_section("frame") else self._debug_file()
        return _scan(elf.contents(elf.debug_section("frame")) if elf else b"", 0, is_eh=False)

    def find(self, address: int) -> Fde | None:
        return self._eh_frame.find(address) or self._debug_frame.find(address)

    def _rule(self, address: int) -> Rule | None:
        fde = self.find(address)
        return rule_at(fde, address) if fde else None

    def entry_points(self, known: Container[int]) -> Iterator[int]:
        """Where functions start, besides those that are `known`."""
        starts = [*self._eh_frame.function_starts(known), *self._debug_frame.function_starts(known)]
        for segment in (each for each in self._elf.loads if each.flags & PF_X):
            low, high = segment.address, segment.address + segment.memory_size
            yield from (start for start in starts if low <= start < high)
