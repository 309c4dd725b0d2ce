"""The few instructions that generated code is made of. None of them touches the flags."""

import struct

from replay._emulator._layout import (
    BASE,
    ENTRIES,
    FILTER_SIZE,
    GUARD,
    KEYS,
    MASK,
    RCX,
    RDX,
    SAVED_RCX,
    SAVED_RDX,
    TARGET,
    WAYS,
)
from replay._emulator._processor import HALT
from replay._stream._forms import NO_REGISTER

_LOAD, _STORE, _LEA = 0x8B, 0x89, 0x8D
_SCALES = {1: 0, 2: 1, 4: 2, 8: 3}
_NO_INDEX, _NO_BASE = 4, 5
_FIELDS = struct.Struct("<BBBBI").pack
_LOW = 2**32 - 1

KEEP_LOW_WORD = b"\x0f\xb7\xc9"  # movzx ecx, cx
SETTLE_FLAGS = b"\xeb\x00"
"""A jump. Unicorn spoils the flags in some instructions, unless they start one of its blocks."""


def addressing(
    opcode: int, register: int, displacement: int, base: int, index: int, scale: int, wide: bool
) -> bytes:
    """An instruction with one byte of opcode, and an operand in the most general form."""
    has_base = base != NO_REGISTER
    base, index = base if has_base else _NO_BASE, _NO_INDEX if index == NO_REGISTER else index
    rex = 0x40 | wide << 3 | register >> 3 << 2 | index >> 3 << 1 | base >> 3
    modrm = has_base << 7 | (register & 7) << 3 | 4
    sib = _SCALES[scale] << 6 | (index & 7) << 3 | base & 7
    return _FIELDS(rex, opcode, modrm, sib, displacement & _LOW)


def load(register: int, offset: int, index: int = NO_REGISTER) -> bytes:
    """A word of the cache's data, or with `index` one of an array there."""
    return addressing(_LOAD, register, BASE + offset, NO_REGISTER, index, 8, True)


def store(offset: int, register: int, index: int = NO_REGISTER) -> bytes:
    return addressing(_STORE, register, BASE + offset, NO_REGISTER, index, 8, True)


def store_number(offset: int, number: int) -> bytes:
    """Into the element rcx of an array."""
    place = addressing(0xC7, 0, BASE + offset, NO_REGISTER, RCX, 8, True)
    return place + number.to_bytes(4, "little")


def lea(
    register: int,
    displacement: int,
    base: int,
    index: int = NO_REGISTER,
    scale: int = 1,
    *,
    wide: bool = True,
) -> bytes:
    return addressing(_LEA, register, displacement, base, index, scale, wide)


def set_to(register: int, value: int) -> bytes:
    """One of the first eight."""
    return bytes((0x48, 0xB8 | register)) + (value & MASK).to_bytes(8, "little")


def jump_through(offset: int) -> bytes:
    return b"\xff\x24\x25" + (BASE + offset & _LOW).to_bytes(4, "little")


def look_up(register: int, offset: int) -> bytes:
    """Replaces rcx or rdx with the byte that it indexes."""
    return bytes((0x0F, 0xB6, 0x80 | register * 9)) + (BASE + offset & _LOW).to_bytes(4, "little")


def fault_above(most: int) -> bytes:
    """Tests rcx, and spoils it."""
    return look_up(RCX, GUARD - 1 - most)


def unless_rcx_is_zero(code: bytes) -> bytes:
    return bytes((0xE3, len(code))) + code


SAVE_RCX, RESTORE_RCX = store(SAVED_RCX, RCX), load(RCX, SAVED_RCX)
SAVE_BOTH, RESTORE_BOTH = SAVE_RCX + store(SAVED_RDX, RDX), RESTORE_RCX + load(RDX, SAVED_RDX)


def lookup_routine() -> tuple[bytes, int]:
    """Goes to the block of the address in rcx, which is saved. Also returns where it gives up."""
    low_bits = b"\x0f\xb7\xca"  # movzx ecx, dx
    code = store(SAVED_RDX, RDX) + lea(RDX, 0, RCX)
    for way in range(0, WAYS * 8 * FILTER_SIZE, 8 * FILTER_SIZE):
        found = low_bits + load(RDX, ENTRIES + way, RCX) + store(TARGET, RDX)
        found += RESTORE_BOTH + jump_through(TARGET)
        code += low_bits + load(RCX, KEYS + way, RCX) + lea(RCX, 0, RCX, RDX)
        code += unless_rcx_is_zero(bytes((0xEB, len(found)))) + found
    code += store(TARGET, RDX) + RESTORE_BOTH
    return code + HALT, len(code)
