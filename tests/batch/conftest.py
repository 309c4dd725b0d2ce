from pathlib import Path

import pytest
from support import RECORDING, build, info, record

from replay._regions import Window, cut
from replay.cli import main

# The start, length and weight of each region, all within the program's last loop.
REGIONS = (250_000, 20_000, 0.5), (300_000, 20_000, 0.3), (400_000, 10_000, 0.2)
WARMUP = 5_000


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """A recording of parts.c, with the folder `regions` beside it."""
    folder = tmp_path_factory.mktemp("parts")
    record(build(Path(__file__).with_name("parts.c"), folder), "crash", cwd=folder)
    (folder / "regions").mkdir()
    windows = [
        Window(folder / "regions" / f"{number}.pinball", start, length, WARMUP, weight, number)
        for number, (start, length, weight) in enumerate(REGIONS)
    ]
    cut(folder / RECORDING, info(cwd=folder)["processes"][0]["pid"], windows)
    return folder / RECORDING


@pytest.fixture
def regions(parts):
    return sorted(parts.with_name("regions").iterdir())


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs pinball in this process, and gives its standard output and error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*words, status=0):
        assert main([str(word) for word in words]) == status, capfd.readouterr()
        return capfd.readouterr()

    return run
