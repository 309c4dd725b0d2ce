"""The instructions that a replay has met."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple


@cache
def _disassembler() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


def disassemble(pc: int, code: bytes) -> tuple[str, str]:
    """The mnemonic and the operands of the first instruction."""
    for _, _, mnemonic, operands in _disassembler().disasm_lite(code, pc, 1):
        return mnemonic, operands
    import iced_x86  # capstone lacks some of the newest instructions

    instruction = iced_x86.Decoder(64, code, ip=pc).decode()
    if instruction.is_invalid:
        return "(unknown)", code.hex(" ")
    formatter = iced_x86.Formatter(iced_x86.FormatterSyntax.INTEL)
    return formatter.format_mnemonic(instruction), formatter.format_all_operands(instruction)


class Instruction(NamedTuple):
    """One of the program's instructions, with the bytes that it had when it ran."""

    pc: int
    bytes: bytes

    @property
    def mnemonic(self) -> str:
        """With any prefix, as in `rep stosb`."""
        return disassemble(self.pc, self.bytes)[0]

    @property
    def operands(self) -> str:
        """In Intel's syntax."""
        return disassemble(self.pc, self.bytes)[1]

    def __str__(self) -> str:
        return " ".join(disassemble(self.pc, self.bytes)).rstrip()


class Code:
    """The instructions of one address space, by the numbers in `InstructionBatch.instruction`.

    It only grows, and a number keeps its meaning: rewritten code gets new numbers. So what a
    plugin works out about an instruction can be kept in an array, one for each Code.
    """

    def __init__(self, length: Callable[[], int], fetch: Callable[[int], Instruction]) -> None:
        self._length, self._fetch = length, fetch

    def __len__(self) -> int:
        return self._length()

    def __getitem__(self, number: int) -> Instruction:
        if not 0 <= number < len(self):
            raise IndexError(number)
        return self._fetch(int(number))
