"""Where the value of each of Pin's registers is to be found."""

import re
from typing import Literal, NamedTuple

import replay
from pintools_compat._api.registers import NUMBERS, REGISTERS, Register, short_name
from pintools_compat._inspection.refusal import RefusedError

_GENERAL = {
    **{name.upper(): number for number, name in enumerate(replay.Registers._fields)},
    "SEG_FS_BASE": replay.Registers._fields.index("fs_base"),
    "SEG_GS_BASE": replay.Registers._fields.index("gs_base"),
}
_HIGH_BYTES = "AH", "BH", "CH", "DH"
# Those of every 64-bit process under Linux.
_SELECTORS = {"SEG_CS": 0x33, "SEG_SS": 0x2B, "SEG_DS": 0, "SEG_ES": 0, "SEG_FS": 0, "SEG_GS": 0}

_LEGACY, _YMM_HALVES, _MASKS, _ZMM_HALVES, _UPPER_ZMM = 0, 2, 5, 6, 7
_INITIAL_LEGACY = (b"\x7f\x03".ljust(24, b"\0") + b"\x80\x1f").ljust(416, b"\0")
_IN_LEGACY = {
    **{"X87": 0, "FPCW": 0, "FPSW": 2, "FPTAG": 4, "FPOPCODE": 6, "FPIP_OFF": 8, "FPIP_SEL": 12},
    **{"FPDP_OFF": 16, "FPDP_SEL": 20, "MXCSR": 24, "MXCSRMASK": 28},
    **{f"{stem}{n}": 32 + 16 * n for stem in ("ST", "MM") for n in range(8)},
}
_NUMBERED = re.compile(r"(ZMM|K)(\d+)")


class RegisterPlace(NamedTuple):
    kind: Literal["general", "tool", "vector", "constant"]
    number: int
    """An index into `replay.Registers`, the tool register from 0, or the constant's value."""
    offset: int
    size: int
    """In bytes."""


def _described(register: int) -> Register:
    if not 0 <= register < len(REGISTERS) or not REGISTERS[register].size:
        raise RefusedError(
            f"the tool asks for the value of REG {register}, which is no register\n"
            "test what an operand gives with REG_valid first"
        )
    return REGISTERS[register]


def register_place(register: int) -> RegisterPlace:
    """For a "vector", which is any register in the xsave area, only the size counts."""
    name, size, whole = described = _described(register)
    if whole in _GENERAL:
        return RegisterPlace("general", _GENERAL[whole], int(name in _HIGH_BYTES), size)
    if name in _SELECTORS:
        return RegisterPlace("constant", _SELECTORS[name], 0, size)
    if name.startswith("INST_G"):
        return RegisterPlace("tool", register - tool_register(0), 0, size)
    if name in _IN_LEGACY or _NUMBERED.fullmatch(whole):
        return RegisterPlace("vector", 0, 0, size)
    raise RefusedError(
        f"the tool asks for the value of {short_name(described)}, which a pinball does not hold\n"
        "the general, segment, x87, SSE, AVX and mask registers can be read"
    )


def vector_register(register: int, components: dict[int, bytes]) -> bytes:
    """`components` are those of a `VectorState` step."""
    name, size, whole = _described(register)
    components = {_LEGACY: _INITIAL_LEGACY, **components}

    def part(component: int, offset: int, length: int) -> bytes:
        return components.get(component, b"")[offset : offset + length].ljust(length, b"\0")

    if not (numbered := _NUMBERED.fullmatch(whole)):
        return part(_LEGACY, _IN_LEGACY[name], size)
    n = int(numbered[2])
    if numbered[1] == "K":
        return part(_MASKS, 8 * n, size)
    if n >= 16:
        return part(_UPPER_ZMM, 64 * (n - 16), size)
    lowest = part(_LEGACY, 160 + 16 * n, 16)
    return (lowest + part(_YMM_HALVES, 16 * n, 16) + part(_ZMM_HALVES, 32 * n, 32))[:size]


def tool_register(number: int) -> int:
    """The REG of one of the 32 tool registers."""
    return NUMBERS["INST_G0"] + number
