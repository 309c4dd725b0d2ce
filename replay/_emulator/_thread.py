"""The registers of one thread, in a context that Unicorn has saved."""

import ctypes
import struct
from functools import cache
from typing import Self

from replay._emulator._layout import FS_BASE, GS_BASE, RFLAGS
from replay._emulator._processor import Offsets, Processor

LEGACY_SIZE = 416
"""Of the part of an `fxsave` area that holds anything."""
INITIAL_VECTORS = struct.pack("<H22xI", 0x37F, 0x1F80).ljust(LEGACY_SIZE, b"\0")
MXCSR_MASK = 0xFFFF

_HEADER = struct.Struct("<HHB19xII")
_X87_AT, _XMM_AT, _X87_SIZE, _REGISTER_SIZE = 32, 160, 10, 16
_X87_STATUS = struct.Struct("<IHH8s")  # the top, the status, the control, and which are empty
_TOP_SHIFT, _TOP_BITS = 11, 7 << 11
_USER_FLAGS, _FIXED_FLAGS = 0x244CD5, 0x202
_FLUSH_TO_ZERO = 1 << 15

# Unicorn gathers exceptions beside its modes of rounding, and never shows them to the program.
_RAISED, _FLUSHES, _MODES_SIZE = 2, 4, 8
_X87_REGISTERS_TO_MODES = 8 * 16 + 24
_SAME_BITS, _FLUSHED_RESULT, _UNDERFLOW_AND_INEXACT = 0x3D, 0x80, 0x30


def _exceptions(raised: int) -> int:
    return raised & _SAME_BITS | (_UNDERFLOW_AND_INEXACT if raised & _FLUSHED_RESULT else 0)


@cache
def _places(offsets: Offsets, top: int) -> list[tuple[int, int, int]]:
    """Of each register: where it is in a context, where `fxsave` puts it, and its size."""
    x87, size = offsets.x87_registers, _REGISTER_SIZE
    return [
        *((x87 + (top + n) % 8 * size, _X87_AT + n * size, _X87_SIZE) for n in range(8)),
        *((offsets.xmm + n * offsets.xmm_stride, _XMM_AT + n * size, size) for n in range(16)),
    ]


class Thread:
    def __init__(self, processor: Processor, context: bytes | None = None) -> None:
        self._processor, self._offsets = processor, processor.offsets
        self._bytes = bytearray(context or processor.fresh_context)
        self._context = (ctypes.c_char * len(self._bytes)).from_buffer(self._bytes)
        view = memoryview(self._bytes)
        self._words, self._halves = view.cast("Q"), view.cast("i")
        self.of = self._words[self._offsets.registers // 8 :][: RFLAGS + 1]
        """By their numbers in a pinball, without the bases."""
        self._bases = {FS_BASE: self._offsets.fs_base // 8, GS_BASE: self._offsets.gs_base // 8}
        self._x87_status = self._offsets.x87_control - 6
        self._x87_modes = self._offsets.x87_registers + _X87_REGISTERS_TO_MODES
        self._sse_modes = self._offsets.mxcsr - _MODES_SIZE
        if context is None:
            for number in range(GS_BASE + 1):
                self.set(number, 0)
            self.set_vectors(INITIAL_VECTORS)

    def copy(self) -> Self:
        return type(self)(self._processor, bytes(self._bytes))

    def run(self, start: int) -> int | None:
        """Returns the number of the exception, -1 for a rare one, or None for an unknown opcode."""
        exception = self._offsets.exception // 4
        self._halves[exception] = -1  # or else the next would be a double fault
        self._words[self._offsets.page_tables // 8] = self._processor.page_tables
        return self._halves[exception] if self._processor.run(self._context, start) else None

    def page_fault(self) -> tuple[int, bool]:
        """The address, and whether it was to be written."""
        is_write = bool(self._halves[self._offsets.error_code // 4] & 2)
        return self._words[self._offsets.fault_address // 8], is_write

    def base(self, number: int) -> int:
        return self._words[self._bases[number]]

    def registers(self) -> tuple[int, ...]:
        return (*self.of, self.base(FS_BASE), self.base(GS_BASE))

    def set(self, number: int, value: int) -> None:
        if number in self._bases:
            self._words[self._bases[number]] = value
        else:
            self.of[number] = value & _USER_FLAGS | _FIXED_FLAGS if number == RFLAGS else value

    def xmm(self, number: int) -> memoryview:
        start = self._offsets.xmm + number * self._offsets.xmm_stride
        return memoryview(self._bytes)[start : start + _REGISTER_SIZE]

    def settle_exceptions(self) -> None:
        """Puts those that have been raised where the program can see and clear them."""
        state = self._bytes
        for modes, flags in (
            (self._sse_modes, self._offsets.mxcsr),
            (self._x87_modes, self._x87_status + 4),
        ):
            state[flags] |= _exceptions(state[modes + _RAISED])
            state[modes + _RAISED] = 0

    def mxcsr(self) -> int:
        self.settle_exceptions()
        return self._halves[self._offsets.mxcsr // 4]

    def x87_control(self) -> int:
        return int(_X87_STATUS.unpack_from(self._bytes, self._x87_status)[2])

    def set_controls(self, x87_control: int, mxcsr: int) -> None:
        self.settle_exceptions()
        self._processor.set_controls(self._context, x87_control, mxcsr)
        # Unicorn gives this bit to the wrong unit.
        self._bytes[self._sse_modes + _FLUSHES] = bool(mxcsr & _FLUSH_TO_ZERO)
        self._bytes[self._x87_modes + _FLUSHES] = False

    def vectors(self) -> bytes:
        """As a portable `fxsave` writes them."""
        mxcsr, area = self.mxcsr(), bytearray(LEGACY_SIZE)
        top, status, control, empty = _X87_STATUS.unpack_from(self._bytes, self._x87_status)
        tags = sum(1 << number for number in range(8) if not empty[number])
        status = status & ~_TOP_BITS | top % 8 << _TOP_SHIFT
        _HEADER.pack_into(area, 0, control, status, tags, mxcsr & MXCSR_MASK, MXCSR_MASK)
        for here, there, size in _places(self._offsets, top):
            area[there : there + size] = self._bytes[here : here + size]
        return bytes(area)

    def set_vectors(self, area: bytes) -> bool:
        """False if the processor would refuse them."""
        control, status, tags, mxcsr, _ = _HEADER.unpack_from(area)
        if mxcsr & ~MXCSR_MASK:
            return False
        self.set_controls(control, mxcsr)
        top, empty = status >> _TOP_SHIFT & 7, bytes(~tags >> number & 1 for number in range(8))
        fields = top, status & ~_TOP_BITS, control, empty
        _X87_STATUS.pack_into(self._bytes, self._x87_status, *fields)
        for here, there, size in _places(self._offsets, top):
            self._bytes[here : here + size] = area[there : there + size]
        return True
