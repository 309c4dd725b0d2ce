"""The calls give the right values, and the same in C++ and in Python."""

import gzip
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from pintools.scripting import EXAMPLES, QUICK
from support import require

from pintools_compat import pin
from pintools_compat._api import CALLS
from pintools_compat._generate._common import resolved
from replay.cli import main

TOOLS = Path(__file__).parent / "api"
STRICT = *QUICK, "-g0", "-Wall", "-Wextra", "-Werror"
# So that the region of the first call of strlen holds its resolver.
LAZY = "-Wl,-z,lazy"
KNOBS = "-flag -last 2 -last -3 -sum 1 -sum 0x2 -each 1.5 -each 2.5"
# These need an open routine, or a certain kind of instruction.
CONDITIONAL = "RTN_Open", "RTN_Close", "RTN_Ins", "RTN_NumIns", "INS_Direct", "INS_Memory"


@pytest.fixture(scope="module")
def recording(studio):
    return studio.record(str(TOOLS / "subject.c"), cflags=(LAZY,))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tools")


def build(name, folder, *flags):
    require("c++")
    tool = folder / f"{name}.so"
    words = ["build", TOOLS / f"{name}.cpp", "-o", tool, "--", *STRICT, *flags]
    assert main(["pintool", *map(str, words)]) == 0
    return tool


def queries():
    """The calls that take only a handle, or an instruction and an operand, by what they take."""
    found = defaultdict(list)
    for call in map(resolved, CALLS.values()):
        types, name = [parameter.type for parameter in call.parameters], call.name
        if types == ["INS", "UINT32"] and "Operand" in name:
            found["OPERAND" if name.startswith("INS_Operand") else "MEMORY_OPERAND"].append(name)
        elif (
            len(types) == 1 and name.startswith(f"{types[0]}_") and not name.startswith(CONDITIONAL)
        ):
            found[types[0]].append(name)
    found["REG"].remove("REG_corresponding_ymm_reg")
    found["INS"] += [
        f"INS_Memory{each}" for each in ("BaseReg", "IndexReg", "Scale", "Displacement")
    ]
    return found


@pytest.fixture(scope="module")
def surveys(recording, folder):
    listed = queries()
    (folder / "queries.json").write_text(json.dumps(listed))
    (folder / "queries.h").write_text(
        "".join(
            f"#define OF_{kind}(...) {' '.join(f'SHOW({name}, __VA_ARGS__)' for name in names)}\n"
            for kind, names in listed.items()
        )
    )
    tools = build("survey", folder, f"-I{folder}"), TOOLS / "survey.py"
    command = sys.executable, "-m", "replay", "pintool", "run", recording.path, "-t"
    return [
        subprocess.check_output([*command, tool], cwd=folder, text=True).splitlines()
        for tool in tools
    ]


@pytest.fixture
def run(recording, tmp_path, monkeypatch, capfd):
    def run(tool, knobs, status=0):
        words = ["pintool", "run", str(recording.path), "-t", str(tool), "--", *knobs.split()]
        found, printed = main(words), capfd.readouterr()
        assert found == status, printed.err
        return printed

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture(scope="module")
def said(surveys):
    """By the part and the call, all values in turn."""
    values = defaultdict(list)
    for label, call, value in (line.split("\t") for line in surveys[0]):
        values[label, call].append(int(value) if value.lstrip("-").isdigit() else value)
    return dict(values)


def test_python_says_all_that_cpp_does(surveys):
    assert surveys[0] == surveys[1]


@pytest.mark.parametrize(
    ("opcode", "category", "text", "reads", "writes"),
    [
        ("ADD", "BINARY", "add rax, rbx", "rax rbx", "rax rflags"),
        ("PUSH", "PUSH", "push rbp", "rbp rsp", "rsp"),
        ("LEA", "MISC", "lea rsi, ptr [rip+0x10]", "rip", "rsi"),
        (
            "CMPXCHG_LOCK",
            "SEMAPHORE",
            "lock cmpxchg dword ptr [rdx], ecx",
            "rdx ecx eax",
            "eax rflags",
        ),
        ("CMOVNZ", "CMOV", "cmovnz eax, ebx", "eax ebx rflags", "eax"),
        ("VADDPS", "AVX", "vaddps ymm3, ymm2, ymm1", "ymm2 ymm1", "ymm3"),
        ("MOVSD_XMM", "DATAXFER", "movsd xmm0, qword ptr [rax]", "rax", "xmm0"),
        ("CALL_NEAR", "CALL", "call qword ptr [rax+0x8]", "rax rip rsp", "rip rsp"),
        ("RET_NEAR", "RET", "ret", "rsp", "rip rsp"),
    ],
)
def test_instructions_are_described_as_by_xed(said, opcode, category, text, reads, writes):
    assert said[opcode, "INS_Opcode"] == [getattr(pin, f"XED_ICLASS_{opcode}")]
    assert said[opcode, "CATEGORY_StringShort"] == [category]
    assert said[opcode, "INS_Disassemble"][0] == text
    for call, names in ("INS_RegR", reads), ("INS_RegW", writes):
        assert list(map(pin.REG_StringShort, said[opcode, call])) == names.split()


def test_operands_have_their_parts(said):
    assert said["MOV", "INS_OperandIsImmediate"] == [0, 1, 0, 0]
    assert said["MOV", "INS_OperandImmediate"][1] == 2**64 - 5
    assert said["MOV", "INS_OperandWidth"] == [32, 32, 64, 64]
    assert said["MOV", "INS_MemoryDisplacement"] == [-8, 0x28]
    assert said["MOV", "INS_MemoryIndexReg"] == [pin.REG_RCX, 0]
    assert said["MOV", "INS_SegmentRegPrefix"] == [0, pin.REG_SEG_FS]
    assert said["MOV", "INS_IsStackWrite"] == [1, 0]
    assert said["ADD", "INS_Disassemble"][1] == "add %rbx, %rax"
    assert said["CMOVNZ", "INS_GetPredicate"] == [pin.PREDICATE_NOT_ZERO]
    assert said["REP_MOVSB", "INS_RepCountRegister"] == [pin.REG_RCX]
    assert said["REP_MOVSB", "INS_Opcode"] == [pin.XED_ICLASS_MOVSB]
    assert said["NOP", "INS_IsNop"] == said["JZ", "INS_IsDirectBranch"] == [1]
    assert said["VADDPS", "EXTENSION_StringShort"] == ["AVX"]


@pytest.mark.parametrize("opcode", ["PUSH", "REP_MOVSB", "CALL_NEAR", "CMPXCHG_LOCK"])
def test_memory_operands_lead_to_their_operands(said, opcode):
    numbers = said[opcode, "INS_MemoryOperandIndexToOperandIndex"]
    assert all(said[opcode, "INS_OperandIsMemory"][n] for n in numbers)
    written = [said[opcode, "INS_OperandWritten"][n] for n in numbers]
    assert written == said[opcode, "INS_MemoryOperandIsWritten"]


def test_registers_have_pins_numbers(said):
    numbers = pin.REG_RDI, pin.REG_STACK_PTR, pin.REG_RAX, pin.REG_R15, pin.REG_RFLAGS, pin.REG_RIP
    assert (*numbers, pin.REG_EAX) == (3, 6, 10, 18, 25, 26, 56)
    assert said["r9d", "REG_FullRegName"] == [pin.REG_R9]
    assert said["ah", "REG_is_Upper8"] == said["xmm3", "REG_is_fr"] == [1]


def test_images_and_routines_agree_with_the_file(said, studio):
    program = studio.program(str(TOOLS / "subject.c"), LAZY)
    listing = subprocess.check_output([require("nm"), "-S", program], text=True).splitlines()
    symbols = {
        row[3]: (int(row[0], 16), int(row[1], 16))
        for row in map(str.split, listing)
        if len(row) == 4
    }
    [bias] = said["subject", "IMG_LoadOffset"]
    for name in "main", "work", "visit", "specimens":
        address, size = symbols[name]
        assert said[name, "RTN_Address"] + said[name, "RTN_Size"] == [bias + address, size]
    assert said["subject", "IMG_EntryAddress"] == said["_start", "RTN_Address"]
    assert said["subject", "IMG_Type"] == [pin.IMG_TYPE_SHARED]
    assert said["libc.so.6", "IMG_Type"] == [pin.IMG_TYPE_SHAREDLIB]
    loaders = [
        label
        for (label, call), value in said.items()
        if (call, value) == ("IMG_IsInterpreter", [1])
    ]
    assert loaders == ["ld-linux-x86-64.so.2"]
    assert said[".text", "SEC_IsExecutable"] == said[".data", "SEC_IsWriteable"] == [1]
    assert said[".plt", "RTN_IsArtificial"][0] == said["strlen@plt", "SYM_GeneratedByPin"][0] == 1


@pytest.fixture(scope="module")
def services(folder):
    return build("services", folder, "-DPINBALL_REFUSE_WHEN_CALLED")


def expected_of_services():
    source = TOOLS / "subject.c"
    [line] = (
        n for n, text in enumerate(source.read_text().split("\n"), 1) if "long visit(" in text
    )
    return [
        "knobs 1 -3 19 1.5 2.5",
        "text   -5|0x00ff|  2.3|a..0x0000000000000010|10|Box::put(int)|max<int>",
        f"source visit {source}:{line}",
        *("visit 1 needle 42 0.5 0.5 1", "leave 7 2 101", "destroy 101"),
        *("visit 2 needle 42 0.5 0.5 2", "leave 8 4 102", "destroy 102"),
        *("helper 1 1", "strlen 2", f"buffer {3 << 40}", "shared 1010"),
    ]


def test_services_in_cpp(run, recording, services, tmp_path):
    lines = run(services, f"{KNOBS} -filter_rtn work").out.splitlines()
    assert [line for line in lines if not line.startswith("c++")] == expected_of_services()
    [process] = recording.info["processes"]
    assert list(dict.fromkeys(line[4:] for line in lines if line.startswith("c++"))) == [
        *("cache 1 4 2", "cache 2 3 1", "control start", "selected work", "control stop"),
        f"replayed {process['threads'][1]['instructions']} {process['pid']}",
    ]
    assert (tmp_path / "pintool.log").read_text() == "logged 1\n"


def test_services_in_python(run, tmp_path):
    result = run(TOOLS / "services.py", f"{KNOBS} -logfile log")
    assert result.out.splitlines() == expected_of_services()
    assert (tmp_path / "log").read_text() == "logged 1\n"
    assert gzip.decompress((tmp_path / "unclosed.gz").read_bytes()) == b"written at exit"


def test_region_serves_what_it_has_of_the_images(recording, services, tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["slice", str(recording.path), "--function", "visit", "-o", "region"]) == 0
    capfd.readouterr()
    assert main(["pintool", "run", "region", "-t", str(services), "--", "-filter_rtn", "none"]) == 0
    assert {"leave 7 2 101", "strlen 1"} <= set(capfd.readouterr().out.split("\n"))


@pytest.mark.parametrize(
    ("knobs", "status", "message"),
    [
        ("-fault lock", 125, "PIN_GetLock in thread 2 waits for a lock that another"),
        ("-fault semaphore", 125, "no thread is there to set the semaphore"),
        ("-fault invalid", 125, "RTN_Name was given an invalid RTN"),
        ("-fault delete", 125, "INS_Delete changes the program's control flow"),
        ("-skip 5", 125, "choose the region with --start and --length"),
        ("-fault a -fault a -fault b", 2, "-fault is given as both a and b"),
        ("-flag -- ./program", 2, "the pinball holds it"),
        ("-last 1x", 2, "-last cannot be 1x"),
        ("-absent", 2, "no knob -absent\n-fault  [default ]\n\twhat to do wrong"),
    ],
)
def test_faults_of_a_tool_are_named(run, services, knobs, status, message):
    assert message in run(services, knobs, status).err


def test_python_tool_shows_only_its_own_traceback(run):
    result = run(TOOLS / "services.py", "-fault raise", status=125)
    assert [line.split()[-1] for line in result.err.split("\n") if "File" in line] == ["visit"]
    assert "the tool raised ZeroDivisionError" in result.err
    assert "visit 1 needle" in result.out


def test_usage_from_pin_error_keeps_its_indentation(run):
    tool = EXAMPLES / "inscount.py"
    assert "  -o  [default inscount.out]\n      the" in run(tool, "-help", status=125).err


def test_python_tool_is_refused_by_name(run):
    result = run(TOOLS / "services.py", "-fault pointer", status=125)
    assert "IARG_MEMORYREAD_PTR gives a pointer" in result.err
    assert "PIN_SafeCopy" in result.err
