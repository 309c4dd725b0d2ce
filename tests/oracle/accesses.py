"""The memory that a step touched: iced's operands, evaluated on the processor's registers.

Where iced gives only a bound, the processor manuals decide. It shares no code with the product.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import iced_x86 as iced
from iced_x86 import Mnemonic, OpAccess, Register
from oracle.steps import Outcome, Registers, Step

DIRECTION_FLAG = 0x400
READS = {OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
REGISTER_NAMES = {value: name.lower() for name, value in vars(Register).items() if name.isupper()}


def mnemonics(names: str) -> set[int]:
    return {getattr(Mnemonic, name.upper()) for name in names.split()}


CACHE_CONTROL = mnemonics("clflush clflushopt clwb cldemote")
BIT_TESTS = mnemonics("bt bts btr btc")
BYTE_MASKED = mnemonics("maskmovq maskmovdqu vmaskmovdqu")
SIGN_MASKED = mnemonics("vmaskmovps vmaskmovpd vpmaskmovd vpmaskmovq")
PACKING = mnemonics("vpcompressd vpcompressq vpexpandd vpexpandq")
XSAVES = mnemonics("xsave xsave64 xsaveopt xsaveopt64")
XSAVE_FAMILY = XSAVES | mnemonics("xrstor xrstor64")

Range = tuple[int, int]


class Access(NamedTuple):
    address: int
    size: int
    is_write: bool


def value(registers: Registers, register: int) -> int:
    if register == Register.NONE:
        return 0
    name, size = _general_register(register)
    return getattr(registers, name) % 256**size


@functools.cache
def _general_register(register: int) -> tuple[str, int]:
    info = iced.RegisterInfo(register)
    return REGISTER_NAMES[info.full_register], info.size


def signed(number: int, size: int) -> int:
    return (number + 256**size // 2) % 256**size - 256**size // 2


def elements(vector: bytes, size: int) -> list[int]:
    starts = range(0, len(vector), size)
    return [int.from_bytes(vector[at : at + size], "little", signed=True) for at in starts]


def address_of(operand: iced.UsedMemory, registers: Registers, index=None, extra=0) -> int:
    index = value(registers, operand.index) if index is None else index
    offset = value(registers, operand.base) + index * operand.scale + operand.displacement + extra
    bases = {Register.FS: registers.fs_base, Register.GS: registers.gs_base}
    return (bases.get(operand.segment, 0) + offset % _address_space(operand)) % 2**64


def _address_space(operand: iced.UsedMemory) -> int:
    return 2**32 if operand.address_size == iced.CodeSize.CODE32 else 2**64


def _opmask(step: Step, count: int) -> list[bool]:
    bits = int.from_bytes(step.vector(step.instruction.op_mask), "little")
    return [bool(bits >> number & 1) for number in range(count)]


def _runs(address: int, size: int, active: list[bool]) -> Iterator[Range]:
    for is_active, group in itertools.groupby(active):
        length = size * len(list(group))
        if is_active:
            yield address, length
        address += length


def _repeated(step: Step, operand: iced.UsedMemory) -> Iterator[Range]:
    size = iced.MemorySizeInfo(step.instruction.memory_size).size
    total = (step.before.rcx - step.after.rcx) % _address_space(operand) * size
    if total:
        backwards = step.before.rflags & DIRECTION_FLAG
        yield address_of(operand, step.before) - (total - size if backwards else 0), total


def _gathered(step: Step, operand: iced.UsedMemory) -> Iterator[Range]:
    instruction, size = step.instruction, iced.MemorySizeInfo(operand.memory_size).size
    data = instruction.op_register(1 if operand.access in WRITES else 0)
    indexes = elements(step.vector(operand.index), operand.vsib_size)
    indexes = indexes[: iced.RegisterInfo(data).size // size]
    if instruction.has_op_mask:
        active = _opmask(step, len(indexes))
    else:
        active = [mask < 0 for mask in elements(step.vector(instruction.op2_register), size)]
    for index in itertools.compress(indexes, active):
        yield address_of(operand, step.before, index), size


def _ranges(step: Step, operand: iced.UsedMemory) -> Iterator[Range]:
    instruction, mnemonic = step.instruction, step.instruction.mnemonic
    if is_repeated(instruction):
        yield from _repeated(step, operand)
        return
    if operand.vsib_size:
        yield from _gathered(step, operand)
        return
    address, shape = address_of(operand, step.before), iced.MemorySizeInfo(operand.memory_size)
    if mnemonic in BIT_TESTS and instruction.op1_kind == iced.OpKind.REGISTER:
        word = signed(value(step.before, instruction.op1_register), shape.size) // (8 * shape.size)
        yield address_of(operand, step.before, extra=word * shape.size), shape.size
    elif mnemonic in BYTE_MASKED:
        masks = elements(step.vector(instruction.op2_register), 1)
        yield from _runs(address, 1, [mask < 0 for mask in masks])
    elif mnemonic in SIGN_MASKED:
        masks = elements(step.vector(instruction.op1_register), shape.element_size)
        yield from _runs(address, shape.element_size, [mask < 0 for mask in masks])
    elif instruction.has_op_mask:
        active = _opmask(step, shape.element_count)
        packed = sorted(active, reverse=True) if mnemonic in PACKING else active
        yield from _runs(address, shape.element_size, packed)
    else:
        yield address, shape.size


def is_repeated(instruction: iced.Instruction) -> bool:
    prefixed = instruction.has_rep_prefix or instruction.has_repne_prefix
    return prefixed and instruction.is_string_instruction


@functools.cache
def operands(code: bytes, pc: int) -> list[tuple[iced.UsedMemory, bool]]:
    """Each with whether it is written: the loads, and then the stores."""
    instruction = iced.Decoder(64, code, ip=pc).decode()
    if instruction.mnemonic in CACHE_CONTROL:
        return []
    used = iced.InstructionInfoFactory().info(instruction).used_memory()
    loads = [(operand, False) for operand in used if operand.access in READS]
    return loads + [(operand, True) for operand in used if operand.access in WRITES]


def accesses(step: Step) -> list[Access]:
    """Nothing for xsave and xrstor, whose rows can only be bounded: see `xsave_area`."""
    partial = step.outcome == Outcome.FAULTED and is_repeated(step.instruction)
    if not (step.outcome == Outcome.RETIRED or partial) or xsave_area(step):
        return []
    return [
        Access(address, size, is_write)
        for operand, is_write in operands(step.code, step.before.rip)
        for address, size in _ranges(step, operand)
    ]


def xsave_area(step: Step) -> set[int]:
    """The bytes of the header and of the requested components: at most x87, SSE and AVX."""
    if step.instruction.mnemonic not in XSAVE_FAMILY or step.outcome != Outcome.RETIRED:
        return set()
    mxcsr = range(24, 32)
    components = [
        [*range(24), *range(32, 160)],
        [*mxcsr, *range(160, 416)],
        [*mxcsr, *range(576, 832)],
    ]
    requested = [step.before.rax >> number & 1 for number in range(3)]
    offsets = itertools.chain(range(512, 576), *itertools.compress(components, requested))
    start = address_of(operands(step.code, step.before.rip)[0][0], step.before)
    return {start + offset for offset in offsets}
