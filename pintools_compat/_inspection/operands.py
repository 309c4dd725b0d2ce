"""An instruction's operands as Pin lists them: those that are spelled out, and then the implicit.

iced-x86 lists only the former, but it also tells all registers and memory that are used.
"""

from typing import Any, Literal, NamedTuple

import iced_x86

from pintools_compat._api.registers import NUMBERS, REGISTERS

iced: Any = iced_x86
_Access, _Register, _Sizes = iced.OpAccess, iced.Register, iced.MemorySizeExt


def names_in(enumeration: object) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


def _pin_number(name: str) -> int:
    spellings = name, f"SEG_{name}", name.removesuffix("L") + "B"
    return next((NUMBERS[each] for each in spellings if each in NUMBERS and name != "NONE"), 0)


PIN_NUMBERS = {number: _pin_number(name) for number, name in names_in(_Register).items()}
_KINDS = names_in(iced.OpKind)
_BOTH = {_Access.READ_WRITE, _Access.READ_COND_WRITE}
_READS = {_Access.READ, _Access.COND_READ, *_BOTH}
_WRITES = {_Access.WRITE, _Access.COND_WRITE, *_BOTH}
_BASES = {_Register.FS: NUMBERS["SEG_FS_BASE"], _Register.GS: NUMBERS["SEG_GS_BASE"]}
_RIP, _RSP, _RFLAGS = NUMBERS["RIP"], NUMBERS["RSP"], NUMBERS["RFLAGS"]
_information = iced.InstructionInfoFactory()


class Operand(NamedTuple):
    kind: Literal["register", "memory", "immediate", "address", "target"]
    is_read: bool = False
    is_written: bool = False
    size: int = 0
    element_size: int = 0
    register: int = 0
    value: int = 0
    """An immediate, or a displacement."""
    base: int = 0
    index_register: int = 0
    scale: int = 0
    segment: int = 0
    is_implicit: bool = False


def _signed32(value: int) -> int:
    return (value ^ 1 << 31) - (1 << 31)


def _whole(register: int) -> str:
    return REGISTERS[register].whole


def _of_register(register: int, is_read: bool, is_written: bool, is_implicit: bool) -> Operand:
    size = REGISTERS[register].size
    return Operand("register", is_read, is_written, size, size, register, is_implicit=is_implicit)


def _spelled_register(instruction: Any, number: int, access: int) -> Operand:
    register = instruction.op_register(number)
    # iced-x86 knows that `xor eax, eax` reads nothing, but XED does not.
    is_cleared = (
        number == 0
        and instruction.op_count == 2
        and _information.info(instruction).op1_access == _Access.NONE
    )
    is_read = access in _READS or access in (_Access.NONE, _Access.COND_WRITE) or is_cleared
    operand = _of_register(PIN_NUMBERS[register], is_read, access in _WRITES, False)
    if operand.size >= 16 and instruction.op_code().memory_size:
        return operand._replace(element_size=_Sizes.element_size(instruction.op_code().memory_size))
    return operand


def _spelled_memory(instruction: Any, access: int) -> Operand:
    displacement = instruction.memory_displacement
    if instruction.is_ip_rel_memory_operand:
        displacement -= instruction.next_ip
    elif REGISTERS[PIN_NUMBERS[instruction.memory_base]].size == 4:
        displacement = _signed32(displacement)
    is_address = instruction.mnemonic == iced.Mnemonic.LEA
    is_ignored = instruction.mnemonic in (iced.Mnemonic.NOP, iced.Mnemonic.RESERVEDNOP)
    return Operand(
        "address" if is_address else "memory",
        is_read=access in _READS or (access not in _WRITES and not is_ignored),
        is_written=access in _WRITES,
        size=8 if is_address else _Sizes.size(instruction.memory_size),
        element_size=_Sizes.element_size(instruction.memory_size),
        value=displacement,
        base=PIN_NUMBERS[instruction.memory_base],
        index_register=PIN_NUMBERS[instruction.memory_index],
        scale=instruction.memory_index_scale,
        segment=PIN_NUMBERS[instruction.memory_segment] * (instruction.memory_segment in _BASES),
    )


def _spelled(instruction: Any, used: Any, offsets: Any) -> list[Operand]:
    operands = []
    for number in range(instruction.op_count):
        kind, access = _KINDS[instruction.op_kind(number)], used.op_access(number)
        if kind == "REGISTER":
            operands.append(_spelled_register(instruction, number, access))
        elif kind == "MEMORY":
            operands.append(_spelled_memory(instruction, access))
        elif kind.startswith("IMMEDIATE"):
            size = 1 if kind == "IMMEDIATE8_2ND" else offsets.immediate_size or 1
            value = instruction.immediate(number)
            if kind == "IMMEDIATE32" and instruction.code != iced.Code.MOV_R32_IMM32:
                value = _signed32(value)
            operands.append(Operand("immediate", True, False, size, size, value=value))
        elif "BRANCH" in kind:
            size = offsets.immediate_size
            operands.append(Operand("target", True, False, size, size))
    return operands


def _implicit_memory(instruction: Any, used: Any, spelled: list[Operand]) -> list[Operand]:
    accesses = list(used.used_memory())
    for operand in spelled:
        if operand.kind == "memory":
            own = [each for each in accesses if (each.access in _WRITES) == operand.is_written]
            accesses = [each for each in accesses if not own or each is not own[0]]
    return [
        Operand(
            "memory",
            each.access in _READS,
            each.access in _WRITES,
            size := _Sizes.size(each.memory_size) or _Sizes.size(instruction.memory_size),
            size,
            base=PIN_NUMBERS[each.base],
            index_register=PIN_NUMBERS[each.index],
            scale=1,
            segment=PIN_NUMBERS[each.segment] * (each.segment in _BASES),
            is_implicit=True,
        )
        for each in accesses
    ]


def _as_written(instruction: Any, register: int) -> int:
    """iced-x86 gives a write of 32 bits as one of all 64, since it clears the rest."""
    name = "E" + REGISTERS[register].name[1:]
    is_narrow = instruction.op_code().operand_size != 64 and name in ("EAX", "EBX", "ECX", "EDX")
    is_address = instruction.is_string_instruction or instruction.flow_control
    return (
        NUMBERS[name] if is_narrow and not is_address and name[1:] in _whole(register) else register
    )


def _implicit_registers(instruction: Any, used: Any, spelled: list[Operand]) -> list[Operand]:
    named_reads = {
        *(_whole(each.register) for each in spelled if each.is_read),
        *(_whole(part) for each in spelled for part in (each.base, each.index_register)),
    }
    named_writes = {_whole(each.register) for each in spelled if each.is_written}
    reads, writes = [], []
    for each in used.used_registers():
        register = PIN_NUMBERS[each.register]
        if not register or each.register in _BASES:
            continue
        is_stack = register == _RSP and instruction.is_stack_instruction
        if each.access in _READS and (is_stack or _whole(register) not in named_reads):
            reads.append(register)
        if each.access in _WRITES and (is_stack or _whole(register) not in named_writes):
            is_whole = REGISTERS[register].size == 8
            writes.append(_as_written(instruction, register) if is_whole else register)
    return [
        _of_register(register, register in reads, register in writes, True)
        for register in dict.fromkeys(reads + writes)
    ]


def operands_of(code: bytes) -> tuple[Any, list[Operand]]:
    """With the instruction of iced-x86, decoded at address 0."""
    decoder = iced.Decoder(64, code)
    instruction = decoder.decode()
    used = _information.info(instruction)
    spelled = _spelled(instruction, used, decoder.get_constant_offsets(instruction))
    operands = list(spelled)
    if instruction.flow_control not in (iced.FlowControl.NEXT, iced.FlowControl.EXCEPTION):
        is_relative = any(each.kind == "target" for each in spelled)
        is_call = instruction.is_call_near_indirect or instruction.is_call_far_indirect
        operands.append(_of_register(_RIP, is_relative or is_call, True, True))
    operands += _implicit_registers(instruction, used, spelled)
    operands += _implicit_memory(instruction, used, spelled)
    # The higher bits are the condition codes of the x87.
    read, written = instruction.rflags_read, instruction.rflags_modified
    x87_bits = iced.RflagsBits.C0 | iced.RflagsBits.C1 | iced.RflagsBits.C2 | iced.RflagsBits.C3
    for register, bits in (NUMBERS["FPSW"], x87_bits), (_RFLAGS, ~x87_bits):
        if (read | written) & bits:
            operands.append(_of_register(register, bool(read & bits), bool(written & bits), True))
    return instruction, operands


def registers_read(operands: list[Operand]) -> list[int]:
    bases = {PIN_NUMBERS[segment]: base for segment, base in _BASES.items()}
    found = []
    for each in operands:
        found += [each.register * each.is_read, each.base, each.index_register]
        found.append(bases.get(each.segment, 0))
    return list(dict.fromkeys(filter(None, found)))


def registers_written(operands: list[Operand]) -> list[int]:
    return list(dict.fromkeys(filter(None, (each.register * each.is_written for each in operands))))
