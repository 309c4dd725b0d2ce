"""Builds the programs that are single-stepped."""

import subprocess
from pathlib import Path

from support import require

ORACLE = Path(__file__).parent
HAND_WRITTEN = sorted((ORACLE / "programs").glob("*.s"))
ARITHMETIC_FLAGS_AND_DF = 0xCD5

# The code cache lies just under 2 GB, so a high program's operands are out of its reach.
HIGH = "-Wl,-Ttext-segment=0x123400000000"
WRITABLE = f"-T{ORACLE / 'writable.ld'}"
LAYOUTS = {"low": [], "high": [HIGH], "writable": [WRITABLE], "high-writable": [HIGH, WRITABLE]}


def assemble(source: Path, directory: Path, layout: str) -> Path:
    program = directory / source.stem
    flags = ["-nostdlib", "-static", "-no-pie", f"-I{ORACLE / 'programs'}", *LAYOUTS[layout]]
    result = subprocess.run(
        [require("gcc"), *flags, "-o", program, source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return program


def extents_of(program: Path) -> dict[str, range]:
    """The addresses that each symbol covers, according to nm."""
    listing = subprocess.check_output([require("nm"), "-P", "--defined-only", program], text=True)
    extents = {}
    for name, _, address, *size in map(str.split, listing.splitlines()):
        start = int(address, 16)
        extents[name] = range(start, start + int(size[0] if size else "0", 16))
    return extents


def symbols_of(program: Path) -> dict[str, int]:
    return {name: extent.start for name, extent in extents_of(program).items()}
