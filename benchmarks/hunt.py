"""Count the runs that each bug in bugs/ takes to fail, natively and under `pinball hunt`.

The target is every bug within 100 runs, and no failure in any mended twin. The exit status is 1
if it is missed.
"""

import argparse
import json
import math
import os
import resource
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
from harness import Command

BUGS = Path(__file__).parent / "bugs"
INTERPRETERS = {".sh": "/bin/sh", ".py": harness.SYSTEM_PYTHON}
TARGET = 100
NATIVE_SECONDS = 2
HANG_SECONDS = 5
SEED_SPACING = 1_000_000


def prepare(source: Path, folder: Path, is_mended: bool) -> Command:
    if source.suffix in INTERPRETERS:
        return [INTERPRETERS[source.suffix], source, *["mended"] * is_mended]
    program = folder / f"{source.stem}{'-mended' * is_mended}"
    flags = ["-O2", "-g", "-pthread", f"-DMENDED={is_mended:d}"]
    subprocess.run(["gcc", *flags, source, "-o", program], check=True)
    return [program]


def fails_natively(command: Command) -> bool:
    null = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=null, stdout=null, stderr=null) as process:
        exited = os.pidfd_open(process.pid)
        if not select.select([exited], [], [], HANG_SECONDS)[0]:
            process.kill()
        os.close(exited)
    return process.returncode != 0


def native_runs(command: Command) -> str:
    """The mean number of runs for each failure, in as many runs as there is time for."""
    deadline = time.monotonic() + NATIVE_SECONDS
    runs = failures = 0
    while time.monotonic() < deadline:
        runs += 1
        failures += fails_natively(command)
    return f"{runs / failures:,.0f}" if failures else f"> {runs:,}"


def hunt(command: Command, folder: Path, runs: int, seed: int) -> dict[str, Any]:
    options = [f"--runs={runs}", f"--seed={seed}", f"--timeout={HANG_SECONDS}", "--json"]
    words: Command = [harness.find_pinball(), "hunt", *options, "--", *command]
    outcome = harness.run(words, folder / "hunt", timeout=runs * HANG_SECONDS, cwd=folder)
    if outcome.status not in (0, 1):
        sys.exit(f"the hunt in {command[-1]} failed\n{harness.last_words(outcome)}")
    report: dict[str, Any] = json.loads(outcome.stdout.read_text())
    return report


def measure(source: Path, folder: Path, seeds: int, twin_runs: int) -> bool:
    """Prints the bug's row, and says whether it meets the target."""
    command = prepare(source, folder, is_mended=False)
    first_seeds = [SEED_SPACING * (number + 1) for number in range(seeds)]
    hunts = [hunt(command, folder, TARGET, seed) for seed in first_seeds]
    # The seed tells the run's number even if a later run ended sooner.
    runs = [
        report["seed"] - seed + 1 if report["caught"] else math.inf
        for report, seed in zip(hunts, first_seeds, strict=True)
    ]
    twin = hunt(prepare(source, folder, is_mended=True), folder, twin_runs, SEED_SPACING)
    cells = [
        source.name,
        native_runs(command),
        *(
            f"> {TARGET}" if n > TARGET else str(n)
            for n in (statistics.median_high(runs), max(runs))
        ),
        f"{statistics.median(report['seconds'] for report in hunts):.1f}",
        f"{twin['caught']:d} in {twin['runs']}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return max(runs) <= TARGET and not twin["caught"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of the names of the bugs (default: all)")
    parser.add_argument("--seeds", type=int, default=3, help="hunts for each bug")
    parser.add_argument("--twin-runs", type=int, default=50, help="runs of each mended twin")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sources = [
        path.resolve()
        for path in sorted(BUGS.iterdir())
        if path.suffix in (".c", *INTERPRETERS)
        and any(part in path.name for part in arguments.only or [""])
    ]
    print("| Bug | Native runs | Hunt, median | Hunt, worst | Seconds, median | Twin's failures |")
    print("|-|-:|-:|-:|-:|-:|")
    with tempfile.TemporaryDirectory(prefix="pinball-hunt-") as folder:
        met = [measure(s, Path(folder), arguments.seeds, arguments.twin_runs) for s in sources]
    print(f"\n{sum(met)} of {len(met)} bugs meet the target.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
