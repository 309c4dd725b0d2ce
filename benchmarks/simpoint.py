"""Measures the error of `pinball simpoint` on real programs, and its cost on long runs."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import Command, Outcome, find_pinball, last_words, run
from long_workloads import LONG
from tables import hardware, heading, megabytes, row, seconds

LEAST_INSTRUCTIONS = 50e9
FILE_SIZE = 375e6
TRILLION_SCALE = 20
TIMEOUT = 3600


def succeed(command: Command, folder: Path, watch_memory: bool = False) -> Outcome:
    outcome = run(command, folder / "log", timeout=TIMEOUT, cwd=folder, watch_memory=watch_memory)
    if outcome.status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{last_words(outcome)}")
    return outcome


def record(command: Command, folder: Path) -> Outcome:
    return succeed([find_pinball(), "record", "-o", "run.pinball", "--", *command], folder)


def simpoint(
    folder: Path, *words: object, watch_memory: bool = False
) -> tuple[dict[str, Any], Outcome]:
    command = [find_pinball(), "simpoint", "--json", "-o", "out", *map(str, words)]
    outcome = succeed(command, folder, watch_memory)
    return json.loads(outcome.stdout.read_text()), outcome


def scaled(count: float, options: argparse.Namespace) -> int:
    return int(count * options.scale)


def accuracy(options: argparse.Namespace) -> None:
    interval, warmup = scaled(options.interval, options), scaled(options.warmup, options)
    settings = "--interval", interval, "--warmup", warmup, "--max-k", options.max_k

    def measure(name: str) -> tuple[dict[str, Any], Outcome]:
        with tempfile.TemporaryDirectory(prefix="pinball-bench-") as place:
            folder = Path(place)
            record(LONG[name](folder, options.scale), folder)
            return simpoint(folder, "run.pinball", "--validate", *settings)

    heading(
        f"The error in modelled CPI with `{' '.join(map(str, settings))}`",
        *("Program", "Instructions", "Regions", "Used", "CPI", "Error", "If warm", "Time"),
    )
    names, figures = options.only or list(LONG), []
    with ThreadPoolExecutor(options.jobs) as pool:
        for name, (result, outcome) in zip(names, pool.map(measure, names), strict=True):
            cpi, used = result["validation"]["metrics"]["cpi"], result["validation"]["share_used"]
            figures.append((used, abs(cpi["error"]), abs(cpi["warm_error"])))
            is_short = result["instructions"] < scaled(LEAST_INSTRUCTIONS, options)
            row(
                name,
                f"{result['instructions'] / 1e9:.2f} billion" + " (too few)" * is_short,
                *(str(len(result["points"])), f"{used:.2%}", f"{cpi['whole']:.3f}"),
                *(f"{cpi['error']:+.2%}", f"{cpi['warm_error']:+.2%}", seconds(outcome.seconds)),
            )
    share, error, warm = (f"{statistics.mean(each):.2%}" for each in zip(*figures, strict=True))
    row("Mean, without signs", "", "", share, "", error, warm, "")
    print("\nThe target is a mean error under 3%, from under 5% of the instructions.")


def write_vectors(path: Path, size: int) -> None:
    """Twelve phases of 3,000 blocks each, with noise."""
    choose = np.random.default_rng(0)
    phases = [
        (np.sort(choose.choice(100_000, 3000, replace=False)) + 1, choose.dirichlet([0.3] * 3000))
        for _ in range(12)
    ]
    with path.open("w") as file:
        while file.tell() < size:
            ids, shares = phases[choose.integers(len(phases))]
            for _ in range(choose.integers(1, 20)):
                noisy = shares * choose.uniform(0.8, 1.2, len(shares))
                values = choose.multinomial(10**8, noisy / noisy.sum())
                pairs = np.column_stack([ids, values])[values > 0]
                file.write("T" + ":%d:%d " * len(pairs) % tuple(pairs.ravel().tolist()) + "\n")


def parsing_time(path: Path) -> float:
    start = time.perf_counter()
    with path.open() as file:
        for line in file:
            np.fromstring(line[1:].replace(":", " "), np.int64, sep=" ")
    return time.perf_counter() - start


def vector_file(options: argparse.Namespace) -> None:
    heading("A vector file", "Size", "Intervals", "Parsed twice by NumPy", "`simpoint`", "Memory")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as place:
        folder = Path(place)
        path = folder / "run.bb"
        write_vectors(path, scaled(FILE_SIZE, options))
        parsing = parsing_time(path) + parsing_time(path)
        result, outcome = simpoint(folder, path)
        memory = simpoint(folder, path, watch_memory=True)[1].peak_memory
        size, intervals = megabytes(path.stat().st_size), f"{result['intervals']:,}"
    row(size, intervals, seconds(parsing), seconds(outcome.seconds), megabytes(memory))


def trillion(options: argparse.Namespace) -> None:
    heading(
        "A long run of python3",
        *("Instructions", "Recording", "Intervals", "Vectors", "Points", "`simpoint`", "Memory"),
    )
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as place:
        folder = Path(place)
        recording = record(LONG["python3"](folder, TRILLION_SCALE * options.scale), folder)
        words = "run.pinball", "--interval", scaled(100e6, options)
        result, outcome = simpoint(folder, *words, watch_memory=True)
        size = (folder / "out" / "vectors.bb").stat().st_size
    row(
        *(f"{result['instructions']:,}", seconds(recording.seconds), f"{result['intervals']:,}"),
        *(megabytes(size), str(len(result["points"]))),
        *(seconds(outcome.seconds), megabytes(outcome.peak_memory)),
    )


PARTS = {"accuracy": accuracy, "file": vector_file, "trillion": trillion}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all but the last)")
    add("-k", dest="only", action="append", choices=LONG, help="run only this program")
    add("-j", dest="jobs", type=int, default=2, help="programs at a time, for accuracy")
    add("--scale", type=float, default=1.0, help="of the inputs, intervals and warm-ups")
    add("--interval", type=float, default=20e6, help="for accuracy (default: %(default)g)")
    add("--warmup", type=float, default=100e6, help="for accuracy (default: %(default)g)")
    add("--max-k", type=int, default=20, help="for accuracy (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.scale <= 0:
        parser.error("--scale must be above 0")
    print(f"{hardware()}. Scale {options.scale:g}.")
    for name in options.parts or list(PARTS)[:-1]:
        PARTS[name](options)


if __name__ == "__main__":
    main()
