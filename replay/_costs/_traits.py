"""The tallies that follow from the encoding of an instruction. docs/counters.md defines them."""

import re
from collections import Counter
from functools import cache
from typing import Any

from replay._stream._forms import describe

TRAITS = (
    *("loads", "stores", "synchronisations", "integers"),
    *("conditionals", "unconditionals", "calls", "returns", "indirects"),
    *("floats", "float_adds", "float_multiplies", "float_fused", "float_divides", "float_roots"),
    *("vectors", "single_vectors", "double_vectors", "single_ops", "double_ops", "other_ops"),
    "syscalls",
)

_FLOWS = {
    "CONDITIONAL_BRANCH": ("conditionals",),
    "UNCONDITIONAL_BRANCH": ("unconditionals",),
    "INDIRECT_BRANCH": ("unconditionals", "indirects"),
    "CALL": ("unconditionals", "calls"),
    "INDIRECT_CALL": ("unconditionals", "calls", "indirects"),
    "RETURN": ("unconditionals", "returns"),
}
# To iced-x86, the instructions that enter the kernel or a hypervisor are calls too.
_BRANCH = r"J[A-Z]+|LOOPN?E?|CALL|RETF?|IRET[DQ]?"
_ATOMIC_IN_MEMORY = r"XCHG|CMPN?(BE?|LE?|[OPSZ])XADD|A(ADD|AND|OR|XOR)"
_INTEGER = (
    r"ADD|ADC|ADCX|ADOX|SUB|SBB|INC|DEC|NEG|CMP|I?MUL|MULX|I?DIV|LEA|XADD|CMPXCHG(8B|16B)?"
    r"|ANDN?|X?OR|NOT|TEST|S[AH][LR]X?|SH[LR]D|R[OC][LR]|RORX|BT[CRS]?|BS[FR]|BSWAP|(POP|LZ|TZ)CNT"
    r"|BEXTR|BL[CS](I|IC|R|S|MSK|FILL)|T1MSKC|TZMSK|BZHI|PDEP|PEXT|CRC32"
    r"|CMPN?(BE?|LE?|[OPSZ])XADD|A(ADD|AND|OR|XOR)"
)
_SCALAR = r"V?MOV[DQW]|MOVDQ2Q|MOVQ2DQ|V?CVTT?S[SDH]2U?SI|(?!V?P|TDP|VBROADCAST).*S[SDH]"

# The stem of a mnemonic, the tally of its kind, and the operations for each element.
_ARITHMETIC = (
    (r"H?ADD|H?SUB|ADDSUB", "float_adds", 1),
    (r"MUL", "float_multiplies", 1),
    (r"FN?M(ADD|SUB|ADDSUB|SUBADD)(132|213|231)?", "float_fused", 2),
    (r"4FN?MADD", "float_fused", 8),
    (r"DIV", "float_divides", 1),
    (r"SQRT", "float_roots", 1),
    (r"MIN|MAX|RANGE|(RCP|RSQRT)(14|28)?|SCALEF|EXP2", None, 1),
    (r"DP", None, 2),
    (r"FC?MULC", "float_multiplies", 3),  # an element is half of a complex number
    (r"FC?MADDC", "float_fused", 4),
)
_X87_ARITHMETIC = (
    (r"FI?(ADD|SUBR?)P?", "float_adds"),
    (r"FI?MULP?", "float_multiplies"),
    (r"FI?DIVR?P?", "float_divides"),
    (r"FSQRT", "float_roots"),
    (r"F(SIN|COS|SINCOS|PTAN|PATAN|2XM1|YL2X|YL2XP1|PREM1?|SCALE)", None),
)
_PRECISIONS = {"S": ("single", 4), "D": ("double", 8), "H": ("other", 2)}
_VECTOR_BYTES = {"MM": 8, "XMM": 16, "YMM": 32, "ZMM": 64, "TMM": 1024}


@cache
def _iced() -> Any:
    import iced_x86

    return iced_x86


@cache
def _names(enumeration: str) -> dict[int, str]:
    members = vars(getattr(_iced(), enumeration))
    return {number: name for name, number in members.items() if name.isupper()}


def _vector_bytes(instruction: Any) -> int:
    """The size of its widest vector register, or 0."""
    kinds = (_names("OpCodeOperandKind")[kind] for kind in instruction.op_code().op_kinds())
    return max((_VECTOR_BYTES.get(re.split("_|P3", kind)[0], 0) for kind in kinds), default=0)


def _floating(name: str, vector_bytes: int) -> dict[str | None, int]:
    for pattern, kind in _X87_ARITHMETIC:
        if re.fullmatch(pattern, name):
            return {"floats": 1, kind: 1, "other_ops": 1}
    for stem, kind, operations in _ARITHMETIC:
        if match := re.fullmatch(f"V?({stem})(?P<shape>[PS])(?P<precision>[SDH])", name):
            precision, size = _PRECISIONS[match["precision"]]
            is_packed = match["shape"] == "P"
            elements = vector_bytes // size if is_packed else 2 if stem.endswith("C") else 1
            return {
                "floats": 1,
                kind: 1,
                f"{precision}_ops": operations * elements,
                f"{precision}_vectors": is_packed,
            }
    return {}


def _classify(code: bytes, instruction: Any, has_memory_operand: bool) -> bytes:
    if instruction.is_invalid:
        return bytes(len(TRAITS))
    name = _names("Mnemonic")[instruction.mnemonic]
    vector_bytes = _vector_bytes(instruction)
    found = Counter(_floating(name, vector_bytes))
    if re.fullmatch(_BRANCH, name):
        found.update(_FLOWS[_names("FlowControl")[instruction.flow_control]])
    for access in describe(code):
        found["stores" if access.is_write else "loads"] = 1
    found["synchronisations"] = (
        instruction.has_lock_prefix
        or name.endswith("FENCE")
        or (has_memory_operand and bool(re.fullmatch(_ATOMIC_IN_MEMORY, name)))
    )
    found["integers"] = bool(re.fullmatch(_INTEGER, name))
    found["vectors"] = bool(vector_bytes) and not re.fullmatch(_SCALAR, name)
    found["syscalls"] = name == "SYSCALL"
    return bytes(found[trait] for trait in TRAITS)


_known: dict[tuple[int, bool, bool], bytes] = {}


def traits(code: bytes) -> bytes:
    """For each of TRAITS, the weight of one retired instruction."""
    iced = _iced()
    instruction = iced.Decoder(64, code).decode()
    has_memory_operand = bool(instruction.memory_base or instruction.memory_displ_size)
    key = instruction.code, has_memory_operand, instruction.has_lock_prefix
    weights = _known.get(key)
    if weights is None:
        weights = _classify(code, instruction, has_memory_operand)
        if instruction.mnemonic != iced.Mnemonic.ENTER:  # it loads only if it is nested
            _known[key] = weights
    return weights
