"""Times `simpoint`, `profile` and cache events against the Valgrind tools for the same jobs."""

from dataclasses import dataclass

import peers
from harness import Command
from runner import TIMEOUT, Bench, Recorded
from tables import heading, row, seconds
from workloads import COMPUTE, scaled

DEFAULT = ("sqlite3",)
SIZE = 0.5  # at full size, Valgrind alone takes five minutes for each workload
THIRD_LEVEL = "--LL=16777216,16,64"


@dataclass
class Analysis:
    subcommand: str
    options: Command
    peer_name: str
    peer: Command
    target: float  # how many times as fast as the peer


def comparisons(scale: float) -> list[Analysis]:
    interval = scaled(100_000_000, scale)
    exp_bbv = *peers.EXP_BBV, f"--interval-size={interval}"
    cachegrind = *peers.CACHEGRIND, THIRD_LEVEL
    return [
        Analysis("simpoint", ["--interval", str(interval), "-o", "points"], "exp-bbv", exp_bbv, 10),
        Analysis("profile", [], "callgrind", peers.CALLGRIND, 8),
        Analysis("counters", ["-e", "PAPI_L1_DCM,PAPI_L3_TCM"], "cachegrind", cachegrind, 3),
    ]


def print_rows(bench: Bench, name: str) -> None:
    command = bench.prepare(name, SIZE)
    native = bench.run("native", command)
    workload = Recorded(bench, name, command)
    native_seconds = workload.native()
    for analysis in comparisons(bench.scale):
        ours = workload.pinball(analysis.subcommand, workload.recording, *analysis.options).seconds
        theirs = peers.time(analysis.peer, command, native, TIMEOUT)
        target = f"{analysis.target:g}"
        if isinstance(theirs, str):
            comparison = theirs, "", target, "", ""
        else:
            met = "yes" if theirs / ours >= analysis.target else "no"
            with_recording = theirs / (workload.record_seconds + ours)
            comparison = (
                seconds(theirs),
                f"{theirs / ours:.1f}",
                target,
                met,
                f"{with_recording:.1f}",
            )
        pair = f"`{analysis.subcommand}`, {analysis.peer_name}"
        row(name, seconds(native_seconds), pair, seconds(ours), *comparison)


def analyses(bench: Bench) -> None:
    if not (names := bench.chosen(COMPUTE, DEFAULT)):
        return
    heading(
        f"Analyses of a pinball against Valgrind (one run each, at {SIZE:g} times the size)",
        *("workload", "native", "analysis", "pinball", "Valgrind"),
        *("times as fast", "target", "met", "with the recording"),
    )
    for name in names:
        with bench.row_or_reason(name):
            print_rows(bench, name)
