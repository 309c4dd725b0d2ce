"""What follows from an instruction's bytes, under the name of the call that asks for it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from pintools_compat import _constants
from pintools_compat._api.registers import NUMBERS, REGISTERS
from pintools_compat._inspection import classes
from pintools_compat._inspection.operands import (
    PIN_NUMBERS,
    Operand,
    iced,
    operands_of,
    registers_read,
    registers_written,
)

_WORD = 2**64 - 1
_PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f0 f2 f3")
_CONDITIONS = {
    **{"B": "BELOW", "BE": "BELOW_OR_EQUAL", "L": "LESS", "LE": "LESS_OR_EQUAL", "S": "SIGN"},
    **{"O": "OVERFLOW", "P": "PARITY", "U": "PARITY", "Z": "ZERO", "E": "ZERO"},
}
_NO_ADDRESS = Operand("memory")


class _Decoded:
    def __init__(self, code: bytes) -> None:
        self.code = code
        self.instruction, self.operands = operands_of(code)
        self.opcode = classes.opcode(self.instruction)
        self.addresses = [each for each in self.operands if each.kind in ("memory", "address")]
        self.address = self.addresses[0] if self.addresses else _NO_ADDRESS

    @cached_property
    def prefixes(self) -> bytes:
        return self.code[: len(self.code) - len(self.code.lstrip(_PREFIXES))]

    @cached_property
    def accesses(self) -> list[int]:
        """The numbers of the operands that it loads, and then of those that it only stores."""
        numbers = [n for n, each in enumerate(self.operands) if each.kind == "memory"]
        return sorted(numbers, key=lambda n: not self.operands[n].is_read)

    def uses(self, is_write: bool, *bases: str) -> bool:
        return any(
            each.kind == "memory"
            and (each.is_written if is_write else each.is_read)
            and REGISTERS[each.base].whole in bases
            for each in self.addresses
        )

    @property
    def count_register(self) -> str:
        if not self.opcode.startswith("REP"):
            return "INVALID_"
        return "ECX" if 0x67 in self.prefixes else "RCX"

    @property
    def predicate(self) -> str:
        if self.opcode.startswith("REP"):
            return f"{self.count_register}_NON_ZERO"
        if condition := re.fullmatch(r"F?CMOV(N?)(\w+)", self.opcode):
            return "NOT_" * bool(condition[1]) + _CONDITIONS[condition[2]]
        return "ALWAYS_TRUE"


def _constant(name: str, otherwise: str = "") -> int:
    """The generated ones are those that tools are built with, whichever iced-x86 is installed."""
    known: dict[str, int] = vars(_constants)
    return known[name if name in known else otherwise]


def _class(opcode: str) -> int:
    return _constant(f"XED_ICLASS_{opcode}", "XED_ICLASS_INVALID")


def _is_one_of(*opcodes: str) -> Callable[[_Decoded], int]:
    return lambda it: it.opcode in opcodes


def _system_call_standard(it: _Decoded) -> int:
    if it.opcode == "SYSCALL":
        return _constants.SYSCALL_STANDARD_IA32E_LINUX
    return _constants.SYSCALL_STANDARD_IA32_LINUX * (it.code == b"\xcd\x80")


def _segment_prefix(it: _Decoded) -> int:
    segment = it.instruction.segment_prefix
    return PIN_NUMBERS[segment] * (segment in (iced.Register.FS, iced.Register.GS))


def _is_procedure_call(it: _Decoded) -> bool:
    only_pushes_pc = it.instruction.near_branch_target == it.instruction.next_ip
    return it.opcode.startswith("CALL_") and not only_pushes_pc


_NUMBERS: dict[str, Callable[[_Decoded], int]] = {
    "Opcode": lambda it: _class(re.sub(r"^REP\w*_", "", it.opcode)),
    "Mnemonic": lambda it: _class(it.opcode),
    "Category": lambda it: _constant(
        f"XED_CATEGORY_{classes.category(it.instruction)}", "XED_CATEGORY_MISC"
    ),
    "Extension": lambda it: _constant(
        f"XED_EXTENSION_{classes.extension(it.instruction)}", "XED_EXTENSION_BASE"
    ),
    "IsNop": _is_one_of("NOP", "FNOP"),
    "IsMov": lambda it: "MOV" in it.opcode and classes.category(it.instruction) == "DATAXFER",
    "IsHalt": _is_one_of("HLT", "UD2"),
    "IsRDTSC": _is_one_of("RDTSC", "RDTSCP"),
    "IsIRet": _is_one_of("IRET", "IRETD", "IRETQ"),
    "IsCacheLineFlush": _is_one_of("CLFLUSH", "CLFLUSHOPT", "CLWB"),
    "IsProcedureCall": _is_procedure_call,
    "IsMaskMov": _is_one_of("MASKMOVQ", "MASKMOVDQU", "VMASKMOVDQU"),
    "BranchTakenPrefix": lambda it: it.instruction.is_jcc_short_or_near and 0x3E in it.prefixes,
    "BranchNotTakenPrefix": lambda it: it.instruction.is_jcc_short_or_near and 0x2E in it.prefixes,
    "LockPrefix": lambda it: it.instruction.has_lock_prefix,
    "RepPrefix": lambda it: it.instruction.has_rep_prefix,
    "RepnePrefix": lambda it: it.instruction.has_repne_prefix,
    "AddressSizePrefix": lambda it: 0x67 in it.prefixes,
    "OperandSizePrefix": lambda it: 0x66 in it.prefixes,
    "SegmentRegPrefix": _segment_prefix,
    "RepCountRegister": lambda it: NUMBERS[it.count_register],
    "GetPredicate": lambda it: _constant(f"PREDICATE_{it.predicate}"),
    "SyscallStd": _system_call_standard,
    "IsStackRead": lambda it: it.uses(False, "RSP", "RBP"),
    "IsStackWrite": lambda it: it.uses(True, "RSP", "RBP"),
    "IsIpRelRead": lambda it: it.uses(False, "RIP"),
    "IsIpRelWrite": lambda it: it.uses(True, "RIP"),
    "HasExplicitMemoryReference": lambda it: any(not each.is_implicit for each in it.addresses),
    "MemoryBaseReg": lambda it: it.address.base,
    "MemoryIndexReg": lambda it: it.address.index_register,
    "MemoryScale": lambda it: it.address.scale,
    "MemoryDisplacement": lambda it: it.address.value,
    "EffectiveAddressWidth": lambda it: 32 if 0x67 in it.prefixes else 64,
}
_OF_EACH_OPERAND: dict[str, Callable[[Operand], int]] = {
    "IsReg": lambda it: it.kind == "register",
    "IsMemory": lambda it: it.kind == "memory",
    "IsImmediate": lambda it: it.kind == "immediate",
    "IsAddressGenerator": lambda it: it.kind == "address",
    "IsBranchDisplacement": lambda it: it.kind == "target",
    "IsImplicit": lambda it: it.is_implicit,
    "Read": lambda it: it.is_read,
    "Written": lambda it: it.is_written,
    "Width": lambda it: 8 * it.size,
    "ElementCount": lambda it: it.size // it.element_size if it.element_size else 1,
    "ElementSize": lambda it: it.element_size,
    "Reg": lambda it: it.register,
    "Immediate": lambda it: it.value * (it.kind == "immediate"),
    "MemoryBaseReg": lambda it: it.base,
    "MemoryIndexReg": lambda it: it.index_register,
    "MemorySegmentReg": lambda it: it.segment,
    "MemoryScale": lambda it: it.scale,
    "MemoryDisplacement": lambda it: it.value * (it.kind != "immediate"),
}


def _memory_operands(it: _Decoded) -> list[int]:
    """Each element of a gather counts as a memory operand."""
    return it.accesses * 16 if it.instruction.is_vsib else it.accesses


_LISTS: dict[str, Callable[[_Decoded], list[int]]] = {
    "RegR": lambda it: registers_read(it.operands),
    "RegW": lambda it: registers_written(it.operands),
    "MemoryOperandIndexToOperandIndex": _memory_operands,
}

# The library asks for all facts of an instruction in a row.
_decoded = lru_cache(256)(_Decoded)


def fact(name: str, code: bytes) -> Sequence[int]:
    """Unsigned words."""
    it, key = _decoded(code), name.removeprefix("INS_")
    if key in _NUMBERS:
        return [_NUMBERS[key](it) & _WORD]
    if key in _LISTS:
        return _LISTS[key](it)
    return [_OF_EACH_OPERAND[key.removeprefix("Operand")](each) & _WORD for each in it.operands]


def disassembly(address: int, is_att: int, code: bytes) -> str:
    """Spelled as by XED, which tools may parse."""
    instruction = iced.Decoder(64, code, ip=address).decode()
    text: str = _formatter(bool(is_att)).format(instruction)
    return text.replace(", [", ", ptr [") if instruction.mnemonic == iced.Mnemonic.LEA else text


@lru_cache
def _formatter(is_att: bool) -> Any:
    formatter = iced.Formatter(iced.FormatterSyntax.GAS if is_att else iced.FormatterSyntax.INTEL)
    formatter.hex_prefix, formatter.hex_suffix, formatter.uppercase_hex = "0x", "", False
    formatter.small_hex_numbers_in_decimal = formatter.branch_leading_zeros = False
    formatter.show_branch_size = formatter.use_pseudo_ops = False
    formatter.space_after_operand_separator = formatter.rip_relative_addresses = True
    formatter.always_show_scale = True
    formatter.memory_size_options = iced.MemorySizeOptions.ALWAYS
    formatter.cc_e, formatter.cc_ne = iced.CC_e.Z, iced.CC_ne.NZ
    formatter.cc_a, formatter.cc_ae = iced.CC_a.NBE, iced.CC_ae.NB
    formatter.cc_g, formatter.cc_ge = iced.CC_g.NLE, iced.CC_ge.NL
    return formatter
