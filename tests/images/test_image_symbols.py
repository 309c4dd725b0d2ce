"""Symbols, against binutils."""

import gc
import os
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from images.loading import (
    BIAS,
    PAGE,
    all_sources,
    load,
    nm,
    open_bytes,
    reader,
    renamed,
    sections,
    stripped,
    tool,
    without_sections,
)

from replay._events import Registers
from replay._images import Symbols, backtrace, function_starts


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
