"""Runs workloads at their usual size and at ten times that, to show how the costs grow."""

from collections.abc import Callable
from dataclasses import replace

from runner import Bench, Round
from tables import heading, row
from workloads import ALL

DEFAULT = "gzip", "tar", "make", "threads", "processes"
FACTOR = 10
# Time and memory come from the same run, so sampling must be too rare to slow it much.
SAMPLE_INTERVAL = 0.05

COLUMNS: dict[str, Callable[[Round], float]] = {
    "native, s": lambda result: result.native.seconds,
    "record, s": lambda result: result.record.seconds,
    "replay, s": lambda result: result.replay.seconds,
    "memory to record, MB": lambda result: result.record.peak_memory / 1e6,
    "memory to replay, MB": lambda result: result.replay.peak_memory / 1e6,
    "pinball, MB": lambda result: result.size / 1e6,
}


def change(small: float, large: float) -> str:
    if not (small and large):
        return "too brief to sample"
    digits = 2 if small < 10 else 0
    return f"{small:,.{digits}f} → {large:,.{digits}f} ({large / small:.1f}x)"


def growth(bench: Bench) -> None:
    bench = replace(bench, sample_interval=SAMPLE_INTERVAL)
    title = f"From 1 to {FACTOR} times the size (one run each; memory is the peak of all processes)"
    heading(title, "workload", *COLUMNS)
    for name in bench.chosen(ALL, DEFAULT):
        with bench.row_or_reason(ALL[name].title):
            command = bench.prepare(name)
            bench.run("native", command)  # fills the page cache
            small = bench.round(command, watch_memory=True)
            large = bench.round(bench.prepare(name, FACTOR), watch_memory=True)
            row(ALL[name].title, *(change(get(small), get(large)) for get in COLUMNS.values()))
