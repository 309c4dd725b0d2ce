"""The programs that are measured. Each function writes its input and returns its command."""

import random
import shutil
import string
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import SYSTEM_PYTHON, Command

PROGRAMS = Path(__file__).parent / "programs"


def tool(name: str) -> str:
    return shutil.which(name) or sys.exit(f"the benchmarks need {name}, which is not installed")


def compiled(name: str, folder: Path) -> Path:
    program = folder / name
    command: Command = [tool("gcc"), "-O2", "-pthread", "-o", program, PROGRAMS / f"{name}.c"]
    subprocess.run(command, check=True)
    return program


def gzip(folder: Path) -> Command:
    """Tight loops, with few calls."""
    choose = random.Random(0)
    letters = string.ascii_lowercase
    words = ["".join(choose.choices(letters, k=choose.randint(2, 10))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    (folder / "words.txt").write_text(" ".join(choose.choices(words, weights, k=6_000_000)))
    return [tool("gzip"), "--stdout", "--no-name", "words.txt"]


def python(folder: Path) -> Command:
    """An indirect jump every few instructions."""
    return [shutil.which(SYSTEM_PYTHON) or sys.executable, PROGRAMS / "loop.py"]


def sqlite(folder: Path) -> Command:
    """Short functions, and a bytecode interpreter."""
    shutil.copy(PROGRAMS / "orders.sql", folder)
    return [tool("sqlite3"), "-batch", ":memory:", ".read orders.sql"]


def c_function(choose: random.Random, number: int) -> str:
    def expression(depth: int) -> str:
        if depth == 0:
            return choose.choice(["a", "b", "i", "v[i]", "v[n - i]", str(choose.randrange(1, 99))])
        return f"({expression(depth - 1)} {choose.choice('+-*^&|')} {expression(depth - 1)})"

    callee = f"f{choose.randrange(number)}(v, n / 2, b, a)" if number else "1"
    cases = " ".join(f"case {case}: a += {expression(2)}; break;" for case in range(5))
    return f"""
unsigned f{number}(unsigned *v, unsigned n, unsigned a, unsigned b)
{{
    for (unsigned i = 0; i < n; i++) {{
        if ({expression(2)} > {expression(1)}) v[i] = {expression(3)}; else b ^= {callee};
        switch (v[i] % 7) {{ {cases} }}
        while (b > {choose.randrange(9, 999)}) b = b / 3 + ({expression(1)} & 1);
    }}
    return a + b;
}}"""


def cc1(folder: Path) -> Command:
    """Megabytes of code, little of it hot."""
    choose = random.Random(0)
    (folder / "unit.c").write_text("".join(c_function(choose, number) for number in range(200)))
    compiler = subprocess.check_output([tool("gcc"), "-print-prog-name=cc1"], text=True).strip()
    return [compiler, "-quiet", "-O2", "-w", "unit.c", "-o", "-"]


def reader(folder: Path) -> Command:
    """Reads 2 GiB that compress only to half, so the writer is slower than the program."""
    (folder / "digits.txt").write_text(random.Random(0).randbytes(32 << 20).hex())
    return [compiled("reader", folder), "digits.txt", "32"]


def tar(folder: Path) -> Command:
    """Little but system calls."""
    return [tool("tar"), "--hard-dereference", "-cf", "headers.tar", "-C", "/usr", "include"]


def make(folder: Path) -> Command:
    """Many short processes, whose time goes to translation."""
    bugs = PROGRAMS.parent / "bugs"
    targets = " ".join(f"{source.stem}.o" for source in sorted(bugs.glob("*.c")))
    (folder / "Makefile").write_text(f"VPATH={bugs}\nCFLAGS=-O2 -w\nall: {targets}\n")
    return [tool("make"), "-s", "-B", "-j2"]


def two_processes(folder: Path) -> Command:
    """Both are busy, and they share nothing."""
    return ["/bin/sh", "-c", '"$@" >/dev/null & "$@"; wait', "sh", *python(folder)]


def java(folder: Path) -> Command:
    subprocess.run([tool("javac"), "-d", folder, PROGRAMS / "Words.java"], check=True)
    return [tool("java"), "Words"]


OTHERS: dict[str, Callable[[Path], Command]] = {
    "tar": tar,
    "`make -j2`": make,
    "`python3 -c pass`": lambda folder: [python(folder)[0], "-c", "pass"],
    "two Python loops": two_processes,
    "100 threads": lambda folder: [compiled("threads", folder), "100"],
    "a loopback server": lambda folder: [python(folder)[0], PROGRAMS / "server.py"],
    "node": lambda _: [tool("node"), PROGRAMS / "words.js"],
    "java": java,
}

SPEED: dict[str, Callable[[Path], Command]] = {
    "gzip": gzip,
    "python": python,
    "sqlite3": sqlite,
    "cc1": cc1,
}
