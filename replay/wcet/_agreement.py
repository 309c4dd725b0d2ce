"""How well a fitted tail agrees with its points.

This is the Anderson-Darling test on cells. Cells can end between two values, so rounded samples
are not taken for a bad fit. Its critical values come from a bootstrap in which each refit is one
step of Newton's method, which takes a few matrix products in all.
"""

import functools
from typing import NamedTuple

import numpy as np

from replay.wcet._results import Floats
from replay.wcet._tails import Tail

_MOST_CELLS, _FEWEST_IN_A_CELL, _TRIALS = 40, 4, 4000
_FREE = {"exponential": [0], "gpd": [0, 1], "gumbel": [0, 2], "gev": [0, 1, 2]}
_STEP = 1e-6


class Agreement(NamedTuple):
    statistic: float
    p_value: float
    has_outlier: bool
    """The p-value is that of the largest point."""


@functools.cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal((_TRIALS, _MOST_CELLS))


def _in_cells(tail: Tail) -> tuple[float, float]:
    points, count = tail.points, len(tail.points)
    cells = min(_MOST_CELLS, count // _FEWEST_IN_A_CELL)
    ranks = np.unique(np.searchsorted(points, points[np.arange(1, cells) * count // cells]))
    ranks = ranks[ranks > 0]
    free = _FREE[tail.fit.model]
    if len(ranks) <= len(free):
        return 0.0, 1.0
    edges = points[ranks - 1] / 2 + points[ranks] / 2
    seen, expected = ranks / count, tail.below(edges)
    # The cells hold set numbers of points, so those give the variances.
    roots = np.sqrt(np.diff(seen, prepend=0, append=1))
    ideal = tail.point_at(seen)
    slopes = np.array([tail.below(ideal, list(_STEP * np.eye(3)[each])) for each in free])
    slopes -= tail.below(ideal)
    fitted_away = np.column_stack([roots, (np.diff(slopes, prepend=0, append=0) / roots).T / _STEP])
    basis = np.linalg.qr(fitted_away)[0]
    weights = np.sqrt(roots[1:] * roots[:-1] / (seen * (1 - seen)))

    def statistics(residuals: Floats) -> Floats:
        left = residuals - residuals @ basis @ basis.T
        return np.asarray(
            ((np.cumsum(left * roots, axis=-1)[..., :-1] * weights) ** 2).sum(axis=-1)
        )

    found = statistics(np.diff(seen - expected, prepend=0, append=0) / roots * np.sqrt(count))
    worse = np.count_nonzero(statistics(_noise()[:, : len(roots)]) >= found)
    return float(found), (int(worse) + 1) / (_TRIALS + 1)


def agreement(tail: Tail) -> Agreement:
    statistic, p_value = _in_cells(tail)
    # A tail that ends may well end at the largest point.
    if tail.fit.shape >= 0:
        as_large = 1 - float(tail.below(float(tail.points[-1]))) ** len(tail.points)
        if 2 * as_large < p_value:
            return Agreement(statistic, 2 * as_large, True)
    return Agreement(statistic, p_value, False)
