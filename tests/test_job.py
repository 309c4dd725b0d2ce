"""`pinball record` stands in for the program: its pipes, its stops and its process group."""

import os
import signal

from support import PINBALL, RECORDING, finish, info, pinball, require, roundtrip, run, start

import replay
from pinballs import Reader
from replay import _selection

RECORD = [PINBALL, "record", "-q", "-o", RECORDING, "--"]


def test_a_closed_output_ends_for_its_reader(tmp_path):
    with start(*RECORD, "sh", "-c", "echo bye; exec >&-; read line", cwd=tmp_path) as process:
        assert process.stdout.read() == b"bye\n"
        assert finish(process, b"line\n").returncode == 0


def test_a_stop_is_seen_and_can_be_undone(tmp_path):
    with start(*RECORD, "sh", "-c", "kill -STOP $$; echo on", cwd=tmp_path) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        process.send_signal(signal.SIGCONT)
        assert finish(process).stdout == b"on\n"


def test_a_group_signal_follows_a_program_that_left_the_group(tmp_path):
    command = [require("timeout"), "1000", "sh", "-c", "echo up; exec sleep 1000"]
    with start(*RECORD, *command, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"up\n"
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process).returncode == 130


def test_the_program_can_signal_its_own_group(tmp_path):
    script = "trap 'echo got' ALRM; kill -ALRM 0; sleep 0.2; echo end"
    assert roundtrip("sh", "-c", script, cwd=tmp_path).stdout == b"got\nend\n"


def test_a_writer_that_waits_its_turn_can_be_killed(tmp_path):
    script = "yes & timeout 0.3 yes; echo $? >&2; kill $!"
    with start(*RECORD, "sh", "-c", script, cwd=tmp_path) as process:
        assert process.stderr.readline() == b"124\n"
        assert finish(process).returncode == 0


def test_output_and_error_stay_apart_when_they_were_one_file(tmp_path):
    script = f"{PINBALL} record -q -o {RECORDING} -- sh -c 'echo out; echo err >&2' 2>&1"
    assert run("sh", "-c", script, cwd=tmp_path).stdout == b"out\nerr\n"
    replayed = pinball("replay", RECORDING, cwd=tmp_path)
    assert (replayed.stdout, replayed.stderr) == (b"out\n", b"err\n")


def test_one_process_does_not_need_what_its_siblings_exec(tmp_path):
    pinball(*RECORD[1:], "sh", "-c", "/bin/true; /bin/echo last; :", cwd=tmp_path)
    last = info(cwd=tmp_path)["processes"][-1]["pid"]
    with Reader(tmp_path / RECORDING) as reader:
        needed = _selection.needed_until(reader, last)
        ran = [
            number
            for number, record in enumerate(reader.records())
            if getattr(record, "argv", None) == [b"/bin/true"]
        ]
    sibling = sorted(needed)[1:-1]
    assert all(needed[birth] <= ran[0] for birth in sibling)
    assert replay.run(tmp_path / RECORDING, process=last) == 0
