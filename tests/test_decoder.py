"""The length decoder and the instruction traits against iced-x86."""

import ctypes
import itertools
import random
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import iced_x86 as iced
import lief
import pytest
from iced_x86 import FlowControl, Mnemonic, OpAccess, Register, RflagsBits
from support import SYSTEM_PYTHON, require

TESTS = Path(__file__).parent
TRACER = TESTS.parent / "tracer"
PC = 0x7F12_3456_7000
NO_REGISTER = 16

ARITHMETIC = sum(getattr(RflagsBits, name) for name in ("OF", "SF", "ZF", "AF", "PF", "CF"))
WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
DIRECT = {"JUMP", "BRANCH", "LOOP", "CALL"}
TRANSFERS = {*DIRECT, "RETURN", "INDIRECT_JUMP", "INDIRECT_CALL"}
NEVER_RUN = {"UNDEFINED", "UNSUPPORTED"}

# Their results depend on the machine or the moment, so the cache must not simply copy them.
OWN_KIND = {
    **{name: name for name in ("SYSCALL", "CPUID", "XGETBV", "FNSTENV", "FNSAVE")},
    **dict.fromkeys(("RDTSC", "RDTSCP", "RDPID", "RDRAND", "RDSEED"), "INPUT"),
    **dict.fromkeys(("POPF", "POPFQ"), "POPF"),
    **{name: name.removesuffix("64") for name in ("FXSAVE", "FXSAVE64", "XRSTOR", "XRSTOR64")},
    **dict.fromkeys(("XSAVE", "XSAVE64", "XSAVEOPT", "XSAVEOPT64"), "XSAVE"),
    **dict.fromkeys(("LSL", "LAR", "SGDT", "SIDT", "SLDT", "SMSW", "STR", "XTEST"), "INPUT"),
    **dict.fromkeys(("RDPKRU", "RDPRU", "RDPMC", "TPAUSE", "UMWAIT", "XSAVEC"), "INPUT"),
}
MNEMONICS = {value: name for name, value in vars(Mnemonic).items() if name.isupper()}


class Facts(ctypes.Structure):
    """Mirrors `struct facts` in oracle/decoder_shim.c."""

    _fields_ = [(name, ctypes.c_char_p) for name in ("kind", "flag_use")] + [
        (name, ctypes.c_uint64)
        for name in (
            *("length", "truncated_length", "branch_target"),
            *("rip_relative", "rip_target", "modrm_offset"),
            *("has_plain_address", "base", "index", "scale", "displacement"),
            *("may_store", "stores_on_stack_only", "can_fault_midway"),
        )
    ]


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    library = tmp_path_factory.mktemp("decoder") / "decoder.so"
    sources = [TESTS / "oracle/decoder_shim.c", TRACER / "x86/decode.c", TRACER / "x86/traits.c"]
    command = [require("gcc"), "-O2", "-shared", "-fPIC", f"-I{TRACER}", "-o", library, *sources]
    subprocess.run(command, check=True)
    function = ctypes.CDLL(str(library)).describe
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64, ctypes.POINTER(Facts)]
    function.restype = None
    return function


def allowed_kinds(instruction: iced.Instruction) -> set[str] | None:
    """None stands for anything but a control transfer."""
    if own := OWN_KIND.get(MNEMONICS[instruction.mnemonic]):
        return {own}
    if instruction.is_jcc_short_or_near:
        return {"BRANCH"}
    if instruction.is_loop or instruction.is_loopcc or instruction.is_jcx_short:
        return {"LOOP"}
    if instruction.is_jmp_short_or_near:
        return {"JUMP"}
    if instruction.is_call_near:
        return {"CALL"}
    if instruction.is_jmp_near_indirect:
        return {"INDIRECT_JUMP"}
    if instruction.is_call_near_indirect:
        return {"INDIRECT_CALL"}
    if instruction.mnemonic == Mnemonic.RET:
        return {"RETURN"}
    if instruction.flow_control == FlowControl.NEXT or instruction.is_privileged:
        return None
    return {"TRAP", "INPUT", *NEVER_RUN}


def check_flow(instruction: iced.Instruction, facts: Facts) -> Iterator[str]:
    kind, allowed = facts.kind.decode(), allowed_kinds(instruction)
    # Refusing an odd form is safe. The tests of real programs show that the usual ones run.
    if kind != "UNSUPPORTED" and (kind in TRANSFERS if allowed is None else kind not in allowed):
        yield f"classified as {kind}"
    if kind == "UNDEFINED" and allowed is None and not instruction.is_privileged:
        yield "said always to fault"
    if kind in DIRECT and facts.branch_target != instruction.near_branch_target:
        yield "wrong branch target"


def register_number(register: int) -> int:
    return NO_REGISTER if register == Register.NONE else register - Register.RAX


def check_address(
    instruction: iced.Instruction, decoder: iced.Decoder, facts: Facts
) -> Iterator[str]:
    if facts.rip_relative != instruction.is_ip_rel_memory_operand:
        yield "wrong about being RIP-relative"
    elif facts.rip_relative:
        if facts.rip_target != instruction.ip_rel_memory_address:
            yield "wrong RIP-relative target"
        if facts.modrm_offset + 1 != decoder.get_constant_offsets(instruction).displacement_offset:
            yield "wrong place of the displacement"
    elif facts.has_plain_address:
        base, index = map(register_number, (instruction.memory_base, instruction.memory_index))
        expected = base, index, instruction.memory_index_scale, instruction.memory_displacement
        if (facts.base, facts.index, 1 << facts.scale, facts.displacement) != expected:
            yield "wrong memory operand"


def check_flags(instruction: iced.Instruction, facts: Facts) -> Iterator[str]:
    if instruction.rflags_read & ARITHMETIC and facts.flag_use != b"READ":
        yield "reads flags, but is not said to"
    # An undefined flag may keep its value. Only the logical instructions are trusted to clear AF.
    defined = instruction.rflags_modified & ~instruction.rflags_undefined
    if MNEMONICS[instruction.mnemonic] in ("AND", "OR", "XOR", "TEST"):
        defined |= RflagsBits.AF
    if facts.flag_use == b"OVERWRITE" and defined & ARITHMETIC != ARITHMETIC:
        yield "may keep a flag that it is said to overwrite"


def is_on_stack(memory: iced.UsedMemory) -> bool:
    segmented = memory.segment in (Register.FS, Register.GS)
    return memory.base == Register.RSP and memory.index == Register.NONE and not segmented


def check_stores(instruction: iced.Instruction, info: iced.InstructionInfo, facts: Facts):
    stores = [memory for memory in info.used_memory() if memory.access in WRITES]
    if stores and not facts.may_store:
        yield "writes memory, but is not said to"
    if facts.stores_on_stack_only and not all(map(is_on_stack, stores)):
        yield "writes off the stack"
    repeats = instruction.is_string_instruction and (
        instruction.has_rep_prefix or instruction.has_repne_prefix
    )
    partial = repeats or (instruction.is_vsib and info.used_memory())
    if partial and not facts.can_fault_midway:
        yield "can fault midway, but is not said to"


def assert_agree(describe, encodings: Iterable[bytes], at_least: int) -> None:
    """Check the first instruction of each encoding, where iced accepts one."""
    factory, facts = iced.InstructionInfoFactory(), Facts()
    examples: dict[tuple[str, str], str] = {}
    checked = 0
    for encoding in encodings:
        decoder = iced.Decoder(64, encoding, ip=PC)
        instruction = decoder.decode()
        if instruction.is_invalid:
            continue
        checked += 1
        describe(encoding, len(encoding), PC, facts)
        if facts.length != instruction.len:
            problems = [f"length {facts.length}"]
        else:
            problems = ["accepted when cut short"] if facts.truncated_length else []
            problems += check_flow(instruction, facts)
            # The traits of an instruction that never retires do not matter.
            if facts.kind.decode() not in NEVER_RUN and not instruction.is_privileged:
                problems += check_address(instruction, decoder, facts)
                problems += check_flags(instruction, facts)
                problems += check_stores(instruction, factory.info(instruction), facts)
        for problem in problems:
            example = f"{encoding[: instruction.len].hex(' ')} ({instruction}): {problem}"
            key = MNEMONICS[instruction.mnemonic], problem
            examples[key] = min(examples.get(key, example), example, key=len)
    assert not examples, "\n".join(["one example per mnemonic:", *sorted(examples.values())])
    assert checked >= at_least


def system_file(name: str) -> str:
    if name == "python":
        return require(SYSTEM_PYTHON)
    listing = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).splitlines()
    paths = [line.split()[-1] for line in listing if f"\t{name}.so." in line and "x86-64" in line]
    assert paths, f"{name} is not installed"
    return paths[0]


@pytest.mark.parametrize("name", ["libc", "libm", "libcrypto", "python"])
def test_every_instruction_of(describe, name):
    binary = lief.ELF.parse(system_file(name))
    encodings = set()
    for section in binary.sections:
        if section.has(lief.ELF.Section.FLAGS.EXECINSTR):
            code = bytes(section.content)
            encodings.update(code[each.ip : each.next_ip] for each in iced.Decoder(64, code))
    assert_agree(describe, encodings, at_least=10_000)


def test_every_legacy_opcode(describe):
    choose = random.Random(0)
    prefixes = [b"", b"\x66", b"\xf2", b"\xf3", b"\x48"]
    escapes = [b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"]
    # Each opcode extension with [rax], a SIB byte and [rip], and every register form.
    modrms = [extension << 3 | base for extension in range(8) for base in (0, 4, 5)]
    modrms += range(0xC0, 0x100)
    forms = itertools.product(prefixes, escapes, range(256), modrms)
    encodings = (
        prefix + escape + bytes([opcode, modrm]) + choose.randbytes(10)
        for prefix, escape, opcode, modrm in forms
    )
    assert_agree(describe, encodings, at_least=100_000)


def random_legacy(choose: random.Random) -> bytes:
    prefixes = b"\x26\x2e\x36\x3e\x64\x65\x66\x66\x67\xf0\xf2\xf3\x40\x41\x42\x44\x48\x4f"
    lead = bytes(choose.choices(prefixes, k=choose.choice([0, 1, 1, 2, 3, 8])))
    return lead + choose.choice([b"", b"", b"\x0f", b"\x0f", b"\x0f\x38", b"\x0f\x3a"])


def random_vector(choose: random.Random) -> bytes:
    """A VEX, XOP or EVEX prefix, biased towards the field values that most opcodes accept."""
    high = choose.getrandbits(3) << 5
    last = choose.getrandbits(8) | choose.choice([0, 0x78])
    forms = [
        [0xC5, last],
        [0xC4, high | choose.randint(1, 3), last],
        [0xC4, high | choose.randint(1, 3), last],
        [0x8F, high | choose.randint(8, 10), last & 0xFC],
        [0x62, high | 0x10 | choose.choice([1, 2, 3, 5, 6]), last | 4, choose.getrandbits(8)],
        [0x62, high | 0x10 | choose.randint(1, 3), last | 4, choose.choice([0x08, 0x29, 0x49])],
    ]
    return choose.choice([b"", b"", b"", b"\x67", b"\x64"]) + bytes(choose.choice(forms))


@pytest.mark.parametrize("lead", [random_legacy, random_vector])
def test_random_bytes(describe, lead):
    choose = random.Random(1)
    encodings = (lead(choose) + choose.randbytes(15) for _ in range(300_000))
    assert_agree(describe, encodings, at_least=20_000)
