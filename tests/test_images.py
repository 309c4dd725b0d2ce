"""Symbols, source lines and backtraces, against binutils, LLVM and glibc."""

import contextlib
import functools
import gc
import json
import lzma
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import tracemalloc
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from support import require, run

from replay._events import Registers
from replay._images import ElfFile, Symbols, backtrace, function_starts, unwind

SOURCES = Path(__file__).parent / "images"
BIAS = 0x7F12_3456_0000
PAGE = 4096


def tool(name, *words, stdin=None):
    result = subprocess.run(
        [require(name), *map(str, words)], input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def compile(source, command="gcc"):
        compiler, *flags = command.split()
        for linker in re.findall(r"-fuse-ld=(\w+)", command):
            require(f"ld.{linker}")
        program = tmp_path_factory.mktemp("images") / Path(source).stem
        tool(compiler, "-O2", "-g", "-Wl,--build-id", *flags, "-o", program, SOURCES / source)
        return program

    return compile


@pytest.fixture(autouse=True)
def no_debug_path(monkeypatch):
    monkeypatch.delenv("PINBALL_DEBUG_PATH", raising=False)


def open_bytes(data, name="/recorded/program", folders=()):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.flush()
        return ElfFile.open(file.fileno(), name, [str(folder) for folder in folders])


def load(program, data=None, folders=()):
    """The program, or `data` in its place, loaded with BIAS."""
    with open(program, "rb") as file:
        text = next(s for s in ELFFile(file).iter_segments("PT_LOAD") if s["p_flags"] & 1)
    file = open_bytes(program.read_bytes() if data is None else data, folders=folders)
    return file and file.place(BIAS + text["p_vaddr"] & -PAGE, text["p_offset"] & -PAGE)


def stripped(program, folder):
    tool("strip", "-o", folder / "stripped", program)
    return (folder / "stripped").read_bytes()


def without_sections(data):
    return data[:40] + bytes(8) + data[48:60] + bytes(4) + data[64:]


def sections(program):
    with open(program, "rb") as file:
        return {section.name: section.header for section in ELFFile(file).iter_sections()}


def nm(program, *flags):
    """The name, letter, run-time address and size of each symbol with a size."""
    rows = [
        line.split() for line in tool("nm", "-P", "--defined-only", *flags, program).split("\n")
    ]
    return [
        (row[0].partition("@")[0], row[1], BIAS + int(row[2], 16), int(row[3], 16))
        for row in rows
        if len(row) == 4
    ]


def line_of(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* in {mark} */" in line)


def code_of(image):
    functions = [symbol for symbol in image.symbols() if symbol.kind == "function"]
    return [address for f in functions for address in range(f.address, f.address + f.size)]


def all_sources(image, addresses):
    symbols = Symbols([image])
    return [symbols.locate(address).sources for address in addresses]


def test_importing_is_cheap():
    heavy = "{'lief', 'elftools', 'numpy'}"
    code = f"import sys, replay._images; print({heavy} & set(sys.modules))"
    assert tool(sys.executable, "-c", code) == "set()\n"


def test_only_x86_64_elf_opens(compiled):
    data = compiled("names.c").read_bytes()
    arm, class_32 = data[:18] + b"\xb7" + data[19:], data[:4] + b"\1" + data[5:]
    assert [open_bytes(other) for other in (b"", b"#!/bin/sh\n", arm, class_32)] == [None] * 4
    assert open_bytes(data).place(BIAS, 1 << 30) is None


def test_descriptor_is_closed_with_the_file(compiled):
    program = compiled("names.c")
    gc.collect()
    before = os.listdir("/proc/self/fd")
    image = load(program)
    assert all_sources(image, [image.find("main")[0].address])[0]
    del image
    gc.collect()
    assert os.listdir("/proc/self/fd") == before


LINKS = [
    "gcc",
    "gcc -no-pie -fno-pie",
    "gcc -fcf-protection -Wl,-z,ibtplt,-z,now",
    "gcc -static",
    "gcc -fuse-ld=gold",
    "gcc -fuse-ld=lld",
    "gcc -fuse-ld=mold",
]


@pytest.mark.parametrize("command", LINKS)
def test_symbols_agree_with_nm(compiled, command):
    program = compiled("names.c", command)
    image = load(program)
    symbols = Symbols([image])
    assert image.bias == BIAS
    assert f"Build ID: {image.build_id}\n" in tool("readelf", "-n", program)
    thread_local = re.findall(r" TLS .* (\S+)$", tool("readelf", "-sW", program), re.MULTILINE)
    rows = nm(program, "--size-sort")
    largest = {address: size for _, _, address, size in rows}
    for name, _, address, size in rows:
        if name in thread_local:
            assert not image.find(name)
        elif "$" not in name:
            assert (address, largest[address]) in [(s.address, s.size) for s in image.find(name)]
            # The linker makes one string the tail of another.
            last = address + size - 1
            innermost = max(at for at, length in largest.items() if at <= last < at + length)
            assert symbols.locate(last).symbol.address == innermost
            assert image.start <= address < image.end
    addresses = [symbol.address for symbol in image.symbols()]
    assert addresses == sorted(set(addresses))


@pytest.mark.parametrize("command", LINKS)
def test_calls_through_the_plt_reach_named_stubs(compiled, command):
    program = compiled("names.c", command)
    symbols = Symbols([load(program)])
    listing = tool("objdump", "--disassemble=main", program)
    targets = [BIAS + int(target, 16) for target in re.findall(r"call +(\w+) ", listing)]
    stubs = [s for s in (symbols.locate(target).symbol for target in targets) if s.kind == "stub"]
    assert [stub.name for stub in stubs] == ["strlen@plt", "chosen@plt"]
    assert all(stub.address in targets and symbols.find(stub.name) == [stub] for stub in stubs)
    assert [symbol.kind for symbol in symbols.find("chosen")] == ["ifunc"]
    starts, is_stub = function_starts(symbols)
    assert {stub.address for stub in stubs} <= set(starts[is_stub].tolist())


def test_aliases_clones_and_pieces(compiled):
    program = compiled("names.c")
    image = load(program)
    extents = {name: (address, address + size) for name, _, address, size in nm(program)}
    assert image.find("__impl_greet") == image.find("greet64") == image.find("greet")
    assert [symbol.name for symbol in image.find("greet")] == ["greet"]
    assert [(s.name, s.kind) for s in image.find("counter")] == [("counter", "variable")]
    (clone,) = image.find("scale")
    assert clone.name.startswith("scale.constprop.0")
    assert [symbol.name for symbol in image.find("checked")] == ["checked"]
    assert image._function_extents("checked") == [extents["checked.cold"], extents["checked"]]
    assert image._function_extents("chosen") == image._function_extents("counter") == []
    assert image.find("puts") == image.find("") == []


def test_the_c_library_has_its_known_names():
    image = load(Path(tool("gcc", "-print-file-name=libc.so.6").strip()))
    for name in "malloc", "free", "puts", "open", "read", "lseek", "raise", "fopen", "memcmp":
        assert [symbol.name for symbol in image.find(name)] == [name]
    assert image.find("__libc_malloc") == image.find("malloc")


def test_locations(compiled):
    image = load(compiled("names.c"))
    symbols = Symbols([image])
    (main,) = symbols.find("main")
    location = symbols.locate(np.uint64(main.address + 0x1C))
    assert (location.image, location.symbol, location.offset) == (image, main, 0x1C)
    assert type(location.address) is int
    assert (location.name, str(location)) == ("main", "main+0x1c")
    assert str(symbols.locate(main.address)) == "main"
    assert str(symbols.locate(BIAS + 0x20)) == "program+0x20"
    outside = symbols.locate(image.end)
    assert (outside.image, outside.sources, outside.name) == (None, (), hex(image.end))


def test_labels_reach_to_the_next_symbol(compiled):
    image = load(compiled("labels.S", "gcc -nostdlib -static"))
    symbols = Symbols([image])
    start, again, sized, inside, table = (
        image.find(name)[0] for name in ("_start", "again", "sized", "inside", "table")
    )
    assert [(s.kind, s.size) for s in (start, again, table)] == [
        ("function", 5),
        ("function", 16),
        ("variable", 16),
    ]
    assert str(symbols.locate(again.address + 2)) == "again+0x2"
    assert str(symbols.locate(inside.address)) == "sized+0x1"
    assert function_starts(symbols)[0].tolist() == [start.address, sized.address]


def test_a_leaf_without_unwinding_information_shows_its_caller(compiled):
    program = compiled("labels.S", "gcc -nostdlib -static")
    symbols = Symbols([load(program)])
    (again,), (inside,) = symbols.find("again"), symbols.find("inside")
    text = sections(program)[".text"]
    code = BIAS + text.sh_addr, program.read_bytes()[text.sh_offset :]
    read = reader([(PAGE, struct.pack("<Q", again.address + 9)), code])
    registers = Registers(*[0] * 20)._replace(rip=inside.address, rsp=PAGE)
    assert [frame.function for frame in backtrace(symbols, registers, read, 9)] == [
        "sized",
        "again",
    ]


def test_cxx_names(compiled):
    image = load(compiled("shapes.cc", "g++"))
    mangled = [symbol for symbol in image.symbols() if symbol.raw_name.startswith("_Z")]
    expected = tool("c++filt", *(symbol.raw_name for symbol in mangled)).splitlines()
    assert [symbol.name for symbol in mangled] == expected
    assert all(image.find(s.name) == image.find(s.raw_name) == [s] for s in mangled)
    counts = {
        "shapes::Box::grow": 2,
        "shapes::Box::grow(double)": 1,
        "shapes::Box::operator<": 1,
        "shapes::Box::operator()": 1,
        "shapes::twice": 2,
        "shapes::twice<int>": 1,
        "shapes::tagged": 1,
        "hidden": 1,
        "main": 1,
        "grow": 0,
        "shapes::Box": 0,
    }
    assert {name: len(image.find(name)) for name in counts} == counts


def renamed(program, folder, name):
    tool("objcopy", "--redefine-sym", f"checked={name}", program, folder / "renamed")
    return load(folder / "renamed")


def test_rust_names(compiled, tmp_path):
    raw = "_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE"
    (symbol,) = renamed(compiled("names.c"), tmp_path, raw).find("core::ptr::drop_in_place")
    assert symbol.name == "core::ptr::drop_in_place<alloc::string::String>"


@pytest.mark.parametrize("command", ["gcc", "gcc -static"])
def test_stripped_programs_have_function_starts(compiled, command, tmp_path):
    program = compiled("names.c", command)
    known = {name: (address, address + size) for name, _, address, size in nm(program)}
    bare = stripped(program, tmp_path)
    for data in program.read_bytes(), bare, without_sections(bare):
        image = load(program, data)
        starts, is_stub = function_starts(Symbols([image]))
        functions = set(starts[~is_stub].tolist())
        assert {known[name][0] for name in ("main", "greet", "checked", "add_one")} <= functions
        assert known["checked.cold"][0] not in functions
        # Only a section tells where the relocations of a static program are.
        assert is_stub.any() or ("-static" in command and data == without_sections(bare))
        assert image._extent_at(known["main"][0] + 9) == known["main"]


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_exports_are_found_without_sections(compiled, style):
    library = compiled("names.c", f"gcc -shared -fPIC -Wl,--hash-style={style}")
    image = load(library, without_sections(library.read_bytes()))
    for name, _, address, _ in nm(library, "-D"):
        expected = [] if name == "per_thread" else [address]
        assert [symbol.address for symbol in image.find(name)] == expected
    assert image.find("puts@plt") == load(library).find("puts@plt") != []


def assert_lines_agree_with_llvm(program, image, addresses):
    words = "--output-style=JSON", "-ifCe", program
    text = tool("llvm-addr2line", *words, stdin="".join(f"{a - BIAS:#x}\n" for a in addresses))
    table = image.line_table()
    assert (table.start < table.end).all() and (table.end[:-1] <= table.start[1:]).all()
    inlined = 0
    for address, sources, answer in zip(
        addresses, all_sources(image, addresses), map(json.loads, text.splitlines()), strict=True
    ):
        frames = answer["Symbol"]
        places = [(os.path.normpath(f["FileName"]), f["Line"]) for f in frames if f["Line"]]
        assert [(source.file, source.line) for source in sources if source.line] == places
        assert [s.function for s in sources[:-1]] == [f["FunctionName"] for f in frames[:-1]]
        rows = np.flatnonzero((table.start <= address) & (address < table.end))
        listed = [(table.files[table.file[row]], table.line[row]) for row in rows]
        assert listed == (places[:1] if frames[0]["Line"] else [])
        inlined += len(sources) > 1
    assert inlined


@pytest.mark.parametrize(
    "source, command",
    [
        ("names.c", "gcc"),
        ("names.c", "gcc -gdwarf-4 -gz=zlib-gnu"),
        ("names.c", "gcc -Wl,--compress-debug-sections=zlib"),
        ("names.c", "gcc -flto"),
        ("names.c", "clang -gdwarf-4"),
        ("names.c", "clang -gdwarf-5 -ffunction-sections -fuse-ld=lld"),
        ("shapes.cc", "g++"),
        ("shapes.cc", "clang++ -gdwarf-5"),
    ],
)
def test_lines_agree_with_llvm(compiled, source, command):
    program = compiled(source, command)
    image = load(program)
    padding = [range(s.address + 32, s.address + s.size - 128) for s in image.find("unused")]
    addresses = [a for a in code_of(image) if not any(a in nops for nops in padding)]
    assert_lines_agree_with_llvm(program, image, addresses)


def test_inlined_calls(compiled):
    image = load(compiled("names.c"))
    (main,) = image.find("main")
    file = str(SOURCES / "names.c")
    expected = tuple((name, file, line_of("names.c", name)) for name in ("inner", "middle", "main"))
    assert expected in all_sources(image, range(main.address, main.address + main.size))


def test_discarded_code_has_no_lines(compiled):
    image = load(compiled("names.c", "gcc -ffunction-sections -Wl,--gc-sections"))
    assert not image.find("unused")
    assert image.line_table().start.min() > image.find("puts@plt")[0].address
    assert all_sources(image, [image.find("_start")[0].address]) == [()]


def test_zstd_sections(compiled, tmp_path):
    program = compiled("names.c")
    tool("objcopy", "--compress-debug-sections=zstd", program, tmp_path / "small")
    code = code_of(load(program))[:400]
    assert all_sources(load(tmp_path / "small"), code) == all_sources(load(program), code)


def test_go(tmp_path):
    (tmp_path / "main.go").write_text("package main\nfunc main() { println(1) }\n")
    program = tmp_path / "main"
    tool("go", "build", "-o", program, tmp_path / "main.go")
    image = load(program)
    symbols = Symbols([image])
    (main,), (caller,) = image.find("main.main"), image.find("runtime.main")
    # Only .debug_frame says that the stack holds no more than the return address here.
    stack = struct.pack("<Q", caller.address + 1).ljust(PAGE, b"\0")
    registers = Registers(*[0] * 20)._replace(rip=main.address, rsp=PAGE)
    frames = backtrace(symbols, registers, reader([(PAGE, stack)]), 9)
    assert [frame.function for frame in frames] == ["main.main", "runtime.main"]
    assert str(frames[0]) == "main.main at main.go:2 (program)"


@pytest.mark.parametrize("layout", ["build-id", "debuginfod", "folder", "file", "variable"])
def test_separate_debug_files(compiled, layout, tmp_path, monkeypatch):
    program = compiled("names.c")
    whole, bare = load(program), stripped(program, tmp_path)
    id = whole.build_id
    names = {"build-id": f".build-id/{id[:2]}/{id[2:]}.debug", "debuginfod": f"{id}/debuginfo"}
    path = tmp_path / names.get(layout, "unstripped")
    path.parent.mkdir(parents=True, exist_ok=True)
    folders = [path if layout == "file" else tmp_path]
    if layout == "variable":
        monkeypatch.setenv("PINBALL_DEBUG_PATH", f"{tmp_path}/missing::{folders.pop()}")

    shutil.copy(compiled("shapes.cc", "g++"), path)
    assert not load(program, bare, folders).find("main")

    tool("objcopy", "--only-keep-debug", program, path)
    image = load(program, bare, folders)
    assert image.symbols() == whole.symbols()
    code = code_of(whole)[:400]
    assert all_sources(image, code) == all_sources(whole, code)


def test_paths_from_an_image_are_never_opened(compiled, tmp_path, monkeypatch):
    program = compiled("names.c")
    monkeypatch.chdir(tmp_path)
    shutil.copy(program, "debug")
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/debug", program, "linked")
    file = open_bytes(Path("linked").read_bytes(), name=str(tmp_path / "debug"))
    image = file.place(BIAS + PAGE, PAGE)
    assert image.find("puts@plt") and not image.find("main")
    assert len(image.line_table().start) == 0


def test_files_shared_by_dwz(compiled, tmp_path):
    program = compiled("shapes.cc", "g++")
    copies = [Path(shutil.copy(program, tmp_path / name)) for name in "ab"]
    shared = tmp_path / "debug/.dwz/x86_64-linux-gnu/shapes.debug"
    shared.parent.mkdir(parents=True)
    tool("dwz", "-m", shared, *copies)
    code = code_of(load(program))
    expected = all_sources(load(program), code)
    assert all_sources(load(copies[0], folders=[tmp_path / "debug"]), code) == expected
    # The program has the file's path, but that is not to be followed.
    alone = all_sources(load(copies[0]), code)
    assert alone != expected
    assert [[s.line for s in row] for row in alone] == [[s.line for s in row] for row in expected]


def test_embedded_symbols(compiled, tmp_path):
    program = compiled("names.c")
    tool("objcopy", "--only-keep-debug", program, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    section = f".gnu_debugdata={tmp_path}/mini.xz"
    tool("objcopy", "--strip-all", "--add-section", section, program, tmp_path / "small")
    assert load(tmp_path / "small").symbols() == load(program).symbols()


class Step(NamedTuple):
    expected: list[int]
    in_handler: Registers
    stepped: Registers
    memory: list[tuple[int, bytes]]


class Stacks(NamedTuple):
    files: list[tuple[str, bytes, int, int]]
    generated: range
    steps: list[Step]

    def symbols(self, change=lambda name, data: data):
        return Symbols(
            open_bytes(change(name, data), name).place(address, offset)
            for name, data, address, offset in self.files
        )


def reader(regions):
    """Reads whole pages, in which what was not dumped is zero."""

    def read(address, size):
        for start, data in regions:
            if start - size < address < start + len(data):
                padding, skipped = bytes(max(start - address, 0)), max(address - start, 0)
                return (padding + data[skipped : skipped + size]).ljust(size, b"\0")[:size]
        return None

    return read


def context_registers(data):
    names = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip rflags"
    values = dict(zip(names.split(), struct.unpack_from("<18Q", data), strict=True))
    return Registers(**values, fs_base=0, gs_base=0)


@functools.cache
def stacks(program):
    result = run(program, cwd=program.parent)
    assert result.returncode == 0
    pieces, at = [], 0
    while at < len(result.stdout):
        address, size = struct.unpack_from("<QQ", result.stdout, at)
        at += 16 + size
        pieces.append((address, result.stdout[at - size : at]))
    (_, maps), (_, vdso), generated, *pieces = pieces
    files, code = [], [generated]
    for row in re.findall(r"(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*|\[vdso])", maps.decode()):
        start, end, offset = (int(number, 16) for number in row[:3])
        data = vdso if row[3] == "[vdso]" else Path(row[3]).read_bytes()
        files.append((row[3], data, start, offset))
        code.append((start, data[offset : offset + end - start]))
    steps = []
    for at in range(0, len(pieces), 5):
        (_, trace), (_, own), (_, stepped), *memory = pieces[at : at + 5]
        expected = np.frombuffer(trace, np.uint64).tolist()
        registers = context_registers(own), context_registers(stepped)
        steps.append(Step(expected, *registers, memory + code))
    return Stacks(files, range(generated[0], generated[0] + PAGE), steps)


def names_at(symbols, step):
    frames = unwind(symbols, step.stepped, reader(step.memory), 64)
    return [symbols.locate(f.pc - bool(depth)).name for depth, f in enumerate(frames)]


@pytest.mark.parametrize(
    "command, has_sections",
    [
        ("gcc", True),
        ("gcc", False),
        ("gcc -O0", True),
        ("gcc -static", True),
        ("gcc -static", False),
        ("clang -fuse-ld=lld", True),
    ],
)
def test_unwinding_agrees_with_glibc_at_every_instruction(compiled, command, has_sections):
    dump = stacks(compiled("stacks.c", command))
    symbols = dump.symbols(lambda name, data: data if has_sections else without_sections(data))
    assert len(dump.steps) > 400
    for expected, in_handler, stepped, memory in dump.steps:
        read = reader(memory)
        frames = unwind(symbols, stepped, read, 64)
        pcs = [frame.pc for frame in frames]
        # glibc gives up at code without unwinding information.
        is_whole = symbols.locate(expected[-1]).image and len(expected) > 3
        assert (pcs if is_whole else pcs[: len(expected) - 2]) == expected[2:]
        for frame, caller in zip(frames, frames[1:], strict=False):
            assert read(frame.cfa - 8, 8) == struct.pack("<Q", caller.pc)
        assert frames[-1].cfa == 0
        handler, trampoline, *rest = unwind(symbols, in_handler, read, 64)
        assert (handler.is_signal, trampoline.is_signal) == (False, True)
        assert (trampoline.pc, rest) == (expected[1], frames)


def test_generated_code_is_unwound_by_frame_pointers(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    steps = [step for step in dump.steps if step.expected[-1] in dump.generated]
    assert sum(step.stepped.rip in dump.generated for step in steps) == 6
    for step in steps:
        names = names_at(symbols, step)
        callers = names[names.index("through_generated") :]
        assert len(names) - len(callers) == (1 if step.stepped.rip in dump.generated else 2)
        assert (callers[1], callers[-1]) == ("main", "_start")


def test_debug_frame_serves_without_eh_frame(compiled):
    dump = stacks(compiled("stacks.c", "gcc -fno-asynchronous-unwind-tables"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    assert names_at(symbols, step)[:7] == ["leaf", "realigned", *["recursive"] * 4, "main"]


def test_backtraces(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    frames = backtrace(symbols, step.stepped, reader(step.memory), 8)
    assert [(frame.function, frame.inlined) for frame in frames] == [
        ("leaf", False),
        ("inlined", True),
        ("realigned", False),
        *[("recursive", False)] * 4,
        ("main", False),
    ]
    for frame in frames[1], frames[2], frames[7]:
        line = line_of("stacks.c", frame.function)
        assert str(frame) == f"{frame.function} at stacks.c:{line} (stacks)"
    # What a signal interrupts at its first instruction must not be looked up one byte earlier.
    from_handler = backtrace(symbols, step.in_handler, reader(step.memory), 10)
    assert {tuple(frames)} == {tuple(from_handler[2:])}

    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "finish")
    frames = backtrace(symbols, step.stepped, reader(step.memory), 3)
    assert [frame.function for frame in frames] == ["finish", "last_call", "main"]


def test_a_call_through_a_null_pointer_shows_its_caller(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    crashed = step._replace(stepped=step.stepped._replace(rip=0))
    assert names_at(symbols, crashed) == ["0x0", *names_at(symbols, step)[1:]]


def test_garbage_on_the_stack_ends_a_backtrace(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    chance = random.Random(0)
    for step in chance.sample(dump.steps, 200):
        values = [0, 2**64 - 1, *step.expected, *step.stepped]
        start, stack = step.memory[1]
        garbage = np.array(chance.choices(values, k=len(stack) // 8), np.uint64).tobytes()
        frames = unwind(symbols, step.stepped, reader([(start, garbage), *step.memory[2:]]), 50)
        assert frames[0].pc == step.stepped.rip and len(frames) <= 50


def use_everything(image, addresses):
    """Asks all that can be asked, checks that the answers are well formed, and counts symbols."""
    symbols = Symbols([image])
    everything = image.symbols()
    assert all(0 <= symbol.address < 2**64 and symbol.size >= 0 for symbol in everything)
    assert image.build_id is None or bytes.fromhex(image.build_id)
    assert all(start < end for start, end in image._function_extents("main"))
    assert all(symbol in everything for symbol in image.find("shapes::twice"))
    starts, is_stub = function_starts(symbols)
    table = image.line_table()
    assert len(starts) == len(is_stub) and (table.file < len(table.files)).all()
    read = reader([(PAGE, np.array(addresses * 9, np.uint64).tobytes())])
    for address in addresses:
        registers = Registers(*[PAGE] * 20)._replace(rip=address)
        frames = backtrace(symbols, registers, read, 9)
        assert frames[0].pc == address and all(map(str, frames))
        image._extent_at(address)
    return len(everything)


def corrupt(data, places, chance):
    data = bytearray(data)
    for start, size in chance.sample(places, chance.randint(1, 3)):
        for _ in range(chance.randint(1, 6)):
            width = chance.choice([1, 1, 2, 4, 8])
            top = 256**width
            value = chance.choice([0, 1, top - 1, top // 2, top // 2 - 1, chance.randrange(top)])
            at = (start + chance.randrange(size)) & -width
            data[at : at + width] = value.to_bytes(width, "little")
    if chance.random() < 0.1:
        data = data[: chance.randrange(len(data))]
    return without_sections(bytes(data)) if chance.random() < 0.1 else bytes(data)


@pytest.mark.parametrize(
    "source, command", [("names.c", "gcc"), ("shapes.cc", "clang++ -gdwarf-5")]
)
def test_corrupted_files_raise_nothing(compiled, source, command, seeds=range(150)):
    program = compiled(source, command)
    data = program.read_bytes()
    places = [(s.sh_offset, s.sh_size) for s in sections(program).values() if s.sh_size]
    headers_at = int.from_bytes(data[40:48], "little")
    places += [(0, 64), (64, 700), (headers_at, len(data) - headers_at)] * 3
    addresses = [s.address + s.size // 2 for s in load(program).symbols() if s.kind != "variable"]
    with_symbols = 0
    for seed in seeds:
        print("seed", seed)
        if image := load(program, corrupt(data, places, random.Random(seed))):
            with_symbols += use_everything(image, addresses) > 0
    assert with_symbols > len(seeds) / 2


@contextlib.contextmanager
def cheaply():
    tracemalloc.start()
    start = time.process_time()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 100e6
        assert time.process_time() - start < 10
    finally:
        tracemalloc.stop()


def with_contents(program, name, contents, flags=0):
    """The file, with a section's header changed to point at new contents."""
    data = bytearray(program.read_bytes())
    header = int.from_bytes(data[40:48], "little") + 64 * list(sections(program)).index(name)
    struct.pack_into("<QQQQ", data, header + 8, flags, 0, len(data), len(contents))
    return bytes(data + contents)


def test_overlapping_names_are_cheap(compiled, tmp_path):
    program = compiled("names.c")
    main = load(program).find("main")[0].address
    entries = b"".join(struct.pack("<IBBHQQ", i, 0x12, 0, 1, main - BIAS, 1) for i in range(2000))
    (tmp_path / "half").write_bytes(with_contents(program, ".symtab", entries))
    image = load(program, with_contents(tmp_path / "half", ".strtab", b"x" * 500_000))
    with cheaply():
        assert use_everything(image, [main])


def test_a_compressed_bomb_is_cheap(compiled):
    program = compiled("names.c")
    size = 120_000_000
    bomb = struct.pack("<IIQQ", 1, 0, size, 1) + zlib.compress(bytes(size), 1)
    image = load(program, with_contents(program, ".debug_info", bomb, flags=0x800))
    with cheaply():
        assert all_sources(image, [image.find("main")[0].address]) == [()]


def test_endless_empty_directories_are_cheap(compiled):
    program = compiled("names.c")
    header = struct.pack("<IHBBI6B", 99, 5, 8, 0, 80, 1, 1, 1, 0, 14, 1)
    image = load(program, with_contents(program, ".debug_line", header + b"\0\xff\xff\xff\xff\x7f"))
    with cheaply():
        assert all_sources(image, [image.find("main")[0].address]) == [(("main", "", 0),)]


def test_a_name_that_would_explode_stays_mangled(compiled, tmp_path):
    numbers = [np.base_repr(number, 36) for number in range(60)]
    raw = "_Z5SZZZ_1aIiiE" + "".join(f"S_IS{number}_S{number}_E" for number in numbers)
    assert [s.name for s in renamed(compiled("names.c"), tmp_path, raw).find(raw)] == [raw]
