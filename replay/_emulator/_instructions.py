"""What the emulator must know of an instruction: whether Unicorn can be trusted with it."""

from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

import iced_x86

from replay._emulator._layout import FS_BASE, GS_BASE
from replay._emulator._strings import ORDERED
from replay._stream._forms import AccessForm, Shape, describe

iced: Any = iced_x86
LONGEST = 15


class Kind(IntEnum):
    """The first six are those of `BranchKind`. From SYSCALL on, Python deals with them."""

    CONDITIONAL = 0
    JUMP = 1
    INDIRECT_JUMP = 2
    CALL = 3
    INDIRECT_CALL = 4
    RETURN = 5
    PLAIN = 6
    NOTHING = 7
    MENDED = 8
    """Unicorn has it wrong in a way that some more code puts right."""
    TOUCHING = 9
    """Unicorn cannot resume it after a page fault, so its operand is written first."""
    SYSCALL = 10
    TRAP = 11
    INPUT = 12
    REPLACED = 13
    UNDEFINED = 14
    INEXACT = 15
    LACKING = 16


def _names(constants: object) -> dict[int, str]:
    return {number: name.lower() for name, number in vars(constants).items() if name.isupper()}


MNEMONICS, _FEATURES = _names(iced.Mnemonic), _names(iced.CpuidFeature)

_KNOWN_FEATURES = {
    *("intel8086", "intel186", "intel286", "intel386", "intel486", "x64", "cmov", "cx8"),
    *("fpu", "fpu287", "fpu387", "mmx", "fxsr", "multibytenop", "clfsh", "cmpxchg16b", "popcnt"),
    *("sse", "sse2", "sse3", "ssse3", "sse4_1", "sse4_2"),
}
_BY_MNEMONIC = {
    Kind.PLAIN: "tzcnt lzcnt",
    Kind.NOTHING: "pause endbr32 endbr64 rdsspd rdsspq reservednop prefetch prefetchw",
    Kind.MENDED: """cmpxchg cmpxchg8b cmpxchg16b bsf bsr fcomi fcomip fucomi fucomip
        phaddw phaddd phaddsw phsubw phsubd phsubsw""",
    Kind.TOUCHING: "neg rcl rcr",
    Kind.SYSCALL: "syscall",
    Kind.TRAP: "int3 int1",
    Kind.INPUT: """cpuid rdtsc rdtscp rdpmc rdpid rdrand rdseed lar lsl tpause umwait sldt str smsw
        verr verw rdpkru xtest rdpru""",
    Kind.REPLACED: """xgetbv fxsave fxsave64 fxrstor fxrstor64 xsave xsave64 xsaveopt xsaveopt64
        xrstor xrstor64 stmxcsr ldmxcsr fnstenv fnsave fldenv frstor fnstsw fnclex fninit
        fprem fprem1 pcmpestri pcmpestri64 pcmpestrm pcmpestrm64
        fisttp fxtract fscale fldpi fldl2e fldl2t fldlg2 fldln2""",
    Kind.UNDEFINED: "invalid ud0 ud1 ud2 hlt int in out insb insw insd outsb outsw outsd cli sti",
    # The last bits of most are the secret of each make of processor.
    Kind.INEXACT: """rcpps rcpss rsqrtps rsqrtss fsin fcos fsincos fptan fpatan f2xm1 fyl2x fyl2xp1
        fbstp""",
    Kind.LACKING: "iret iretd iretq retf lfs lgs lss sgdt sidt",
}
_KIND_OF = {name: kind for kind, names in _BY_MNEMONIC.items() for name in names.split()}
_TRANSFERS = {
    iced.Code.JMP_REL8_64: Kind.JUMP,
    iced.Code.JMP_REL32_64: Kind.JUMP,
    iced.Code.JMP_RM64: Kind.INDIRECT_JUMP,
    iced.Code.CALL_REL32_64: Kind.CALL,
    iced.Code.CALL_RM64: Kind.INDIRECT_CALL,
    iced.Code.RETNQ: Kind.RETURN,
    iced.Code.RETNQ_IMM16: Kind.RETURN,
}
_LOADS_A_SEGMENT = ("mov_sreg", "popw_fs", "popq_fs", "popw_gs", "popq_gs")
_CODES = _names(iced.Code)
# The bits of an immediate byte that matter, their value, and the kind that this gives.
_BY_IMMEDIATE = {
    iced.Code.INT_IMM8: (0xFF, 3, Kind.TRAP),
    iced.Code.PCMPISTRI_XMM_XMMM128_IMM8: (ORDERED, ORDERED, Kind.REPLACED),
    iced.Code.PCMPISTRM_XMM_XMMM128_IMM8: (ORDERED, ORDERED, Kind.REPLACED),
    iced.Code.DPPS_XMM_XMMM128_IMM8: (0xC0, 0xC0, Kind.INEXACT),  # Unicorn sums in another order
}


def features_of(instruction: Any) -> list[str]:
    return [_FEATURES[each] for each in instruction.cpuid_features()]


@cache
def _kind_of_code(code: int) -> Kind:
    sample = iced.Instruction()
    sample.code = code
    if kind := _KIND_OF.get(MNEMONICS[sample.mnemonic]):
        return kind
    if MNEMONICS[sample.mnemonic].startswith("set") and _CODES[code].endswith("rm8"):
        return Kind.TOUCHING
    if sample.is_privileged:
        return Kind.UNDEFINED
    if not _KNOWN_FEATURES.issuperset(features_of(sample)):
        return Kind.LACKING
    if sample.flow_control == iced.FlowControl.CONDITIONAL_BRANCH:
        return Kind.CONDITIONAL
    if sample.flow_control != iced.FlowControl.NEXT:
        return _TRANSFERS.get(code, Kind.LACKING)
    return Kind.LACKING if _CODES[code].startswith(_LOADS_A_SEGMENT) else Kind.PLAIN


class Fetched(NamedTuple):
    pc: int
    code: bytes
    kind: Kind
    decoded: Any

    @property
    def end(self) -> int:
        return self.pc + len(self.code)

    @property
    def mnemonic(self) -> str:
        return MNEMONICS[self.decoded.mnemonic]

    @property
    def segment(self) -> int:
        """Of the accesses that have one."""
        return FS_BASE if self.decoded.segment_prefix == iced.Register.FS else GS_BASE


def fetched(decoded: Any, code: bytes) -> Fetched:
    kind = _kind_of_code(number := decoded.code)
    if (special := _BY_IMMEDIATE.get(number)) and code[-1] & special[0] == special[1]:
        kind = special[2]
    return Fetched(decoded.ip, code, kind, decoded)


class Accesses(NamedTuple):
    forms: list[AccessForm]
    places: list[AccessForm] | None
    """One form for each distinct address; None if generated code cannot work them out."""
    columns: list[int]
    """For each form, its index in `places`."""
    stores: bool
    is_atomic: bool


@lru_cache(1 << 16)
def accesses_of(code: bytes) -> Accesses:
    forms, decoded = describe(code), iced.Decoder(64, code).decode()
    addresses = [form._replace(size=0, is_write=False) for form in forms]
    places = list(dict.fromkeys(addresses))
    is_regular = len(places) <= 2 and all(form.shape == Shape.PLAIN for form in forms)
    return Accesses(
        forms,
        places if is_regular else None,
        list(map(places.index, addresses)),
        any(form.is_write for form in forms),
        decoded.has_lock_prefix or decoded.mnemonic == iced.Mnemonic.XCHG,
    )
