"""Record and replay every tiny program under programs/.

A program's opening comment may hold these lines:

    // status: 139            the exit status, if it is not 0
    // flags: -static         more flags for the compiler
    // record: --cpu native   more flags for `pinball record`
    // native: no             it passes only while being recorded
"""

import functools
import re
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest
from support import (
    PROGRAMS,
    RECORDING,
    Result,
    assert_replays,
    build,
    describe,
    record,
    roundtrip,
    run,
)

import replay

Builder = Callable[[str], Path]


def programs_in(*families: str) -> list[str]:
    sources = [source for family in families for source in (PROGRAMS / family).glob("*.c")]
    return sorted(f"{source.parent.name}/{source.stem}" for source in sources)


PARALLEL = programs_in("signals", "threads", "processes")
ALL = programs_in("syscalls", "memory", "code") + PARALLEL


def setting(name: str, key: str, default: str = "") -> str:
    line = re.search(rf"^// {key}: (.*)$", (PROGRAMS / f"{name}.c").read_text(), re.MULTILINE)
    return line[1] if line else default


def expected_status(name: str) -> int:
    return int(setting(name, "status", "0"))


def assert_passed(result: Result) -> None:
    # A check that fails in a child shows only on standard error if nobody waits for that child.
    assert b": failed: " not in result.stderr, describe(result)
    assert result.stdout.splitlines()[-1:] == [b"ok"], describe(result)


class Census(replay.Plugin):
    """Has every kind of probe on, and counts the instructions that each hook sees."""

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.depth = 0

    def on_slice(self, piece):
        self.totals["slices"] += piece.instructions

    def on_instructions(self, batch):
        self.totals["instructions"] += len(batch)

    def on_blocks(self, batch):
        self.totals["blocks"] += int(batch.instructions.sum())

    def on_block_counts(self, counts):
        self.totals["counts"] += int((counts.count * counts.instructions).sum())

    def on_memory(self, batch):
        assert batch.size.all()

    def on_calls(self, batch):
        self.depth += len(batch) - 2 * int(batch.is_return.sum())

    def on_syscall(self, call):
        assert call.name


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Builder:
    @functools.cache
    def build_once(name: str) -> Path:
        directory = tmp_path_factory.mktemp("build")
        return build(PROGRAMS / f"{name}.c", directory, *setting(name, "flags").split())

    return build_once


@pytest.mark.parametrize("name", [name for name in ALL if setting(name, "native") != "no"])
def test_native(name: str, built: Builder, tmp_path: Path) -> None:
    """A failure here is the program's or the kernel's, not pinball's."""
    result = run(built(name), cwd=tmp_path)
    assert result.returncode == expected_status(name), describe(result)
    assert_passed(result)


@pytest.mark.parametrize("name", ALL)
def test_roundtrip(name: str, built: Builder, tmp_path: Path) -> None:
    flags = setting(name, "record").split()
    assert_passed(roundtrip(built(name), cwd=tmp_path, status=expected_status(name), flags=flags))
    if name.startswith("syscalls/"):
        return  # their code is like that of the rest
    census = Census()
    assert replay.run(tmp_path / RECORDING, [census]) == expected_status(name)
    assert len(set(census.totals.values())) == 1 and census.depth == 0, census.totals


@pytest.mark.parametrize("name", programs_in("syscalls"))
def test_without_buffering(name: str, built: Builder, tmp_path: Path) -> None:
    flags = [*setting(name, "record").split(), "--no-buffering"]
    result = record(built(name), cwd=tmp_path, status=expected_status(name), flags=flags)
    assert_passed(result)
    assert replay.run(tmp_path / RECORDING) == expected_status(name)


@pytest.mark.parametrize("instructions", [50, 777])
@pytest.mark.parametrize("name", PARALLEL)
def test_short_slices(name: str, instructions: int, built: Builder, tmp_path: Path) -> None:
    seed = zlib.crc32(f"{name} {instructions}".encode()) % 10_000
    flags = [*setting(name, "record").split(), "--slice", instructions, "--seed", seed]
    flags += ["--no-buffering"] * (instructions == 777)
    assert_passed(roundtrip(built(name), cwd=tmp_path, status=expected_status(name), flags=flags))


@pytest.mark.parametrize(
    "name", ["syscalls/kernel_copies_to_stdout", "syscalls/stdout_aliases", "processes/pipes"]
)
def test_output_redirected_to_a_file(name: str, built: Builder, tmp_path: Path) -> None:
    output = tmp_path / "output"
    # Reopening /dev/stdout gives a second offset; appending keeps the two from overwriting.
    with output.open("ab" if name == "syscalls/stdout_aliases" else "wb") as file:
        record(built(name), cwd=tmp_path, stdout=file)
    printed = output.read_bytes()
    output.unlink()
    assert printed.endswith(b"ok\n")
    assert_replays(cwd=tmp_path, stdout=printed)
