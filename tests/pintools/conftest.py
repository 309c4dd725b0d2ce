import pytest
from oracle.assembly import symbols_of
from pintools.scripting import HERE, Scripted, built


@pytest.fixture
def scripted(tmp_path, tmp_path_factory):
    return Scripted(built(HERE / "scripted.cpp", tmp_path_factory), tmp_path)


@pytest.fixture(scope="module")
def course(studio):
    return studio.record(str(HERE / "course.S"), status=3)


@pytest.fixture(scope="module")
def at(studio):
    """The addresses of the labels of course.S."""
    return symbols_of(studio.program(str(HERE / "course.S")))
