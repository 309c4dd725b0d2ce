"""Times `profile` and cache events against Valgrind, and shows that their memory does not grow."""

import json
import re

import workloads
from bench import heading, row, seconds, times
from harness import Command
from hooks import Workload, measure, on_compute

MISSES = {"I1mr": "PAPI_L1_ICM", "D1mr D1mw": "PAPI_L1_DCM", "ILmr DLmr DLmw": "PAPI_L2_TCM"}
GEOMETRY = "--I1=32768,8,64", "--D1=32768,8,64", "--LL=524288,8,64"


def valgrind(workload: Workload, tool: str, *options: str) -> tuple[float, dict[str, int]]:
    """Its time, and its totals."""
    output = workload.bench.folder / "valgrind.out"
    words = workloads.tool("valgrind"), f"--tool={tool}", f"--{tool}-out-file={output}", *options
    outcome = workload.bench.run(tool, [*words, *workload.command], False)
    lines = dict(re.findall(r"(?m)^(events|summary): (.*)", output.read_text(errors="replace")))
    totals = zip(lines["events"].split(), map(int, lines["summary"].split()), strict=True)
    return outcome.seconds, dict(totals)


def profiles(compute: list[Workload]) -> None:
    heading("Profiles", "workload", "native", "callgrind", "`profile`", "times as fast")
    for workload in compute:
        native, (theirs, _) = workload.native(), valgrind(workload, "callgrind")
        ours = workload.pinball("profile", workload.recording).seconds
        ratios = times(theirs / native), times(ours / native), f"{theirs / ours:.1f}"
        row(workload.name, seconds(native), *ratios)


def caches(compute: list[Workload]) -> None:
    columns = "cachegrind", "`counters`", "times as fast", "L1I misses", "L1D misses", "L2 misses"
    heading("Cache events, and how ours differ", "workload", "native", *columns)
    for workload in compute:
        native = workload.native()
        theirs, totals = valgrind(workload, "cachegrind", "--cache-sim=yes", *GEOMETRY)
        words: Command = "counters", workload.recording, "-e", ",".join(MISSES.values()), "--json"
        ours = workload.pinball(*words)
        events = json.loads(ours.stdout.read_text())["events"]
        differences = (
            f"{events[name]['value'] / sum(totals[each] for each in parts.split()) - 1:+.1%}"
            for parts, name in MISSES.items()
        )
        ratios = times(theirs / native), times(ours.seconds / native)
        row(workload.name, seconds(native), *ratios, f"{theirs / ours.seconds:.1f}", *differences)


def memory(compute: list[Workload]) -> None:
    heading("Peak memory of all processes", "command", "300 M instructions", "3,000 M")
    workload = compute[0]
    for command in "counters", "profile", "sample":
        words: Command = command, workload.recording, "--length"
        peaks = (workload.pinball(*words, n, watch_memory=True) for n in ("300M", "3000M"))
        row(f"`{command}` of {workload.name}", *(f"{p.peak_memory / 1e6:.0f} MB" for p in peaks))


if __name__ == "__main__":
    measure(__doc__, on_compute(profiles, caches, memory))
