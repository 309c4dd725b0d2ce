"""How quickly real gdb goes backwards in a long run, and what the checkpoints take for it."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import workloads
from tables import hardware, heading, megabytes, row, seconds, times

ROUNDS = 10_000
DIRTY_MEBIBYTES, CAP = 200, 1_000_000_000
STEPS = 5
TIMEOUT = 600
CLOCK = "python import time; print('@', time.perf_counter())"


class Recording:
    def __init__(self, folder: Path, program: Path, rounds: int, mebibytes: int) -> None:
        self.folder, self.path = folder, folder / f"{mebibytes}.pinball"
        self.pinball("record", "-o", self.path, "--", program, str(rounds), str(mebibytes))
        info = json.loads(self.pinball("info", self.path, "--json").stdout.read_text())
        self.instructions: int = info["instructions"]

    def pinball(self, *words: str | Path, watch_memory: bool = False) -> harness.Outcome:
        outcome = harness.run(
            [harness.find_pinball(), *words],
            self.folder / "log",
            timeout=TIMEOUT,
            watch_memory=watch_memory,
            cwd=self.folder,
            **harness.unprivileged(),
        )
        if outcome.status != 0:
            sys.exit(f"pinball {words[0]} failed:\n{harness.last_words(outcome)}")
        return outcome

    def debug(self, commands: list[str], *options: str, watch: bool = False) -> harness.Outcome:
        timed = [CLOCK, *(each for command in commands for each in (command, CLOCK))]
        script = [word for command in timed for word in ("-ex", command)]
        words = *options, "--", "-nx", "-batch", *script
        return self.pinball("debug", self.path, *words, watch_memory=watch)


def durations(outcome: harness.Outcome) -> list[float]:
    clock = [float(each) for each in re.findall(r"(?m)^@ (.*)$", outcome.stdout.read_text())]
    return [after - before for before, after in zip(clock, clock[1:], strict=False)]


def printed(outcome: harness.Outcome, pattern: str) -> str:
    found = re.search(pattern, outcome.stdout.read_text() + outcome.stderr.read_text())
    return found[1] if found else sys.exit(f"gdb failed:\n{harness.last_words(outcome)}")


def speed(recording: Recording) -> None:
    replay = min(recording.pinball("replay", recording.path).seconds for _ in range(2))
    commands = [
        *("continue", "reverse-stepi", "watch state", "reverse-continue", "delete"),
        *["reverse-step"] * STEPS,
        *("watch early", "reverse-continue", "when"),
    ]
    outcome = recording.debug(commands)
    printed(outcome, r"Old value = 1\s+New value = (0)")
    forward, first, _, _, _, *steps, _, back, _ = durations(outcome)
    distance = recording.instructions - int(printed(outcome, r"position (\d+)"))
    baseline = replay * distance / recording.instructions

    title = f"Through gdb, on {recording.instructions:,} instructions ({seconds(replay)} to replay)"
    heading(title, "command", "time", "to a replay of the distance", "target")
    row("`continue` to the end", seconds(forward), times(forward / replay), "")
    row("the first `reverse-stepi`", f"{first:.3f} s", "", "0.2 s")
    row(f"`reverse-step`, median of {STEPS}", f"{statistics.median(steps):.3f} s", "", "0.2 s")
    row(f"`reverse-step`, slowest of {STEPS}", f"{max(steps):.3f} s", "", "0.2 s")
    row("`reverse-continue` to a watchpoint", seconds(back), times(back / baseline), "2x")


def memory(recording: Recording) -> None:
    """Measured from outside, as the peak beyond that of a session with no room for checkpoints."""
    commands = ["continue", "monitor checkpoints"]
    bare = recording.debug(commands, "--checkpoint-memory", "0", watch=True).peak_memory
    capped = recording.debug(commands, "--checkpoint-memory", str(CAP), watch=True)
    extra = capped.peak_memory - bare
    title = f"Checkpoints of a program that keeps dirtying {DIRTY_MEBIBYTES} MiB"
    heading(title, "cap", "checkpoints", "peak memory for them", "to the cap")
    count = printed(capped, r"(\d+) checkpoints? in")
    row(megabytes(CAP), count, megabytes(extra), times(extra / CAP))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=ROUNDS, help="of a million instructions; default: %(default)s"
    )
    rounds = parser.parse_args().rounds
    if shutil.which("gdb") is None:
        sys.exit("gdb is not installed")
    print(f"{hardware()}.")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as name:
        folder = Path(name)
        if owner := harness.unprivileged():
            os.chown(folder, owner["user"], owner["group"])
        program, source = folder / "history", workloads.PROGRAMS / "history.c"
        subprocess.run([workloads.tool("gcc"), "-O2", "-g", "-o", program, source], check=True)
        speed(Recording(folder, program, rounds, 0))
        memory(Recording(folder, program, rounds // 2, DIRTY_MEBIBYTES))


if __name__ == "__main__":
    main()
