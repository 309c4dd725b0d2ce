"""Runs one command in a session of its own, measures it, and leaves none of it behind."""

import contextlib
import os
import pwd
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]

SYSTEM_PYTHON = "/usr/bin/python3"
SAMPLE_INTERVAL = 0.01


@dataclass
class Outcome:
    status: int | None  # None after a time-out
    seconds: float
    peak_memory: int
    left_stopped: int
    stdout: Path
    stderr: Path


def find_pinball() -> str:
    path = shutil.which("pinball", path=Path(sys.executable).parent) or shutil.which("pinball")
    return path or sys.exit("pinball is not installed: start this with make bench or make soak")


def unprivileged() -> dict[str, Any]:
    """The arguments that make Popen give up root, if we have it."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def session_members(session: int) -> dict[int, str]:
    """The state letter of each process in a session, or descended from one that is."""
    members: dict[int, str] = {}
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields and (int(fields[3]) == session or int(fields[1]) in members):
                members[pid] = fields[0].decode()
    return members


def sizes(path: str) -> dict[str, int]:
    rows = map(str.split, Path(path).read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1:] == ["kB"]}


def memory_of(session: int) -> int:
    """Proportional set sizes, plus what lies in memfds that nobody has mapped."""
    private = shared = 0
    memfds: dict[int, int] = {}
    for pid in session_members(session):
        with contextlib.suppress(OSError, KeyError):
            try:
                rollup = sizes(f"/proc/{pid}/smaps_rollup")
            except PermissionError:  # the process has turned dumping off
                private += sizes(f"/proc/{pid}/status")["VmRSS"]
                continue
            private += rollup["Pss"] - rollup["Pss_Shmem"]
            shared += rollup["Pss_Shmem"]
            for link in Path(f"/proc/{pid}/fd").iterdir():
                if os.readlink(link).startswith("/memfd:"):
                    status = link.stat()
                    memfds[status.st_ino] = status.st_blocks * 512
    return private + max(shared, sum(memfds.values()))


def end_session(session: int) -> int:
    """Kill what is left of a session that we started, and say how much of it was stopped."""
    stopped = sum(state in "Tt" for state in session_members(session).values())
    for _ in range(100):
        living = [pid for pid, state in session_members(session).items() if state != "Z"]
        if not living:
            break
        for pid in living:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    return stopped


def run(
    command: Command,
    log: Path,
    *,
    timeout: float,
    watch_memory: bool = False,
    sample_interval: float = SAMPLE_INTERVAL,
    cancel: int | None = None,
    **options: Any,
) -> Outcome:
    """Write the output to `log`.stdout and `log`.stderr. `options` go to Popen.

    Watching memory slows the command. It is ended early if the descriptor `cancel` turns readable.
    """
    stdout, stderr = log.with_suffix(".stdout"), log.with_suffix(".stderr")
    with stdout.open("wb") as out, stderr.open("wb") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
            start_new_session=True,
            **options,
        )
    # A pidfd tells of the exit without reaping, so the session's id stays ours until the end.
    exited = os.pidfd_open(process.pid)
    watched = [exited] if cancel is None else [exited, cancel]
    peak = 0
    try:
        while True:
            ready = select.select(watched, [], [], sample_interval if watch_memory else timeout)[0]
            seconds = time.perf_counter() - start
            if ready or seconds >= timeout:
                break
            peak = max(peak, memory_of(process.pid))
    finally:
        os.close(exited)
        stopped = end_session(process.pid)
        code = process.wait()
    if exited not in ready:
        return Outcome(None, seconds, peak, 0, stdout, stderr)
    return Outcome(code if code >= 0 else 128 - code, seconds, peak, stopped, stdout, stderr)


def same_output(first: Outcome, second: Outcome) -> bool:
    return first.stdout.read_bytes() == second.stdout.read_bytes()


def last_words(outcome: Outcome, lines: int = 4) -> str:
    return "\n".join(outcome.stderr.read_text(errors="replace").splitlines()[-lines:])
