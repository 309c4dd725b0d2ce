"""A short run costs mostly the imports, so `record` and `replay` must do without the heavy ones."""

import sys

import pytest
from support import RECORDING, run

SHOW_MODULES = "import sys; print(*sys.modules, file=sys.stderr)"
RUN_COMMAND = "import replay.cli; assert not replay.cli.main()"
FOR_NEITHER = {
    *("numpy", "lief", "elftools", "iced_x86", "unicorn", "tqdm"),
    *("dataclasses", "inspect", "json", "importlib.metadata", "tempfile"),
    *("replay._events", "replay._plugin", "replay._analysis._dispatcher"),
    *("replay._images._symbols", "replay._images._table", "replay._images._cfi"),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("startup")

    def modules(code, *words):
        result = run(sys.executable, "-c", f"{code}; {SHOW_MODULES}", *words, cwd=folder)
        assert result.returncode == 0, result.stderr
        return set(result.stderr.decode().split())

    at_any_start = modules("pass")
    commands = ("record", "-qo", RECORDING, "true"), ("replay", RECORDING)
    return {words[0]: modules(RUN_COMMAND, *words) - at_any_start for words in commands}


def test_recording_loads_no_engine(loaded):
    assert "replay._recording" in loaded["record"]
    assert not loaded["record"] & {*FOR_NEITHER, "replay._engine", "replay._images", "socket"}


def test_a_replay_with_no_plugin_loads_no_analysis(loaded):
    assert "replay._engine" in loaded["replay"]
    assert not loaded["replay"] & {*FOR_NEITHER, "replay._recording", "replay._emulator"}
