"""What the emulator cannot do it refuses by name, and no pinball gets a traceback from it."""

import os
import sys

import pytest
from emulator.witness import V2
from safety.crafted import DATA, PAGE, PID, RIP, closing, opening, saved, turn

import replay
from pinballs import DamagedError, records, steps
from replay._emulator import _layout, _memory
from replay.cli import main

SYSCALL = steps.Stop.SYSCALL


def emulate(made, tmp_path, plugins=()):
    return replay.run(saved([*made, *closing()], tmp_path / "p"), plugins, engine="emulator")


def test_a_pinball_for_a_larger_processor_gets_the_flag_to_record_with(tmp_path, capsys):
    start, *rest = opening()
    path = saved([start._replace(features=[b"sse3", b"avx2"], xcr0=7), *rest], tmp_path / "p")
    for command in ["replay"], ["verify", "--replay"], ["trace", "--what", "syscalls"]:
        assert main([*command, str(path), "--engine", "emulator"]) == 125
        said = capsys.readouterr().err
        assert "with avx2, which the emulator lacks" in said and "--cpu x86-64-v2" in said
    assert "PINBALL_ENGINE" not in os.environ


@pytest.mark.parametrize("command", [["counters"], ["sample"], ["wcet", "--function", "main"]])
def test_the_engine_can_follow_the_file_where_a_program_could_stand(command, tmp_path, capsys):
    start, *rest = opening()
    made = [start._replace(features=[b"sse3", b"avx2"], xcr0=7), *rest, *closing()]
    assert main([*command, str(saved(made, tmp_path / "p")), "--engine", "emulator"]) == 125
    assert "which the emulator lacks" in capsys.readouterr().err
    assert "PINBALL_ENGINE" not in os.environ


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "exact result of fsin"), (("a", "b"), "exact result of rcpps"), (("a",), "lacks mov")],
)
def test_an_instruction_that_cannot_be_matched_is_named(studio, arguments, words):
    recording = studio.record("../emulator/inexact.S", *arguments, flags=V2)
    with pytest.raises(replay.PinballError, match=rf"position \d .*{words}.*\nat 0x.* in _start\+"):
        recording.run(engine="emulator")


def test_avx_is_not_taken_for_sse(tmp_path):
    vaddps = bytes.fromhex("c5f458c2 0f05")
    with pytest.raises(replay.PinballError, match=r"lacks vaddps \(avx\)"):
        emulate([*opening(vaddps), turn(steps.Run(2, SYSCALL, None))], tmp_path)


def test_the_models_are_refused_by_name(tmp_path):
    class Costly(replay.Plugin):
        def on_costs(self, costs):
            pass

    with pytest.raises(replay.PinballError, match=r"no costs.*\(on_costs\)\n.*--engine native"):
        emulate(opening(), tmp_path, [Costly()])


def test_a_missing_emulator_and_an_unknown_engine(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    with pytest.raises(replay.PinballError, match=r"pinball-replay\[emulator\]"):
        emulate(opening(), tmp_path)
    with pytest.raises(replay.UsageError, match="native or emulator"):
        replay.run(tmp_path / "p", engine="fast")


@pytest.mark.parametrize(
    ("step", "found"),
    [
        (steps.Run(9, SYSCALL, 1), "registers with the checksum"),
        (steps.Run(20, SYSCALL, None), "a system call at position 8"),
        (steps.Run(5, SYSCALL, None), "no stop by position 5"),
        (steps.Write(PAGE, b"x"), "none that can be used"),
        (steps.Print(1, DATA, 4, 1), "other bytes"),
    ],
)
def test_a_divergence_is_found(step, found, tmp_path):
    with pytest.raises(replay.DivergenceError, match=f"found: +{found}"):
        emulate([*opening(), turn(step)], tmp_path)


@pytest.mark.parametrize(
    "record",
    [
        turn(steps.Run(1 << 48, 0, None)),
        turn(steps.Registers({20: 0})),
        turn(steps.Registers({RIP: b"text"})),
        turn(steps.Registers({18: 1 << 60})),
        turn(steps.VectorState({0: b"short"})),
        turn(steps.VectorState({0: b"\xff" * 416})),
        turn(steps.Print(1, DATA, 1 << 40, 0)),
        turn(steps.Write(DATA, 7)),
        turn(tid=PID + 1),
        records.Steps(PID, PID, 0, b"\xc1"),
        records.Steps(PID, PID, 5, b""),
        records.Map(PID, DATA + 1, PAGE, 3, 0, 0),
        records.Map(PID, _layout.BASE, PAGE, 3, 0, 0),
        records.Move(PID, DATA, PAGE, 3, 1 << 47),
        records.ObjectResize(1, 1 << 63),
    ],
)
def test_nonsense_is_damage(record, tmp_path):
    with pytest.raises(DamagedError):
        emulate([*opening(), record], tmp_path)


def test_vast_ranges_cost_nothing(tmp_path):
    far, vast = 1 << 40, 1 << 45
    made = [
        records.Object(2, 1 << 62, b"vast"),
        records.Map(PID, far, vast, records.WRITE, 2, 1 << 61),
        turn(steps.Write(far + vast - 1, b"x")),
        records.Move(PID, far, vast, records.WRITE, 2 * vast),
        turn(steps.Print(1, 3 * vast - 1, 1, 0x8CDC1683)),
        records.ObjectZero(2, 0, 1 << 62),
        records.ObjectResize(2, 0),
        records.Unmap(PID, far, 3 * vast),
    ]
    assert emulate([*opening(), *made], tmp_path) == 0


def test_mappings_are_limited_and_a_growing_heap_is_one(tmp_path, monkeypatch):
    monkeypatch.setattr(_memory, "MOST_MAPPINGS", 10)

    def pages(stride):
        return [records.Map(PID, (1 << 32) + n * stride, PAGE, 3, 0, 0) for n in range(20)]

    assert emulate([*opening(), *pages(PAGE)], tmp_path) == 0
    with pytest.raises(replay.PinballError, match="limited to 10 mappings"):
        emulate([*opening(), *pages(2 * PAGE)], tmp_path)


def test_a_program_that_sets_the_clock_is_caught(tmp_path):
    code = bytes.fromhex("48c70425 00000080 000000c0 0f05")  # mov qword ptr [BASE], -2**30
    with pytest.raises(DamagedError, match="broken into"):
        emulate([*opening(code), turn(steps.Run(2, SYSCALL, None))], tmp_path)
