import pytest
from support import require
from traced import Traced


@pytest.fixture(scope="session")
def branches(tmp_path_factory):
    return Traced.built(tmp_path_factory.mktemp("branches"), "branches.S", status=3)


@pytest.fixture(scope="session")
def flow(tmp_path_factory):
    return Traced.built(tmp_path_factory.mktemp("flow"), "flow.c", "-Wl,-z,now", status=5)


@pytest.fixture(scope="session")
def threads(tmp_path_factory):
    return Traced.built(tmp_path_factory.mktemp("threads"), "threads.c", "-Wl,-z,now")


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    return Traced(tmp_path_factory.mktemp("pipeline"), require("sh"), "-c", "echo hello | cat")
