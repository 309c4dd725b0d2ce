"""Names in a pinball choose no file, and steer no terminal."""

import os
import shutil
from pathlib import Path

import pytest
from gdb.harness import SOURCES
from safety import crafted
from safety.properties import COMMANDS, run_quietly
from support import PINBALL, RECORDING, build, record, require, run

from pinballs import records
from replay._images._debug_files import find_debug_file
from replay._sampling._sources import source_line

STEERING = b"\x1b]0;title\x07\x1b[2J\r\x9b\xc2\x9b\xe2\x80\xae"
MORE_COMMANDS = [
    *("info", "profile --format tau", "profile --format callgrind", "profile --format folded"),
    *("simpoint --interval 20 --regions", "batch --plugin icount", "sample --period 1 --by line"),
]


@pytest.mark.parametrize("command", COMMANDS + MORE_COMMANDS)
def test_names_are_escaped_and_only_the_output_is_written(command, tmp_path, monkeypatch):
    folder = tmp_path / "one" / "two"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "output-cache"))
    made = crafted.busy_run(name=b"../../" + STEERING, argv=[bytes(tmp_path) + b"/" + STEERING])
    changes = {
        records.Start: {"cpu": STEERING, "syscall_names": [b"../" + STEERING] * 300},
        records.Notice: {"text": STEERING},
        records.Sensors: {"names": [b"../" + STEERING], "units": [STEERING]},
    }
    made = [record._replace(**changes.get(type(record), {})) for record in made]
    crafted.saved(made, folder / "a.pinball")
    assert run_quietly(command, "a.pinball", "-o", "output") in (0, 1, 139)
    for path in tmp_path.rglob("*"):
        assert path in (folder, folder.parent, folder / "a.pinball") or (
            path.is_relative_to(folder) and path.relative_to(folder).parts[0].startswith("output")
        )
        if path.is_file() and not (data := path.read_bytes()).startswith(b"\x89PINBALL"):
            assert data.decode().replace("\n", "").replace("\t", "").isprintable(), path


def test_errors_escape_what_they_quote(tmp_path):
    made = crafted.opening(name=STEERING)
    for number, tail in enumerate(
        [
            [records.Failure(125, STEERING)],
            [made[0]._replace(features=[STEERING])],
            [crafted.turn(*crafted.call(0, instructions=3))],
        ]
    ):
        assert run_quietly("replay", crafted.saved(made + tail, tmp_path / str(number))) == 125


def test_only_source_code_is_quoted(tmp_path):
    (tmp_path / "include").mkdir()
    for name in "id_rsa", "key.pem", ".env", "main.c", "include/vector":
        (tmp_path / name).write_text("text\n")
    (tmp_path / "link.c").symlink_to("id_rsa")
    os.mkfifo(tmp_path / "pipe.c")
    quoted = [path for path in tmp_path.rglob("*") if source_line(str(path), 1)]
    assert sorted(path.name for path in quoted) == ["main.c", "vector"]


def test_a_debug_file_must_be_a_plain_file_with_the_same_id(tmp_path):
    program = build(SOURCES / "walk.c", tmp_path, "-Wl,--build-id=0xabcdef")
    links = tmp_path / "debug" / ".build-id" / "ab"
    links.mkdir(parents=True)
    shutil.copy(program, links / "cdef.debug")
    shutil.copy(program, links / "0000.debug")
    os.mkfifo(links / "1111.debug")
    found = [
        find_debug_file(id, [str(tmp_path / "debug")]) for id in ("abcdef", "ab0000", "ab1111")
    ]
    assert list(map(bool, found)) == [True, False, False]


def test_debug_runs_no_script_that_a_pinball_holds_or_names(tmp_path):
    require("gdb")
    program = build(SOURCES / "walk.c", tmp_path, str(SOURCES / "script.s"))
    # gdb takes this for the program's debug file, which unlike the program is a local file.
    separate = Path(shutil.copy(program, f"{program}.debug"))
    run(require("strip"), "--strip-debug", program, cwd=tmp_path)
    record(program, cwd=tmp_path, status=7)
    for path in program, separate:
        Path(f"{path}-gdb.gdb").write_text("echo a script has run\\n\n")
    trusting = "-nx", "-batch", "-iex", "set auto-load safe-path /"
    commands = "-ex", "tbreak main", "-ex", "continue"
    said = run(PINBALL, "debug", RECORDING, "--", *trusting, *commands, cwd=tmp_path).stdout
    assert b"walk.c:" in said and b"a script has run" not in said
    assert b"a script has run" in run("gdb", *trusting, program, cwd=tmp_path).stdout
