"""Say what works on this machine, and how to mend what does not.

It records and replays a small program, so the answer is a fact and not a guess.
On a system that cannot record, it tries only the emulator. The exit status is 1
if something fails.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable

import replay
from replay import _backend, _programs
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
    replay.run(path, engine="native")
    return "the sandbox works, and the test recording replays exactly"


def _emulating(path: str) -> str:
    _backend.check_emulator()
    from replay._emulator._trial import write_trial

    write_trial(path)
    replay.run(path, engine="emulator")
    return "it replays pinballs that were recorded with --cpu x86-64-v2"


_CHECKS: dict[str, Callable[[str], str]] = {
    "installation": _installation,
    "processor": _processor,
    "record": _recording,
    "replay": _replaying,
}


def _result(name: str, state: str, detail: str) -> dict[str, str]:
    return {"name": name, "state": state, "detail": detail}


def _attempt(name: str, check: Callable[[str], str], path: str) -> dict[str, str]:
    try:
        return _result(name, "ok", check(path))
    except replay.PinballError as error:
        return _result(name, "failed", str(error))


def _results(path: str) -> list[dict[str, str]]:
    system = _programs.other_system()
    obstacle, results = system and f"needs Linux on x86-64, and this is {system}", []
    for name, check in _CHECKS.items():
        results.append(
            _result(name, "skipped", obstacle) if obstacle else _attempt(name, check, path)
        )
        if results[-1]["state"] == "failed":
            obstacle = "needs the above"
    emulator = _attempt("emulator", _emulating, path)
    if not system and not _backend.has_emulator():  # it is optional here
        emulator["state"] = "skipped"
    return [*results, emulator]


def run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="pinball-") as folder:
        results = _results(os.path.join(folder, "doctor.pinball"))
    ok = all(each["state"] != "failed" for each in results)
    lines = [
        f"{each['state']:<8}{each['name']:<14}" + each["detail"].replace("\n", "\n" + " " * 22)
        for each in results
    ]
    report(arguments, {"ok": ok, "checks": results}, lines)
    return 0 if ok else 1
