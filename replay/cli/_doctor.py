"""Say what works on this machine, and how to mend what does not.

It records and replays a small program, so the answer is a fact and not a guess.
The exit status is 1 if that fails.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable

import replay
from replay import _programs
from replay.cli._console import add_report_options, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_report_options(parser)


def _installation(_: str) -> str:
    for name in ("recorder", "runtime", "sandbox"):
        _programs.find(name)
    return f"Linux {platform.release()} on x86-64, Python {platform.python_version()}"


def _processor(_: str) -> str:
    features = set(_programs.ask_recorder("--features"))
    if "lahf" not in features:
        raise replay.PinballError("it lacks lahf\nthe code cache needs at least x86-64-v2")
    level = "x86-64-v3" if {"avx2", "bmi2", "fma"} <= features else "x86-64-v2"
    wide = " and AVX-512" if "avx512f" in features else ""
    return f"{level}{wide}; hardware counters are not needed"


def _recording(path: str) -> str:
    info = replay.record([sys.executable, "-IS", "-c", "import os; os.fork() and os.wait()"], path)
    return f"ptrace and seccomp work; recorded {info['instructions']:,} instructions"


def _replaying(path: str) -> str:
    replay.run(path)
    return "the sandbox works, and the test recording replays exactly"


_CHECKS: dict[str, Callable[[str], str]] = {
    "installation": _installation,
    "processor": _processor,
    "record": _recording,
    "replay": _replaying,
}


def run(arguments: argparse.Namespace) -> int:
    results, lines, ok = [], [], True
    with tempfile.TemporaryDirectory(prefix="pinball-") as folder:
        for name, check in _CHECKS.items():
            state, detail = "skipped", "needs the above"
            if ok:
                try:
                    state, detail = "ok", check(os.path.join(folder, "doctor.pinball"))
                except replay.PinballError as error:
                    state, detail, ok = "failed", str(error), False
            results.append({"name": name, "state": state, "detail": detail})
            lines.append(f"{state:<8}{name:<14}" + detail.replace("\n", "\n" + " " * 22))
    report(arguments, {"ok": ok, "checks": results}, lines)
    return 0 if ok else 1
