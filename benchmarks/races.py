"""Times `pinball races` against Helgrind, on programs that stress memory, locks and malloc."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Command, Outcome, find_pinball, last_words, run

SOURCE = Path(__file__).parent / "programs" / "sharing.c"
WORKLOADS = {
    "memory": "A stencil over 16 MB, with barriers",
    "locks": "600,000 updates under 64 mutexes",
    "malloc": "1 million calls each of malloc and free",
}
ROUNDS = 2


def fastest(command: Command, folder: Path) -> Outcome:
    outcomes = [run(command, folder / "log", timeout=60) for _ in range(ROUNDS)]
    for outcome in outcomes:
        if outcome.status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{last_words(outcome)}")
    return min(outcomes, key=lambda outcome: outcome.seconds)


def main() -> None:
    pinball = find_pinball()
    valgrind = shutil.which("valgrind") or sys.exit("valgrind is not installed")
    print("| Program | Helgrind | `pinball races` | Ratio | Ratio with the recording |")
    print("|-|-|-|-|-|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program, recording = folder / "sharing", folder / "run.pinball"
        subprocess.run(["gcc", "-O2", "-g", "-pthread", "-o", program, SOURCE], check=True)
        for kind, title in WORKLOADS.items():
            helgrind = fastest([valgrind, "--tool=helgrind", program, kind], folder).seconds
            record = fastest([pinball, "record", "-o", recording, "--", program, kind], folder)
            races = fastest([pinball, "races", recording], folder).seconds
            ratios = f"{races / helgrind:.2f} | {(record.seconds + races) / helgrind:.2f}"
            print(f"| {title} | {helgrind:.1f} s | {races:.1f} s | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
