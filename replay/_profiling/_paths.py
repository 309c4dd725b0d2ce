"""A forest of call paths, as columns. No method takes a step for each level: paths can be deep."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
"""Where they are costs, there is a column for each event."""

NONE = -1


def sum_by(rows: Numbers, values: Numbers, length: int) -> Numbers:
    """Adds each of `values` to its row. `bincount` would round them to floats."""
    if values.ndim > 1:
        return np.stack([sum_by(rows, column, length) for column in values.T], axis=1)
    sums = np.zeros(length, np.int64)
    np.add.at(sums, rows, values)
    return sums


@dataclass(frozen=True, eq=False)
class Paths:
    parent: Numbers
    """An earlier row, or NONE. A function that calls itself stays on its path."""
    function: Numbers
    calls: Numbers
    exclusive: Numbers

    def __len__(self) -> int:
        return len(self.parent)

    def _leaps(self) -> Iterator[tuple[Numbers, Numbers]]:
        """The rows that have an ancestor 1, 2, 4, ... levels up, and those ancestors."""
        ancestor = self.parent.copy()
        rows = np.flatnonzero(ancestor != NONE)
        while len(rows):
            above = ancestor[rows]
            yield rows, above
            ancestor[rows] = ancestor[above]
            rows = rows[ancestor[rows] != NONE]

    def sum_below(self, values: Numbers) -> Numbers:
        """Over each row and its descendants."""
        sums = values.copy()
        for rows, above in self._leaps():
            sums += sum_by(above, sums[rows], len(self))
        return sums

    def sum_above(self, values: Numbers) -> Numbers:
        """Over each row and its ancestors."""
        sums = values.copy()
        for rows, above in self._leaps():
            sums[rows] += sums[above]
        return sums

    def nearest(self, marked: NDArray[np.bool_]) -> Numbers:
        """For each row, itself if it is marked, or else its nearest ancestor that is, or NONE."""
        found = np.where(marked, np.arange(len(self)), NONE)
        for rows, above in self._leaps():
            found[rows] = np.maximum(found[rows], found[above])
        return found

    @cached_property
    def inclusive(self) -> Numbers:
        return self.sum_below(self.exclusive)

    @cached_property
    def depth(self) -> Numbers:
        """0 for the outermost."""
        return self.sum_above(np.ones(len(self), np.int64)) - 1

    @cached_property
    def _sizes(self) -> Numbers:
        return self.sum_below(np.ones(len(self), np.int64))

    @cached_property
    def order(self) -> Numbers:
        """The rows, depth first, and of siblings the dearest in the first event first."""
        siblings = np.lexsort((-self.inclusive[:, 0], self.parent))
        sizes, parents = self._sizes[siblings], self.parent[siblings]
        before = np.cumsum(sizes) - sizes
        steps = np.empty(len(self), np.int64)
        steps[siblings] = before - before[np.searchsorted(parents, parents)] + (parents != NONE)
        return np.argsort(self.sum_above(steps))

    @cached_property
    def is_outermost(self) -> NDArray[np.bool_]:
        """Whether the function is not also further up its path."""
        start = np.argsort(self.order) + self.function * (len(self) + 1)
        rows = np.argsort(start)
        covered = np.maximum.accumulate((start + self._sizes)[rows])
        outermost = np.ones(len(self), np.bool_)
        outermost[rows[1:]] = start[rows[1:]] >= covered[:-1]
        return outermost

    def keeping(self, kept: NDArray[np.bool_]) -> "Paths":
        """The own cost of any other row goes to its nearest kept ancestor, which it must have."""
        heir = (np.cumsum(kept) - 1)[self.nearest(kept)]
        parent = self.parent[kept]
        return Paths(
            np.where(parent == NONE, NONE, heir[parent]),
            self.function[kept],
            self.calls[kept],
            sum_by(heir, self.exclusive, len(parent)),
        )

    def united(self) -> "Paths":
        """With one row for each distinct path."""
        rows: dict[int, int] = {}
        new: list[int] = []
        parents: list[int] = []
        functions: list[int] = []
        # Each row needs its parent's result, and one pass beats a sort for each level.
        for old_parent, function in zip(self.parent.tolist(), self.function.tolist(), strict=True):
            row = parent = NONE if old_parent == NONE else new[old_parent]
            if parent == NONE or functions[parent] != function:
                row = rows.setdefault(function << 32 | parent + 1, len(parents))
                if row == len(parents):
                    parents.append(parent)
                    functions.append(function)
            new.append(row)
        index = np.array(new, np.int64)
        return Paths(
            np.array(parents, np.int64),
            np.array(functions, np.int64),
            sum_by(index, self.calls, len(parents)),
            sum_by(index, self.exclusive, len(parents)),
        )
