"""Instructions that Python runs: pinballs have rules for some, and Unicorn gets others wrong."""

import struct
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from replay._emulator import _strings, _x87
from replay._emulator._instructions import Fetched, accesses_of, iced
from replay._emulator._layout import ARITHMETIC_FLAGS, RAX, RCX, RDX, RFLAGS
from replay._emulator._memory import Memory
from replay._emulator._thread import INITIAL_VECTORS, LEGACY_SIZE, MXCSR_MASK, Thread

_X87, _SSE = 1, 2
_PARTS = {_X87: (slice(0, 24), slice(32, 160)), _SSE: (slice(24, 32), slice(160, LEGACY_SIZE))}
_XMM, _MXCSR = _PARTS[_SSE][1], _PARTS[_SSE][0]
_HEADER, _HEADER_SIZE, _X87_MASKS = 512, 64, 0x3F
_ENVIRONMENT = struct.Struct("<H2sH2sH2s14x2s")


class Scene(NamedTuple):
    item: Fetched
    thread: Thread
    memory: Memory
    xcr0: int
    address: int
    """Of the operand."""
    run: Callable[[], bool]
    """Has Unicorn run it."""


def _xgetbv(scene: Scene) -> bool:
    registers = scene.thread.of
    if registers[RCX] % 2**32 > 1:
        return False
    registers[RAX], registers[RDX] = scene.xcr0, 0
    return True


def _fxsave(scene: Scene) -> bool:
    return not scene.address % 16 and scene.memory.write(scene.address, scene.thread.vectors())


def _fxrstor(scene: Scene) -> bool:
    area = scene.memory.read(scene.address, LEGACY_SIZE)
    return area is not None and not scene.address % 16 and scene.thread.set_vectors(area)


def _xsave(scene: Scene) -> bool:
    memory, area = scene.memory, scene.thread.vectors()
    requested, header = scene.thread.of[RAX] & scene.xcr0, memory.read(scene.address + _HEADER, 1)
    if header is None or scene.address % _HEADER_SIZE:
        return False
    in_use = _X87 * any(area[part] != INITIAL_VECTORS[part] for part in _PARTS[_X87])
    in_use |= _SSE * any(area[_XMM])
    parts = [part for bit, pair in _PARTS.items() if bit & requested for part in pair]
    present = bytes([header[0] & ~requested | in_use & requested])
    is_written = all(memory.write(scene.address + part.start, area[part]) for part in parts)
    return is_written and memory.write(scene.address + _HEADER, present)


def _xrstor(scene: Scene) -> bool:
    saved = scene.memory.read(scene.address, _HEADER + _HEADER_SIZE)
    if saved is None or scene.address % _HEADER_SIZE:
        return False
    area = bytearray(scene.thread.vectors())
    for bit, pair in _PARTS.items():
        for part in pair if bit & scene.thread.of[RAX] & scene.xcr0 else ():
            area[part] = (saved if saved[_HEADER] & bit or part == _MXCSR else INITIAL_VECTORS)[
                part
            ]
    return scene.thread.set_vectors(bytes(area))


def _stmxcsr(scene: Scene) -> bool:
    return scene.memory.write(scene.address, scene.thread.mxcsr().to_bytes(4, "little"))


def _ldmxcsr(scene: Scene) -> bool:
    data = scene.memory.read(scene.address, 4)
    if data is None or (value := int.from_bytes(data, "little")) & ~MXCSR_MASK:
        return False
    scene.thread.set_controls(scene.thread.x87_control(), value)
    return True


def _with_exceptions(scene: Scene) -> bool:
    scene.thread.settle_exceptions()
    return scene.run()


def _save_environment(scene: Scene) -> bool:
    thread, memory, reserved = scene.thread, scene.memory, b"\xff\xff"
    if not _with_exceptions(scene):
        return False
    data = memory.read(scene.address, _ENVIRONMENT.size) or b""
    control, _, status, _, tags, _, _ = _ENVIRONMENT.unpack(data)
    fields = control, reserved, status, reserved, tags, reserved, reserved
    thread.set_controls(thread.x87_control() | _X87_MASKS, thread.mxcsr())
    return memory.write(scene.address, _ENVIRONMENT.pack(*fields))


def _partial_remainder(scene: Scene) -> bool:
    rounds = scene.item.mnemonic == "fprem1"
    return scene.thread.set_vectors(_x87.remainder(scene.thread.vectors(), rounds))


def _checked(check: Callable[[bytes], None], scene: Scene) -> bool:
    check(scene.thread.vectors())
    return scene.run()


def _store_truncated(scene: Scene) -> bool:
    size = accesses_of(scene.item.code).forms[0].size
    overflows = _x87.overflows(scene.thread.vectors(), size)
    indefinite = bytes(size - 1) + b"\x80"
    return scene.run() and (not overflows or scene.memory.write(scene.address, indefinite))


def _compare_strings(scene: Scene) -> bool:
    thread, decoded, name = scene.thread, scene.item.decoded, scene.item.mnemonic
    if decoded.op1_kind == iced.OpKind.REGISTER:
        text: bytes | None = bytes(thread.xmm(decoded.op1_register - iced.Register.XMM0))
    elif (text := scene.memory.read(scene.address, 16)) is None:
        return False
    size = 2**64 if name.endswith("64") else 2**32
    lengths = [min(thread.of[each] % size, -thread.of[each] % size) for each in (RAX, RDX)]
    operands = bytes(thread.xmm(decoded.op0_register - iced.Register.XMM0)), text or b""
    is_explicit = name.startswith("pcmpe")
    index, mask, flags = _strings.compare(
        operands, lengths if is_explicit else None, decoded.immediate8
    )
    thread.of[RFLAGS] = thread.of[RFLAGS] & ~ARITHMETIC_FLAGS | flags
    if "stri" in name:
        thread.of[RCX] = index
    else:
        thread.xmm(0)[:] = mask
    return True


REPLACEMENTS: dict[str, Callable[[Scene], bool]] = {
    "xgetbv": _xgetbv,
    "fisttp": _store_truncated,
    "fxtract": partial(_checked, _x87.check_extraction),
    "fscale": partial(_checked, _x87.check_scaling),
    **dict.fromkeys(
        ("fldpi", "fldl2e", "fldl2t", "fldlg2", "fldln2"), partial(_checked, _x87.check_constant)
    ),
    **dict.fromkeys(("pcmpistri", "pcmpistrm"), _compare_strings),
    "stmxcsr": _stmxcsr,
    "ldmxcsr": _ldmxcsr,
    **dict.fromkeys(("fxsave", "fxsave64"), _fxsave),
    **dict.fromkeys(("fxrstor", "fxrstor64"), _fxrstor),
    **dict.fromkeys(("xsave", "xsave64", "xsaveopt", "xsaveopt64"), _xsave),
    **dict.fromkeys(("xrstor", "xrstor64"), _xrstor),
    **dict.fromkeys(("fnstenv", "fnsave"), _save_environment),
    **dict.fromkeys(("fldenv", "frstor", "fnstsw", "fnclex", "fninit"), _with_exceptions),
    **dict.fromkeys(("fprem", "fprem1"), _partial_remainder),
    **dict.fromkeys(("pcmpestri", "pcmpestri64", "pcmpestrm", "pcmpestrm64"), _compare_strings),
}
"""Each returns False for a fault."""
