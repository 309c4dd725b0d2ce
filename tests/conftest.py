import os
import shutil
import tempfile

import pytest
from plugins.harness import Studio

OWN_TEMPORARY_FOLDER = pytest.StashKey[str]()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # Each pytest run closes the shared pytest-of-root folder to other users, which would cut off
    # the commands that a concurrent run has started as nobody.
    if os.geteuid() == 0 and not config.option.basetemp:
        folder = tempfile.mkdtemp(prefix="pinball-tests-")
        config.option.basetemp = config.stash[OWN_TEMPORARY_FOLDER] = folder


def pytest_sessionfinish(session: pytest.Session) -> None:
    folder = session.config.stash.get(OWN_TEMPORARY_FOLDER, None)
    if folder and not session.testsfailed:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    return Studio(tmp_path_factory)
