"""How well a fitted tail agrees with its points.

This is the Anderson-Darling test on cells. Cells can end between two values, so rounded samples
are not taken for a bad fit. Its critical values come from a bootstrap in which each refit is one
step of Newton's method, which takes a few matrix products in all.
"""

import functools
from typing import NamedTuple

import numpy as np

from replay.wcet._peaks import FEWEST_PEAKS, pareto
from replay.wcet._results import Floats
from replay.wcet._tails import Tail, straightened

_MOST_CELLS, _FEWEST_IN_A_CELL, _TRIALS = 40, 4, 4000
_FREE = {"exponential": [0], "gpd": [0, 1], "gumbel": [0, 2], "gev": [0, 1, 2]}
_STEP, _THINNING = 1e-6, 3
_MOST_HIDDEN, _PEAKS_FOR_A_HIDDEN = 4, 40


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


def _gap_chances(peaks: Floats, tail: Tail, most: int) -> Floats:
    """Of the gaps below the largest 1, 2, ... peaks, less what rounding can explain."""
    draws, steps = tail.draws(), np.diff(peaks)
    top = peaks[: -most - 2 : -1, None] - tail.fit.location
    above = np.maximum(top[:-1] - steps[steps > 0].min(), top[1:])
    # The end of a bounded tail is too uncertain to call anything beyond it an outlier.
    scales, shapes = draws.scale[::_THINNING], np.maximum(draws.shape[::_THINNING], 0)
    gaps = straightened(above / scales, shapes) - straightened(top[1:] / scales, shapes)
    return np.asarray(np.exp(-gaps * np.arange(1, most + 1)[:, None]).mean(axis=1))


def outliers(ascending: Floats, whole: Tail) -> tuple[int, float]:
    """How many of the largest samples stand furthest apart, and the chance of such a gap.

    A fit to all samples would bend to a few, and hide them in a heavy tail. More of them are a
    slow mode, whose gap shows even so. From FEWEST_PEAKS on, that can have a curve of its own.
    """
    peaks, threshold = whole.points, whole.fit.location
    few = min(_MOST_HIDDEN, 1 + len(peaks) // _PEAKS_FOR_A_HIDDEN)
    many = min(FEWEST_PEAKS - 1, len(peaks) // 3)
    others = pareto(np.minimum(ascending, ascending[-few - 1]), threshold)
    chances = many * _gap_chances(peaks, whole, many)
    chances[:few] = few * _gap_chances(peaks, others, few)
    return int(chances.argmin()) + 1, min(1.0, float(chances.min()))
