"""Programs that have been both single-stepped and recorded. Each is made once for all tests."""

import functools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from oracle.assembly import HAND_WRITTEN, LAYOUTS, ORACLE, assemble, extents_of
from oracle.generator import host_features
from oracle.memory_generator import ALL_FAMILIES, AVX512, FORMS, MemoryGenerator
from oracle.steps import single_step
from oracle.truth import Truth
from support import RECORDING, build, record

import replay

PROBES = ORACLE.parent / "probes"
SEEDS = int(os.environ.get("PINBALL_TEST_SEEDS", "1"))

SOURCES = {
    path.stem: path
    for path in [
        *HAND_WRITTEN,
        *(PROBES / f"{name}.s" for name in ("interrupted", "rewritten", "straight")),
    ]
}
MIXED = [f"mixed-{layout}-{number}" for number in range(SEEDS) for layout in LAYOUTS]
NAMES = [*SOURCES, *FORMS, *MIXED]


@dataclass
class Case:
    name: str
    truth: Truth
    status: int
    extents: dict[str, range]
    functions: list[str]
    """Those that keep their return address where it is until they return."""
    whole: Path
    sliced: Path
    """Recorded in slices of 50 instructions."""

    def run(self, *plugins: replay.Plugin, sliced: bool = False) -> None:
        assert replay.run(self.sliced if sliced else self.whole, plugins) == self.status

    def describe(self, row: tuple) -> str:
        steps = (step for step in self.truth.attempted if step.position == row[0])
        return "\n".join(f"at {row[0]}: {step.instruction} ({step.outcome.name})" for step in steps)


def _generator(name: str) -> MemoryGenerator:
    if name in FORMS:
        seed = list(FORMS).index(name)
        return MemoryGenerator(seed, list(LAYOUTS)[seed % 2], [name, "loops", "flags"])
    layout = name.removeprefix("mixed-").rpartition("-")[0]
    return MemoryGenerator(200 + MIXED.index(name), layout, ALL_FAMILIES)


def new_folder(base: Path, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=base))


@functools.cache
def _stepper(base: Path) -> Path:
    return build(ORACLE / "stepper.c", new_folder(base, "stepper"))


@functools.lru_cache(maxsize=32)
def make_case(name: str, base: Path) -> Case:
    if name == "avx512" and not host_features() >= AVX512:
        pytest.skip("this processor lacks AVX-512")
    directory, functions = new_folder(base, name), []
    if name in SOURCES:
        program = assemble(SOURCES[name], directory, "high")
    else:
        generator, source = _generator(name), directory / "generated.s"
        source.write_text(generator.program())
        program = assemble(source, directory, generator.layout)
        functions = [function for function, _ in generator.functions]
    steps, status = single_step(_stepper(base), program)
    assert status < 128 or name == "fatal_fault"

    cpu = ["--cpu", "native"] if name == "avx512" else []
    record(program, cwd=directory, status=status, flags=[*cpu, "--slice", 50])
    sliced = (directory / RECORDING).rename(directory / "sliced.pinball")
    record(program, cwd=directory, status=status, flags=cpu)
    whole = directory / RECORDING
    return Case(name, Truth(steps), status, extents_of(program), functions, whole, sliced)
