"""The registers as gdb sees them: one table gives target.xml, their numbers and their values."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

LEGACY, AVX, OPMASK, ZMM_HIGH_HALVES, HIGH_ZMM = 0, 2, 5, 6, 7
"""The components of the `xsave` area. The first has x87 and SSE, as `fxsave` lays them out."""


class Values(NamedTuple):
    """One thread's registers."""

    general: Mapping[str, int]
    components: Mapping[int, bytes]


class Register(NamedTuple):
    feature: str
    name: str
    size: int
    type: str
    get: Callable[[Values], bytes]
    group: str = ""


def _general(feature: str, name: str, type: str = "int64", size: int = 8) -> Register:
    key = "rflags" if name == "eflags" else name

    def get(values: Values) -> bytes:
        value = values.general[key] if key in values.general else _FIXED[key]
        return (value % (1 << 8 * size)).to_bytes(size, "little")

    return Register(feature, name, size, type, get)


def _part(component: int, offset: int, size: int, width: int = 0) -> Callable[[Values], bytes]:
    return lambda values: values.components[component][offset : offset + size].ljust(width, b"\0")


def _tag(value: bytes) -> int:
    """Valid, zero or special."""
    significand = int.from_bytes(value[:8], "little")
    exponent = int.from_bytes(value[8:10], "little") & 0x7FFF
    if exponent == 0:
        return 2 if significand else 1
    return 2 if exponent == 0x7FFF or not significand >> 63 else 0


def tag_word(area: bytes) -> int:
    """`fxsave` keeps one bit for each physical register, and the values in stack order."""
    top, word = area[3] >> 3 & 7, 0
    for physical in range(8):
        at = 32 + 16 * ((physical - top) % 8)
        word |= (_tag(area[at : at + 10]) if area[4] >> physical & 1 else 3) << 2 * physical
    return word


GENERAL = "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", *(f"r{n}" for n in range(8, 16))
# The selectors are Linux's for all 64-bit code. A replay never stops inside a system call.
_FIXED = {"cs": 0x33, "ss": 0x2B, "ds": 0, "es": 0, "fs": 0, "gs": 0, "orig_rax": -1}
_X87_CONTROL = {
    "fctrl": _part(LEGACY, 0, 2, 4),
    "fstat": _part(LEGACY, 2, 2, 4),
    "ftag": lambda values: tag_word(values.components[LEGACY]).to_bytes(4, "little"),
    "fiseg": _part(LEGACY, 12, 4),
    "fioff": _part(LEGACY, 8, 4),
    "foseg": _part(LEGACY, 20, 4),
    "fooff": _part(LEGACY, 16, 4),
    "fop": _part(LEGACY, 6, 2, 4),
}


def _basic() -> Iterator[Register]:
    for name in GENERAL:
        yield _general("core", name, "data_ptr" if name in ("rbp", "rsp") else "int64")
    yield _general("core", "rip", "code_ptr")
    yield _general("core", "eflags", "i386_eflags", 4)
    yield from (_general("core", name, "int32", 4) for name in ("cs", "ss", "ds", "es", "fs", "gs"))
    for n in range(8):
        yield Register("core", f"st{n}", 10, "i387_ext", _part(LEGACY, 32 + 16 * n, 10))
    yield from (Register("core", name, 4, "int", g, "float") for name, g in _X87_CONTROL.items())
    for n in range(16):
        yield Register("sse", f"xmm{n}", 16, "vec128", _part(LEGACY, 160 + 16 * n, 16))
    yield Register("sse", "mxcsr", 4, "i386_mxcsr", _part(LEGACY, 24, 4), "vector")
    yield _general("linux", "orig_rax", "int")
    yield from (_general("segments", name, "int") for name in ("fs_base", "gs_base"))


def _avx() -> Iterator[Register]:
    return (Register("avx", f"ymm{n}h", 16, "uint128", _part(AVX, 16 * n, 16)) for n in range(16))


def _avx512() -> Iterator[Register]:
    def high(name: str, type: str, offset: int, size: int) -> Iterator[Register]:
        for n in range(16):
            get = _part(HIGH_ZMM, 64 * n + offset, size)
            yield Register("avx512", name.format(16 + n), size, type, get)

    yield from high("xmm{}", "vec128", 0, 16)
    yield from high("ymm{}h", "uint128", 16, 16)
    yield from (Register("avx512", f"k{n}", 8, "uint64", _part(OPMASK, 8 * n, 8)) for n in range(8))
    for n in range(16):
        yield Register("avx512", f"zmm{n}h", 32, "v2ui128", _part(ZMM_HIGH_HALVES, 32 * n, 32))
    yield from high("zmm{}h", "v2ui128", 32, 32)


def _flags(type: str, names: str) -> str:
    """A dash stands for a bit without a name."""
    bits = [(bit, name) for bit, name in enumerate(names.split()) if name != "-"]
    fields = "".join(f'<field name="{name}" start="{bit}" end="{bit}"/>' for bit, name in bits)
    return f'<flags id="{type}" size="4">{fields}</flags>'


def _vector(type: str, element: str, count: int) -> str:
    return f'<vector id="{type}" type="{element}" count="{count}"/>'


_LANES = {
    "v8_bfloat16": ("bfloat16", 8),
    "v8_half": ("ieee_half", 8),
    "v4_float": ("ieee_single", 4),
    "v2_double": ("ieee_double", 2),
    **{f"v{128 // bits}_int{bits}": (f"int{bits}", 128 // bits) for bits in (8, 16, 32, 64)},
}
_VEC128 = (
    "".join(_vector(name, *lanes) for name, lanes in _LANES.items())
    + '<union id="vec128">'
    + "".join(f'<field name="{name}" type="{name}"/>' for name in _LANES)
    + '<field name="uint128" type="uint128"/></union>'
)
_TYPES = {
    "core": _flags("i386_eflags", "CF - PF - AF - ZF SF TF IF DF OF - - NT - RF VM AC VIF VIP ID"),
    "sse": _VEC128 + _flags("i386_mxcsr", "IE DE ZE OE UE PE DAZ IM DM ZM OM UM PM - - FZ"),
    "avx512": _VEC128 + _vector("v2ui128", "uint128", 2),
}


class Layout:
    def __init__(self, xcr0: int) -> None:
        self.registers = list(_basic())
        if xcr0 >> AVX & 1:
            self.registers += _avx()
            if all(xcr0 >> bit & 1 for bit in (OPMASK, ZMM_HIGH_HALVES, HIGH_ZMM)):
                self.registers += _avx512()

    def pack(self, values: Values) -> bytes:
        return b"".join(register.get(values) for register in self.registers)

    def description(self) -> bytes:
        features: dict[str, str] = {}
        for feature, name, size, type, _, group in self.registers:
            grouping = f' group="{group}"' if group else ""
            element = f'<reg name="{name}" bitsize="{8 * size}" type="{type}"{grouping}/>'
            features[feature] = features.get(feature, _TYPES.get(feature, "")) + element
        body = "".join(
            f'<feature name="org.gnu.gdb.i386.{name}">{elements}</feature>'
            for name, elements in features.items()
        )
        return (
            '<?xml version="1.0"?><!DOCTYPE target SYSTEM "gdb-target.dtd"><target version="1.0">'
            f"<architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>{body}</target>"
        ).encode()
