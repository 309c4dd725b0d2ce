"""Peaks over a threshold: the generalised Pareto distribution, and the exponential one.

For a given *bend*, which is the shape over the scale, the best scale has a closed form. So the fit
and the draws need a search in only one dimension.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from replay.wcet._results import Fit, Floats
from replay.wcet._tails import (
    DRAWS,
    REGULAR_SHAPE,
    Draws,
    Tail,
    likely_range,
    standard_errors,
    straightened,
)

FEWEST_PEAKS = 25
_CV_PEAKS = 50
_GAPS = -20.0, 60.0
_CV_BAND = 1.96
_MOST_AT_ONCE = 16_000  # numbers, which stay in the cache


def usual_peaks(count: int) -> int:
    """More would reach into the body of the distribution, and fewer say too little."""
    return min(count // 2, max(FEWEST_PEAKS, round(1.5 * count**0.6)))


def threshold_for(ascending: Floats, peaks: int) -> float:
    """It leaves at least so many, if it can. Lying between two values, it suits rounded ones."""
    first = int(np.searchsorted(ascending, ascending[-peaks]))
    first = first or int(np.searchsorted(ascending, ascending[0], "right"))
    return float(ascending[first - 1] / 2 + ascending[min(first, len(ascending) - 1)] / 2)


class _Likelihood:
    """In units of the largest excess. A *gap* is the logarithm of 1 + bend, and has no limits."""

    def __init__(self, excesses: Floats) -> None:
        self.unit = float(excesses[-1])
        self._excesses, self.count = excesses / self.unit, len(excesses)

    def sums(self, gaps: Floats) -> Floats:
        bends, rows = np.expm1(gaps)[:, None], max(1, _MOST_AT_ONCE // self.count)
        parts = (bends[first : first + rows] for first in range(0, len(bends), rows))
        return np.concatenate([straightened(self._excesses, part).sum(axis=1) for part in parts])

    def best(self, gaps: Floats) -> tuple[Floats, Floats]:
        """The scales and their costs. A shape below -1 would have no best fit."""
        bends, sums = np.expm1(gaps), self.sums(gaps)
        scales = np.where(
            bends * sums < -self.count, -1 / np.minimum(bends, -1e-9), sums / self.count
        )
        return scales, self.count * np.log(scales) + sums * (bends + 1 / scales)

    def best_gap(self) -> float:
        """By ever finer grids: there can be a second minimum, where the shape is -1."""
        grid = np.linspace(*_GAPS, 41)
        while (step := grid[1] - grid[0]) > 1e-7:
            grid = grid[self.best(grid)[1].argmin()] + np.linspace(-step, step, 9)
        return float(grid[4])

    def log_density(self, gaps: Floats) -> Floats:
        sums = self.sums(gaps)
        return np.asarray(gaps - np.expm1(gaps) * sums - (self.count - 1) * np.log(sums))


def _cost(excesses: Floats, scale: float, shape: float) -> float:
    depths = float(straightened(excesses / scale, shape).sum())
    return len(excesses) * math.log(scale) + (1 + shape) * depths


def pareto(ascending: Floats, threshold: float) -> Tail:
    peaks = ascending[np.searchsorted(ascending, threshold, "right") :]
    excesses = peaks - threshold
    likelihood = _Likelihood(excesses)
    gap = likelihood.best_gap()
    scales, costs = likelihood.best(np.array([gap]))
    scale, shape = float(scales[0] * likelihood.unit), float(scales[0] * np.expm1(gap))

    @functools.cache
    def draws() -> Draws:
        random = np.random.default_rng(0)
        grid = likely_range(likelihood.log_density, *_GAPS)
        heights = likelihood.log_density(grid)
        density = np.exp(heights - heights.max())
        mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
        gaps = np.interp((np.arange(DRAWS) + 0.5) / DRAWS * mass[-1], mass, grid)
        sums = np.exp(np.interp(gaps, grid, np.log(likelihood.sums(grid))))
        scales = sums / random.gamma(len(peaks) - 1, size=DRAWS)
        shares = random.beta(len(peaks) + 0.5, len(ascending) - len(peaks) + 0.5, DRAWS)
        return Draws(threshold, scales * likelihood.unit, scales * np.expm1(gaps), shares)

    errors = None
    if shape > REGULAR_SHAPE:
        errors = standard_errors(lambda at: _cost(excesses / scale, *at), np.array([1, shape]))
    fit = Fit(
        model="gpd",
        location=threshold,
        scale=scale,
        shape=shape,
        standard_errors=(
            {} if errors is None else {"scale": float(errors[0] * scale), "shape": float(errors[1])}
        ),
        negative_log_likelihood=float(costs[0]) + len(peaks) * math.log(likelihood.unit),
        points=len(peaks),
        block_size=None,
    )
    return Tail(fit, peaks, len(peaks) / len(ascending), draws)


def exponential(general: Tail) -> Tail:
    """Of the same peaks. Its limits still allow for any shape."""
    peaks, threshold = general.points, general.fit.location
    excesses = peaks - threshold
    scale = float(excesses.mean())
    fit = Fit(
        model="exponential",
        location=threshold,
        scale=scale,
        shape=0.0,
        standard_errors={"scale": scale / math.sqrt(len(peaks))},
        negative_log_likelihood=_cost(excesses, scale, 0),
        points=len(peaks),
        block_size=None,
    )
    return replace(general, fit=fit)


def simplest(general: Tail) -> Tail:
    """The exponential, if a shape explains little more."""
    simple = exponential(general)
    gain = simple.fit.negative_log_likelihood - general.fit.negative_log_likelihood
    # Those of the likelihood ratio test at 5% and 1%: to miss a heavy tail is the worse mistake.
    needed = 1.92 if general.fit.shape > 0 else 3.32
    return general if gain > needed else simple


def variation(ascending: Floats) -> tuple[Floats, Floats]:
    """The coefficient of variation of the top 1, 2, ... excesses, and the highest allowed."""
    most = len(ascending) // 2
    drops = (ascending[::-1][: most + 1] - ascending[-1]) / (ascending[-1] - ascending[0])
    sizes = np.arange(1, most + 1)
    means = np.cumsum(drops[:-1]) / sizes
    spreads = np.sqrt(np.maximum(np.cumsum(drops[:-1] ** 2) / sizes - means**2, 0))
    # Tied values would give excesses of 0, and so the look of a heavy tail.
    excess = np.where(drops[1:] < drops[:-1], means - drops[1:], np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        return spreads / excess, 1 + _CV_BAND / np.sqrt(sizes)


def peaks_by_variation(ascending: Floats) -> int:
    """MBPTA-CV: the tail that is nearest to an exponential, before the first that is too heavy."""
    found, allowed = variation(ascending)
    breaches = np.flatnonzero(found[9:] > allowed[9:]) + 9
    distances = np.abs(found[_CV_PEAKS - 1 : breaches[0] if len(breaches) else None] - 1)
    if np.isnan(distances).all():
        return min(_CV_PEAKS, len(found))
    return _CV_PEAKS + int(np.nanargmin(distances))
