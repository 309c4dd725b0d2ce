"""Source lines and debug files, against LLVM."""

import json
import lzma
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from images.loading import (
    BIAS,
    PAGE,
    SOURCES,
    all_sources,
    code_of,
    line_of,
    load,
    open_bytes,
    reader,
    stripped,
    tool,
)

from replay._events import Registers
from replay._images import Symbols, backtrace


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
