"""What patching needs to know of an instruction, and a small assembler."""

from collections.abc import Iterable
from functools import cache
from typing import Any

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

from replay._elfie._course import UnreproducibleError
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
_JUMPS_FOR_CALLS = {Code.CALL_REL32_64: Code.JMP_REL32_64, Code.CALL_RM64: Code.JMP_RM64}


@cache
def _decode(pc: int, code: bytes) -> Instruction:
    return Decoder(64, code, ip=pc).decode()


def decoded(use: Use) -> Instruction:
    return _decode(use.pc, use.code)


def shows_host(use: Use) -> bool:
    """Its work depends on XCR0, which was virtual in the recording."""
    mnemonic = decoded(use).mnemonic
    return mnemonic == Mnemonic.XGETBV or mnemonic in SAVES_OF_STATE


def uses_gs(use: Use) -> bool:
    instruction = decoded(use)
    return instruction.mnemonic in (Mnemonic.RDGSBASE, Mnemonic.WRGSBASE) or Register.GS in (
        instruction.segment_prefix,
        instruction.op0_register,
    )


def is_direct_branch(use: Use) -> bool:
    instruction = decoded(use)
    return instruction.is_jcc_short_or_near or instruction.is_jmp_short_or_near


def is_plain(use: Use) -> bool:
    return decoded(use).flow_control == FlowControl.NEXT


def _is_call(use: Use) -> bool:
    return decoded(use).code in _JUMPS_FOR_CALLS


def falls_through(use: Use) -> bool:
    return decoded(use).flow_control not in _LEAVING and not _is_call(use)


def is_movable(use: Use) -> bool:
    instruction = decoded(use)
    if instruction.mnemonic in SAVES_OF_STATE:  # its trampoline borrows rax
        return Register.RAX not in (instruction.memory_base, instruction.memory_index)
    if _is_call(use):  # it becomes a push and a jump
        return Register.RSP not in (instruction.memory_base, instruction.op0_register)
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


def per_thread(offset: int) -> MemoryOperand:
    return MemoryOperand(displ=offset, displ_size=8, seg=Register.GS)


class Assembler:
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
            try:
                encoder.encode(each, self.here)
            except ValueError:
                reason = f"no free address is near enough to its code, not even {self.here:#x}"
                raise UnreproducibleError(0, reason) from None
            self.code += encoder.take_buffer()

    def jump(self, target: int, code: Any = Code.JMP_REL32_64) -> None:
        self.add(Instruction.create_branch(code, target))

    def move(self, use: Use, target: int | None = None) -> None:
        """`target` replaces that of a branch."""
        instruction = decoded(use).copy()
        if _is_call(use):
            self._push(use.end)
            instruction.code = _JUMPS_FOR_CALLS[instruction.code]
        elif is_direct_branch(use):
            instruction.as_near_branch()
            instruction.near_branch64 = target or instruction.near_branch64
        self.origins[self.here] = use.pc
        if _is_call(use) or is_direct_branch(use) or instruction.is_ip_rel_memory_operand:
            self.add(instruction)
        else:
            self.code += use.code

    def _push(self, value: int) -> None:
        lower = int.from_bytes(value.to_bytes(8, "little")[:4], "little", signed=True)
        upper_half = MemoryOperand(Register.RSP, displ=4, displ_size=1)
        self.add(
            Instruction.create_i32(Code.PUSHQ_IMM32, lower),
            Instruction.create_mem_u32(Code.MOV_RM32_IMM32, upper_half, value >> 32),
        )
