"""Every form of instruction against iced-x86, without running it: so AVX-512 on any processor."""

import ctypes
import itertools
import random
import subprocess

import iced_x86 as iced
import lief
import pytest
from iced_x86 import Mnemonic, OpKind, Register
from oracle import accesses
from oracle.assembly import ORACLE
from support import require
from test_decoder import MNEMONICS, TRACER, random_legacy, random_vector, system_file

from replay._stream._forms import NO_REGISTER, Shape, describe

SEGMENT_BASE, MASK, INDICES, RSI_AFTER, RDI_AFTER, OPERAND = range(NO_REGISTER, NO_REGISTER + 6)
RAX, RSI = 0, 6
FILES = [Register.MM0, Register.XMM0, Register.YMM0, Register.ZMM0, Register.K0]
VALUES = [random.Random(number).getrandbits(64) for number in range(16)]
# Tiles need a permission that no recording gives, and MPX is a nop wherever pinball runs.
NEVER_ACCESS = ("TILE", "LDTILE", "STTILE", "BND")


class Operands(ctypes.Structure):
    """Mirrors `struct operands` in oracle/operands_shim.c."""

    _fields_ = [
        (name, ctypes.c_uint64)
        for name in (
            *("runs", "values", "named_registers", "bound", "address", "has_scaled_displacement"),
            *("mask_file", "mask_number", "index_file", "index_number"),
        )
    ]


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("operands") / "operands.so"
    sources = [TRACER / f"x86/{name}.c" for name in ("decode", "traits", "operands", "emit")]
    flags = ["-O1", "-shared", "-fPIC", f"-I{TRACER}", "-o", library]
    subprocess.run([require("gcc"), *flags, ORACLE / "operands_shim.c", *sources], check=True)
    return ctypes.CDLL(str(library))


def number_of(register):
    return iced.RegisterExt.number(iced.RegisterExt.full_register(register))


def needed_values(form):
    by_shape = {
        Shape.RANGE: {RSI_AFTER if form.base == RSI else RDI_AFTER},
        Shape.GATHER: {MASK, INDICES},
        Shape.STATE: {RAX},
        **dict.fromkeys((Shape.MASKED, Shape.PACKED, Shape.IF_ANY), {MASK}),
    }
    registers = {form.base, form.index_register, form.bit_register} - {NO_REGISTER}
    return (
        registers
        | by_shape.get(form.shape, set())
        | ({SEGMENT_BASE} if form.has_segment else set())
    )


def mask_of(instruction):
    if instruction.has_op_mask:
        return instruction.op_mask
    is_last = instruction.is_vsib or instruction.mnemonic in accesses.BYTE_MASKED
    return instruction.op2_register if is_last else instruction.op1_register


def holds(file, number, register):
    """Whether the register that the probe saves is this one, or a wider one around it."""
    saved, extension = FILES[file] + number, iced.RegisterExt
    same = extension.full_register(saved) == extension.full_register(register)
    return same and extension.size(saved) >= extension.size(register)


def check_shape(instruction, form, used):
    if form.shape != Shape.STATE and not 0 < form.size < 2**16:
        yield "an access without a size"
    if form.shape in (Shape.MASKED, Shape.PACKED):
        if form.size * form.elements != iced.MemorySizeExt.size(used.memory_size):
            yield "elements that do not add up"
        # A bit of the mask stands for as much of the operand as a broadcast would repeat.
        repeated = instruction.op_code().broadcast_memory_size
        if repeated and form.size != iced.MemorySizeExt.size(repeated):
            yield f"masked in elements of {form.size} bytes"
    if form.shape == Shape.IF_ANY and instruction.is_broadcast:
        whole = iced.MemorySizeExt.size(instruction.op_code().memory_size)
        if form.elements != whole // form.size:
            yield f"broadcast to {form.elements} elements"


def number_of_any(register):
    return number_of(register) if iced.RegisterExt.is_gpr(register) else NO_REGISTER


def check_forms(instruction, code, facts):
    forms, used = describe(code), accesses.operands(code, 0)
    if instruction.mnemonic not in accesses.XSAVE_FAMILY | {Mnemonic.CLZERO}:
        if [form.is_write for form in forms] != [is_write for _, is_write in used]:
            yield "other loads and stores than iced's"
        for form, (operand, _) in zip(forms, used, strict=False):
            yield from check_shape(instruction, form, operand)
    needed = set()
    for form in forms:
        terms = number_of_any(instruction.memory_base), number_of_any(instruction.memory_index)
        has_segment = instruction.memory_segment in (Register.FS, Register.GS)
        is_summed = (form.base, form.index_register, form.has_segment) == (*terms, has_segment)
        if is_summed and facts.values >> OPERAND & 1:
            form = form._replace(base=OPERAND, index_register=NO_REGISTER, has_segment=False)
        needed |= needed_values(form)
    if missing := [value for value in sorted(needed) if not facts.values >> value & 1]:
        yield f"values {missing} are not noted"
    if MASK in needed and not holds(facts.mask_file, facts.mask_number, mask_of(instruction)):
        yield "the wrong mask is noted"
    if INDICES in needed and not holds(
        facts.index_file, facts.index_number, instruction.memory_index
    ):
        yield "the wrong indices are noted"


def check_operand(instruction, code, facts):
    kinds = [instruction.op_kind(number) for number in range(instruction.op_count)]
    is_implicit = (
        instruction.mnemonic == Mnemonic.XLATB
        or "MOFFS" in instruction.op_code().instruction_string.upper()
    )
    if OpKind.MEMORY not in kinds or is_implicit or not describe(code):
        return
    if facts.bound < iced.MemorySizeExt.size(instruction.memory_size):
        yield f"bounded by {facts.bound} bytes"
    if instruction.is_vsib or facts.has_scaled_displacement:
        return
    parts = [
        (instruction.memory_base, 1),
        (instruction.memory_index, instruction.memory_index_scale),
    ]
    address = instruction.memory_displacement + sum(
        VALUES[number_of(register)] * scale
        for register, scale in parts
        if iced.RegisterExt.is_gpr(register)
    )
    narrow = instruction.memory_displ_size == 4 or any(
        iced.RegisterExt.size(register) == 4 for register, _ in parts
    )
    if facts.address != address % (2**32 if narrow else 2**64):
        yield "the wrong address"


def check_registers(instruction, info, facts):
    used = {
        number_of(each.register)
        for each in info.used_registers()
        if iced.RegisterExt.is_gpr(each.register)
    }
    unnamed = [number for number in used if number >= 8 and not facts.named_registers >> number & 1]
    if unnamed and instruction.mnemonic != Mnemonic.SYSCALL:
        yield "uses a high register that is not named"


def assert_described(shim, encodings, at_least):
    factory, facts, examples, forms = iced.InstructionInfoFactory(), Operands(), {}, set()
    registers = (ctypes.c_uint64 * 16)(*VALUES)
    for encoding in encodings:
        instruction = iced.Decoder(64, encoding).decode()
        if instruction.is_invalid or instruction.is_privileged:
            continue
        code, name = encoding[: instruction.len], MNEMONICS[instruction.mnemonic]
        shim.examine(code, ctypes.c_size_t(len(code)), registers, ctypes.byref(facts))
        if not facts.runs or name.startswith(NEVER_ACCESS):
            continue
        forms.add(instruction.code)
        for problem in (
            *check_forms(instruction, code, facts),
            *check_operand(instruction, code, facts),
            *check_registers(instruction, factory.info(instruction), facts),
        ):
            example = f"{code.hex(' ')} ({instruction}): {problem}"
            key = name, problem.split()[0]
            examples[key] = min(examples.get(key, example), example, key=len)
    assert not examples, "\n".join(["one example per mnemonic:", *sorted(examples.values())])
    assert len(forms) >= at_least


@pytest.mark.parametrize("name", ["libc", "libm", "libcrypto"])
def test_every_form_in(shim, name):
    binary, encodings = lief.ELF.parse(system_file(name)), {}
    for section in binary.sections:
        if section.has(lief.ELF.Section.FLAGS.EXECINSTR):
            code = bytes(section.content)
            for each in iced.Decoder(64, code):
                form = (
                    each.code,
                    each.memory_base,
                    each.memory_index,
                    each.memory_segment,
                    each.op_mask,
                    each.is_broadcast,
                    each.len,
                )
                encodings[form] = code[each.ip : each.next_ip]
    assert_described(shim, encodings.values(), at_least=300)


def test_every_legacy_opcode(shim):
    choose = random.Random(0)
    prefixes = [b"", b"\x66", b"\xf2", b"\xf3", b"\x4f"]
    escapes = [b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"]
    forms = itertools.product(prefixes, escapes, range(256), range(8))
    encodings = (
        prefix
        + escape
        + bytes([opcode, choose.choice([0, 4, 5, 0x43, 0x84, 0xC1]) | extension << 3])
        + choose.randbytes(10)
        for prefix, escape, opcode, extension in forms
    )
    assert_described(shim, encodings, at_least=1100)


def test_every_evex_opcode(shim):
    """With a mask and an operand in memory, in each width, and with and without a broadcast."""
    choose = random.Random(0)

    def encodings():
        for table, opcode, wide, prefix, width, broadcast in itertools.product(
            (1, 2, 3, 5, 6), range(256), (0, 0x80), range(4), (0, 0x20, 0x40), (0, 0x10)
        ):
            is_group = table == 1 and opcode in (0x71, 0x72, 0x73)
            for register in range(8) if is_group else [choose.randrange(8)]:
                first = choose.getrandbits(4) << 4 | table
                last = width | broadcast | 8 | choose.randint(1, 7)
                modrm = choose.choice([0x04, 0x44, 0x84]) | register << 3
                yield bytes(
                    [0x62, first, wide | 0x7C | prefix, last, opcode, modrm]
                ) + choose.randbytes(6)

    assert_described(shim, encodings(), at_least=1400)


@pytest.mark.parametrize("lead", [random_legacy, random_vector])
def test_random_bytes(shim, lead):
    choose = random.Random(2)
    encodings = (lead(choose) + choose.randbytes(15) for _ in range(40_000))
    assert_described(shim, encodings, at_least=500)


@pytest.mark.parametrize(("file", "count"), list(enumerate([8, 16, 16, 32, 8])))
def test_the_code_that_saves_a_vector(shim, file, count):
    code = ctypes.create_string_buffer(32)
    for number, base, displacement in itertools.product(range(count), range(16), (0, 64, -1000)):
        length = shim.store_vector(code, base, displacement, file, number)
        instruction = iced.Decoder(64, code.raw).decode()
        assert instruction.len == length and not instruction.has_op_mask
        assert MNEMONICS[instruction.mnemonic] in (
            "MOVQ",
            "MOVDQU",
            "VMOVDQU",
            "VMOVDQU32",
            "VMOVDQU64",
            "KMOVQ",
        )
        assert instruction.op1_register == FILES[file] + number
        assert (instruction.op0_kind, instruction.memory_index) == (OpKind.MEMORY, Register.NONE)
        assert instruction.memory_base == Register.RAX + base
        assert instruction.memory_displacement == displacement % 2**64
