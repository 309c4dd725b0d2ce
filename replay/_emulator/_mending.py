"""Code that goes around an instruction of Kind.MENDED, or in its place."""

from typing import NamedTuple

from replay._emulator import _assembly as code
from replay._emulator._instructions import Fetched, iced
from replay._emulator._layout import BASE, RAX, SAVED_RCX, SAVED_RDX, SAVED_VECTOR
from replay._stream._forms import NO_REGISTER

_IF_ZERO, _UNLESS_ZERO, _STORE_VECTOR, _STORE_MMX = 0x44, 0x45, 0x11, 0x7F


class Mending(NamedTuple):
    before: bytes = b""
    replacement: bytes = b""
    after: bytes = b""


def _escaped(escape: bytes, instruction: bytes) -> bytes:
    return instruction[:1] + escape + instruction[1:]


def _keeping(*kept: tuple[int, int]) -> Mending:
    """Unicorn clears the high half of a register even if the instruction does not write it."""
    before = after = b""
    for (register, condition), place in zip(kept, (SAVED_RCX, SAVED_RDX), strict=False):
        before += code.store(place, register)
        move = code.addressing(condition, register, BASE + place, NO_REGISTER, NO_REGISTER, 1, True)
        after += _escaped(b"\x0f", move)
    return Mending(before, b"", after)


def _exchange(item: Fetched) -> Mending:
    if item.decoded.op0_kind != iced.OpKind.REGISTER:
        return _keeping((RAX, _IF_ZERO))
    target = item.decoded.op0_register - iced.Register.EAX
    return Mending() if target == RAX else _keeping((RAX, _IF_ZERO), (target, _UNLESS_ZERO))


def _horizontal(item: Fetched) -> Mending:
    """Unicorn overwrites the source as it goes, if that is the destination too."""
    register = item.decoded.op0_register
    if item.decoded.op1_kind != iced.OpKind.REGISTER or item.decoded.op1_register != register:
        return Mending()
    is_wide = iced.RegisterExt.is_xmm(register)
    operands = iced.RegisterExt.number(register), BASE + SAVED_VECTOR, NO_REGISTER, NO_REGISTER, 1
    store = code.addressing(_STORE_VECTOR if is_wide else _STORE_MMX, *operands, False)
    from_memory = _escaped(b"\x0f\x38", code.addressing(item.code[-2], *operands, False))
    return Mending(_escaped(b"\x0f", store), b"\x66" * is_wide + from_memory)


def mending(item: Fetched) -> Mending:
    if item.mnemonic.startswith("f"):
        return Mending(b"\x39\xc0")  # cmp eax, eax clears the flags that fcomi forgets to
    if item.mnemonic in ("cmpxchg8b", "cmpxchg16b"):
        return Mending(code.SETTLE_FLAGS)
    if item.mnemonic.startswith("ph"):
        return _horizontal(item)
    if item.decoded.code in (iced.Code.BSF_R32_RM32, iced.Code.BSR_R32_RM32):
        return _keeping((item.decoded.op0_register - iced.Register.EAX, _IF_ZERO))
    return _exchange(item) if item.decoded.code == iced.Code.CMPXCHG_RM32_R32 else Mending()
