import json

import pytest

from replay.cli import main


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Runs the command, and gives its report: parsed if it is JSON."""
    path = tmp_path_factory.mktemp("report") / "report"

    def run(*words, status=0):
        assert main(["sample", "-o", str(path), *map(str, words)]) == status
        return json.loads(path.read_text()) if "--json" in words else path.read_text()

    return run
