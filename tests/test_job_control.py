"""Signals from outside the recording: the terminal's keys, kill, and what is left afterwards."""

import contextlib
import ctypes
import os
import re
import select
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import (
    PINBALL,
    PROGRAMS,
    RECORDING,
    TIMEOUT,
    assert_replays,
    build,
    describe,
    finish,
    info,
    require,
    start,
)

RECORD = [PINBALL, "record", "-o", RECORDING, "--"]
CTRL_C, CTRL_Z = b"\x03", b"\x1a"

# Some builds of Python, such as conda's, lack the wrappers of these calls.
LIBC = ctypes.CDLL(None, use_errno=True)
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434


def send_signal(pidfd: int, number: int) -> None:
    if LIBC.syscall(PIDFD_SEND_SIGNAL, pidfd, int(number), None, 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@pytest.fixture(scope="module")
def job(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build(PROGRAMS / "fixtures" / "job.c", tmp_path_factory.mktemp("job"))


@contextlib.contextmanager
def watch(pid: int) -> Iterator[int]:
    """A pidfd for a process that a test started. Unlike a pid, it never names a stranger."""
    pidfd = LIBC.syscall(PIDFD_OPEN, pid, 0)
    assert pidfd >= 0
    try:
        yield pidfd
    finally:
        with contextlib.suppress(ProcessLookupError):
            send_signal(pidfd, signal.SIGKILL)
        os.close(pidfd)


def becomes_readable(descriptor: int) -> bool:
    """For a pidfd, whether the process ends."""
    return bool(select.select([descriptor], [], [], TIMEOUT)[0])


@dataclass
class Recording:
    recorder: subprocess.Popen[bytes]
    greeting: bytes
    pidfds: list[int]


@contextlib.contextmanager
def recording_of(*command: str | Path, cwd: Path) -> Iterator[Recording]:
    """Record the job and wait until it is ready. Its own pidfd comes first, then its child's."""
    with contextlib.ExitStack() as stack:
        recorder = stack.enter_context(start(*RECORD, *command, cwd=cwd, bufsize=0))
        assert recorder.stdout
        assert becomes_readable(recorder.stdout.fileno())
        greeting = recorder.stdout.readline()
        assert greeting.startswith(b"ready "), describe(finish(recorder))
        pids = [int(pid) for pid in greeting.split()[1:] if int(pid)]
        yield Recording(recorder, greeting, [stack.enter_context(watch(pid)) for pid in pids])


class Terminal:
    """The keyboard and screen of an interactive shell."""

    def __init__(self, master: int) -> None:
        self.master = master
        self.unread = b""

    def type(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def expect(self, pattern: bytes) -> re.Match[bytes]:
        while not (match := re.search(pattern, self.unread)):
            assert becomes_readable(self.master), f"{pattern!r} is not in {self.unread!r}"
            self.unread += os.read(self.master, 4096)
        self.unread = self.unread[match.end() :]
        return match

    def status_at_next_prompt(self) -> int:
        return int(self.expect(rb"status (\d+)> ")[1])


@pytest.fixture
def terminal(tmp_path: Path) -> Iterator[Terminal]:
    """A shell with job control, whose "$@" is the command that starts a recording."""
    master, slave = os.openpty()
    shell = [require("bash"), "--norc", "--noediting", "+o", "history", "-is", "--", *RECORD]
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    environment = {"PS1": "status $?> ", "TERM": "dumb"}
    try:
        with start(*shell, cwd=tmp_path, env=environment, **streams):
            terminal = Terminal(master)
            assert terminal.status_at_next_prompt() == 0
            yield terminal
    finally:
        os.close(slave)
        os.close(master)


@contextlib.contextmanager
def in_foreground(terminal: Terminal, job: Path, words: str) -> Iterator[bytes]:
    """Record the job from the shell. Gives its first line, as the program wrote it."""
    terminal.type(f'"$@" {job} {words}\n'.encode())
    ready = terminal.expect(rb"(ready (\d+) \d+)\r\n")
    with watch(int(ready[2])):
        yield ready[1] + b"\n"


@pytest.mark.parametrize("activity", ["sleep", "spin"])
def test_ctrl_c_reaches_the_handler_once(
    activity: str, terminal: Terminal, job: Path, tmp_path: Path
) -> None:
    with in_foreground(terminal, job, f"catch {activity}") as greeting:
        terminal.type(CTRL_C)
        assert terminal.status_at_next_prompt() == 3
    assert_replays(cwd=tmp_path, stdout=greeting + b"caught 1\n", status=3)


def test_ctrl_c_ends_every_process(terminal: Terminal, job: Path, tmp_path: Path) -> None:
    with in_foreground(terminal, job, "family spin") as greeting:
        terminal.type(CTRL_C)
        assert terminal.status_at_next_prompt() == 128 + signal.SIGINT
    assert_replays(cwd=tmp_path, stdout=greeting, status=128 + signal.SIGINT)


@pytest.mark.parametrize("activity", ["sleep", "spin"])
def test_ctrl_z_then_fg(activity: str, terminal: Terminal, job: Path, tmp_path: Path) -> None:
    with in_foreground(terminal, job, f"catch {activity}") as greeting:
        for _ in range(2):
            terminal.type(CTRL_Z)
            assert terminal.status_at_next_prompt() in (128 + signal.SIGTSTP, 128 + signal.SIGSTOP)
            terminal.type(b"fg\n")
            terminal.expect(b"continued\r\n")
        terminal.type(CTRL_C)
        assert terminal.status_at_next_prompt() == 3
    assert_replays(cwd=tmp_path, stdout=greeting + b"continued\n" * 2 + b"caught 1\n", status=3)


def test_program_keeps_the_terminal(terminal: Terminal, tmp_path: Path) -> None:
    script = "test -t 0 && test -t 1 && echo asking $((6 * 7)) && head -n 1 /dev/tty"
    terminal.type(f"\"$@\" sh -c '{script}'\n".encode())
    terminal.expect(b"asking 42")
    terminal.type(b"typed\n")
    assert terminal.status_at_next_prompt() == 0
    assert_replays(cwd=tmp_path, stdout=b"asking 42\ntyped\n")


@pytest.mark.parametrize("signo", [signal.SIGTERM, signal.SIGHUP], ids=["TERM", "HUP"])
def test_signal_to_pinball_is_passed_on(signo: int, job: Path, tmp_path: Path) -> None:
    with recording_of(job, "catch", cwd=tmp_path) as recording:
        recording.recorder.send_signal(signo)
        result = finish(recording.recorder)
    assert (result.returncode, result.stdout) == (3, b"caught 1\n"), describe(result)
    assert_replays(cwd=tmp_path, stdout=recording.greeting + result.stdout, status=3)


@pytest.mark.parametrize("activity", ["sleep", "spin"])
def test_sigkill_of_the_program_leaves_a_whole_pinball(
    activity: str, job: Path, tmp_path: Path
) -> None:
    with recording_of(job, "family", activity, cwd=tmp_path) as recording:
        for pidfd in recording.pidfds:
            send_signal(pidfd, signal.SIGKILL)
        result = finish(recording.recorder)
    assert result.returncode == 128 + signal.SIGKILL, describe(result)
    assert info(cwd=tmp_path)["complete"]
    assert_replays(cwd=tmp_path, stdout=recording.greeting, status=result.returncode)


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
def test_sigkill_of_pinball_leaves_no_process_behind(
    stopped: bool, job: Path, tmp_path: Path
) -> None:
    with recording_of(job, "family", cwd=tmp_path) as recording:
        assert len(recording.pidfds) == 2
        for pidfd in recording.pidfds if stopped else []:
            send_signal(pidfd, signal.SIGSTOP)
        recording.recorder.kill()
        assert all(becomes_readable(pidfd) for pidfd in recording.pidfds)
        # The pipes reach their end only when every process that inherited them has gone.
        assert finish(recording.recorder).returncode == 128 + signal.SIGKILL
