"""Measures `pinball wcet`: its limits' coverage, its verdicts, and its speed on a large file."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from harness import find_pinball
from scipy import signal, stats

from replay import wcet

Random = np.random.Generator
PROBABILITIES = 1e-3, 1e-6, 1e-9
TAILS: dict[str, Any] = {
    "light: exponential": stats.expon(),
    "light: Gumbel": stats.gumbel_r(),
    "light: normal": stats.norm(),
    "light: gamma(4)": stats.gamma(4),
    "bounded: uniform": stats.uniform(),
    "bounded: beta(2, 5)": stats.beta(2, 5),
    "heavy: lognormal(0.4)": stats.lognorm(0.4),
    "heavy: Pareto(4)": stats.pareto(4),
    "heavy: Student(4)": stats.t(4),
}


def bursts(random: Random, count: int) -> Any:
    """Five slow samples in a row, about once in 250."""
    disturbed = np.convolve(random.random(count) < 1 / 250, np.ones(5), "same")
    return random.gumbel(size=count) + 5 * disturbed


FAULTS: dict[str, Callable[[Random, int], Any]] = {
    "drift by one scale": lambda r, n: r.gumbel(size=n) + np.linspace(0, 1, n),
    "step of half a scale": lambda r, n: r.gumbel(size=n) + (np.arange(n) > n / 2) / 2,
    "spread that doubles": lambda r, n: r.normal(size=n) * np.linspace(1, 2, n),
    "AR(1) of 0.3": lambda r, n: signal.lfilter([1], [1, -0.3], r.normal(size=n)),
    "maxima in pairs": lambda r, n: np.maximum(
        *np.lib.stride_tricks.sliding_window_view(r.gumbel(size=n + 1), n)
    ),
    "rare bursts": bursts,
    "one outlier, at 40 scales": lambda r, n: np.insert(r.gumbel(size=n - 1), n // 3, 40),
    "every 50th slow": lambda r, n: r.gumbel(size=n) + 5 * (np.arange(n) % 50 == 49),
}
READ_WITH_CSV = """
import csv, sys, time
started = time.perf_counter()
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    for row in csv.reader(file, delimiter=sys.argv[2]):
        pass
print(time.perf_counter() - started)
"""
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
assert subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL) in (0, 1)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seeded(name: str, count: int) -> Random:
    return np.random.default_rng([zlib.crc32(name.encode()), count])


def trials(name: str, count: int, series: int, method: Any) -> tuple[list[str], Counter[str]]:
    """The cells of a row, and the checks that failed."""
    random, tail = seeded(name, count), TAILS[name]
    figures, failures, rejected = [], Counter[str](), 0
    for _ in range(series):
        found = wcet.analyse(tail.rvs(count, random_state=random), PROBABILITIES, method=method)
        figures.append([(each.value, each.upper) for each in found.bounds])
        failures.update(key for key, check in found.tests.items() if check.passed is False)
        rejected += not found.trustworthy
    values, limits = np.array(figures, np.float64).transpose(2, 0, 1) / tail.isf(PROBABILITIES)
    cells = [f"{share:.0%}" for share in (limits >= 1).mean(axis=0)]
    cells += [f"{np.median(each[:, -1]):.2f}" for each in (values, limits)]
    return [*cells, f"{rejected / series:.1%}"], failures


def coverage(options: argparse.Namespace) -> Iterator[str]:
    yield "| Tail | Samples | Covers 1e-3 | 1e-6 | 1e-9 | Bound | Limit | Rejected |"
    yield "|-|-:|-:|-:|-:|-:|-:|-:|"
    failures: Counter[str] = Counter()
    for name, count in itertools.product(TAILS, options.sizes):
        cells, failed = trials(name, count, options.trials, options.method)
        failures += failed
        yield f"| {name} | {count:,} | {' | '.join(cells)} |"
    total = len(TAILS) * len(options.sizes) * options.trials
    yield f"\nFailed checks in {total:,} sound series: {dict(failures)}"


def methods(options: argparse.Namespace) -> Iterator[str]:
    yield "| Method | Tail | Covers 1e-3 | 1e-6 | 1e-9 | Bound | Limit | Rejected |"
    yield "|-|-|-:|-:|-:|-:|-:|-:|"
    names = "light: exponential", "bounded: beta(2, 5)", "heavy: lognormal(0.4)", "heavy: Pareto(4)"
    for method, name in itertools.product(("gev", "gumbel", "cv"), names):
        cells, _ = trials(name, 2000, max(1, options.trials // 3), method)
        yield f"| `{method}` | {name} | {' | '.join(cells)} |"


def verdicts(options: argparse.Namespace) -> Iterator[str]:
    yield f"| Rejected | {' | '.join(f'{count:,} samples' for count in options.sizes)} |"
    yield "|-|" + "-:|" * len(options.sizes)
    for name, draw in FAULTS.items():
        cells = []
        for count in options.sizes:
            random, series = seeded(name, count), max(1, options.trials // 6)
            found = (
                wcet.analyse(draw(random, count), method=options.method) for _ in range(series)
            )
            cells.append(f"{sum(not each.trustworthy for each in found) / series:.0%}")
        yield f"| {name} | {' | '.join(cells)} |"


def against_scipy(options: argparse.Namespace) -> Iterator[str]:
    """How often SciPy's own fit is clearly less likely, or has a shape that means nothing."""
    yield "| Tail | Model | SciPy's fit is less likely | Its shape is below -1 |"
    yield "|-|-|-:|-:|"
    series = max(1, options.trials // 10)
    methods: tuple[Literal["gpd", "gev"], ...] = "gpd", "gev"
    for name, method in itertools.product(("light: Gumbel", "bounded: uniform"), methods):
        random, worse, runaway = seeded(name, 0), 0, 0
        for _ in range(series):
            cycles = 25_000 + 200 * TAILS[name].rvs(2000, random_state=random)
            size = 40 if method == "gev" else None
            fit = wcet.analyse(cycles, method=method, block_size=size).fit
            assert fit
            if size:
                points = cycles.reshape(-1, size).max(axis=1)
                theirs = stats.genextreme.fit(points)
                cost, shape = stats.genextreme.nnlf(theirs, points), -theirs[0]
            else:
                points = cycles[cycles > fit.location]
                theirs = stats.genpareto.fit(points, floc=fit.location)
                cost, shape = stats.genpareto.nnlf(theirs, points), theirs[0]
            worse += cost > fit.negative_log_likelihood + 1
            runaway += shape < -1
        yield f"| {name} | {method} | {worse / series:.0%} | {runaway / series:.0%} |"


def printed(program: str, *words: str | Path) -> list[float]:
    return list(
        map(float, subprocess.check_output([sys.executable, "-c", program, *words]).split())
    )


def speed(_: argparse.Namespace) -> Iterator[str]:
    texts = [f"{value:.3f}" for value in seeded("speed", 0).gumbel(1000, 20, 10**6)]
    launch = "{0}000,{1},{0},64,1,1,256,1,1,NVIDIA A100 (0),kernel_{2}"
    files: dict[str, tuple[str, str, Callable[[int, str], str]]] = {
        "one column": (",", "time", lambda row, text: text),
        "semicolons, decimal commas, units": (
            ";",
            "Run;Time",
            lambda row, text: f"{row};{text.replace('.', ',')} µs",
        ),
        "Nsight Systems, four kernels": (
            ",",
            "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Device,Name",
            lambda row, text: launch.format(row + 1, text.replace(".", ""), row % 4),
        ),
    }
    yield "| A million samples | `csv` module | `pinball wcet` | Ratio | Memory |"
    yield "|-|-:|-:|-:|-:|"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.csv")
        for name, (delimiter, heading, line) in files.items():
            rows = map(line, range(len(texts)), texts)
            path.write_text("\n".join([heading, *rows]), encoding="utf-8")
            [reading] = printed(READ_WITH_CSV, path, delimiter)
            seconds, kibibytes = printed(MEASURE, find_pinball(), "wcet", path)
            figures = f"{seconds / reading:.1f}x | {kibibytes * 1024 / 1e6:.0f} MB"
            yield f"| {name} | {reading:.2f} s | {seconds:.2f} s | {figures} |"


def main() -> None:
    parts = {each.__name__: each for each in (coverage, methods, verdicts, against_scipy, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--trials", type=int, default=150, help="series for each row")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000], metavar="N")
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            for line in part(options):
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
