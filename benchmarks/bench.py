"""Measure recording and replay against native runs, and print Markdown tables.

Times are of whole processes, start-up included. The three ways of running take turns, so that a
change in the machine's load touches them alike, and each ratio is the median over the rounds.
"""

import argparse
import os
import platform
import statistics
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import harness
import workloads
import zstandard
from harness import Command, Outcome

from pinballs import Reader, Writer, records

TIMEOUT = 900


@dataclass
class Round:
    native: Outcome
    record: Outcome
    replay: Outcome
    size: int


@dataclass
class Timing:
    native: float
    record: float
    replay: float
    record_ratio: float
    replay_ratio: float
    size: int


class Bench:
    def __init__(self, folder: Path, rounds: int, only: Sequence[str]) -> None:
        self.folder = folder
        self.rounds = rounds
        self.only = only
        self.pinball = harness.find_pinball()

    def run(self, way: str, command: Command, watch_memory: bool) -> Outcome:
        outcome = harness.run(
            command, self.folder / way, timeout=TIMEOUT, watch_memory=watch_memory, cwd=self.folder
        )
        if outcome.status != 0:
            ending = "timed out" if outcome.status is None else f"gave status {outcome.status}"
            sys.exit(f"{' '.join(map(str, command))} {ending}\n{harness.last_words(outcome)}")
        return outcome

    def round(self, command: Command, watch_memory: bool = False) -> Round:
        recording = self.folder / "run.pinball"
        recorder: Command = [self.pinball, "record", "-o", recording, "--", *command]
        native = self.run("native", command, watch_memory)
        record = self.run("record", recorder, watch_memory)
        replay = self.run("replay", [self.pinball, "replay", recording], watch_memory)
        if not (harness.same_output(native, record) and harness.same_output(native, replay)):
            sys.exit(f"{command[0]} printed something else under pinball")
        size = recording.stat().st_size
        recording.unlink()
        return Round(native, record, replay, size)

    def time(self, command: Command) -> Timing:
        self.run("native", command, watch_memory=False)  # fills the page cache
        rounds = [self.round(command) for _ in range(self.rounds)]
        return Timing(
            statistics.median(each.native.seconds for each in rounds),
            statistics.median(each.record.seconds for each in rounds),
            statistics.median(each.replay.seconds for each in rounds),
            statistics.median(each.record.seconds / each.native.seconds for each in rounds),
            statistics.median(each.replay.seconds / each.native.seconds for each in rounds),
            rounds[-1].size,
        )

    def speed(self) -> None:
        heading("Time, as a ratio to native", "workload", "native", "record", "replay", "pinball")
        timings = []
        for name in self.only or workloads.SPEED:
            timing = self.time(workloads.SPEED[name](self.folder))
            timings.append(timing)
            ratios = times(timing.record_ratio), times(timing.replay_ratio)
            row(name, seconds(timing.native), *ratios, megabytes(timing.size))
        record = statistics.geometric_mean(timing.record_ratio for timing in timings)
        replay = statistics.geometric_mean(timing.replay_ratio for timing in timings)
        row("geometric mean", "", times(record), times(replay), "")

    def record(self, command: Command) -> Path:
        recording = self.folder / "run.pinball"
        self.run("record", [self.pinball, "record", "-o", recording, "--", *command], False)
        return recording

    def size(self) -> None:
        heading("Size", "workload", "pinball", "mapped files aside", "compressed input")
        for name in self.only or workloads.SPEED:
            (folder := self.folder / name).mkdir()
            command = workloads.SPEED[name](folder)
            inputs = [each.rename(self.folder / each.name) for each in list(folder.iterdir())]
            given = sum(len(zstandard.compress(each.read_bytes(), 1)) for each in inputs)
            recording = self.record(command)
            sizes = recording.stat().st_size, size_without_objects(recording), given
            row(name, *(f"{size / 1e6:,.2f} MB" for size in sizes))
        heading("Packing", "command", "pinball", "packed")
        source = workloads.PROGRAMS / "threads.c"
        commands: dict[str, Command] = {
            "ls /": [workloads.tool("ls"), "/"],
            "python3 -c pass": [harness.SYSTEM_PYTHON, "-c", "pass"],
            "gcc -O2 threads.c": [workloads.tool("gcc"), "-O2", "-pthread", source],
        }
        for name, command in commands.items():
            whole = (recording := self.record(command)).stat().st_size
            self.run("pack", [self.pinball, "pack", recording], False)
            row(f"`{name}`", megabytes(whole), megabytes(recording.stat().st_size))

    def others(self) -> None:
        heading("Other kinds of work", "workload", "native", "record", "replay", "pinball")
        for name, prepare in workloads.OTHERS.items():
            timing = self.time(prepare(self.folder))
            ratios = times(timing.record_ratio), times(timing.replay_ratio)
            row(name, seconds(timing.native), *ratios, megabytes(timing.size))

    def memory(self) -> None:
        title = "Peak memory of all processes, beyond the program's own"
        heading(title, "workload", "native", "record", "replay", "pinball")
        result = self.round(workloads.reader(self.folder), watch_memory=True)
        own = megabytes(result.native.peak_memory)
        row("read 2 GiB", own, *extra_memory(result), megabytes(result.size))

    def scaling(self) -> None:
        columns = "native", "record", "replay", "memory, record", "memory, replay", "pinball"
        heading("Ten times the threads, and the processes", "workload", *columns)
        threads = workloads.compiled("threads", self.folder)
        commands: dict[str, Command] = {f"{n} threads": [threads, str(n)] for n in (20, 200)}
        for count in 200, 2000:
            script = f"i=0; while [ $i -lt {count} ]; do /bin/true; i=$((i + 1)); done"
            commands[f"{count:,} processes"] = ["/bin/sh", "-c", script]
        for name, command in commands.items():
            timing = self.time(command)
            memory = extra_memory(self.round(command, watch_memory=True))
            durations = map(seconds, (timing.native, timing.record, timing.replay))
            row(name, *durations, *memory, megabytes(timing.size))


SECTIONS = {
    "speed": Bench.speed,
    "others": Bench.others,
    "size": Bench.size,
    "memory": Bench.memory,
    "scaling": Bench.scaling,
}


def size_without_objects(path: Path) -> int:
    """That of the same pinball, written again without the contents of its mapped files."""
    with Reader(path) as reader, tempfile.TemporaryFile() as file:
        writer = Writer(file)
        for record in reader.records():
            if not isinstance(record, records.ObjectWrite):
                writer.write(record)
        writer.finish()
        return file.tell()


def extra_memory(result: Round) -> Iterable[str]:
    for outcome in result.record, result.replay:
        yield f"{(outcome.peak_memory - result.native.peak_memory) / 1e6:+,.0f} MB"


def seconds(value: float) -> str:
    return f"{value:.2f} s"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}:\n")
    row(*columns)
    row("-", *["-:"] * (len(columns) - 1))


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    virtual = ", virtual" if "hypervisor" in cpu["flags"].split() else ""
    memory = harness.sizes("/proc/meminfo")["MemTotal"] / 2**30
    return (
        f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']}{virtual}), "
        f"{len(os.sched_getaffinity(0))} processors, {memory:.0f} GiB, "
        f"Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("-r", "--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument(
        "-k", dest="only", action="append", choices=workloads.SPEED, help="time only this workload"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"{hardware()}. Medians of {arguments.rounds}.")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as folder:
        bench = Bench(Path(folder), arguments.rounds, arguments.only or [])
        for name in arguments.sections or (["speed"] if arguments.only else SECTIONS):
            SECTIONS[name](bench)


if __name__ == "__main__":
    main()
