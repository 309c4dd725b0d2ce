"""Times Valgrind and strace. A run that did not do the whole work gives a reason, not a time."""

import re
import shutil
import subprocess

import harness
from harness import Command, Outcome

OUTPUT = "valgrind.out"

# Without --trace-children, all that a shell or make starts would run natively.
VALGRIND = "valgrind", "--tool=none", "--trace-children=yes"
STRACE = "strace", "-f", "-o", "/dev/null"
EXP_BBV = "valgrind", "--tool=exp-bbv", f"--bb-out-file={OUTPUT}"
CALLGRIND = "valgrind", "--tool=callgrind", f"--callgrind-out-file={OUTPUT}"
# The first level is that of pinball's model. The caller picks a last level to compare with.
CACHEGRIND = (
    *("valgrind", "--tool=cachegrind", f"--cachegrind-out-file={OUTPUT}", "--cache-sim=yes"),
    *("--I1=32768,8,64", "--D1=32768,8,64"),
)


def time(peer: Command, command: Command, native: Outcome, timeout: float) -> float | str:
    """Seconds, or why there are none. It runs where `native` did, and must print the same."""
    if not shutil.which(peer[0]):
        return "not installed"
    folder = native.stdout.parent
    outcome = harness.run([*peer, *command], folder / "peer", timeout=timeout, cwd=folder)
    if outcome.status is None:
        return "timed out"
    if outcome.status != 0 or not harness.same_output(native, outcome):
        return "failed"
    return outcome.seconds


def versions() -> str:
    def version(program: str) -> str:
        if not shutil.which(program):
            return f"no {program}"
        text = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        number = re.search(r"\d+(\.\d+)+", text)
        return f"{program} {number[0]}" if number else program

    return ", ".join(map(version, ("valgrind", "strace")))
