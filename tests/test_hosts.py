"""Containers that forbid system calls, other platforms, and a recorder with no fast path."""

import errno
import sys

import pytest
from support import PINBALL, PROGRAMS, RECORDING, assert_replays, build, describe, roundtrip, run

PTRACE, KCMP, CLONE3, CLOSE_RANGE = 101, 312, 435, 436
THREADS = "import threading; t = threading.Thread(target=print, args=['hi']); t.start(); t.join()"
RECORD = [PINBALL, "record", "-o", RECORDING, "--"]


@pytest.fixture(scope="module")
def deny(tmp_path_factory):
    return build(PROGRAMS / "fixtures" / "deny.c", tmp_path_factory.mktemp("deny"))


def test_denied_ptrace_comes_with_its_remedy(deny, tmp_path):
    result = run(deny, PTRACE, errno.EPERM, *RECORD, "true", cwd=tmp_path)
    assert result.returncode == 125 and b"ptrace is denied" in result.stderr, describe(result)
    assert b"SYS_PTRACE" in result.stderr and not (tmp_path / RECORDING).exists()
    doctor = run(deny, PTRACE, errno.EPERM, PINBALL, "doctor", cwd=tmp_path)
    assert doctor.returncode == 1 and b"SYS_PTRACE" in doctor.stdout


@pytest.mark.parametrize("number", [KCMP, CLONE3, CLOSE_RANGE])
def test_a_call_that_the_container_fails_is_recorded_as_failed(deny, number, tmp_path):
    container = [deny, number, errno.ENOSYS]
    result = run(*container, *RECORD, sys.executable, "-IS", "-c", THREADS, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, b"hi\n"), describe(result)
    assert_replays(RECORDING, cwd=tmp_path, stdout=b"hi\n")
    assert run(*container, PINBALL, "replay", RECORDING, cwd=tmp_path).stdout == b"hi\n"


COPIES = """
import os, resource
def stops():
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
source = os.open("/bin/sh", os.O_RDONLY)
before = stops()
for _ in range(500):
    os.stat("/"), os.pread(source, 10, 0), os.close(os.open("/", os.O_RDONLY))
print(stops() - before)
"""


def test_buffering_spares_the_stops(tmp_path):
    command = [sys.executable, "-IS", "-c", COPIES]
    assert int(roundtrip(*command, cwd=tmp_path, flags=["--no-buffering"]).stdout) >= 2000
    assert int(roundtrip(*command, cwd=tmp_path).stdout) < 200


def test_another_platform_is_told_what_it_needs(tmp_path):
    script = (
        "import sys, shutil, subprocess, socket; from replay.cli import main;"
        "sys.platform = 'win32';"
        "sys.modules.update(fcntl=None, resource=None); sys.exit(main(sys.argv[1:]))"
    )
    result = run(sys.executable, "-c", script, "record", "--", "true", cwd=tmp_path)
    assert result.returncode == 125 and b"needs Linux on x86-64" in result.stderr, describe(result)
