"""The main table: recording, replay, Valgrind and strace, each against a native run.

Times are of whole processes, start-up included. Native runs, recordings and replays take turns, so
that a change in the machine's load touches them alike, and a ratio is the median over the rounds.
"""

from dataclasses import dataclass
from statistics import geometric_mean, median

import peers
from harness import Command
from runner import Bench
from tables import heading, megabytes, row, seconds, times
from workloads import ALL, COMPUTE, COMPUTE_MEAN_TARGET, OTHERS

PEERS = {"`valgrind --tool=none`": peers.VALGRIND, "`strace -f`": peers.STRACE}
PEER_TIMEOUT = 90


@dataclass
class Ratios:
    record: float
    replay: float
    peers: list[float | str]

    def cells(self, target: float | None) -> list[str]:
        goal = ["", ""] if target is None else [f"{target:g}x", self.verdict(target)]
        theirs = (each if isinstance(each, str) else times(each) for each in self.peers)
        return [times(self.record), times(self.replay), *goal, *theirs]

    def verdict(self, target: float) -> str:
        if self.record <= target:
            return "yes" if self.replay <= target else "record only"
        return "replay only" if self.replay <= target else "no"


def peer_timeout(bench: Bench) -> float:
    return PEER_TIMEOUT * max(bench.scale, 1)


def measure(bench: Bench, command: Command) -> tuple[float, Ratios, int]:
    """The native time, the ratios to it, and the size of the pinball."""
    bench.run("native", command)  # fills the page cache
    rounds = [bench.round(command) for _ in range(bench.rounds)]
    native, last = median(each.native.seconds for each in rounds), rounds[-1]
    theirs = (
        peers.time(each, command, last.native, peer_timeout(bench)) for each in PEERS.values()
    )
    ratios = Ratios(
        median(each.record.seconds / each.native.seconds for each in rounds),
        median(each.replay.seconds / each.native.seconds for each in rounds),
        [each if isinstance(each, str) else each / native for each in theirs],
    )
    return native, ratios, last.size


def mean(measured: list[Ratios]) -> Ratios:
    def of_peer(column: tuple[float | str, ...]) -> float | str:
        numbers = [each for each in column if not isinstance(each, str)]
        return geometric_mean(numbers) if len(numbers) == len(column) else ""

    return Ratios(
        geometric_mean(each.record for each in measured),
        geometric_mean(each.replay for each in measured),
        [of_peer(column) for column in zip(*(each.peers for each in measured), strict=True)],
    )


def print_rows(bench: Bench, names: list[str]) -> list[Ratios]:
    measured = []
    for name in names:
        workload = ALL[name]
        with bench.row_or_reason(workload.title):
            native, ratios, size = measure(bench, bench.prepare(name))
            row(workload.title, seconds(native), *ratios.cells(workload.target), megabytes(size))
            measured.append(ratios)
    return measured


def speed(bench: Bench) -> None:
    title = (
        f"Time, as a ratio to native (rounds: {bench.rounds}; "
        f"Valgrind and strace run once, for at most {peer_timeout(bench):g} s)"
    )
    heading(title, "workload", "native", "record", "replay", "target", "met", *PEERS, "pinball")
    compute = print_rows(bench, bench.chosen(COMPUTE))
    if len(compute) == len(COMPUTE):
        row("geometric mean of these", "", *mean(compute).cells(COMPUTE_MEAN_TARGET), "")
    print_rows(bench, bench.chosen((name for name in ALL if name not in COMPUTE), OTHERS))
