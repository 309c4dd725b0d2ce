"""A recording that is killed, runs out of room or is told to end keeps what it has."""

import argparse
import contextlib
import errno
import io
import os
import shutil
import signal
import stat
from pathlib import Path

import msgpack
import pytest
from safety import crafted
from support import (
    PINBALL,
    RECORDING,
    build,
    finish,
    is_alive,
    pinball,
    record,
    run,
    start,
    wait_until,
)

import pinballs
import replay
from pinballs import records
from replay import _destination
from replay.cli import main
from replay.cli._console import size_in_bytes
from replay.debug._gdb._target import Choice, Target

RECORD = [PINBALL, "record", "-q", "-o", RECORDING]
NOISE = "head", "-c", "40000000", "/dev/urandom"


def stored_instructions(folder):
    try:
        with pinballs.Reader(folder / RECORDING) as reader:
            return reader.info()["instructions"]
    except pinballs.PinballError:
        return 0


def replayed_output(folder):
    """Of a pinball that is incomplete."""
    output = io.BytesIO()
    with pytest.raises(replay.PinballError, match="incomplete"):
        replay.run(folder / RECORDING, stdout=output)
    return output.getvalue()


def has_printed(folder, text):
    """It replays a copy, since a replay need never catch up with a file that grows."""
    if not stored_instructions(folder):
        return False
    (folder / "copy").mkdir(exist_ok=True)
    shutil.copy(folder / RECORDING, folder / "copy")
    return replayed_output(folder / "copy") == text


@pytest.mark.parametrize("victim", ["front end", "recorder"])
def test_after_sigkill_the_run_replays_and_nothing_is_left(tmp_path, victim, capsys):
    script = "sleep 1000 & kill -STOP $!; echo $PPID $$ $!; while :; do :; done"
    with start(*RECORD, "sh", "-c", script, cwd=tmp_path) as process:
        line = process.stdout.readline()
        recorder, *programs = map(int, line.split())
        wait_until(lambda: has_printed(tmp_path, line))
        os.kill(recorder if victim == "recorder" else process.pid, signal.SIGKILL)
        result = finish(process)
        wait_until(lambda: not any(map(is_alive, [recorder, *programs])))
    assert replayed_output(tmp_path) == line
    assert main(["info", str(tmp_path / RECORDING)]) == 0
    assert "no, it is incomplete" in capsys.readouterr().out
    if victim == "recorder":
        assert result.returncode == 125 and b"replays up to that point" in result.stderr


@pytest.mark.parametrize("victim, status", [(0, 125), (1, 137)], ids=["recorder", "program"])
def test_a_stopped_recording_ends_when_one_of_its_processes_is_killed(tmp_path, victim, status):
    with start(*RECORD, "sh", "-c", "echo $PPID $$; kill -STOP $$", cwd=tmp_path) as process:
        pids = process.stdout.readline().split()
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        os.kill(int(pids[victim]), signal.SIGKILL)
        assert finish(process).returncode == status


def test_slow_instructions_reach_the_file_long_before_their_slice_ends(tmp_path):
    program = build(Path(__file__).parent / "slow.S", tmp_path)
    with start(*RECORD, "--slice", "1G", program, cwd=tmp_path) as process:
        wait_until(lambda: stored_instructions(tmp_path))
        process.kill()
    assert stored_instructions(tmp_path) < 1 << 27


@pytest.mark.parametrize(
    "script, status, is_killed",
    [
        ("echo up; exec sleep 1000", 143, False),
        ("trap '' TERM; echo up; while :; do :; done", 137, True),
        ("sleep 1000 & echo up; wait", 143, False),
        ("trap '' TERM; sleep 1000 & trap - TERM; echo up; wait", 143, True),
        ("trap 'exit 9' TERM; echo up; while :; do :; done", 9, False),
    ],
)
def test_sigterm_completes_the_pinball(tmp_path, script, status, is_killed):
    grace = "0.1" if is_killed else "inf"
    with start(*RECORD, "--grace", grace, "sh", "-c", script, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"up\n"
        process.terminate()
        result = finish(process)
    assert (b"--grace" in result.stderr) == is_killed
    assert result.returncode in (status, 137 if is_killed else status)
    assert pinballs.verify(tmp_path / RECORDING)["complete"]
    assert replay.run(tmp_path / RECORDING) == result.returncode


def test_a_program_that_sends_sigterm_to_its_own_group_is_left_alone(tmp_path):
    script = "trap '' TERM; kill -TERM 0; sleep 0.6; echo on"
    assert record("sh", "-c", script, flags=["--grace", 0], cwd=tmp_path).stdout == b"on\n"


def test_a_limit_on_files_ends_the_program_and_keeps_a_prefix(tmp_path):
    limited = "sh", "-c", 'ulimit -f 12000; exec "$@"', "sh"
    result = run(*limited, *RECORD, *NOISE, cwd=tmp_path)
    assert result.returncode == 125 and b"run.pinball: File too large" in result.stderr
    assert b"replays up to that point" in result.stderr
    kept = replayed_output(tmp_path)
    assert len(kept) > 1_000_000 and result.stdout.startswith(kept)


class Filling(io.FileIO):
    room, error = 0, 0

    def write(self, data):
        if self.tell() + len(data) > self.room:
            super().write(data[: max(self.room - self.tell(), 0)])
            raise OSError(self.error, os.strerror(self.error))
        return super().write(data)


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_and_a_quota_do_likewise(tmp_path, monkeypatch, error):
    monkeypatch.setattr(Filling, "room", 6_000_000)
    monkeypatch.setattr(Filling, "error", error)
    monkeypatch.setattr(_destination, "open", Filling, raising=False)
    command = ["sh", "-c", "echo $$ >pid; exec cat /dev/urandom >/dev/null"]
    with pytest.raises(replay.RecordingError, match=os.strerror(error)):
        replay.record(command, tmp_path / RECORDING, cwd=tmp_path)
    wait_until(lambda: not is_alive((tmp_path / "pid").read_text().strip()))
    assert stored_instructions(tmp_path) and replayed_output(tmp_path) == b""


@pytest.mark.parametrize("limit, size", [("2.5MiB", 5 << 19), ("100kB", 100_000)])
def test_max_size_ends_cleanly(tmp_path, limit, size):
    result = record(*NOISE, flags=["--max-size", limit], cwd=tmp_path, status=125)
    assert b"reached its limit" in result.stderr
    assert size - 600_000 < (tmp_path / RECORDING).stat().st_size <= size
    summary = pinballs.verify(tmp_path / RECORDING)
    assert not summary["complete"] and "limit" in summary["failure"]
    assert result.stdout.startswith(replayed_output(tmp_path))


def test_sizes_are_read_as_people_write_them():
    words = "1000", "1e3", "1k", "1 KB", "0.001m", "1_000B", "1.5GiB", "2gi"
    assert list(map(size_in_bytes, words)) == [*[1000] * 6, 3 << 29, 2 << 30]
    for word in "", "-1", "1X", "1e999", "1.2.3M", "1iB":
        with pytest.raises(argparse.ArgumentTypeError, match="not a size"):
            size_in_bytes(word)


def test_a_run_within_max_size_is_whole(tmp_path):
    assert replay.record(["true"], tmp_path / RECORDING, max_size=50_000_000)["complete"]


@pytest.mark.parametrize(
    "script, status",
    [("exec $0 no-such-program", 127), ("ulimit -f 0; exec $0 true", 125), ("exec $0 /", 126)],
)
def test_a_failed_start_leaves_the_old_file_and_no_other(tmp_path, script, status):
    (tmp_path / RECORDING).write_bytes(b"precious")
    assert run("sh", "-c", script, " ".join(map(str, RECORD)), cwd=tmp_path).returncode == status
    assert (
        os.listdir(tmp_path) == [RECORDING] and (tmp_path / RECORDING).read_bytes() == b"precious"
    )


def test_a_failed_start_leaves_nothing_behind_a_link(tmp_path):
    (tmp_path / RECORDING).symlink_to("real")
    with pytest.raises(replay.RecordingError, match="cannot run"):
        replay.record([tmp_path / "absent"], tmp_path / RECORDING)
    assert os.listdir(tmp_path) == [RECORDING]


def test_a_file_is_replaced_behind_its_link_and_made_private(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / RECORDING).symlink_to("real")
    with open(tmp_path / "real", "rb") as earlier_reader:
        record("true", cwd=tmp_path)
        assert earlier_reader.read() == b"old"
    assert (tmp_path / RECORDING).is_symlink() and pinballs.verify(tmp_path / "real")["complete"]
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_file_that_cannot_be_renamed_over_is_written_in_place(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "it is a mount point")

    (tmp_path / RECORDING).write_bytes(b"old" * 10**6)
    monkeypatch.setattr(os, "replace", busy)
    replay.record(["true"], tmp_path / RECORDING)
    assert os.listdir(tmp_path) == [RECORDING] and pinballs.verify(tmp_path / RECORDING)["complete"]


@pytest.mark.parametrize("exists", [False, True])
def test_two_recorders_cannot_write_one_file(tmp_path, exists):
    if exists:
        (tmp_path / RECORDING).write_bytes(b"old")
    with start(*RECORD, "sh", "-c", "echo up; read line", cwd=tmp_path) as first:
        wait_until(lambda: stored_instructions(tmp_path))
        second = record("touch", "ran", cwd=tmp_path, status=125)
        assert finish(first, b"\n").returncode == 0
    assert b"another recording" in second.stderr and not (tmp_path / "ran").exists()
    assert pinballs.verify(tmp_path / RECORDING)["argv"][0] == "sh"


def test_a_damaged_file_replays_up_to_the_place_that_is_named(tmp_path):
    printed = record("head", "-c", "6000000", "/dev/urandom", cwd=tmp_path).stdout
    data = bytearray((tmp_path / RECORDING).read_bytes())
    place = len(data) - 2_000_000
    data[place] ^= 1
    (tmp_path / RECORDING).write_bytes(data)
    result = pinball("replay", RECORDING, cwd=tmp_path, status=125)
    named = int(result.stderr.split(b"damaged at byte ")[1].split(b":")[0].replace(b",", b""))
    assert place - 1_500_000 < named <= place
    assert len(result.stdout) > 2_000_000 and printed.startswith(result.stdout)


def test_damage_passes_for_neither_a_hang_nor_an_exec(tmp_path, capsys):
    made, path = crafted.busy_run(), tmp_path / RECORDING
    first, rest = (b"".join(map(records.encode, part)) for part in (made[:12], made[12:]))
    data = bytearray(crafted.sealed([first, rest], msgpack.packb(crafted.index_of(made))))
    place = len(crafted.sealed([first]))
    data[place + 60] ^= 1
    path.write_bytes(data)
    assert main(["explain", str(path)]) == 125
    assert f"damaged at byte {place}" in capsys.readouterr().err
    with pinballs.Reader(path) as reader:
        summary = reader.info()
    choice = Choice(str(path), summary, summary["processes"][0], None, False, 1 << 24, [])
    with contextlib.closing(Target(choice, lambda *_: None, lambda _: None)) as target:
        assert f"damaged at byte {place}" in target.ending()


def test_an_empty_file_is_called_incomplete(tmp_path, capsys):
    (tmp_path / RECORDING).touch()
    assert main(["info", str(tmp_path / RECORDING)]) == 125
    assert "incomplete" in capsys.readouterr().err
