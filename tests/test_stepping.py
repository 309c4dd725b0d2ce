"""The code cache against the processor: counts, registers and memory agree with single-stepping."""

import json
import os
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from oracle.assembly import (
    ARITHMETIC_FLAGS_AND_DF,
    HAND_WRITTEN,
    LAYOUTS,
    ORACLE,
    assemble,
    symbols_of,
)
from oracle.generator import FAMILIES, generate
from support import RECORDING, build, info, roundtrip, run

import replay

LONGEST_RUN = 1_000_000
SEEDS = int(os.environ.get("PINBALL_TEST_SEEDS", "6"))


@dataclass
class Stop:
    position: int
    registers: dict[str, int]
    memory: bytes


@dataclass
class Truth:
    instructions: int
    status: int
    stdout: bytes
    address: int
    stops: list[Stop]


@pytest.fixture(scope="module")
def stepper(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build(ORACLE / "stepper.c", tmp_path_factory.mktemp("stepper"))


def random_positions(seed: int, longest_gap: int) -> Iterator[int]:
    """Neighbouring stops, and gaps long enough for the code cache to run at full speed."""
    choose = random.Random(seed)
    position = 0
    while position < LONGEST_RUN:
        position += choose.randint(1, choose.choice([1, 10, 100, longest_gap, longest_gap]))
        yield position


def single_step(stepper: Path, program: Path, positions: Iterable[int]) -> Truth:
    symbols = symbols_of(program)
    begin, end = symbols["state_begin"], symbols["state_end"]
    report = program.with_suffix(".jsonl")
    wanted = "".join(f"{position}\n" for position in positions).encode()
    result = run(stepper, report, begin, end - begin, program, cwd=program.parent, stdin=wanted)
    assert result.returncode == 0, result.stderr

    *lines, last = map(json.loads, report.read_text().splitlines())
    # Where the kernel acts, one position has two states: before its effects, and after.
    ambiguous = {line["kernel"] for line in lines if "kernel" in line}
    stops = [
        Stop(line["stop"], line["registers"], bytes.fromhex(line["memory"]))
        for line in lines
        if "stop" in line and line["stop"] not in ambiguous
    ]
    return Truth(last["total"], last["status"], result.stdout, begin, stops)


def shown(registers: dict[str, int], names: Iterable[str]) -> dict[str, str]:
    registers = {**registers, "rflags": registers["rflags"] & ARITHMETIC_FLAGS_AND_DF}
    return {name: hex(registers[name]) for name in names}


def words(memory: bytes, address: int) -> dict[str, str]:
    return {
        hex(address + offset): hex(int.from_bytes(memory[offset : offset + 8], "little"))
        for offset in range(0, len(memory), 8)
    }


def assert_stops_agree(recording: Path, truth: Truth) -> None:
    agreed = [0]

    def compare(found: replay.Stop) -> None:
        stop = truth.stops[len(agreed) - 1]
        expected = stop.registers
        where = f"at {stop.position}, rip {expected['rip']:#x}; they last agreed at {agreed[-1]}"
        assert shown(found.registers._asdict(), expected) == shown(expected, expected), where
        memory = found.read(truth.address, len(stop.memory))
        if memory != stop.memory:
            assert words(memory, truth.address) == words(stop.memory, truth.address), where
        agreed.append(found.position)

    plugin = replay.Plugin()
    for stop in truth.stops:
        plugin.at_position(stop.position, compare)
    replay.run(recording, [plugin])
    assert agreed[1:] == [stop.position for stop in truth.stops]


def assert_agrees(program: Path, truth: Truth) -> None:
    directory = program.parent
    assert truth.stops
    for flags in [], ["--slice", 50]:
        recorded = roundtrip(program, cwd=directory, status=truth.status, flags=flags)
        assert info(cwd=directory)["instructions"] == truth.instructions
        assert recorded.stdout == truth.stdout
        assert_stops_agree(directory / RECORDING, truth)


def generated(directory: Path, seed: int, layout: str, families=FAMILIES) -> Path:
    source = directory / "generated.s"
    source.write_text(generate(seed, layout, families))
    return assemble(source, directory, layout)


def assert_generated_agrees(stepper: Path, program: Path, seed: int) -> None:
    truth = single_step(stepper, program, random_positions(seed, 1500))
    assert truth.status < 128, "the generator wrote a program that faults"
    assert_agrees(program, truth)


def test_the_oracle_agrees_with_a_count_on_paper(stepper, tmp_path):
    program = assemble(ORACLE / "programs" / "counting.s", tmp_path, "low")
    assert single_step(stepper, program, []).instructions == 216


def test_stepping_does_not_change_what_a_program_computes(stepper, tmp_path):
    program = generated(tmp_path, 0, "low")
    truth = single_step(stepper, program, [])
    native = run(program, cwd=tmp_path)
    assert (truth.status, truth.stdout) == (native.returncode, native.stdout)


@pytest.mark.parametrize("source", HAND_WRITTEN, ids=lambda path: path.stem)
def test_a_stop_at_every_position(stepper, tmp_path, source):
    program = assemble(source, tmp_path, "high")
    assert_agrees(program, single_step(stepper, program, range(1, 300)))


@pytest.mark.parametrize("layout", ["low", "high-writable"])
@pytest.mark.parametrize("source", HAND_WRITTEN, ids=lambda path: path.stem)
def test_hand_written(stepper, tmp_path, source, layout):
    program = assemble(source, tmp_path, layout)
    assert_agrees(program, single_step(stepper, program, random_positions(1, 100)))


@pytest.mark.parametrize("family", FAMILIES)
def test_one_family(stepper, tmp_path, family):
    """When the mixed programs fail too, these say which kind of code is to blame."""
    seed = FAMILIES.index(family)
    layout = "writable" if family == "patching" else "high"
    families = {family, "arithmetic", "flags", "loops"}
    assert_generated_agrees(stepper, generated(tmp_path, seed, layout, families), seed)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("number", range(SEEDS))
def test_mixed(stepper, tmp_path, number, layout):
    seed = 100 + number * len(LAYOUTS) + list(LAYOUTS).index(layout)
    assert_generated_agrees(stepper, generated(tmp_path, seed, layout), seed)
