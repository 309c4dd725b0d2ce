"""A plot of how much memory a program uses as it runs. It needs matplotlib.

pinball replay run.pinball --plugin examples/working_set.py:interval=100k,unit=line,plot=lines.png
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

import replay

SHIFTS = {"page": 12, "line": 6}
STYLES: dict[str, dict[str, Any]] = {
    "touched": {"color": "0.85", "fill": True},
    "read": {},
    "written": {"linestyle": "--"},
}
MOST_PANELS = 4


def distinct(first: NDArray[np.int64], last: NDArray[np.int64]) -> set[int]:
    """The numbers in the ranges from `first` to `last`."""
    found = set(np.unique(first).tolist())
    wide = first != last
    for start, end in set(zip(first[wide].tolist(), last[wide].tolist(), strict=True)):
        found.update(range(start, end + 1))
    return found


class History:
    """One process: the counts of its past intervals, and the sets of the present one."""

    def __init__(self) -> None:
        self.counts: dict[int, dict[str, int]] = {}
        self.start = 0
        self.read: set[int] = set()
        self.written: set[int] = set()

    def close(self) -> None:
        if touched := self.read | self.written:
            sizes = len(touched), len(self.read), len(self.written)
            self.counts[self.start] = dict(zip(STYLES, sizes, strict=True))
        self.read, self.written = set(), set()


class WorkingSet(replay.Plugin):
    """Count the distinct pages or cache lines that are read and written in each interval.

    interval: its length, in instructions
    unit: pages of 4 KiB, or cache lines of 64 bytes
    plot: the picture of the four longest processes, as .svg, .png or .pdf
    table: report every interval, and not just the peak of each process
    """

    def __init__(
        self,
        interval: int = 1_000_000,
        unit: Literal["page", "line"] = "page",
        plot: Path = Path("working_set.svg"),
        table: bool = False,
    ) -> None:
        if interval <= 0:
            raise replay.UsageError("the interval must be above 0")
        self.interval, self.unit, self.plot, self.table = interval, unit, plot, table
        self.processes: defaultdict[int, History] = defaultdict(History)

    def on_memory(self, batch: replay.MemoryBatch) -> None:
        history, address = self.processes[batch.pid], batch.address.astype(np.int64)
        first, last = address >> SHIFTS[self.unit], (address + batch.size - 1) >> SHIFTS[self.unit]
        row = 0
        while row < len(batch):  # a batch can span several intervals
            start = int(batch.position[row]) // self.interval * self.interval
            if start != history.start:
                history.close()
                history.start = start
            rows = slice(row, int(batch.position.searchsorted(start + self.interval)))
            is_write = batch.is_write[rows]
            history.read |= distinct(first[rows][~is_write], last[rows][~is_write])
            history.written |= distinct(first[rows][is_write], last[rows][is_write])
            row = rows.stop

    def on_finish(self) -> None:
        for history in self.processes.values():
            history.close()
        longest = sorted(self.processes.items(), key=lambda item: -item[1].start)[:MOST_PANELS]
        figure = Figure(figsize=(9, 1 + 2.5 * len(longest)), layout="constrained")
        for number, (pid, history) in enumerate(longest, 1):
            axes = figure.add_subplot(len(longest), 1, number, title=f"process {pid}")
            edges = range(min(history.counts), history.start + 2 * self.interval, self.interval)
            for name, style in STYLES.items():
                values = [history.counts.get(start, {}).get(name, 0) for start in edges[:-1]]
                axes.stairs(values, edges, label=name, linewidth=1.5, **style)
            axes.set(xlabel="position", ylabel=f"{self.unit}s")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.suptitle(f"Distinct {self.unit}s in each {self.interval:,} instructions")
        figure.savefig(self.plot)

    def report(self) -> list[dict[str, int]]:
        rows = []
        for pid, history in self.processes.items():
            every = [{"pid": pid, "position": at, **each} for at, each in history.counts.items()]
            rows += every if self.table else [max(every, key=lambda row: row["touched"])]
        return rows
