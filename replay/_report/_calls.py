"""The flame graph and the hottest functions."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from replay._costs._tables import CallTree
from replay._profiling._functions import Function, Functions
from replay._profiling._paths import NONE, Numbers, Paths
from replay._profiling._profile import Profile, Sum, empty, from_tree, joined, merge
from replay._report._figures import CHOICES, Data

DEEPEST = 200
"""Rows of the flame graph."""
_SMALLEST_SHARE = 1e-5


class Calls:
    """A profile for each program. Several of these can share their `functions`."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._programs: dict[str, Sum] = {}

    def add(self, program: str, tree: CallTree) -> None:
        profile = from_tree(tree, self._functions, list(CHOICES))
        self._programs.setdefault(program, Sum()).add(profile)

    def include(self, other: "Calls") -> None:
        for program, profile in other._profiles().items():
            self._programs.setdefault(program, Sum()).add(profile)

    def _profiles(self) -> dict[str, Profile]:
        for each in self._programs.values():
            each.parts = [merge(each.parts)]
        return {program: each.parts[0] for program, each in self._programs.items()}

    def hottest(self, count: int) -> dict[str, list[Data]]:
        """The first `count` by each event, in themselves and with what they call."""
        profiles = [empty(len(CHOICES)), *self._profiles().values()]
        flat = joined([each.flat for each in profiles]).united()

        def ranked(exclusive: Numbers, inclusive: Numbers) -> list[Data]:
            first = [np.argsort(-costs, kind="stable")[:count] for costs in (exclusive, inclusive)]
            return [
                {
                    **_named(self._functions[int(flat.function[row])]),
                    "calls": int(flat.calls[row]),
                    "exclusive": int(exclusive[row]),
                    "inclusive": int(inclusive[row]),
                }
                for row in dict.fromkeys(np.concatenate(first).tolist())
                if inclusive[row]
            ]

        return dict(zip(CHOICES, map(ranked, flat.exclusive.T, flat.inclusive.T), strict=True))

    def flame(self, most_frames: int) -> Data:
        """Columns. `inclusive` has the cost of the frames that are left out too."""
        profiles = self._profiles()
        headings = [Function("all"), *map(Function, profiles)]
        paths = _under_one_root([each.paths for each in profiles.values()])
        rows = _visible(paths, most_frames)
        numbers, function = np.unique(paths.function[rows], return_inverse=True)
        named = (headings[~n] if n < 0 else self._functions[n] for n in numbers.tolist())
        return {
            "functions": list(map(_named, named)),
            "function": function.tolist(),
            "parent": [NONE, *np.searchsorted(rows, paths.parent[rows[1:]]).tolist()],
            "calls": paths.calls[rows].tolist(),
            "exclusive": _by_event(paths.exclusive[rows].T),
            "inclusive": _by_event(paths.inclusive[rows].T),
        }


def _named(function: Function) -> Data:
    return {"name": function.name, "image": function.image or None}


def _by_event(costs: Numbers) -> Data:
    return dict(zip(CHOICES, costs.tolist(), strict=True))


def _heading(parent: int, number: int) -> Paths:
    costs = np.zeros((1, len(CHOICES)), np.int64)
    return Paths(np.array([parent]), np.array([~number]), np.zeros(1, np.int64), costs)


def _under_one_root(forests: Iterable[Paths]) -> Paths:
    """With a row for each forest, if there are several. Functions below 0 number such headings."""
    forests = list(forests)
    parts, rows = [_heading(NONE, 0)], 1
    for number, paths in enumerate(forests, 1):
        if len(forests) > 1:
            parts.append(_heading(0, number))
            rows += 1
        parts.append(replace(paths, parent=paths.parent + rows))  # NONE becomes the heading
        rows += len(paths)
    return joined(parts)


def _visible(paths: Paths, most: int) -> Numbers:
    """The rows with the largest shares of any event, in order.

    No row has a larger share than its parent or comes before it, so their parents are among them.
    """
    shares = (paths.inclusive / np.maximum(paths.inclusive[0], 1)).max(axis=1)
    shares[0] = 1
    rows = np.flatnonzero((shares >= _SMALLEST_SHARE) & (paths.depth < DEEPEST))
    return np.sort(rows[np.argsort(-shares[rows], kind="stable")[:most]])
