"""pinball hunt."""

import json
import os
import pty
import re
import signal
import stat
import sys
import termios
from pathlib import Path

import pytest
from support import (
    PINBALL,
    RECORDING,
    build,
    describe,
    finish,
    info,
    is_alive,
    pinball,
    run,
    start,
    wait_until,
)

from replay.debug._hunt import Printed, TimeLimit

BUGS = Path(__file__).parent.parent / "benchmarks" / "bugs"

# Leaves the number of the run in $n, if there is one job.
COUNT = "n=$(($(cat count 2>/dev/null || echo 0) + 1)); echo $n >count;"
DAEMON = "setsid sleep 100 & echo $! >>pids;"


def hunt(*options, script, **keywords):
    return pinball("hunt", "-o", RECORDING, *options, "--", "sh", "-c", script, **keywords)


def ask(*options, **keywords):
    return json.loads(hunt("--json", *options, **keywords).stdout)


def pids_in(folder):
    return (folder / "pids").read_text().split() if (folder / "pids").exists() else []


def test_the_failing_run_is_kept_and_described(tmp_path):
    script = COUNT + r'printf "run $n\033[2J\n"; [ $n != 3 ] || exit 7'
    unfit = {"PINBALL_ENGINE": "emulator"}  # for the default processor, which must not matter
    result = hunt("-j", 1, "--seed", 40, script=script, cwd=tmp_path, env=unfit)
    assert b"in 3 runs" in result.stdout and b"seed 42 exited with status 7" in result.stdout
    assert b"pinball explain run.pinball" in result.stdout
    assert b"pinball debug run.pinball" in result.stdout
    assert result.stderr.endswith(b"ends with:\n  run 3\\x1b[2J\n"), describe(result)
    assert sorted(os.listdir(tmp_path)) == ["count", RECORDING]
    assert stat.S_IMODE((tmp_path / RECORDING).stat().st_mode) == 0o600
    assert pinball("replay", RECORDING, cwd=tmp_path, status=7).stdout == b"run 3\x1b[2J\n"


def test_without_a_failure_nothing_is_written_or_echoed(tmp_path):
    (tmp_path / RECORDING).write_text("precious")
    words = ["-n", 7, "-j", 3, "-o", RECORDING, "sh", "-c", "echo x >>runs; echo noise; ! read x"]
    result = pinball("hunt", *words, cwd=tmp_path, status=1, stdin=b"input\n")
    assert re.fullmatch(rb"no failure caught in 7 runs .*\n", result.stdout)
    assert result.stderr == b""
    assert (tmp_path / "runs").read_text() == "x\n" * 7
    assert (tmp_path / RECORDING).read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == [RECORDING, "runs"]


def test_a_failure_in_the_first_run_is_remarked_on(tmp_path):
    assert b"may not be intermittent" in hunt(script="exit 1", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "bug, ending, status",
    [
        ("check_then_act", "signal", 134),
        ("lock_order", "deadlock", 137),
    ],
)
def test_a_rare_bug_is_caught_and_its_twin_is_not(tmp_path, bug, ending, status):
    program = build(BUGS / f"{bug}.c", tmp_path)
    report = json.loads(pinball("hunt", "--json", program, cwd=tmp_path).stdout)
    assert (report["caught"], report["ending"], report["exit_status"]) == (True, ending, status)
    pinball("replay", f"{bug}.pinball", cwd=tmp_path, status=status)
    pinball("hunt", "-n", 5, build(BUGS / f"{bug}.c", tmp_path, "-DMENDED"), cwd=tmp_path, status=1)


@pytest.mark.parametrize("script", ["sleep 100", "while :; do :; done", "yes"])
def test_a_time_out_is_a_failure_that_replays(tmp_path, script):
    result = hunt("-j", 1, "--timeout", 0.3, script=script, cwd=tmp_path)
    assert b"did not end in time\nthe limit was 0.3 s" in result.stdout
    summary = info(cwd=tmp_path)
    assert summary["complete"] and summary["exit_status"] == 137


def test_without_a_time_out_the_runs_that_ended_set_the_limit(tmp_path):
    program = f"""
from replay.debug._hunt import Command, Hunt, TimeLimit
command = Command(["sh", "-c", {COUNT + "[ $n = 1 ] || sleep 100"!r}], chaos=False)
with Hunt(command, TimeLimit(least=0.5, factor=2)) as hunt:
    for result in hunt.results(2, 1, 0):
        print(result.ending.kind, result.limit)
"""
    result = run(sys.executable, "-c", program, cwd=tmp_path)
    assert re.match(rb"exit \ntimeout .* 2 times the slowest", result.stdout), describe(result)


def test_the_limit_grows_with_the_slowest_run():
    limit = TimeLimit()
    assert limit.seconds == 600
    for seconds, expected in (0.01, 30), (100, 2000), (1, 2000):
        limit.learn(seconds)
        assert limit.seconds == expected


@pytest.mark.parametrize(
    "options, runs",
    [
        (["--status", "9,SIGUSR1"], 3),
        (["--match", "^bad [0-9]$"], 2),
        (["--match", "bad", "--status", 5], 4),
    ],
)
def test_options_say_what_the_failure_is(tmp_path, options, runs):
    cases = "1) exit 5;; 2) printf 'bad 2';; 3) kill -USR1 $$;; 4) echo bad >&2; exit 5;;"
    report = ask(
        "-j", 1, "-n", 5, *options, script=f"{COUNT} case $n in {cases} esac", cwd=tmp_path
    )
    assert report["runs"] == runs


def test_failures_that_do_not_count_are_mentioned(tmp_path):
    result = hunt("-n", 2, "--status", "hang", script="kill -KILL $$", cwd=tmp_path, status=1)
    assert b"not counted: 2 runs, each of which was killed by SIGKILL" in result.stdout


def test_a_line_matches_however_it_is_cut():
    printed = Printed(re.compile("^needle$"))
    for piece in b"hay\nneed", b"le", b"s\nnee":
        printed.add(piece)
    assert not printed.has_matched
    printed.add(b"dle\n" + b"hay\n" * 100_000)
    assert printed.has_matched and printed.last_lines(2) == ["hay", "hay"]


def test_a_daemon_is_neither_a_hang_nor_left_behind(tmp_path):
    assert ask("-n", 2, script=DAEMON, cwd=tmp_path, status=1)["passed"] == 2
    assert [is_alive(pid) for pid in pids_in(tmp_path)] == [False, False]


def test_a_signal_to_the_commands_group_stays_in_its_run(tmp_path):
    assert ask("-n", 4, script="trap '' TERM; kill 0", cwd=tmp_path, status=1)["passed"] == 4


def test_a_catch_ends_the_other_jobs(tmp_path):
    first = "mkdir first && { until [ -s pids ]; do sleep 0.05; done; exit 3; };"
    assert ask("-j", 2, script=f"{first} {DAEMON} wait", cwd=tmp_path)["exit_status"] == 3
    assert [is_alive(pid) for pid in pids_in(tmp_path)] == [False]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_hunt_leaves_nothing(tmp_path, number):
    script = f"trap '' INT TERM; {DAEMON} echo $PPID $$ >>pids; wait"
    words = [PINBALL, "hunt", "-j", 2, "sh", "-c", script]
    with start(*words, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: len(pids_in(tmp_path)) == 6)
        os.killpg(process.pid, number)
        result = finish(process)
    assert (result.returncode, result.stdout, result.stderr) == (128 + number, b"", b"")
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_alive, pids_in(tmp_path))))
    assert not any(map(is_alive, pids_in(tmp_path)))
    assert os.listdir(tmp_path) == ["pids"]


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["./missing"], 127, b"not found"),
        (["./plain"], 126, b"chmod +x"),
        (["sh", "-c", "kill -KILL $PPID"], 125, b"recorder"),
        (["-o", "missing/x", "touch", "ran"], 125, b"cannot write missing/x"),
        (["-o", ".", "touch", "ran"], 125, b"Is a directory"),
        ([], 2, b"no command"),
        (["-j", 0, "true"], 2, b"at least 1"),
        (["--timeout", "nan", "true"], 2, b"seconds"),
        (["--status", "SIGFOO", "true"], 2, b"such as"),
        (["--match", "(", "true"], 2, b"regular expression"),
    ],
)
def test_what_cannot_be_hunted_is_never_caught(tmp_path, words, status, message):
    (tmp_path / "plain").touch()
    result = pinball("hunt", *words, cwd=tmp_path, status=status)
    assert message in result.stderr and b"Traceback" not in result.stderr
    assert b"/proc/" not in result.stderr
    assert os.listdir(tmp_path) == ["plain"]


def test_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with start(PINBALL, "hunt", "-n", "1M", "true", cwd=tmp_path, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b" runs/s" not in shown:
            shown += os.read(ours, 1000)
        process.terminate()
        finish(process)
    os.close(ours)
    assert b"pinball: hunting" in shown


LOSES_A_SIGNAL = """
import signal, sys
from replay.cli import _console, main

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

_console.Progress.update = lambda *_: Finalised()
sys.exit(main(["hunt", "-n", "1M", "true"]))
"""


def test_a_signal_that_lands_in_a_finaliser_still_ends_the_hunt(tmp_path):
    with start(sys.executable, "-c", LOSES_A_SIGNAL, cwd=tmp_path) as process:
        assert finish(process).returncode == 128 + signal.SIGTERM


SHOWS_A_BAR = """
import threading
from replay.cli._console import Progress

with Progress("working", " things") as progress:
    progress.is_wanted, progress._PATIENCE = True, -1
    progress.update(1, 2)
    print(threading.active_count())
"""


def test_a_progress_bar_starts_no_thread_that_could_take_a_signal(tmp_path):
    with start(sys.executable, "-c", SHOWS_A_BAR, cwd=tmp_path) as process:
        result = finish(process)
    assert result.stdout == b"1\n" and b"working" in result.stderr
