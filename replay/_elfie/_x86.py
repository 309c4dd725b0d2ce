"""What patching needs to know of an instruction, and a small assembler."""

from collections.abc import Iterable
from functools import cache

from iced_x86 import (
    Code,
    Decoder,
    Encoder,
    FlowControl,
    Instruction,
    MemoryOperand,
    Mnemonic,
    Register,
    RflagsBits,
)

from replay._elfie._survey import Use

JUMP_BYTES, SHORT_JUMP_BYTES = 5, 2
SAVES_OF_STATE = {
    *(Mnemonic.XSAVE, Mnemonic.XSAVE64, Mnemonic.XSAVEOPT, Mnemonic.XSAVEOPT64),
    *(Mnemonic.XSAVEC, Mnemonic.XSAVEC64, Mnemonic.XRSTOR, Mnemonic.XRSTOR64),
}
_SETTERS_OF_FLAGS = {
    *(Mnemonic.ADD, Mnemonic.SUB, Mnemonic.CMP, Mnemonic.NEG, Mnemonic.INC, Mnemonic.DEC),
    *(Mnemonic.AND, Mnemonic.OR, Mnemonic.XOR, Mnemonic.TEST),
}
_ALL_BUT_CARRY = RflagsBits.OF | RflagsBits.SF | RflagsBits.ZF | RflagsBits.AF | RflagsBits.PF
_LEAVING = {FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH, FlowControl.RETURN}


@cache
def _decode(pc: int, code: bytes) -> Instruction:
    return Decoder(64, code, ip=pc).decode()


def decoded(use: Use) -> Instruction:
    return _decode(use.pc, use.code)


def shows_host(use: Use) -> bool:
    """Its work depends on XCR0, which was virtual in the recording."""
    mnemonic = decoded(use).mnemonic
    return mnemonic == Mnemonic.XGETBV or mnemonic in SAVES_OF_STATE


def is_direct_branch(use: Use) -> bool:
    instruction = decoded(use)
    return instruction.is_jcc_short_or_near or instruction.is_jmp_short_or_near


def is_plain(use: Use) -> bool:
    return decoded(use).flow_control == FlowControl.NEXT


def falls_through(use: Use) -> bool:
    return decoded(use).flow_control not in _LEAVING


def is_movable(use: Use) -> bool:
    """A call is not, for it would push another address."""
    instruction = decoded(use)
    if instruction.mnemonic in SAVES_OF_STATE:  # its trampoline borrows rax
        return Register.RAX not in (instruction.memory_base, instruction.memory_index)
    return is_plain(use) or is_direct_branch(use) or not falls_through(use)


def sets_flags_first(following: Iterable[Use]) -> bool:
    """Whether these instructions hide what a `dec` before them does to the flags."""
    for use in following:
        instruction = decoded(use)
        if instruction.rflags_read & _ALL_BUT_CARRY or not is_plain(use):
            return False
        if instruction.mnemonic in _SETTERS_OF_FLAGS:
            return True
    return False


def near(address: int) -> MemoryOperand:
    return MemoryOperand(Register.RIP, displ=address, displ_size=8)


class Assembler:
    """Raises ValueError for an address that is out of reach."""

    def __init__(self, address: int) -> None:
        self.start, self.code = address, b""
        self.origins: dict[int, int] = {}
        """Where the program has each instruction that was moved here."""

    @property
    def here(self) -> int:
        return self.start + len(self.code)

    def add(self, *instructions: Instruction) -> None:
        encoder = Encoder(64)
        for each in instructions:
            encoder.encode(each, self.here)
            self.code += encoder.take_buffer()

    def jump(self, target: int, code: int = Code.JMP_REL32_64) -> None:
        self.add(Instruction.create_branch(code, target))

    def move(self, use: Use, target: int | None = None) -> None:
        """`target` replaces that of a branch."""
        self.origins[self.here] = use.pc
        instruction = decoded(use).copy()
        if is_direct_branch(use):
            instruction.as_near_branch()
            instruction.near_branch64 = target or instruction.near_branch64
        elif not instruction.is_ip_rel_memory_operand:
            self.code += use.code
            return
        self.add(instruction)
