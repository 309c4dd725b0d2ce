"""How a thread's cost divides among the groups, and how much of it is work.

A path counts towards the innermost group on it, so the `memcpy` below `MPI_Send` is MPI.
"""

from dataclasses import dataclass

import numpy as np

from replay._profiling._filter import owners
from replay._profiling._functions import Column, Function, Functions
from replay._profiling._groups import WAITING, Group, is_system
from replay._profiling._paths import Numbers, Paths, sum_by
from replay._profiling._profile import Flat, unite


@dataclass(frozen=True, eq=False)
class Activity:
    calls: Numbers
    """For each group, how often it was entered from another."""
    costs: Numbers
    """For each group and event."""
    function: Numbers
    work: Numbers
    """For each of `function`, its exclusive cost in the first event, without any waiting."""
    is_helper: bool
    """Outside MPI, nothing ran but the system's code."""

    def __add__(self, other: "Activity") -> "Activity":
        function, work = unite(
            [np.append(self.function, other.function)], [np.append(self.work, other.work)]
        )
        calls, costs = self.calls + other.calls, self.costs + other.costs
        return Activity(calls, costs, function, work, self.is_helper and other.is_helper)


def _is_own(function: Function) -> bool:
    return function.group not in WAITING and not is_system(function.image_name)


def _could_be_region(function: Function) -> bool:
    return bool(function.location and not function.location.symbol and _is_own(function))


class Classifier:
    def __init__(self, functions: Functions, shown: Column | None) -> None:
        self._group = Column(functions, lambda function: function.group)
        self._is_own = Column(functions, _is_own)
        self._could_be_region = Column(functions, _could_be_region)
        self._shown = shown

    def _groups(self, paths: Paths) -> Numbers:
        marks = self._group[paths.function].astype(np.int64)
        callers = np.append(marks, Group.USER)[paths.parent]
        # In a stripped program, a region is known only by the runtime calling it.
        is_region = (callers == Group.OPENMP_RUNTIME) & (self._could_be_region[paths.function] != 0)
        marks[is_region] = Group.OPENMP
        marks = np.append(marks, Group.USER)
        groups: Numbers = marks[paths.nearest(marks[:-1] != Group.USER)]
        if np.isin(marks, WAITING).any():  # what a runtime reads and writes is its own business
            outer = marks[paths.nearest(~np.isin(marks[:-1], (Group.USER, Group.IO)))]
            groups = np.where(np.isin(outer, WAITING), outer, groups)
        return groups

    def activity(self, paths: Paths, flat: Flat) -> Activity:
        """`paths` are as they ran, and `flat` is as it is shown."""
        groups = self._groups(paths)
        enters = groups != np.append(groups, -1)[paths.parent]
        waits = np.isin(groups, WAITING)
        owner = owners(paths, self._shown) if self._shown else paths.function
        function, work = unite(
            [np.append(flat.function, owner[waits])],
            [np.append(flat.exclusive[:, 0], -paths.exclusive[waits, 0])],
        )
        is_work = (work > 0) & ~np.isin(self._group[function], WAITING)
        return Activity(
            sum_by(groups[enters], paths.calls[enters], len(Group)),
            sum_by(groups, paths.exclusive, len(Group)),
            function[is_work],
            work[is_work],
            bool(np.any(groups == Group.MPI) and not self._is_own[paths.function[~waits]].any()),
        )
