"""Runs a workload natively, recorded and replayed, and checks that all three print the same."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import harness
import workloads
from harness import Command, Outcome
from tables import row

TIMEOUT = 900


class Failure(SystemExit):
    """A run that gives no figure. Uncaught, it ends the benchmark with its message."""


@dataclass
class Round:
    native: Outcome
    record: Outcome
    replay: Outcome
    size: int


@dataclass
class Bench:
    folder: Path
    rounds: int = 1
    scale: float = 1
    only: Sequence[str] = ()
    sample_interval: float = harness.SAMPLE_INTERVAL
    pinball: str = field(default_factory=harness.find_pinball)
    failures: list[str] = field(default_factory=list)

    def chosen(self, possible: Iterable[str], default: Iterable[str] | None = None) -> list[str]:
        """The workloads for a section: those of `only` that it can measure, or else its default."""
        if self.only:
            return [name for name in possible if name in self.only]
        return list(default or possible)

    def prepare(self, name: str, size: float = 1) -> Command:
        return workloads.ALL[name].prepare(self.folder, size * self.scale)

    @contextmanager
    def row_or_reason(self, title: str) -> Iterator[None]:
        """If the body cannot measure its row, say so in the table and let the others go on."""
        try:
            yield
        except workloads.NotInstalled as missing:
            row(title, f"needs {missing.program}")
        except Failure as failure:
            row(title, "failed")
            self.failures.append(f"{title}: {failure}")

    def run(self, way: str, command: Command, watch_memory: bool = False) -> Outcome:
        outcome = harness.run(
            command,
            self.folder / way,
            timeout=TIMEOUT,
            watch_memory=watch_memory,
            sample_interval=self.sample_interval,
            cwd=self.folder,
        )
        if outcome.status != 0:
            ending = "timed out" if outcome.status is None else f"gave status {outcome.status}"
            raise Failure(f"{' '.join(map(str, command))} {ending}\n{harness.last_words(outcome)}")
        return outcome

    def round(self, command: Command, watch_memory: bool = False) -> Round:
        recording = self.folder / "run.pinball"
        recorder: Command = [self.pinball, "record", "-o", recording, "--", *command]
        native = self.run("native", command, watch_memory)
        record = self.run("record", recorder, watch_memory)
        replay = self.run("replay", [self.pinball, "replay", recording], watch_memory)
        if not (harness.same_output(native, record) and harness.same_output(native, replay)):
            raise Failure(f"{command[0]} printed something else under pinball")
        size = recording.stat().st_size
        recording.unlink()
        return Round(native, record, replay, size)


class Recorded:
    """A workload that is recorded once, for commands that read its pinball."""

    def __init__(self, bench: Bench, name: str, command: Command) -> None:
        self.bench, self.name, self.command = bench, name, command
        self.recording = bench.folder / f"{name}.pinball"
        self.record_seconds = self.pinball("record", "-o", self.recording, "--", *command).seconds

    def pinball(self, *words: str | Path, watch_memory: bool = False) -> Outcome:
        return self.bench.run("pinball", [self.bench.pinball, *words], watch_memory)

    def native(self) -> float:
        return statistics.median(self.bench.run("native", self.command).seconds for _ in "abc")
