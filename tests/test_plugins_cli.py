"""Plugins on the command line."""

import json
import shutil
import subprocess
import textwrap

import pytest
from plugins.harness import Recording
from support import pinball, record, require

import replay

ECHO = '''
from __future__ import annotations

import enum
from pathlib import Path
from typing import Literal

import replay


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Echo(replay.Plugin):
    """Repeat the options."""

    def __init__(
        self,
        count: int,
        base: int | None = None,
        ratio: float = 1,
        loud: bool = False,
        name: str = "",
        file: Path = Path("a"),
        colour: Colour = Colour.RED,
        unit: Literal["page", "line"] = "page",
        sizes: list[int] | None = None,
    ):
        self.options = {key: repr(value) for key, value in locals().items() if key != "self"}

    def report(self):
        return self.options
'''
PLACES = """
import replay


class Places(replay.Plugin):
    scope = replay.Scope(length=10**9)

    def __init__(self):
        self.rows, self.tids, self.names = 0, set(), set()

    def on_instructions(self, batch):
        self.rows += len(batch)
        self.tids.add(batch.tid)
        self.names |= {batch.symbols.locate(pc).name for pc in set(batch.pc.tolist())}

    def report(self):
        return {"rows": self.rows, "tids": sorted(self.tids), "names": sorted(self.names)}
"""


@pytest.fixture
def crash(studio):
    return studio.record("tasks.c", "crash", status=139)


@pytest.fixture
def threads(studio):
    return studio.record("tasks.c", "threads")


def under(recording, source, *words, options="", **keywords):
    (recording.folder / "mine.py").write_text(textwrap.dedent(source))
    command = "replay", recording.path, "--plugin", f"mine.py{options}", *words
    return pinball(*command, cwd=recording.folder, **keywords)


def report(recording, source, *words, **keywords):
    return json.loads(under(recording, source, "--json", *words, **keywords).stderr)["mine.py"]


def test_options_are_typed_by_their_annotations(threads):
    options = "count=10M,base=0x10,ratio=.5,loud,name=7,file=b/c,colour=green,unit=line"
    assert report(threads, ECHO, options=f":{options},sizes=1k,sizes=2") == {
        "count": "10000000",
        "base": "16",
        "ratio": "0.5",
        "loud": "True",
        "name": "'7'",
        "file": "PosixPath('b/c')",
        "colour": "<Colour.GREEN: 2>",
        "unit": "'line'",
        "sizes": "[1000, 2]",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", b"needs the option count"),
        (":cont=1", b"did you mean count"),
        (":count=many", b"takes int"),
        (":count=1,unit=word", b"page|line"),
    ],
)
def test_wrong_options(threads, options, message):
    result = under(threads, ECHO, options=options, status=2)
    assert message in result.stderr and b"Traceback" not in result.stderr


def test_listing(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    assert b"icount\n  Count the instructions" in pinball("plugins", cwd=tmp_path).stdout
    (echo,) = json.loads(pinball("plugins", "echo.py", "--json", cwd=tmp_path).stdout)["plugins"]
    assert echo["help"] == "Repeat the options."
    assert [(o["name"], o["type"], o["required"]) for o in echo["options"][:3]] == [
        ("count", "int", True),
        ("base", "int", False),
        ("ratio", "float", False),
    ]


def test_an_entry_point_gives_a_plugin_a_name(threads, tmp_path):
    (tmp_path / "echoes.py").write_text(ECHO)
    metadata = tmp_path / "echoes-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: echoes\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[pinball.plugins]\necho = echoes:Echo\n")
    where = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    assert b"echo\n  Repeat the options." in pinball("plugins", **where).stdout
    command = "replay", threads.path, "--plugin"
    assert b"count: 3" in pinball(*command, "echo:count=3", **where).stderr
    assert b"did you mean echo" in pinball(*command, "ecko", status=2, **where).stderr


def test_limits_override_the_scope(threads):
    assert report(threads, PLACES, "--start", "1k", "--length", "500")["rows"] == 500
    tid = threads.info["processes"][0]["threads"][1]["tid"]
    seen = report(threads, PLACES, "--thread", tid, "--image", "tasks", "--function", "spin")
    assert (seen["tids"], seen["names"]) == ([tid], ["spin"])


def test_an_exception_shows_the_plugins_own_traceback(threads):
    source = """
        import replay

        class Mine(replay.Plugin):
            def __init__(self):
                self.at_position(12345, lambda stop: 1 / 0)
    """
    shown = under(threads, source, status=125).stderr.decode()
    assert shown.count("  File ") == 1 and 'mine.py", line 6' in shown
    assert "ZeroDivisionError" in shown and "position 12,345" in shown


def test_a_replay_that_a_plugin_ends_succeeds_and_reports(crash):
    source = """
        import replay

        class Mine(replay.Plugin):
            def on_signal(self, signal):
                self.first = signal.name
                self.end_replay()

            def report(self):
                return self.first
    """
    assert report(crash, source, status=0) == "SIGUSR1"


def test_a_cut_off_pinball_still_gives_reports(threads, tmp_path):
    (tmp_path / "cut.pinball").write_bytes(threads.path.read_bytes()[:-10])
    words = "replay", "cut.pinball", "--plugin", "icount", "--json", "-o", "report.json"
    assert b"cut.pinball" in pinball(*words, cwd=tmp_path, status=125).stderr
    assert json.loads((tmp_path / "report.json").read_text())["icount"]["instructions"] > 0


def test_separate_debug_files(studio, tmp_path):
    (tmp_path / "debug").mkdir()
    whole = shutil.copy(studio.program("tasks.c"), tmp_path / "debug/any name")
    subprocess.run([require("strip"), "-o", tmp_path / "tasks", whole], check=True)
    recording = Recording(tmp_path, record("./tasks", "threads", cwd=tmp_path).stdout)
    limit = "--image", "tasks"
    assert "spin" not in report(recording, PLACES, *limit)["names"]
    assert "spin" in report(recording, PLACES, *limit, "--debug-dir", "debug")["names"]
    assert "spin" in report(recording, PLACES, *limit, env={"PINBALL_DEBUG_PATH": "debug"})["names"]

    def lines(stop):
        found.append(stop.backtrace(1)[0].file)

    found, plugin = [], replay.Plugin()
    plugin.at_entry("spin", lines)
    recording.run(plugin, debug_folders=[tmp_path / "debug"])
    assert [file.rpartition("/")[2] for file in found] == ["tasks.c"] * 2
