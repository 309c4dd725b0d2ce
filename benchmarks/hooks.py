"""Measure what plugins and tracers cost, against native runs, and print Markdown tables."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import workloads
from bench import Bench, hardware, heading, row, seconds, times
from harness import Command, Outcome

PLUGINS = Path(__file__).parent / "plugins"
HOOKS = "on_blocks", "on_branches", "on_calls", "on_instructions"
STOPS = "on_syscall", "at_position", "at_entry", "at_return", "watch"
CHAMPSIM_WINDOW = 100_000_000


class Workload:
    def __init__(self, bench: Bench, name: str, command: Command) -> None:
        self.bench, self.name, self.command = bench, name, command
        self.recording = bench.folder / f"{name}.pinball"
        self.pinball("record", "-o", self.recording, "--", *command)

    def pinball(self, *words: str | Path, watch_memory: bool = False) -> Outcome:
        return self.bench.run("pinball", [self.bench.pinball, *words], watch_memory)

    def native(self) -> float:
        return statistics.median(
            self.bench.run("native", self.command, False).seconds for _ in "abc"
        )

    def replay(self, plugin: str, *words: str, watch_memory: bool = False) -> tuple[Outcome, int]:
        """With the number that the plugin reports."""
        report = self.bench.folder / "report.json"
        options: Command = ["--plugin", PLUGINS / plugin, "--json", "-o", report, *words]
        outcome = self.pinball("replay", self.recording, *options, watch_memory=watch_memory)
        (number,) = json.loads(report.read_text()).values()
        return outcome, number


def targets(compute: list[Workload]) -> None:
    columns = (
        "no plugin",
        "block counts",
        "every access",
        "accesses a second",
        "ChampSim, instructions a second",
    )
    heading("Time, as a ratio to native", "workload", "native", *columns)
    for workload in compute:
        native = workload.native()
        plain = statistics.median(
            workload.pinball("replay", workload.recording).seconds for _ in "abc"
        )
        counts = statistics.median(workload.replay("counts.py")[0].seconds for _ in "abc")
        memory, accesses = workload.replay("accesses.py")
        window = "--start", "1G", "--length", str(CHAMPSIM_WINDOW), "-o", "/dev/null"
        champsim = workload.pinball("trace", workload.recording, "--format", "champsim", *window)
        rates = accesses / memory.seconds, CHAMPSIM_WINDOW / champsim.seconds
        ratios = times(plain / native), times(counts / native), times(memory.seconds / native)
        row(workload.name, seconds(native), *ratios, *(f"{rate / 1e6:,.0f} M" for rate in rates))


def hooks(compute: list[Workload]) -> None:
    heading("Other hooks, as a ratio to native", "workload", *HOOKS, "all columns of on_memory")
    for workload in compute:
        native = workload.native()
        plugins = [*(f"idle.py:hook={hook}" for hook in HOOKS), "accesses.py:everything"]
        row(workload.name, *(times(workload.replay(each)[0].seconds / native) for each in plugins))


def memory(compute: list[Workload]) -> None:
    heading("Peak memory with every access, by length", "workload", "100 M", "1,000 M")
    for workload in compute:
        runs = (
            workload.replay("accesses.py", "--length", n, watch_memory=True) for n in ("100M", "1G")
        )
        row(workload.name, *(f"{outcome.peak_memory / 1e6:,.0f} MB" for outcome, _ in runs))


def stops(bench: Bench) -> None:
    heading("Each stop, beyond a plain replay", "hook", "time")
    workload = Workload(bench, "stops", [workloads.compiled("stops", bench.folder)])
    plain = workload.pinball("replay", workload.recording).seconds
    for kind in STOPS:
        outcome, count = workload.replay(f"stops.py:kind={kind}")
        row(kind, f"{(outcome.seconds - plain) / count * 1e6:.0f} µs")


SECTIONS = {"targets": targets, "hooks": hooks, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*SECTIONS, "stops"]
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument(
        "-k", dest="only", action="append", choices=workloads.SPEED, help="only this workload"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(names):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    print(f"{hardware()}.")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as folder:
        bench, compute = Bench(Path(folder), 1, []), list[Workload]()
        for name in arguments.sections or names:
            if name == "stops":
                stops(bench)
                continue
            chosen = arguments.only or workloads.SPEED
            compute = compute or [
                Workload(bench, w, workloads.SPEED[w](bench.folder)) for w in chosen
            ]
            SECTIONS[name](compute)


if __name__ == "__main__":
    main()
