"""Opens files as images, and asks other tools about them."""

import subprocess
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from support import require

from replay._images import ElfFile, Symbols

SOURCES = Path(__file__).parent
BIAS = 0x7F12_3456_0000
PAGE = 4096


def tool(name, *words, stdin=None):
    result = subprocess.run(
        [require(name), *map(str, words)], input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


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


def reader(regions):
    """Reads whole pages, in which what was not dumped is zero."""

    def read(address, size):
        for start, data in regions:
            if start - size < address < start + len(data):
                padding, skipped = bytes(max(start - address, 0)), max(address - start, 0)
                return (padding + data[skipped : skipped + size]).ljust(size, b"\0")[:size]
        return None

    return read


def renamed(program, folder, name):
    tool("objcopy", "--redefine-sym", f"checked={name}", program, folder / "renamed")
    return load(folder / "renamed")
