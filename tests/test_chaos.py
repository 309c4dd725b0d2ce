"""Chaos gives many schedules, all sound; and a recording can be ended from outside."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import build, pinball, require, roundtrip

import replay
from replay._recording import Recording, Settings

HERE = Path(__file__).parent / "chaos"


def test_seeds_give_many_orders_and_each_replays(tmp_path):
    program = build(HERE / "orders.c", tmp_path)

    def order(seed):
        (folder := tmp_path / str(seed)).mkdir()
        return roundtrip(program, cwd=folder, flags=["--chaos", "--seed", seed]).stdout.strip()

    with ThreadPoolExecutor(4) as pool:
        orders = list(pool.map(order, range(20)))
    assert {bytes(sorted(each)) for each in orders} == {b"aaabbbccc"}
    # Without chaos, each thread is done long before its slice is.
    assert len({each for each in orders if each.count(b"aaa") + each.count(b"bbb") < 2}) >= 3


def test_a_pipeline_gives_the_same_under_chaos(tmp_path):
    for seed in range(4):
        command = "sh", "-c", "seq 20000 | sort -rn | head -1"
        assert (
            roundtrip(*command, cwd=tmp_path, flags=["--chaos", "--seed", seed]).stdout
            == b"20000\n"
        )


def test_chaos_takes_no_slice(tmp_path):
    refusal = pinball("record", "--chaos", "--slice", 9, "true", cwd=tmp_path, status=2)
    assert b"chooses its own slices" in refusal.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "warnings"), [([], 137, 1), (["until the alarm"], 0, 0)]
)
def test_a_deadlock_ends_the_recording_unless_a_timer_is_set(tmp_path, arguments, status, warnings):
    command, path = [str(build(HERE / "waits.c", tmp_path)), *arguments], str(tmp_path / "run")
    info = Recording(command, path, Settings(ends_at_deadlock=True)).run()
    assert (info["exit_status"], replay.run(path)) == (status, status)
    assert sum("deadlock" in warning for warning in info["warnings"]) == warnings


@pytest.mark.parametrize("script", ["while :; do :; done", "sleep 1000 & sleep 1000"])
@pytest.mark.parametrize("seconds", [0, 0.3])
def test_a_time_limit_leaves_a_complete_pinball(tmp_path, script, seconds):
    path = str(tmp_path / "run")
    recording = Recording([require("sh"), "-c", script], path, Settings())
    threading.Timer(seconds, recording.end).start()
    info = recording.run()
    assert info["complete"] and info["warnings"] == ["the run was ended at its time limit"]
    assert replay.run(path) == 137
