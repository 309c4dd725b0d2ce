"""Times Pin tools against native runs, and gives the cost of state that they ask for."""

from functools import cache
from pathlib import Path

from harness import Command
from hooks import measure, on_compute
from runner import Recorded
from tables import heading, row, seconds, times

SOURCE = Path(__file__).parent / "pintools" / "counting.cpp"
WINDOWS = {"register": "10M", "value": "30M", "stack": "10M"}


@cache
def built(workload: Recorded) -> Path:
    tool = workload.bench.folder / "counting.so"
    workload.pinball("pintool", "build", SOURCE, "-o", tool)
    return tool


def run(workload: Recorded, unit: str, *options: str) -> tuple[float, int]:
    """Its time, and how many analysis calls it made."""
    words: Command = "pintool", "run", workload.recording, "-t", built(workload), *options
    outcome = workload.pinball(*words, "--", "-each", unit)
    return outcome.seconds, int(outcome.stdout.read_text().split()[0])


def targets(compute: list[Recorded]) -> None:
    units = "block", "access"
    heading("A call for each, as a ratio to native", "workload", "native", *units)
    for workload in compute:
        native = workload.native()
        ratios = (times(run(workload, unit)[0] / native) for unit in units)
        row(workload.name, seconds(native), *ratios)


def state(compute: list[Recorded]) -> None:
    columns = "a register", "the value that is loaded", "other memory"
    heading("Time for each call that reads state", "workload", *columns)
    workload, costs = compute[-1], []
    for unit, length in WINDOWS.items():
        window = "--start", "1G", "--length", length
        taken, calls = run(workload, unit, *window)
        costs.append(f"{(taken - run(workload, 'block', *window)[0]) / calls * 1e6:.2f} µs")
    row(workload.name, *costs)


if __name__ == "__main__":
    measure(__doc__, on_compute(targets, state))
