"""An MPI job as one pinball, and as one pinball per rank."""

import shutil
from pathlib import Path

import pytest
from support import PINBALL, PROGRAMS, assert_replays, describe, info, require, roundtrip, run

# Naming the host keeps the launcher's own connections on loopback.
LAUNCH = ["-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-n", "2"]
SHARED_MEMORY = {"UCX_TLS": "self,sm"}
TCP_ON_LOOPBACK = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}


@pytest.fixture(scope="module")
def application(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("mpi")
    source = shutil.copy(PROGRAMS / "fixtures" / "mpi_gather.c", directory)
    compiled = run(require("mpicc.mpich"), "-O2", "-o", "gather", source, cwd=directory)
    assert compiled.returncode == 0, describe(compiled)
    return directory / "gather"


def lines_by_rank(stdout: bytes) -> list[bytes]:
    lines = sorted(line for line in stdout.splitlines(keepends=True) if line.startswith(b"rank "))
    assert [line.split()[:4] for line in lines] == [
        [b"rank", rank, b"sum", b"4999950000"] for rank in (b"0", b"1")
    ]
    return lines


def peer_pid(line: bytes) -> int:
    return int(line.split()[5])


def test_whole_job_in_one_pinball(application: Path, tmp_path: Path) -> None:
    command = [require("mpiexec.mpich"), *LAUNCH, application]
    recorded = roundtrip(*command, cwd=tmp_path, env=SHARED_MEMORY)
    ranks = {peer_pid(line) for line in lines_by_rank(recorded.stdout)}
    assert ranks < {process["pid"] for process in info(cwd=tmp_path)["processes"]}


def test_one_pinball_per_rank(application: Path, tmp_path: Path) -> None:
    recorder = [PINBALL, "record", "-o", "run.%r.pinball", "--"]
    command = [require("mpiexec.mpich"), *LAUNCH, *recorder, application]
    job = run(*command, cwd=tmp_path, env=TCP_ON_LOOPBACK)
    assert job.returncode == 0, describe(job)

    lines = lines_by_rank(job.stdout)
    for rank, line in enumerate(lines):
        recording = f"run.{rank}.pinball"
        assert_replays(recording, cwd=tmp_path, stdout=line)
        assert info(recording, cwd=tmp_path)["processes"][0]["pid"] == peer_pid(lines[1 - rank])
