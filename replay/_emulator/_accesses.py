"""The accesses of an instruction that runs by itself. The twin of tracer/models/shapes.c."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from replay._emulator._instructions import Fetched, accesses_of, iced
from replay._emulator._layout import MASK, RAX, RCX, RFLAGS
from replay._emulator._thread import Thread
from replay._stream._forms import NO_REGISTER, AccessForm, Shape

_DIRECTION, _LARGEST_ROW, _MOST_ROWS = 1 << 10, 1 << 30, 64
_STATE_HEADER = 512
_STATE_PARTS = (1, 0, 24), (2, 24, 32), (1, 32, 160), (2, 160, 416)  # components, start, end


class Access(NamedTuple):
    address: int
    size: int
    is_write: bool


def _signed(value: int, size: int) -> int:
    half = 1 << 8 * size - 1
    return (value + half) % (2 * half) - half


def _joined(parts: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for address, size in parts:
        if joined and sum(joined[-1]) == address:
            joined[-1] = joined[-1][0], joined[-1][1] + size
        else:
            joined.append((address, size))
    return joined


class Evaluation:
    """Made before the instruction runs."""

    def __init__(self, item: Fetched, thread: Thread, xcr0: int) -> None:
        self._item, self._thread, self._xcr0 = item, thread, xcr0
        self._before = thread.registers()
        self._forms = accesses_of(item.code).forms

    def _value(self, register: int) -> int:
        return 0 if register == NO_REGISTER else self._before[register]

    def address(self, form: AccessForm, offset: int | None = None) -> int:
        """`offset` stands in for the scaled index."""
        if offset is None:
            offset = self._value(form.index_register) * form.scale
        address = self._value(form.base) + form.displacement + offset
        address += self._item.decoded.ip_rel_memory_address if form.is_relative else 0
        address %= 2**32 if form.is_narrow else 2**64
        return address + (self._before[self._item.segment] if form.has_segment else 0) & MASK

    def _range(self, form: AccessForm, after: Sequence[int] | None) -> list[tuple[int, int]]:
        width = 4 if form.is_narrow else 8
        if after is None:
            moved = self._before[RCX] % 2 ** (8 * width) * form.size
            moved *= -1 if self._before[RFLAGS] & _DIRECTION else 1
        else:
            moved = _signed(after[form.base] - self._before[form.base], width)
        if after is None and moved < 0:
            moved = max(moved, -self.address(form, 0) - form.size)
        start, size = self.address(form, moved + form.size if moved < 0 else 0), abs(moved)
        if after is None:
            return [(start, size)]
        offsets = range(0, size, _LARGEST_ROW)[:_MOST_ROWS]
        return [(start + each, min(size - each, _LARGEST_ROW)) for each in offsets]

    def _masked(self, form: AccessForm) -> list[tuple[int, int]]:
        register, vectors = self._item.decoded.op2_register, self._thread.vectors()
        if iced.RegisterExt.is_xmm(register):
            start = 160 + 16 * iced.RegisterExt.number(register)
        else:  # an MMX register has its own number, whatever the top of the stack is
            start = 32 + 16 * ((iced.RegisterExt.number(register) - (vectors[3] >> 3 & 7)) % 8)
        active = (number for number in range(form.elements) if vectors[start + number] >> 7)
        return _joined([(self.address(form) + number, 1) for number in active])

    def _state(self, form: AccessForm) -> list[tuple[int, int]]:
        area, requested = self.address(form), self._before[RAX] & self._xcr0
        parts = [(area + start, end - start) for bit, start, end in _STATE_PARTS if requested & bit]
        return _joined([*parts, (area + _STATE_HEADER, form.size)])

    def _extents(self, form: AccessForm, after: Sequence[int] | None) -> list[tuple[int, int]]:
        offset = self._value(form.index_register) * form.scale
        match form.shape:
            case Shape.RANGE:
                return self._range(form, after)
            case Shape.MASKED:
                return self._masked(form)
            case Shape.STATE:
                return self._state(form)
            case Shape.BIT:
                offset += _signed(self._before[form.bit_register], form.size) >> 3 & -form.size
            case Shape.BYTE_INDEX:
                offset &= 0xFF
        return [(self.address(form, offset), form.size)]

    def accesses(self, *, has_run: bool) -> Iterator[Access]:
        """Until it has run, a repeated one is taken to use up its count."""
        after = self._thread.registers() if has_run else None
        for form in self._forms:
            for address, size in self._extents(form, after):
                if size:
                    yield Access(address & MASK, size, form.is_write)
