"""Measure the emulator, in millions of instructions a second, and print Markdown tables.

Times are of whole processes, so they include start-up and the translation of all code.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import workloads
from harness import SYSTEM_PYTHON, Command
from hooks import PLUGINS
from runner import Bench
from tables import hardware, heading, row, seconds

from pinballs import Reader

TARGET = 30e6
PROBED = {
    "block counts": "counts.py",
    "every access": "accesses.py",
    "calls": "idle.py:hook=on_calls",
}
PROBED_LENGTH = 300_000_000


class Recording:
    def __init__(self, bench: Bench, name: str, command: Command) -> None:
        self._bench, self.path = bench, bench.folder / f"{name}.pinball"
        self.pinball("record", "--cpu", "x86-64-v2", "-o", self.path, "--", *command)
        with Reader(self.path) as reader:
            self.instructions = reader.info()["instructions"]

    def pinball(self, *words: str | Path) -> float:
        return self._bench.run("pinball", [self._bench.pinball, *words]).seconds

    def emulate(self) -> float:
        return self.pinball("replay", self.path, "--engine", "emulator")

    def probed_rate(self, plugin: str) -> float:
        """On a region from the middle, since the whole run would take long."""
        region, length = (
            self.path.with_suffix(".region"),
            min(PROBED_LENGTH, self.instructions // 2),
        )
        if not region.exists():
            window = "--start", str(self.instructions // 2), "--length", str(length)
            self.pinball("slice", self.path, *window, "-o", region)
        options: Command = ["--engine", "emulator", "--plugin", PLUGINS / plugin]
        return length / self.pinball("replay", region, *options)


def millions(number: float) -> str:
    return f"{number / 1e6:,.0f} M"


def speed(bench: Bench, names: list[str]) -> None:
    columns = "instructions", "no plugin", f"reaches {millions(TARGET)}", *PROBED
    heading("Instructions a second", "workload", *columns)
    for name in names:
        recording = Recording(bench, name, bench.prepare(name))
        rate = recording.instructions / recording.emulate()
        probed = (millions(recording.probed_rate(plugin)) for plugin in PROBED.values())
        verdict = "yes" if rate >= TARGET else "no"
        row(name, millions(recording.instructions), millions(rate), verdict, *probed)


def start_up(bench: Bench) -> None:
    heading("Short runs, which are mostly translation", "command", "instructions", "time")
    for command in ["true"], ["python3", "-c", "pass"]:
        program = SYSTEM_PYTHON if command[0] == "python3" else workloads.tool(command[0])
        recording = Recording(bench, command[0], [program, *command[1:]])
        time = statistics.median(recording.emulate() for _ in "abc")
        row(f"`{' '.join(command)}`", f"{recording.instructions:,}", seconds(time))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-k", dest="only", action="append", choices=workloads.COMPUTE, help="only this workload"
    )
    arguments = parser.parse_args()
    print(f"{hardware()}.")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as folder:
        bench = Bench(Path(folder))
        start_up(bench)
        speed(bench, arguments.only or list(workloads.COMPUTE))


if __name__ == "__main__":
    main()
