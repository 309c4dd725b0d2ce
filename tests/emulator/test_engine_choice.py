"""The emulator stands in where the sandbox cannot start, and no pinball can bring that about."""

import errno
import sys

import pytest
from safety.crafted import busy_run, closing, opening, saved
from support import PINBALL, PROGRAMS, build, describe, run

import replay
from replay import _programs, _sandbox
from replay._emulator import _processor
from replay.cli import main

SECCOMP = 317
CRASHED = 139


@pytest.fixture
def sound(tmp_path):
    return saved(busy_run(), tmp_path / "sound.pinball")


@pytest.fixture
def no_memory_files(monkeypatch):
    def refuse(name):
        raise OSError(errno.ENOSYS, "not here")

    monkeypatch.setattr(_sandbox, "memory_file", refuse)
    _sandbox.try_sandbox.cache_clear()


def test_a_container_without_seccomp_gets_the_emulator_and_a_warning(sound, tmp_path):
    container = build(PROGRAMS / "fixtures" / "deny.c", tmp_path), SECCOMP, errno.EPERM
    result = run(*container, PINBALL, "replay", sound, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (CRASHED, b"hello"), describe(result)
    assert result.stderr.startswith(b"pinball: warning: ") and b"seccomp" in result.stderr
    refused = run(*container, PINBALL, "replay", sound, "--engine", "native", cwd=tmp_path)
    assert refused.returncode == 125 and b"unconfined" in refused.stderr and not refused.stdout


def test_too_little_address_space_is_named(sound, tmp_path):
    limited = "sh", "-c", 'ulimit -v 240000; exec "$@"', "sh"
    result = run(*limited, PINBALL, "replay", sound, "--engine", "native", cwd=tmp_path)
    assert result.returncode == 125 and b"ulimit -v" in result.stderr, describe(result)


def test_the_api_warns_too(sound, no_memory_files):
    with pytest.warns(UserWarning, match="not here\nusing the emulator"):
        assert replay.run(sound) == CRASHED


def test_with_neither_engine_both_reasons_are_given(sound, no_memory_files, monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    with pytest.raises(replay.PinballError, match=r"not installed\n.*\n.*not here"):
        replay.run(sound)


def test_a_pinball_that_keeps_its_sandbox_from_starting_is_not_emulated(tmp_path, monkeypatch):
    spawn = _sandbox.Sandbox.spawn
    made = opening()
    made[2] = made[2]._replace(hole_address=4096)

    def spawn_as_if_low_addresses_were_forbidden(sandbox, base, xcr0):
        spawn(sandbox, base + (base == 4096), xcr0)

    monkeypatch.setattr(_sandbox.Sandbox, "spawn", spawn_as_if_low_addresses_were_forbidden)
    _sandbox.try_sandbox.cache_clear()
    with pytest.raises(replay.PinballError, match="cannot map its code cache"):
        replay.run(saved([*made, *closing()], tmp_path / "p"))


def test_unicorn_is_not_left_to_end_the_process_for_lack_of_room(sound, monkeypatch):
    monkeypatch.setattr(_processor, "_TRANSLATION_SIZES", (1 << 60, 16 << 20))
    assert replay.run(sound, engine="emulator") == CRASHED
    monkeypatch.setattr(_processor, "_TRANSLATION_SIZES", (1 << 60,))
    with pytest.raises(MemoryError):
        replay.run(sound, engine="emulator")


def test_pin_tools_are_refused_by_name(sound, monkeypatch, capsys):
    words = ["pintool", "run", str(sound), "-t", __file__]
    assert main([*words, "--engine", "emulator"]) == 125
    monkeypatch.setenv("PINBALL_ENGINE", "emulator")
    assert main(words) == 125
    assert capsys.readouterr().err.count("the emulator cannot run Pin tools") == 2
    monkeypatch.setattr(_programs, "other_system", lambda: "macOS")
    assert main(words) == 125 and "Pin tools need Linux" in capsys.readouterr().err
