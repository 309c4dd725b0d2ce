"""The package as it is on macOS, Windows and Arm. elsewhere.py says what is taken away."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from emulator.witness import V2
from gdb.harness import ENVIRONMENT, answers, gdb, script
from support import RECORDING, describe, run

from replay.cli import main

ELSEWHERE = sys.executable, str(Path(__file__).parent / "elsewhere.py")


@pytest.fixture(scope="module")
def walk(studio):
    return studio.record("../gdb/walk.c", status=7, cflags=("-O0", "-static"), flags=V2)


def on(system, *words, cwd, status=0):
    result = run(*ELSEWHERE, system, *words, cwd=cwd)
    assert result.returncode == status and b"Traceback" not in result.stderr, describe(result)
    return result


def test_a_pinball_is_checked_and_replayed_with_a_plugin(walk):
    assert (
        json.loads(on("darwin", "info", RECORDING, "--json", cwd=walk.folder).stdout) == walk.info
    )
    assert b"replay exactly" in on("arm", "verify", RECORDING, "--replay", cwd=walk.folder).stdout
    replayed = on("win32", "replay", RECORDING, "--plugin", "icount", cwd=walk.folder, status=7)
    assert replayed.stdout.decode() == walk.output
    assert f"{walk.info['instructions']:,}".encode() in replayed.stderr


def test_a_trace_is_the_same_as_on_linux(walk, tmp_path):
    words = "trace", str(walk.path), "--what", "calls"
    assert main([*words, "-o", str(tmp_path / "trace")]) == 0
    assert on("win32", *words, cwd=walk.folder).stdout == (tmp_path / "trace").read_bytes()


def test_the_doctor_tries_the_emulator(tmp_path):
    checks = json.loads(on("win32", "doctor", "--json", cwd=tmp_path).stdout)["checks"]
    states = {each["name"]: each["state"] for each in checks}
    assert (states["record"], states["emulator"]) == ("skipped", "ok")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["record", "--", "true"], "recording needs Linux on x86-64, .* Linux on aarch64"),
        (["races", RECORDING], "`pinball races` needs Linux on x86-64"),
        (["replay", RECORDING, "--plugin", "counters"], r"no costs.*\(on_costs"),
    ],
)
def test_what_needs_the_c_parts_is_refused_by_name(walk, words, said, monkeypatch, capsys):
    arm = os.uname_result((*os.uname()[:4], "aarch64"))
    monkeypatch.setattr(os, "uname", lambda: arm)
    monkeypatch.chdir(walk.folder)
    assert main(words) == 125 and re.search(said, capsys.readouterr().err)


def test_gdb_runs_backwards(walk):
    server = shlex.join([*ELSEWHERE, "win32", "gdbserver", RECORDING])
    pairs = [
        (f"target extended-remote | {server}", "_start"),
        ("break on_signal", "Breakpoint 1"),
        ("handle SIGUSR1 nostop", ""),
        ("continue", r"on_signal \(number=10\)"),
        ("watch total", "atchpoint 2"),
        ("reverse-continue", "Old value = 85500\nNew value = 85419"),
        ("print i", "= 2999"),
        ("delete", ""),
        ("break square", "Breakpoint 3"),
        ("reverse-continue", r"square \(n=9\)"),
        ("finish", "= 81"),
    ]
    commands = [command for command, _ in pairs]
    options = {"cwd": walk.folder, "env": ENVIRONMENT, "stderr": subprocess.STDOUT}
    parts = answers(run(gdb(), *script(commands), **options), commands)
    for (command, pattern), part in zip(pairs, parts[1:], strict=True):
        assert re.search(pattern, part), f"{command}: {part}"
