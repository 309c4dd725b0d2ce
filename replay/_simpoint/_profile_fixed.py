"""Basic-block vectors for intervals of a fixed number of instructions."""

import numpy as np

from replay._batches import BlockCounts
from replay._events import Process
from replay._plugin import Plugin, Scope
from replay._profiling._groups import Group, group_of
from replay._simpoint._profile import Emit, Profile, Run
from replay._simpoint._profile_keys import Numbering, Places, Tally, vector


class FixedIntervals(Plugin):
    def __init__(self, run: Run, interval: int, emit: Emit) -> None:
        self.scope, self.interval = Scope(start=run.start), interval
        self.bounds = [run.start]
        self.uses_mpi = False
        self._position, self._emit = run.start, emit
        self._places, self._ids, self._tally = Places(), Numbering(), Tally()

    def on_exec(self, process: Process) -> None:
        self._places.forget_program()

    def on_block_counts(self, counts: BlockCounts) -> None:
        values = counts.count.astype(np.int64) * counts.instructions
        self._tally.add(self._places.keys(counts.symbols, counts.pc), values)
        self._position = counts.position + counts.length
        # An exec or a dlclose brings an interval in several parts.
        if self._position - self.bounds[-1] == self.interval:
            self._end_interval()

    def on_process_end(self, process: Process) -> None:
        self.uses_mpi = any(group_of("", i.name) is Group.MPI for i in process.symbols.images)

    def on_finish(self) -> None:
        if self._position > self.bounds[-1]:
            self._end_interval()

    def _end_interval(self) -> None:
        self.bounds.append(self._position)
        self._emit(*vector(self._ids, *self._tally.take()))


def fixed_profile(run: Run, interval: int, emit: Emit) -> Profile:
    """The last interval can be shorter than the others."""
    plugin = FixedIntervals(run, interval, emit)
    error = run.replay([plugin])
    bounds = np.array(plugin.bounds, np.int64)
    notes = ["The vectors include any waiting in MPI; --loops leaves that out."] * plugin.uses_mpi
    return Profile(run, interval, bounds, np.diff(bounds), error, notes=notes)
