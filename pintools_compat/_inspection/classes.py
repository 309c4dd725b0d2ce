"""What XED would call an instruction: its opcode, its category and its extension."""

import re
from functools import cache
from typing import Any

from pintools_compat._api.opcodes import LOCKABLE, RENAMED
from pintools_compat._inspection.operands import iced, names_in

_MNEMONICS = names_in(iced.Mnemonic)
_FEATURES = names_in(iced.CpuidFeature)

_EXTENSIONS = {
    **{"ADX": "ADOX_ADCX", "CET_IBT": "CET", "CET_SS": "CET", "CMPXCHG16B": "LONGMODE"},
    **{"D3NOW": "3DNOW", "D3NOWEXT": "3DNOW", "PREFETCHW": "3DNOW", "FSGSBASE": "RDWRFSGS"},
    **{"FPU": "X87", "FPU287": "X87", "FPU387": "X87", "FXSR": "SSE", "HLE_OR_RTM": "RTM"},
    **{"MOVDIRI": "MOVDIR", "MOVDIR64B": "MOVDIR", "SYSCALL": "LONGMODE", "VMX": "VTX"},
    **{"SSE4_1": "SSE4", "SSE4_2": "SSE4", "POPCNT": "SSE4", "AMX_INT8": "AMX_TILE"},
    **{"AMX_BF16": "AMX_TILE", "AMX_FP16": "AMX_TILE"},
}
_OF_LONG_MODE = re.compile(r"CDQE|CQO|MOVSXD|(PUSHF|POPF|IRET)Q|(REP\w*_)?(MOV|STO|LOD|CMP|SCA)SQ")

# The first that matches the opcode decides. Without one, the extension does.
_CATEGORIES = {
    "CALL": r"CALL_\w+",
    "RET": r"RET_\w+|IRET.?",
    "UNCOND_BR": r"JMP\w*|XABORT",
    "COND_BR": r"J\w+|LOOP\w*|XBEGIN|XEND",
    "SYSCALL": r"SYSCALL|SYSENTER",
    "SYSRET": r"SYSRET\w*|SYSEXIT\w*",
    "INTERRUPT": r"INT[13O]?",
    "BINARY": r"(ADD|ADC|SUB|SBB|CMP|INC|DEC|NEG|I?MUL|I?DIV)(_LOCK)?",
    "KMASK": r"K\w+",
    "LOGICAL": r"(AND|X?OR|NOT|TEST)(_LOCK)?|V?P(ANDN?|X?OR|TERNLOG)[DQ]?|V?PTEST\w*|XTEST",
    "LOGICAL_FP": r"V?(ANDN?|X?OR)P[SD]|VTESTP[SD]",
    "SHIFT": r"SH[LR]D?|SAR",
    "ROTATE": r"R[OC][LR]",
    "BITBYTE": r"BT[CRS]?(_LOCK)?|BS[FR]",
    "SETCC": r"SET(?!SSBSY)\w+",
    "CMOV": r"CMOV\w+",
    "FCMOV": r"FCMOV\w+",
    "PUSH": r"PUSH\w*",
    "POP": r"POP(?!CNT)\w*",
    "SEMAPHORE": r"(CMPXCHG|XADD)\w*",
    "STRINGOP": r"(REP\w*_)?(MOVS|STOS|LODS|CMPS|SCAS)[BWDQ]",
    "IOSTRINGOP": r"(REP_)?(INS|OUTS)[BWD]",
    "IO": r"IN|OUT",
    "FLAGOP": r"(CL|ST)[CDI]|CMC|[LS]AHF",
    "NOP": r"NOP",
    "PREFETCH": r"PREFETCH(?!WT1)\w*",
    "CONVERT": r"V?CVT\w+|CBW|CWDE?|CDQE?|CQO",
    "DATAXFER": r"V?MOV(?!DIR)\w*|XCHG|BSWAP|V?MASKMOV(Q|DQU)",
    "BROADCAST": r"VP?BROADCAST\w+",
    "VFMA": r"VFN?M(ADD|SUB|ADDSUB|SUBADD)\d{3}\w+",
    "STTNI": r"VPCMP[EI]STR\w+",
    "SYSTEM": r"RDTSCP?|RDPMC|RDMSR|WRMSR|HLT|[LS][GIL]DT|[LS]TR|LAR|LSL|VER[RW]|[LS]MSW|SWAPGS",
    "MISC": r"[LMS]FENCE|CLFLUSH|PAUSE",
}
_CATEGORIES_OF_EVEX = {
    "GATHER": r"VP?GATHER\w+",
    "SCATTER": r"VP?SCATTER\w+",
    "COMPRESS": r"VP?COMPRESS\w+",
    "EXPAND": r"VP?EXPAND\w+",
    "BLEND": r"VP?BLENDM\w+",
    "CONFLICT": r"VP(CONFLICT|LZCNT)\w+",
    "IFMA": r"VPMADD52\w+",
    "DATAXFER": r"VPMOV\w+",
}
_CATEGORIES_OF_EXTENSIONS = {
    **dict.fromkeys(("SSE2", "SSE3", "SSSE3", "SSE4", "SSE4A"), "SSE"),
    **dict.fromkeys(("XSAVEC", "XSAVES"), "XSAVE"),
    **{"AVX512EVEX": "AVX512", "AVXAES": "AES", "X87": "X87_ALU"},
}


def opcode(instruction: Any) -> str:
    name = _MNEMONICS[instruction.mnemonic]
    if instruction.is_string_instruction:
        compares = name.startswith(("CMPS", "SCAS"))
        if instruction.has_repne_prefix and compares:
            return f"REPNE_{name}"
        if instruction.has_rep_prefix or instruction.has_repne_prefix:
            return f"REPE_{name}" if compares else f"REP_{name}"
        return name
    if name in ("MOVSD", "CMPSD"):
        return f"{name}_XMM"
    if instruction.is_call_far_indirect or instruction.is_jmp_far_indirect:
        return f"{name}_FAR"
    if instruction.has_lock_prefix and name in LOCKABLE.split():
        return f"{name}_LOCK"
    return RENAMED.get(name, name)


def extension(instruction: Any) -> str:
    """A name that XED lacks stands for BASE."""
    features = [_FEATURES[feature] for feature in instruction.cpuid_features()]
    name = opcode(instruction)
    if instruction.encoding == iced.EncodingKind.EVEX:
        return "AVX512EVEX"
    if features[0].startswith("AVX512"):
        return "AVX512VEX"
    if "GATHER" in name:
        return "AVX2GATHER"
    if features == ["AES", "AVX"]:
        return "AVXAES"
    return (
        "LONGMODE" if _OF_LONG_MODE.fullmatch(name) else _EXTENSIONS.get(features[0], features[0])
    )


@cache
def _category(name: str, of_extension: str) -> str:
    rules = [
        *_CATEGORIES.items(),
        *(_CATEGORIES_OF_EVEX.items() if of_extension == "AVX512EVEX" else ()),
    ]
    matches = (category for category, pattern in rules if re.fullmatch(pattern, name))
    return next(matches, _CATEGORIES_OF_EXTENSIONS.get(of_extension, of_extension))


def category(instruction: Any) -> str:
    """A name that XED lacks stands for MISC."""
    name = opcode(instruction)
    return (
        "WIDENOP"
        if name == "NOP" and instruction.op_count
        else _category(name, extension(instruction))
    )
