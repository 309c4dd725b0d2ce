"""Build programs and run them, natively or under pinball, the way a user would.

Root may read any process's memory and files, which hides a whole class of recorder faults. So
when the tests run as root, commands run as nobody whenever nobody can execute them.
"""

import contextlib
import fcntl
import functools
import importlib
import json
import os
import pwd
import re
import resource
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

PINBALL = Path(sys.executable).parent / "pinball"
PROGRAMS = Path(__file__).parent / "programs"
SYSTEM_PYTHON = "/usr/bin/python3"
RECORDING = "run.pinball"
TIMEOUT = 60

Word = str | int | Path
Result = subprocess.CompletedProcess[bytes]


def require(program_name: str) -> str:
    """The path of an outside program. CI installs them all, so there a missing one is a failure."""
    path = shutil.which(program_name)
    if path is None:
        reason = f"{program_name} is not installed"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def require_module(name: str, last_python: tuple[int, int]) -> ModuleType:
    """One that has wheels only up to some Python. CI installs it there, so must find it."""
    if sys.version_info[:2] > last_python:
        reason = f"{name} has no wheels for Pythons after {last_python[0]}.{last_python[1]}"
        return pytest.importorskip(name, reason=reason)
    if os.environ.get("CI"):
        return importlib.import_module(name)
    return pytest.importorskip(name, reason=f"{name} is not installed")


def build(source_path: Path | str, directory: Path, *flags: str) -> Path:
    """Compile a .c file, or assemble a freestanding .S file, into `directory`."""
    source = Path(source_path)
    program = Path(directory) / source.stem
    if source.suffix == ".S":
        defaults = ["-nostdlib", "-static"]
    else:
        defaults = ["-O2", "-g", "-pthread", "-Wall", "-Wextra", "-Werror", f"-I{PROGRAMS}"]
    compiler = subprocess.run(
        [require("gcc"), *defaults, "-o", program, source, *flags], capture_output=True, text=True
    )
    assert compiler.returncode == 0, compiler.stderr
    _hand_to_nobody(Path(directory))
    return program


@contextlib.contextmanager
def start(
    *argv: Word, cwd: Path, env: Mapping[str, str] | None = None, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in a new session, and kill its process group if it outlasts the block.

    `env` is laid over the tests' own environment. The standard streams are pipes unless
    `options`, which go to Popen, say otherwise. A terminal given as stdin becomes the session's.
    """
    words = [str(word) for word in argv]
    _hand_to_nobody(Path(cwd))
    as_nobody = _should_run_as_nobody(words, Path(cwd))
    environment = {**os.environ, "HOME": str(cwd), "LC_ALL": "C.UTF-8"}
    if as_nobody:
        # A folder that cannot be searched turns "not found" into "permission denied".
        environment["PATH"] = os.pathsep.join(filter(_nobody_can_execute, os.get_exec_path()))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        words,
        cwd=cwd,
        env={**environment, **(env or {})},
        start_new_session=True,
        preexec_fn=functools.partial(_prepare_child, as_nobody),
        **{**streams, **options},
    ) as process:
        try:
            yield process
        finally:
            # Until the leader is reaped, its id cannot belong to anyone else.
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def finish(
    process: subprocess.Popen[bytes], stdin: bytes | None = None, timeout: float = TIMEOUT
) -> Result:
    """Wait for a started command and collect its output. Death by signal N reads as 128+N."""
    try:
        stdout, stderr = process.communicate(stdin, timeout)
    except subprocess.TimeoutExpired as expired:
        so_far = Result(process.args, -1, expired.stdout, expired.stderr)
        raise AssertionError(f"still running after {timeout} s: {describe(so_far)}") from None
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Result(process.args, status, stdout, stderr)


def run(
    *argv: Word,
    cwd: Path,
    stdin: bytes = b"",
    timeout: float = TIMEOUT,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> Result:
    """Run a command to its end. The result's stdout and stderr are bytes."""
    with start(*argv, cwd=cwd, env=env, **options) as process:
        return finish(process, stdin, timeout)


def pinball(*words: Word, cwd: Path, status: int | None = 0, **options: Any) -> Result:
    """Run the pinball command and check its exit status, unless `status` is None."""
    result = run(PINBALL, *words, cwd=cwd, **options)
    assert status in (None, result.returncode), f"expected status {status}: {describe(result)}"
    return result


def info(recording: Word = RECORDING, *, cwd: Path) -> dict[str, Any]:
    return json.loads(pinball("info", recording, "--json", cwd=cwd).stdout)


def record(
    *command: Word, cwd: Path, status: int | None = 0, flags: Sequence[Word] = (), **options: Any
) -> Result:
    """Record a command as RECORDING in `cwd`."""
    words = ["record", "-o", RECORDING, *flags, "--", *command]
    return pinball(*words, cwd=cwd, status=status, **options)


def assert_replays(
    recording: Word = RECORDING,
    *,
    cwd: Path,
    stdout: bytes,
    status: int = 0,
    timeout: float = TIMEOUT,
) -> Result:
    """Replay, and check the output, the status and that every recorded instruction ran."""
    replayed = pinball(
        "replay", recording, "--plugin", "icount", cwd=cwd, status=status, timeout=timeout
    )
    assert replayed.stdout == stdout
    instructions = info(recording, cwd=cwd)["instructions"]
    assert instructions > 0
    reported = re.findall(rb"\d+", replayed.stderr.replace(b",", b""))
    assert b"%d" % instructions in reported, f"recorded {instructions}: {describe(replayed)}"
    return replayed


def roundtrip(
    *command: Word,
    cwd: Path,
    status: int = 0,
    flags: Sequence[Word] = (),
    timeout: float = TIMEOUT,
    **options: Any,
) -> Result:
    """Record a command with `flags`, check that it replays exactly, and return the recorded run."""
    recorded = record(*command, cwd=cwd, status=status, flags=flags, timeout=timeout, **options)
    assert_replays(cwd=cwd, stdout=recorded.stdout, status=status, timeout=timeout)
    return recorded


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def describe(result: Result) -> str:
    lines = [f"{' '.join(result.args)} gave status {result.returncode}"]
    for name, output in ("stdout", result.stdout), ("stderr", result.stderr):
        if output:
            lines += [f"--- end of {name}", output[-3000:].decode(errors="replace")]
    return "\n".join(lines)


def _prepare_child(as_nobody: bool) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Shells and CI runners start background jobs with some signals ignored, and exec keeps that.
    for name in "SIGHUP", "SIGINT", "SIGQUIT", "SIGTSTP", "SIGTTIN", "SIGTTOU":
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    if as_nobody:
        # Opening /dev/stdout checks the owner of the pipe behind it.
        for descriptor in range(3):
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.fchown(descriptor, *_nobody())
        _become_nobody()


@functools.cache
def _nobody() -> tuple[int, int]:
    entry = pwd.getpwnam("nobody")
    return entry.pw_uid, entry.pw_gid


def _become_nobody() -> None:
    uid, gid = _nobody()
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)


@functools.cache
def _nobody_can_execute(path: str) -> bool:
    uid, gid = _nobody()
    probe = subprocess.run(["test", "-x", path], user=uid, group=gid, extra_groups=[])
    return probe.returncode == 0


def _should_run_as_nobody(words: list[str], cwd: Path) -> bool:
    if os.geteuid() != 0:
        return False
    needed = [shutil.which(cwd / words[0] if "/" in words[0] else words[0]) or words[0]]
    if str(PINBALL) in words:
        needed += [PINBALL, sys.executable]
    return all(_nobody_can_execute(str(path)) for path in needed)


def _hand_to_nobody(directory: Path) -> None:
    """Let nobody reach and own a temporary folder. Folders elsewhere are left as they are."""
    temporary = Path(tempfile.gettempdir()).resolve()
    directory = directory.resolve()
    if os.geteuid() != 0 or temporary not in directory.parents:
        return
    for parent in directory.parents:
        if temporary in parent.parents:
            parent.chmod(parent.stat().st_mode | stat.S_IXOTH)
    for path in directory, *directory.rglob("*"):
        # A command that is still running may remove files meanwhile.
        with contextlib.suppress(FileNotFoundError):
            if path.lstat().st_uid == 0:
                os.lchown(path, *_nobody())
