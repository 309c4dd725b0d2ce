"""A fitted tail, its quantiles, and their confidence limits.

All four models are `location + scale * (exp(shape * t) - 1) / shape`, where the *depth* t grows by
1 whenever the probability falls by a factor of e.

A limit is a quantile over draws from the likelihood, under the prior 1/scale. Unlike the delta
method and the bootstrap, that keeps its coverage far beyond the data, and near a tail's end.

The fits are not SciPy's. Its `fit` gives no such draws, can stop short of the maximum or run off
below a shape of -1, and `scipy.stats` is slow to load. docs/wcet.md has the measurements.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from replay.wcet._results import Fit, Floats

DRAWS = 8000
_SEEN_DEPTH = 2.0  # where the samples say most about the shape
_MOST_GROWTH = 0.05  # of a positive shape; about what Student's gains after its top 3%
REGULAR_SHAPE = -0.5  # below it, standard errors mean nothing
_HIGHEST = 1e300
_GRID, _NEGLIGIBLE = 48, 14.0

Numbers = Floats | float


class Draws(NamedTuple):
    location: Numbers
    scale: Floats
    shape: Floats
    share: Numbers
    """Of the samples that are peaks or maxima."""


def stretched(depth: Numbers, shape: Numbers) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(depth * exprel(shape * depth))


def straightened(values: Numbers, shape: Numbers) -> Floats:
    """The inverse of `stretched`. Beyond an end of the distribution it is infinite."""
    shape = np.where(shape == 0, 1e-30, shape)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log1p(np.maximum(shape * values, -1)) / shape)


def _cautiously_stretched(depth: Numbers, draws: Draws) -> Floats:
    """Beyond the data, a slightly negative shape fades to 0, and a positive one grows a little.

    Tails such as the normal one seem to end wherever they are looked at, and never do. Those such
    as Student's show only a part of their weight at any threshold.
    """
    seen, unseen = np.minimum(depth, _SEEN_DEPTH), np.maximum(depth - _SEEN_DEPTH, 0)
    growth = np.clip(np.mean(draws.shape) / 2, 0, _MOST_GROWTH)
    grown = stretched(seen, draws.shape)
    grown = grown + np.exp(draws.shape * seen) * stretched(unseen, draws.shape + growth)
    anchor = _SEEN_DEPTH - np.log(draws.share)
    shape = np.clip(draws.shape, -1 / anchor, 0)
    beyond = np.log1p(unseen / anchor)
    slope = np.exp(shape * _SEEN_DEPTH)
    faded = stretched(_SEEN_DEPTH, shape) + slope * anchor * stretched(beyond, 1 + shape * anchor)
    return np.where((shape == draws.shape) & (beyond > 0), faded, grown)


@dataclass(frozen=True)
class Tail:
    fit: Fit
    points: Floats
    """The peaks or maxima, ascending."""
    share: float
    draws: Callable[[], Draws]

    @property
    def reach(self) -> float:
        """The highest probability that it speaks of."""
        return 1.0 if self.fit.block_size == 1 else self.share

    def _depth(self, probability: Numbers, share: Numbers) -> Floats:
        rate = -np.log1p(-probability) if self.fit.block_size else probability
        return np.asarray(np.log(share) - np.log(rate))

    def _at(self, depth: Numbers) -> Floats:
        with np.errstate(over="ignore"):
            value = self.fit.location + self.fit.scale * stretched(depth, self.fit.shape)
        return np.minimum(value, _HIGHEST)

    def quantile(self, probability: Numbers) -> Floats:
        return self._at(self._depth(probability, self.share))

    def limits(self, probability: float, levels: Sequence[float]) -> list[float]:
        draws = self.draws()
        depth = self._depth(probability, draws.share)
        with np.errstate(over="ignore"):
            values = draws.location + draws.scale * _cautiously_stretched(depth, draws)
        return [float(each) for each in np.quantile(np.minimum(values, _HIGHEST), levels)]

    def point_at(self, below: Floats) -> Floats:
        """Where the model puts a point that has this share of the others below it."""
        return self._at(-np.log(-np.log(below) if self.fit.block_size else 1 - below))

    def below(self, values: Numbers, changes: Sequence[float] = (0, 0, 0)) -> Floats:
        """The distribution function of a point, with its scale, shape and location changed."""
        fit = self.fit
        standard = ((values - fit.location) / fit.scale - changes[2]) / (1 + changes[0])
        with np.errstate(over="ignore"):
            rate = np.exp(-straightened(standard, fit.shape + changes[1]))
        return np.asarray(np.exp(-rate) if fit.block_size else 1 - rate)


def likely_range(log_density: Callable[[Floats], Floats], low: float, high: float) -> Floats:
    """A grid over the part of a range that holds nearly all the mass."""
    for _ in range(4):
        grid = np.linspace(low, high, _GRID)
        heights = log_density(grid)
        likely = np.flatnonzero(heights >= heights.max() - _NEGLIGIBLE)
        low, high = grid[max(likely[0] - 1, 0)], grid[min(likely[-1] + 1, _GRID - 1)]
        if len(likely) > _GRID // 3:
            break
    return np.linspace(low, high, 2 * _GRID)


def standard_errors(cost: Callable[[Floats], float], best: Floats) -> Floats | None:
    """From the curvature of a negative log-likelihood, whose parameters are near 1 or 0."""
    step = 1e-4
    steps = step * np.eye(len(best))
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    curvature = np.array(
        [[sum(i * j * cost(best + i * a + j * b) for i, j in signs) for a in steps] for b in steps]
    ) / (4 * step**2)
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature)[0] <= 0:
        return None
    return np.asarray(np.sqrt(np.diag(np.linalg.inv(curvature))))
