"""What every command promises about -o."""

import shutil

import pytest

from replay.cli import main

COMMANDS = [
    *("info {}", "verify {}", "replay {} --plugin icount", "trace {}", "explain {}", "races {}"),
    *("diff {} {}", "counters {}", "counters other --against {}", "sample {}", "profile {}"),
    *("report {}", "slice {} --length 10", "batch --plugin icount {}"),
]


def words_of(command, path):
    return [word.replace("{}", str(path)) for word in command.split()]


@pytest.fixture
def copy(studio, tmp_path):
    return shutil.copy(studio.record("../counters/known.S").path, tmp_path / "run.pinball")


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_overwrites_its_input(command, copy, tmp_path, capsys):
    before, link = copy.read_bytes(), tmp_path / "link"
    link.symlink_to(copy)
    assert main([*words_of(command, copy), "-o", str(link)]) == 2
    assert "would overwrite" in capsys.readouterr().err and copy.read_bytes() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unwritable_output_is_named(command, copy, tmp_path, capsys):
    assert main([*words_of(command, copy), "-o", str(tmp_path / "no" / "folder")]) == 125
    assert "cannot write" in capsys.readouterr().err


def test_a_program_that_cannot_run_leaves_an_earlier_report(tmp_path):
    earlier = tmp_path / "report"
    earlier.write_text("kept")
    words = "-e", "stealtime:::ELAPSED", "-o", str(earlier), "--", str(tmp_path / "absent")
    assert main(["counters", *words]) == 127 and earlier.read_text() == "kept"
