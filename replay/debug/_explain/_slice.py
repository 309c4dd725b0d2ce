"""Follows a value backwards through a thread's registers, to a load or a constant."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from iced_x86 import (
    Decoder,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from replay._events import Registers
from replay.debug._explain._history import Access, History, Step

__all__ = ["RegisterId", "Slicer", "Source", "address_registers", "mnemonic", "value_of"]

if TYPE_CHECKING:
    from iced_x86._iced_x86_py import Register as RegisterId
else:
    RegisterId = int

MEMORY = Register.NONE
"""Stands for an instruction's load among the registers that it reads."""
_READS = OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE
_WRITES = OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE
_MNEMONICS = {number: name for name, number in vars(Mnemonic).items() if name.isupper()}
_REGISTERS = {number: name.lower() for name, number in vars(Register).items() if name.isupper()}
_COPIES = "MOV", "VMOV", "CMOV", "PUSH", "POP", "LEAVE", "XCHG", "CDQE", "STOS", "RET"
_SCALINGS = {"SHL", "SAL", "IMUL", "CDQE", "MOVSXD", "MOVZX", "MOVSX", "AND", "SHR", "SAR"}
_PAIRINGS = {"PUNPCKLQDQ", "VPUNPCKLQDQ", "MOVLHPS", "VMOVLHPS", "MOVHPS", "PINSRQ", "VPINSRQ"}
_CALLEE_SAVED = Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15
_DEPTHS = {Mnemonic.RET: 1, Mnemonic.CALL: -1}
_MOST_CHOICES, _MOST_RESTORES, _MOST_LEAPS, _SCANNED, _WORD = 12, 16, 6, 15_000, 8


class Source(NamedTuple):
    """Where a value got into the registers."""

    kind: Literal["load", "constant", "syscall", "computed", "unknown"]
    step: Step | None = None
    address: int = 0
    size: int = 0
    is_copy: bool = True
    is_scaled: bool = False


class _Effects(NamedTuple):
    written: frozenset[RegisterId]
    inputs: tuple[RegisterId, ...]


def mnemonic(instruction: Instruction) -> str:
    return _MNEMONICS[instruction.mnemonic]


def address_registers(instruction: Instruction) -> list[RegisterId]:
    both = instruction.memory_base, instruction.memory_index
    return [RegisterExt.full_register(each) for each in both if RegisterExt.is_gpr(each)]


def value_of(register: RegisterId, registers: Registers) -> int:
    if register in (Register.FS, Register.GS):
        return registers.fs_base if register == Register.FS else registers.gs_base
    if not RegisterExt.is_gpr(register):
        return 0
    value: int = getattr(registers, _REGISTERS[RegisterExt.full_register(register)])
    return value & (1 << 8 * RegisterExt.size(register)) - 1


@lru_cache(1 << 16)
def effects(instruction: Instruction) -> _Effects:
    """`inputs` are what its result is made from, which the registers of an address are not."""
    name, info = mnemonic(instruction), InstructionInfoFactory().info(instruction)
    used = [
        (RegisterExt.full_register(each.register), each.access)
        for each in info.used_registers()
        if not RegisterExt.is_segment_register(each.register) and name != "VZEROUPPER"
    ]
    written = {register for register, access in used if access in _WRITES}
    inputs = [register for register, access in used if access in _READS]
    for memory in info.used_memory():
        for register in filter(RegisterExt.is_gpr, (memory.base, memory.index)):
            if (whole := RegisterExt.full_register(register)) in inputs:
                inputs.remove(whole)
    if any(memory.access in _READS for memory in info.used_memory()):
        inputs.insert(0, MEMORY)
    if name == "SYSCALL":
        written.add(Register.RAX)
    elif instruction.is_string_instruction:
        inputs = [MEMORY] if MEMORY in inputs else [Register.RAX]
    elif name in ("POP", "LEAVE", "RET") or (name == "XCHG" and MEMORY in inputs):
        inputs = [MEMORY]
    elif name == "PUSH":
        inputs = [each for each in inputs if each != Register.RSP]
    return _Effects(frozenset(written), tuple(dict.fromkeys(inputs)))


def is_copy(instruction: Instruction) -> bool:
    return mnemonic(instruction).startswith(_COPIES) or mnemonic(instruction) in _PAIRINGS


def _operand(instruction: Instruction, number: int) -> RegisterId:
    if instruction.op_kind(number) == OpKind.REGISTER:
        return RegisterExt.full_register(instruction.op_register(number))
    return MEMORY


class Slicer:
    def __init__(self, history: History) -> None:
        self._history = history
        self._choices = self._restores = 0
        self._arithmetic: set[int] = set()

    def load_of(self, step: Step, offset: int = 0) -> Source:
        """`offset` chooses a word of a wider load."""
        loads = [each for each in self._history.accesses_at(step.position) if not each.is_write]
        if not loads:
            return Source("computed", step)
        load: Access = loads[0]
        offset = offset if offset < load.size else 0
        return Source("load", step, load.address + offset, min(load.size - offset, _WORD))

    def follow(self, tid: int, position: int, register: RegisterId, offset: int = 0) -> Source:
        """The value that a register has before a position."""
        is_plain, is_scaled = True, False
        while step := self._definition(tid, position, register):
            position, instruction = step.position, step.instruction
            name, inputs = mnemonic(instruction), effects(instruction).inputs
            if name == "SYSCALL":
                return Source("syscall", step)
            if instruction.is_string_instruction and not name.startswith("LODS"):
                continue
            is_scaled |= name in _SCALINGS or (name == "LEA" and not instruction.memory_base)
            if not inputs:
                return Source("constant", step, is_copy=is_plain, is_scaled=is_scaled)
            if name in _PAIRINGS:
                last = instruction.op_count - 1 - name.endswith("PINSRQ")
                inputs, offset = (_operand(instruction, last - (offset < _WORD)),), offset % _WORD
            elif name == "XCHG" and len(inputs) == 2:
                inputs = tuple(each for each in inputs if each != register)
            elif not is_copy(instruction):
                # A counter, or a pointer that moves, would be followed through its whole loop.
                if instruction.ip in self._arithmetic or not RegisterExt.is_gpr(register):
                    return Source("computed", step, is_copy=False, is_scaled=True)
                self._arithmetic.add(instruction.ip)
                is_plain = False
            if name.startswith("CMOV"):
                inputs = (self._moved(step, register),)
            source = self._among(step, inputs, offset) if len(inputs) > 1 else None
            if source is None and inputs[0] == MEMORY:
                source = self.load_of(step, offset)
            if source:
                return source._replace(
                    is_copy=is_plain and source.is_copy, is_scaled=is_scaled or source.is_scaled
                )
            register = inputs[0]
        return Source("unknown")

    def _definition(self, tid: int, position: int, register: RegisterId) -> Step | None:
        """The last instruction before the position that set the register."""
        for _ in range(_MOST_LEAPS if register != Register.RSP else 0):
            depth, holder, step = 0, 0, None
            for step in islice(self._history.steps_before(position, tid), _SCANNED):
                instruction = step.instruction
                depth = max(depth + _DEPTHS.get(instruction.mnemonic, 0), 0)
                is_borrowed = depth > 0 and register in _CALLEE_SAVED
                holder = holder if is_borrowed and holder else instruction.ip
                if register in effects(instruction).written:
                    # A saved register can be overwritten on the stack, but a loop saves it forever.
                    self._restores += is_borrowed
                    if not is_borrowed or self._restores <= _MOST_RESTORES:
                        return step
            if step is None:
                break
            stops = list(self._setters(holder, register))
            if (hit := self._history.last_run_of(stops, tid, step.position)) is None:
                break
            position = hit + 1
        return None

    def _setters(self, pc: int, register: RegisterId) -> Iterator[int]:
        """The entry of the function around `pc`, and its instructions that set the register."""
        image = self._history.symbols.locate(pc).image
        if image and (extent := image._extent_at(pc)):
            start, end = extent
            yield start
            for instruction in Decoder(64, self._history.read(start, end - start) or b"", ip=start):
                if register in effects(instruction).written and mnemonic(instruction) != "POP":
                    yield instruction.ip

    def _moved(self, step: Step, register: RegisterId) -> RegisterId:
        old = value_of(register, self._history.before(step.position).registers)
        new = value_of(register, self._history.before(step.position + 1, step.tid).registers)
        return register if old == new else _operand(step.instruction, 1)

    def _among(self, step: Step, inputs: Sequence[RegisterId], offset: int) -> Source:
        self._choices += 1
        if self._choices > _MOST_CHOICES:
            return Source("computed", step, is_copy=False)
        if MEMORY in inputs:
            load = self.load_of(step, offset)
            self._history.before(step.position)
            if not self._is_pointer(self._history.read_int(load.address)):
                return load
        registers = self._history.before(step.position).registers
        return self.culprit(step.tid, step.position, [r for r in inputs if r != MEMORY], registers)

    def _is_pointer(self, value: int | None) -> bool:
        return value is not None and self._history.read_int(value, 1) is not None

    def culprit(
        self, tid: int, position: int, parts: Sequence[RegisterId], registers: Registers
    ) -> Source:
        """Of the parts of a bad sum, a sound pointer is innocent, and a bad one comes first."""
        suspects = [each for each in parts if not self._is_pointer(value_of(each, registers))]
        sources = []
        for register in suspects or parts[:1]:
            sources.append(self.follow(tid, position, register))
            if not sources[-1].is_scaled and sources[-1].size in (0, _WORD):
                return sources[-1]
        return sources[0] if sources else Source("unknown")

    def stored_by(self, step: Step, address: int) -> Source | None:
        """What an instruction put at an address, if it only copied that."""
        instruction = step.instruction
        inputs = effects(instruction).inputs
        stores = [each for each in self._history.accesses_at(step.position) if each.is_write]
        if not stores or not inputs or not is_copy(instruction):
            return None
        offset = max(address - stores[0].address, 0)
        if mnemonic(instruction) == "XCHG":
            inputs = (_operand(instruction, int(_operand(instruction, 0) == MEMORY)),)
        if inputs[0] == MEMORY:
            return self.load_of(step, offset)
        offset += _WORD * mnemonic(instruction).endswith(("MOVHPS", "MOVHPD"))
        is_vector = not RegisterExt.is_gpr(inputs[0])
        return self.follow(step.tid, step.position, inputs[0], offset * is_vector)
