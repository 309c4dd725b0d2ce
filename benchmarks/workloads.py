"""The programs that are measured. Each function writes its input and returns its command.

The work is in proportion to `scale`.
"""

import itertools
import math
import random
import shutil
import string
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import SYSTEM_PYTHON, Command

PROGRAMS = Path(__file__).parent / "programs"


class NotInstalled(SystemExit):
    def __init__(self, program: str) -> None:
        super().__init__(f"the benchmarks need {program}, which is not installed")
        self.program = program


def tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise NotInstalled(name)


def scaled(count: int, scale: float) -> int:
    return max(round(count * scale), 1)


def interpreter() -> str:
    return shutil.which(SYSTEM_PYTHON) or sys.executable


def compiler() -> str:
    return subprocess.check_output([tool("gcc"), "-print-prog-name=cc1"], text=True).strip()


def compiled(name: str, folder: Path) -> Path:
    program = folder / name
    command: Command = [tool("gcc"), "-O2", "-pthread", "-o", program, PROGRAMS / f"{name}.c"]
    subprocess.run(command, check=True)
    return program


def gzip(folder: Path, scale: float) -> Command:
    """Tight loops, with few calls."""
    choose = random.Random(0)
    letters = string.ascii_lowercase
    words = ["".join(choose.choices(letters, k=choose.randint(2, 10))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    text = " ".join(choose.choices(words, weights, k=scaled(6_000_000, scale)))
    (folder / "words.txt").write_text(text)
    return [tool("gzip"), "--stdout", "--no-name", "words.txt"]


def python(folder: Path, scale: float) -> Command:
    """An indirect jump every few instructions."""
    return [interpreter(), PROGRAMS / "loop.py", str(scaled(200_000, scale))]


def orders_script(orders: int) -> str:
    script = (PROGRAMS / "orders.sql").read_text().replace("600000", "ORDERS")
    return script.replace("50000", str(math.ceil(orders / 12))).replace("ORDERS", str(orders))


def sqlite(folder: Path, scale: float) -> Command:
    """Short functions, and a bytecode interpreter."""
    (folder / "orders.sql").write_text(orders_script(scaled(600_000, scale)))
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


def cc1(folder: Path, scale: float) -> Command:
    """Megabytes of code, little of it hot."""
    choose = random.Random(0)
    functions = (c_function(choose, number) for number in range(scaled(200, scale)))
    (folder / "unit.c").write_text("".join(functions))
    return [compiler(), "-quiet", "-O2", "-w", "unit.c", "-o", "-"]


def reader(folder: Path, scale: float) -> Command:
    """Reads 2 GiB that compress only to half, so the writer is slower than the program."""
    (folder / "digits.txt").write_text(random.Random(0).randbytes(32 << 20).hex())
    return [compiled("reader", folder), "digits.txt", str(scaled(32, scale))]


def repeated(paths: list[Path], scale: float) -> list[Path]:
    return list(itertools.islice(itertools.cycle(sorted(paths)), scaled(len(paths), scale)))


def tar(folder: Path, scale: float) -> Command:
    """Little but system calls."""
    headers = Path("/usr/include")
    names = (path.name for path in repeated(list(headers.iterdir()), scale))
    # Without --hard-dereference, a file that comes up again is stored as a link and not read.
    return [tool("tar"), "--hard-dereference", "-cf", "headers.tar", "-C", headers, *names]


def make(folder: Path, scale: float) -> Command:
    """Many short processes, whose time goes to translation."""
    sources = repeated(list((PROGRAMS.parent / "bugs").glob("*.c")), scale)
    rules = (
        f"all: {number}.o\n{number}.o: {source}\n\t$(CC) -O2 -w -c -o $@ $<\n"
        for number, source in enumerate(sources)
    )
    (folder / "Makefile").write_text("".join(rules))
    return [tool("make"), "-s", "-B", "-j2"]


def python_start(folder: Path, scale: float) -> Command:
    """Fixed costs alone, at any scale."""
    return [interpreter(), "-c", "pass"]


def two_processes(folder: Path, scale: float) -> Command:
    """Both are busy, and they share nothing."""
    return ["/bin/sh", "-c", '"$@" >/dev/null & "$@"; wait', "sh", *python(folder, scale)]


def threads(folder: Path, scale: float) -> Command:
    return [compiled("threads", folder), str(scaled(100, scale))]


def processes(folder: Path, scale: float) -> Command:
    script = f"i=0; while [ $i -lt {scaled(100, scale)} ]; do /bin/true; i=$((i + 1)); done"
    return ["/bin/sh", "-c", script]


def server(folder: Path, scale: float) -> Command:
    return [interpreter(), PROGRAMS / "server.py", str(scaled(2500, scale))]


def node(folder: Path, scale: float) -> Command:
    return [tool("node"), PROGRAMS / "words.js", str(scaled(6_000_000, scale))]


def java(folder: Path, scale: float) -> Command:
    subprocess.run([tool("javac"), "-d", folder, PROGRAMS / "Words.java"], check=True)
    return [tool("java"), "Words", str(scaled(10_000_000, scale))]


@dataclass(frozen=True)
class Workload:
    title: str
    prepare: Callable[[Path, float], Command]
    target: float | None = None  # the most that recording and replay may take, against native


COMPUTE = {
    "gzip": Workload("gzip", gzip, target=2),
    "python": Workload("python", python, target=2),
    "sqlite3": Workload("sqlite3", sqlite, target=2),
    "cc1": Workload("cc1", cc1, target=2),
}
COMPUTE_MEAN_TARGET = 1.5

OTHERS = {
    "tar": Workload("tar", tar, target=2.5),
    "make": Workload("`make -j2`", make, target=5),
    "start": Workload("`python3 -c pass`", python_start, target=20),
    "pair": Workload("two Python loops", two_processes),
    "threads": Workload("100 threads", threads),
    "server": Workload("a loopback server", server),
    "node": Workload("node", node),
    "java": Workload("java", java),
}

ALL = {**COMPUTE, **OTHERS, "processes": Workload("100 processes", processes)}
