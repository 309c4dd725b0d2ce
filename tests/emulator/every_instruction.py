"""A program that runs each instruction of x86-64-v2 on awkward values, and keeps the results."""

import itertools
import random
import struct
from typing import NamedTuple

import iced_x86 as iced
import numpy as np

from replay._emulator._instructions import Kind, fetched

AREA = 512
"""Of a state: what fxsave writes, then rax, rcx, rdx, rbx, the flags, and the memory operand."""
FIELDS = {
    "x87 status": slice(2, 4),
    "x87 tags": slice(4, 5),
    "mxcsr": slice(24, 28),
    "x87": slice(32, 160),
    "xmm": slice(160, 416),
    "registers": slice(416, 448),
    "flags": slice(448, 456),
    "memory": slice(464, 496),
}

_SET_FLAGS = b"\x01\xd3"  # add ebx, edx; Unicorn works out flags only when they are read
_MAPS = b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"
_PREFIXES = b"", b"\x66", b"\xf2", b"\xf3"
_IMMEDIATES = 0x01, 0x0A, 0x44, 0x1B, 0x3D, 0x0C, 0x72, 0xE7
_FLAG_BITS = {"CF": 1, "PF": 4, "AF": 0x10, "ZF": 0x40, "SF": 0x80, "OF": 0x800}
_LEFT_OUT = (
    *("div", "idiv", "std", "xlatb", "maskmovq", "maskmovdqu", "fldcw", "fldenv", "frstor"),
    *("fxsave", "fxsave64", "fxrstor", "fxrstor64", "ldmxcsr", "fnsave", "fprem", "fprem1"),
    *("dpps", "dppd", "fscale", "fxtract", "fldpi", "fldl2e", "fldl2t", "fldlg2", "fldln2"),
)
_SET_CONDITIONS = "fcom", "fucom", "ficom", "ftst", "fxam"
_BY_COUNT = {
    **dict.fromkeys(("shl", "shr", "sal"), 0x801),
    **dict.fromkeys(("sar", "rol", "ror", "rcl", "rcr", "shld", "shrd"), 0x800),
}
_OWN = {getattr(iced.Register, name) for name in ("RAX", "RCX", "RDX", "RBX")}
_INTEGERS = 0, 1, 2, 7, 31, 32, 63, 0x7F, 0x80, 0x7FFF, 0x8000, 2**31 - 1, 2**31, 2**63, 2**64 - 1
_FLOATS = (
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    0.1,
    3e9,
    -7e18,
    1e30,
    1e-30,
    12345.678,
    np.inf,
    -np.inf,
    np.nan,
)

_DRIVER = """
.intel_syntax noprefix
.globl _start, finished, results
_start: lea r12, [rip + cases]
    lea r15, [rip + results]
1:  lea r14, [rip + states]
2:  lea rsi, [r15 + 464]
    movups xmm0, [r14 + 464]
    movups [rsi], xmm0
    fxrstor64 [r14]
    mov rax, [r14 + 416]; mov rcx, [r14 + 424]; mov rdx, [r14 + 432]; mov rbx, [r14 + 440]
    push qword ptr [r14 + 448]
    popfq
    call r12
    pushfq
    pop qword ptr [r15 + 448]
    mov [r15 + 416], rax; mov [r15 + 424], rcx; mov [r15 + 432], rdx; mov [r15 + 440], rbx
    fxsave64 [r15]
    add r15, 512
    add r14, 512
    cmp r14, offset states_end
    jb 2b
    add r12, 16
    cmp r12, offset cases_end
    jb 1b
    xor ebx, ebx; xor edx, edx; xor edi, edi
    mov eax, 60
finished: syscall
"""


class Case(NamedTuple):
    code: bytes
    decoded: iced.Instruction
    mnemonic: str


def _is_harmless(item, factory):
    decoded = item.decoded
    if item.kind not in (Kind.PLAIN, Kind.MENDED, Kind.REPLACED) or item.mnemonic in _LEFT_OUT:
        return False
    if (
        item.mnemonic == "fnstenv"
        and item.code.startswith(b"\x66")
        or item.mnemonic.startswith(("xsave", "xrstor", "xget"))
    ):
        return False
    if (
        item.mnemonic.startswith("bt")
        and iced.OpKind.REGISTER == decoded.op1_kind != decoded.op0_kind
    ):
        return False
    if item.code.lstrip(b"\x66\x48\xf2\xf3")[:1] in b"\xf6\xf7" and item.mnemonic == "test":
        return item.code.lstrip(b"\x66\x48\xf2\xf3")[1] in (0xC1, 0x06)
    if item.mnemonic in ("shld", "shrd") and item.code.startswith(b"\x66"):
        return False  # undefined for most counts
    info = factory.info(decoded)
    registers = {iced.RegisterExt.full_register(each.register) for each in info.used_registers()}
    allowed = _OWN | ({iced.Register.RSI} if decoded.memory_base == iced.Register.RSI else set())
    return (
        all(each in allowed for each in registers if iced.RegisterExt.is_gpr(each))
        and all(each.base == iced.Register.RSI for each in info.used_memory())
        and not any(map(iced.RegisterExt.is_segment_register, registers))
        and iced.Register.RSI
        not in {iced.RegisterExt.full_register(decoded.op_register(n)) for n in range(2)}
    )


def cases():
    """Each form with two registers, with one register twice, and with memory."""
    found, factory = {}, iced.InstructionInfoFactory()
    for prefix, rex, escape, opcode in itertools.product(
        _PREFIXES, (b"", b"\x48"), _MAPS, range(256)
    ):
        is_x87 = not escape and 0xD8 <= opcode <= 0xDF
        modrms = [first + 8 * n for n in range(8) for first in (0xC1, 0x06)]
        for modrm in [*modrms, *range(0xC0, 0x100)] if is_x87 else modrms:
            start = prefix + rex + escape + bytes((opcode, modrm))
            decoded = iced.Decoder(64, start + bytes(10)).decode()
            key = decoded.code, modrm < 0xC0, modrm == 0xC9 and not is_x87
            if decoded.is_invalid or key in found:
                continue
            fillings = _IMMEDIATES if decoded.len == len(start) + 1 else _IMMEDIATES[-1:]
            if escape + bytes([opcode]) == b"\x0f\xc2":  # the comparisons of AVX have other numbers
                fillings = range(8)
            codes = [(start + bytes([each]) * 10)[: decoded.len] for each in fillings]
            items = [fetched(iced.Decoder(64, code).decode(), code) for code in codes]
            if items := [item for item in items if _is_harmless(item, factory)]:
                found[key] = [Case(item.code, item.decoded, item.mnemonic) for item in items]
    plain = {case.code: case for group in found.values() for case in group}.values()
    locked = (case._replace(code=b"\xf0" + case.code) for case in plain)
    return [
        *plain,
        *(each for each in locked if not iced.Decoder(64, each.code).decode().is_invalid),
    ]


def _vector(pick, kind):
    if kind == 0:
        return pick.randbytes(16)
    if kind == 1:
        return bytes(pick.choices((0, 0, 1, 0x41, 0x61, 0x7F, 0x80, 0xFF, 0xFF), k=16))
    return struct.pack(
        "<4f" if kind == 2 else "<2d", *pick.choices(_FLOATS, k=4 if kind == 2 else 2)
    )


def _state(pick, number):
    area = bytearray(AREA)
    rounding = pick.choice((0, 0, 1, 2, 3))
    # Four of the eight x87 registers are in use, so that none overflows or underflows the stack.
    struct.pack_into("<HHB19xI", area, 0, 0x37F | rounding << 10, 0, 0x0F, 0x1F80 | rounding << 13)
    for place in range(32, 96, 16):
        value = np.longdouble(pick.choice(_FLOATS)) / pick.choice((1, 1, 3))
        area[place : place + 10] = value.tobytes()[:10]
    for place in *range(96, 160, 16), *range(160, 224, 16), 464:
        size = 8 if place < 160 else 16
        area[place : place + size] = _vector(pick, number % 4)[:size]
    words = [pick.choice((*_INTEGERS, *(pick.getrandbits(64) for _ in range(9)))) for _ in range(4)]
    if number % 3 == 0:  # so that cmpxchg finds what it expects
        area[464:468] = struct.pack("<I", words[0] % 2**32)
    struct.pack_into("<5Q", area, 416, *words, pick.getrandbits(12) & 0x8D5 | 0x202)
    return bytes(area)


def states(count):
    pick = random.Random(1)
    return [_state(pick, number) for number in range(count)]


def source(cases, states):
    def data(content):
        return f".byte {','.join(map(str, content))}\n"

    code = "".join(data((_SET_FLAGS + case.code + b"\xc3").ljust(16, b"\xcc")) for case in cases)
    return (
        f"{_DRIVER}cases:\n{code}cases_end:\n"
        f".data\n.balign 64\nstates:\n{''.join(map(data, states))}states_end:\n"
        f".bss\n.balign 64\nresults: .skip {len(cases) * len(states) * AREA}\n"
    )


def undefined_flags(case):
    """Those of shifts depend on the count."""
    undefined = case.decoded.rflags_undefined
    bits = sum(
        bit for name, bit in _FLAG_BITS.items() if undefined & getattr(iced.RflagsBits, name)
    )
    return bits | _BY_COUNT.get(case.mnemonic, 0)


def defined_parts(results, cases):
    """With zeros for what processors leave open, and for what docs/emulator.md says differs."""
    results = np.frombuffer(results, np.uint8).reshape(len(cases), -1, AREA).copy()
    results[:, :, 2] &= ~np.uint8(0x06)  # the x87 flags for denormals and division by zero
    results[:, :, 3] &= ~np.uint8(0x02)  # C1
    results[:, :, 24] &= ~np.uint8(0x02)  # the flag for denormals
    for case, rows in zip(cases, results, strict=True):
        rows[:, 448:450] &= ~np.array([undefined_flags(case)], "<u2").view(np.uint8)
        registers = map(case.decoded.op_register, range(2))
        if any(map(iced.RegisterExt.is_mm, registers)) or case.mnemonic.startswith("cvtpi"):
            rows[:, 4] = rows[:, 40:160:16] = rows[:, 41:160:16] = 0
        elif case.mnemonic.startswith("f") and not case.mnemonic.startswith(_SET_CONDITIONS):
            rows[:, 3] &= ~np.uint8(0x47)
        if case.mnemonic.startswith("fist"):
            rows[:, 2] = 0
        if case.mnemonic.startswith("round"):
            rows[:, 24] &= ~np.uint8(0x20)
    return results
