from types import SimpleNamespace

import pytest
from report.reported import HERE, data_of
from support import RECORDING, build, record

from pinballs import Reader


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    record(build(HERE / "stages.c", folder, "-static"), cwd=folder, flags=["--sensors"])
    path = folder / RECORDING
    with Reader(path) as reader:
        return SimpleNamespace(path=path, info=reader.info(), data=data_of(path))
