"""The part of a ChampSim record that depends only on the instruction.

ChampSim is told no opcodes. It takes whatever writes IP for a branch, and tells the kinds apart by
whether they read IP, SP, the flags or any other register. So each kind is given just the registers
that make it recognisable.
"""

from functools import lru_cache
from typing import NamedTuple

import iced_x86
from iced_x86 import FlowControl, Mnemonic, OpAccess, Register, RegisterExt

_SP, _FLAGS, _IP = 6, 25, 26
_CS = 19  # nothing writes it, so reading it adds no dependency
_DESTINATIONS, _SOURCES = 2, 4
IS_BRANCH, IS_TAKEN = 1, 1 << 8

_PIN_NAMES = "RDI RSI RBP RSP RBX RDX RCX RAX R8 R9 R10 R11 R12 R13 R14 R15 CS SS DS ES FS GS"
# Pin's numbers for these change from version to version, and ChampSim needs them only to differ.
_FAMILIES = [("ZMM", 64, 32), ("K", 96, 8), ("ST", 104, 8), ("MM", 112, 8), ("TMM", 120, 8)]
_NUMBERS = {
    **{getattr(Register, name): 3 + at for at, name in enumerate(_PIN_NAMES.split())},
    **{
        getattr(Register, f"{family}{at}"): first + at
        for family, first, count in _FAMILIES
        for at in range(count)
    },
}

# A register that is only perhaps written must be read too, for its old value.
_READS = {
    *(OpAccess.READ, OpAccess.COND_READ, OpAccess.COND_WRITE),
    *(OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE),
}
_WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}


class _Branch(NamedTuple):
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    is_indirect: bool = False


_BRANCHES = {
    FlowControl.UNCONDITIONAL_BRANCH: _Branch((_IP,), (_IP,)),
    FlowControl.INDIRECT_BRANCH: _Branch((), (_IP,), is_indirect=True),
    FlowControl.CALL: _Branch((_IP, _SP), (_IP, _SP)),
    FlowControl.INDIRECT_CALL: _Branch((_IP, _SP), (_IP, _SP), is_indirect=True),
    FlowControl.RETURN: _Branch((_SP,), (_IP, _SP)),
}
# To iced-x86 these are calls, but in a trace the next instruction follows them.
_KERNEL_CALLS = {Mnemonic.SYSCALL, Mnemonic.SYSENTER}

_information = iced_x86.InstructionInfoFactory()


def _registers(instruction: iced_x86.Instruction) -> tuple[list[int], list[int]]:
    """Those read and those written, with parts of registers counted as the whole."""
    reads = [_FLAGS] if instruction.rflags_read else []
    writes = [_FLAGS] if instruction.rflags_modified else []
    for used in _information.info(instruction).used_registers():
        number = _NUMBERS.get(RegisterExt.full_register(used.register))
        for accesses, found in (_READS, reads), (_WRITES, writes):
            if number and used.access in accesses and number not in found:
                found.append(number)
    return reads, writes


def _slots(registers: list[int], count: int) -> bytes:
    if len(registers) > count:
        registers = sorted(registers, key=lambda number: number not in (_IP, _SP, _FLAGS))
    return bytes(registers[:count]).ljust(count, b"\0")


@lru_cache(1 << 17)
def template(code: bytes) -> int:
    """Bytes 8 to 15 of the record. A conditional branch is given as not taken."""
    instruction = iced_x86.Decoder(64, code).decode()
    reads, writes = _registers(instruction)
    flow, flags = instruction.flow_control, 0
    if flow == FlowControl.CONDITIONAL_BRANCH:
        reads, writes, flags = [_IP, *reads], [_IP, *writes], IS_BRANCH
    elif flow in _BRANCHES and instruction.mnemonic not in _KERNEL_CALLS:
        branch = _BRANCHES[flow]
        others = [number for number in reads if number not in (_SP, _FLAGS)] or [_CS]
        reads = [*branch.reads, *(others if branch.is_indirect else ())]
        writes, flags = list(branch.writes), IS_BRANCH | IS_TAKEN
    registers = _slots(writes, _DESTINATIONS) + _slots(reads, _SOURCES)
    return flags | int.from_bytes(registers, "little") << 16
