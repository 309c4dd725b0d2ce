"""Measure what plugins and tracers cost, against native runs, and print Markdown tables."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import workloads
from harness import Command, Outcome
from runner import Bench, Recorded
from tables import hardware, heading, row, seconds, times

PLUGINS = Path(__file__).parent / "plugins"
HOOKS = "on_blocks", "on_branches", "on_calls", "on_instructions"
STOPS = "on_syscall", "at_position", "at_entry", "at_return", "watch"
CHAMPSIM_WINDOW = 100_000_000


def replay(
    workload: Recorded, plugin: str, *words: str, watch_memory: bool = False
) -> tuple[Outcome, int]:
    """With the number that the plugin reports."""
    report = workload.bench.folder / "report.json"
    options: Command = ["--plugin", PLUGINS / plugin, "--json", "-o", report, *words]
    outcome = workload.pinball("replay", workload.recording, *options, watch_memory=watch_memory)
    (number,) = json.loads(report.read_text()).values()
    return outcome, number


def targets(compute: list[Recorded]) -> None:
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
        counts = statistics.median(replay(workload, "counts.py")[0].seconds for _ in "abc")
        memory, accesses = replay(workload, "accesses.py")
        window = "--start", "1G", "--length", str(CHAMPSIM_WINDOW), "-o", "/dev/null"
        champsim = workload.pinball("trace", workload.recording, "--format", "champsim", *window)
        rates = accesses / memory.seconds, CHAMPSIM_WINDOW / champsim.seconds
        ratios = times(plain / native), times(counts / native), times(memory.seconds / native)
        row(workload.name, seconds(native), *ratios, *(f"{rate / 1e6:,.0f} M" for rate in rates))


def hooks(compute: list[Recorded]) -> None:
    heading("Other hooks, as a ratio to native", "workload", *HOOKS, "all columns of on_memory")
    for workload in compute:
        native = workload.native()
        plugins = [*(f"idle.py:hook={hook}" for hook in HOOKS), "accesses.py:everything"]
        row(workload.name, *(times(replay(workload, each)[0].seconds / native) for each in plugins))


def memory(compute: list[Recorded]) -> None:
    heading("Peak memory with every access, by length", "workload", "100 M", "1,000 M")
    for workload in compute:
        runs = (
            replay(workload, "accesses.py", "--length", n, watch_memory=True)
            for n in ("100M", "1G")
        )
        row(workload.name, *(f"{outcome.peak_memory / 1e6:,.0f} MB" for outcome, _ in runs))


def stops(bench: Bench) -> None:
    heading("Each stop, beyond a plain replay", "hook", "time")
    workload = Recorded(bench, "stops", [workloads.compiled("stops", bench.folder)])
    plain = workload.pinball("replay", workload.recording).seconds
    for kind in STOPS:
        outcome, count = replay(workload, f"stops.py:kind={kind}")
        row(kind, f"{(outcome.seconds - plain) / count * 1e6:.0f} µs")


Section = Callable[[Bench, Callable[[], list[Recorded]]], None]


def measure(description: str | None, sections: Mapping[str, Section]) -> None:
    """The command line. A section is given a way to get the recorded compute workloads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)} (default: all)")
    parser.add_argument(
        "-k", dest="only", action="append", choices=workloads.COMPUTE, help="only this workload"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="of every workload's size")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    print(f"{hardware()}.")
    with tempfile.TemporaryDirectory(prefix="pinball-bench-") as folder:
        bench = Bench(Path(folder), scale=arguments.scale)
        chosen = arguments.only or workloads.COMPUTE

        @cache
        def compute() -> list[Recorded]:
            return [Recorded(bench, name, bench.prepare(name)) for name in chosen]

        for name in arguments.sections or sections:
            sections[name](bench, compute)


def on_compute(*sections: Callable[[list[Recorded]], None]) -> dict[str, Section]:
    def adapt(section: Callable[[list[Recorded]], None]) -> Section:
        return lambda _, compute: section(compute())

    return {each.__name__: adapt(each) for each in sections}


if __name__ == "__main__":
    measure(__doc__, {**on_compute(targets, hooks, memory), "stops": lambda bench, _: stops(bench)})
