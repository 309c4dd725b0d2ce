"""The phases of the process that ran the most, as `pinball simpoint` finds them."""

import dataclasses

from pinballs import ProcessInfo
from replay._plugin import Plugin, Scope
from replay._report._figures import Data
from replay._report._intervals import round_width
from replay._simpoint._phases import Clusterer
from replay._simpoint._picture import brief
from replay._simpoint._profile import Run
from replay._simpoint._profile_fixed import FixedIntervals
from replay._simpoint._rows import Rows

_SHORTEST_RUN = 10**6  # most of a shorter one is the dynamic linker
_MOST_CLUSTERS = 10


class Phases:
    def __init__(
        self, path: str, processes: list[ProcessInfo], scope: Scope, most_intervals: int
    ) -> None:
        self.plugins: list[Plugin] = []
        self._rows = Rows()
        process = max(processes, key=lambda each: each["instructions"], default=None)
        window = range(scope.start, process["instructions"] if process else 0)[: scope.length]
        if process and len(window) >= _SHORTEST_RUN:
            run = Run(path, process["pid"], window.start, window.stop)
            self._width = round_width(len(window), most_intervals)
            self._intervals = FixedIntervals(run, self._width, self._rows.add)
            self._intervals.scope = dataclasses.replace(scope, process=run.pid)
            self._process = run.pid if len(processes) > 1 else None
            self._has_threads = len(process["threads"]) > 1
            self.plugins.append(self._intervals)

    def data(self) -> Data | None:
        if len(self._rows) < 2:
            return None
        clusterer = Clusterer(self._rows)
        phases = clusterer.phases(clusterer.search(_MOST_CLUSTERS))
        options = f"--interval {brief(self._width)} --max-k {_MOST_CLUSTERS}"
        options += " --no-loops" * self._has_threads
        return {
            "process": self._process,
            "interval": self._width,
            "options": options + (f" --process {self._process}" if self._process else ""),
            "edges": self._intervals.bounds,
            "labels": phases.labels.tolist(),
            "points": [point._asdict() for point in phases.points],
        }
