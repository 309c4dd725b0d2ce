"""How well a fitted tail agrees with its points.

This is the Anderson-Darling test on cells. Cells can end between two values, so rounded samples
are not taken for a bad fit. Its critical values come from a bootstrap in which each refit is one
step of Newton's method, which takes a few matrix products in all.
"""

import functools
from typing import NamedTuple

import numpy as np

from replay.wcet._peaks import pareto
from replay.wcet._results import Floats
from replay.wcet._tails import Tail, straightened

_MOST_CELLS, _FEWEST_IN_A_CELL, _TRIALS = 40, 4, 4000
_FREE = {"exponential": [0], "gpd": [0, 1], "gumbel": [0, 2], "gev": [0, 1, 2]}
_STEP = 1e-6
_MOST_OUTLIERS, _PEAKS_FOR_AN_OUTLIER = 4, 40


class Agreement(NamedTuple):
    statistic: float
    p_value: float


@functools.cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal((_TRIALS, _MOST_CELLS))


def agreement(tail: Tail) -> Agreement:
    points, count = tail.points, len(tail.points)
    cells = min(_MOST_CELLS, count // _FEWEST_IN_A_CELL)
    ranks = np.unique(np.searchsorted(points, points[np.arange(1, cells) * count // cells]))
    ranks = ranks[ranks > 0]
    free = _FREE[tail.fit.model]
    if len(ranks) <= len(free):
        return Agreement(0.0, 1.0)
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
    return Agreement(float(found), (int(worse) + 1) / (_TRIALS + 1))


def outliers(ascending: Floats, threshold: float) -> tuple[int, float]:
    """How many of the largest samples stand furthest apart, and the chance of such a gap.

    A fit to all samples would bend to them, and hide them in a heavy tail.
    """
    most = min(_MOST_OUTLIERS, 1 + int((ascending > threshold).sum()) // _PEAKS_FOR_AN_OUTLIER)
    draws = pareto(np.minimum(ascending, ascending[-most - 1]), threshold).draws()
    top = (ascending[: -most - 2 : -1, None] - threshold) / draws.scale
    # The end of a bounded tail is too uncertain to call anything beyond it an outlier.
    gaps = -np.diff(straightened(top, np.maximum(draws.shape, 0)), axis=0)
    chances = np.exp(-gaps * np.arange(1, most + 1)[:, None]).mean(axis=1)
    return int(chances.argmin()) + 1, min(1.0, most * float(chances.min()))
