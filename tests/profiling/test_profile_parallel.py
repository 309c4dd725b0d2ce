"""Ranks, messages, OpenMP regions and imbalance."""

import shutil

import pytest
from plugins.harness import Recording
from profiling.profiles import HERE, ask, by_name
from support import describe, record, require, run
from test_mpi import LAUNCH, SHARED_MEMORY


def test_openmp(studio):
    data = ask(studio.record(str(HERE / "team.c"), cflags=("-fopenmp",)), "--by", "thread")
    groups, functions = by_name(data["groups"]), by_name(data["functions"])
    assert groups["openmp"]["calls"] == functions["main._omp_fn.0"]["calls"] == 3
    assert groups["openmp"]["exclusive"] > functions["unit"]["exclusive"]
    assert groups["openmp-runtime"]["exclusive"] > 0
    assert [by_name(part["functions"])["unit"]["calls"] for part in data["parts"]] == [1, 2, 3]
    (spread,) = data["imbalance"]
    worst = spread["functions"][0]
    assert (worst["name"], worst["ratio"]) == ("unit", 1.5)
    assert worst["slowest"] == spread["work"]["slowest"] == data["parts"][2]["tid"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    source = shutil.copy(HERE / "messages.c", folder)
    compiled = run(require("mpicc.mpich"), "-O2", "-o", "messages", source, cwd=folder)
    assert compiled.returncode == 0, describe(compiled)
    command = require("mpiexec.mpich"), *LAUNCH, "./messages"
    recording = Recording(folder, record(*command, cwd=folder, env=SHARED_MEMORY).stdout)
    return ask(recording, "--by", "rank")


def test_only_callers_of_mpi_init_are_ranks(job):
    ranks = [each for each in job["processes"] if each["rank"] is not None]
    assert sorted((each["rank"], *each["argv"]) for each in ranks) == [
        (0, "./messages"),
        (1, "./messages"),
    ]
    assert [by_name(part["functions"])["MPI_Init"]["calls"] for part in job["parts"]] == [1, 1]


def test_message_sizes(job):
    sizes = {
        (row["name"], row["direction"]): (row["count"], row["min"], row["max"], row["size"])
        for row in job["transfers"]
    }
    assert sizes == {
        ("MPI_Send", "send"): (2, 92, 800, "exact"),
        ("MPI_Recv", "receive"): (2, 92, 800, "exact"),
        ("MPI_Irecv", "receive"): (1, 40, 40, "at most"),
        ("MPI_Send_init", "send"): (1, 40, 40, "exact"),
        ("MPI_Sendrecv", "send"): (2, 6, 6, "exact"),
        ("MPI_Sendrecv", "receive"): (2, 6, 6, "exact"),
        ("MPI_Allreduce", "collective"): (2, 24, 24, "exact"),
        ("MPI_Allgather", "collective"): (2, 16, 16, "exact"),
        ("MPI_Alltoallv", "collective"): (2, 16, 16, "exact"),
    }
    sent = {(r["rank"], r["peer"]): r["bytes"] for r in job["peers"] if r["direction"] == "send"}
    assert sent == {(0, 1): 898, (1, 0): 46}


def test_waiting_is_not_work(job):
    (spread,) = job["imbalance"]
    worst = spread["functions"][0]
    assert (spread["across"], spread["work"]["slowest"]) == ("ranks", 1)
    assert (worst["name"], worst["slowest"], round(worst["ratio"], 2)) == ("work", 1, 1.5)
