"""Real programs with varied inputs. At the scale 1, each runs over 50 billion instructions."""

import itertools
import random
from collections.abc import Callable
from pathlib import Path

from harness import SYSTEM_PYTHON, Command
from workloads import PROGRAMS, c_function, compiler, orders_script, tool


def write_archive(path: Path, size: float) -> None:
    """Equal parts of headers, machine code, scripts and a table, each in two stretches."""
    choose = random.Random(0)
    table = "".join(
        f"{row},{choose.gauss(50, 9):.3f},{choose.choice(['north', 'south', 'east'])}\n"
        for row in range(int(size / 80))
    ).encode()
    kinds = [
        itertools.cycle(each.read_bytes() for each in sorted(paths) if each.is_file())
        for paths in (
            Path("/usr/include").rglob("*.h"),
            [Path(compiler())],
            [*Path("/usr/lib").glob("python3*/*.py"), *Path("/usr/share/perl").rglob("*.pm")],
        )
    ]
    kinds.append(itertools.cycle([table]))
    rests = [bytearray() for _ in kinds]
    stretch = int(size / 8)
    with path.open("wb") as archive:
        for pieces, rest in [*zip(kinds, rests, strict=True)] * 2:
            while len(rest) < stretch:
                rest += next(pieces)
            archive.write(rest[:stretch])
            del rest[:stretch]


def gzip(folder: Path, scale: float) -> Command:
    write_archive(folder / "archive", 125e6 * scale)
    return [tool("gzip"), "-9", "--stdout", "--no-name", "archive"]


def xz(folder: Path, scale: float) -> Command:
    write_archive(folder / "archive", 40e6 * scale)
    return [tool("xz"), "--threads=1", "--stdout", "archive"]


def python(folder: Path, scale: float) -> Command:
    return [tool(SYSTEM_PYTHON), "-I", PROGRAMS / "survey.py", str(int(7.0e6 * scale))]


def perl(folder: Path, scale: float) -> Command:
    return [tool("perl"), PROGRAMS / "survey.pl", str(int(3.3e6 * scale))]


QUERIES = """
CREATE INDEX orders_by_note ON orders (note, amount);
SELECT sum(total) FROM (SELECT sum(amount) OVER (PARTITION BY customer ORDER BY id) AS total
                        FROM orders WHERE id % 2);
SELECT length(json_group_array(json_object('id', id, 'note', note))) FROM orders WHERE id % 4 = 0;
DELETE FROM orders WHERE amount % 5 = 0;
SELECT max(date(amount * 86400, 'unixepoch')), avg(amount * 1.19) FROM orders;
"""


def sqlite(folder: Path, scale: float) -> Command:
    (folder / "orders.sql").write_text(orders_script(int(1_700_000 * scale)) + QUERIES)
    return [tool("sqlite3"), "-batch", ":memory:", ".read orders.sql"]


def c_stencil(choose: random.Random, number: int) -> str:
    terms = " + ".join(
        f"{choose.random():.3f} * in[i + {choose.randrange(3)}][j + {choose.randrange(3)}]"
        for _ in range(choose.randint(2, 12))
    )
    return f"""
void stencil{number}(int n, double out[restrict n][n], double in[restrict n][n])
{{
    for (int i = 0; i < n - 2; i++) for (int j = 0; j < n - 2; j++) out[i][j] = {terms};
}}"""


def c_automaton(choose: random.Random, number: int) -> str:
    count = choose.randint(5, 60)
    states = " ".join(
        f"s{state}: if (*p++ == {choose.randrange(128)}) goto s{choose.randrange(count)};"
        f" if (!*p) return sum; sum += p[{choose.randrange(4)}] << {choose.randrange(9)};"
        for state in range(count)
    )
    return f"\nlong scan{number}(const char *p) {{ long sum = 0; {states} return -sum; }}"


def cc1(folder: Path, scale: float) -> Command:
    choose, count = random.Random(0), max(int(140 * scale), 1)
    kinds = c_function, c_stencil, c_automaton
    text = "".join(kind(choose, number) for kind in kinds for number in range(count))
    (folder / "unit.c").write_text(text)
    return [compiler(), "-quiet", "-O3", "-w", "unit.c", "-o", "-"]


LONG: dict[str, Callable[[Path, float], Command]] = {
    "xz": xz,
    "cc1": cc1,
    "python3": python,
    "perl": perl,
    "sqlite3": sqlite,
    "gzip": gzip,
}
