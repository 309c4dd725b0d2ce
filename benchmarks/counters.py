"""Compares modelled cache misses with cachegrind's, and shows that memory does not grow."""

import json
import re

import peers
from harness import Command
from hooks import measure, on_compute
from runner import Recorded
from tables import heading, row
from workloads import tool

MISSES = {"I1mr": "PAPI_L1_ICM", "D1mr D1mw": "PAPI_L1_DCM", "ILmr DLmr DLmw": "PAPI_L2_TCM"}
SECOND_LEVEL = "--LL=524288,8,64"


def cachegrind_totals(workload: Recorded) -> dict[str, int]:
    bench, (valgrind, *options) = workload.bench, peers.CACHEGRIND
    bench.run("cachegrind", [tool(valgrind), *options, SECOND_LEVEL, *workload.command])
    output = (bench.folder / peers.OUTPUT).read_text(errors="replace")
    lines = dict(re.findall(r"(?m)^(events|summary): (.*)", output))
    return dict(zip(lines["events"].split(), map(int, lines["summary"].split()), strict=True))


def caches(compute: list[Recorded]) -> None:
    heading("How our misses differ from cachegrind's", "workload", "L1I", "L1D", "L2")
    for workload in compute:
        totals = cachegrind_totals(workload)
        words: Command = "counters", workload.recording, "-e", ",".join(MISSES.values()), "--json"
        events = json.loads(workload.pinball(*words).stdout.read_text())["events"]
        differences = (
            f"{events[name]['value'] / sum(totals[each] for each in parts.split()) - 1:+.1%}"
            for parts, name in MISSES.items()
        )
        row(workload.name, *differences)


def memory(compute: list[Recorded]) -> None:
    heading("Peak memory of all processes", "command", "300 M instructions", "3,000 M")
    workload = compute[0]
    for command in "counters", "profile", "sample":
        words: Command = command, workload.recording, "--length"
        peaks = (workload.pinball(*words, n, watch_memory=True) for n in ("300M", "3000M"))
        row(f"`{command}` of {workload.name}", *(f"{p.peak_memory / 1e6:.0f} MB" for p in peaks))


if __name__ == "__main__":
    measure(__doc__, on_compute(caches, memory))
