"""Block maxima: the generalised extreme value distribution, and Gumbel's.

Straightened by the right *bend*, which is the shape over the scale, maxima follow Gumbel's
distribution. Its location can be integrated out, which leaves two dimensions to draw from.
"""

import math

import numpy as np
from scipy.special import expit

from replay.wcet._results import Fit, Floats
from replay.wcet._tails import (
    DRAWS,
    REGULAR_SHAPE,
    Draws,
    Tail,
    likely_range,
    standard_errors,
    straightened,
    stretched,
)

FEWEST_BLOCKS = 25
_SPREADS = 40


def usual_block_size(count: int) -> int:
    return max(1, count // max(FEWEST_BLOCKS, round(count**0.55)))


def maxima_of(values: Floats, block_size: int) -> Floats:
    """Ascending. The samples that fill no block go to the last one, so that none is ignored."""
    starts = np.arange(len(values) // block_size) * block_size
    return np.sort(np.maximum.reduceat(values, starts))


def _cost(maxima: Floats, location: float, scale: float, shape: float = 0) -> float:
    if scale <= 0 or shape < -1:
        return math.inf
    depths = straightened((maxima - location) / scale, shape)
    if not np.isfinite(depths).all():
        return math.inf
    with np.errstate(over="ignore"):
        return len(maxima) * math.log(scale) + float(((1 + shape) * depths + np.exp(-depths)).sum())


class _Likelihood:
    """Of maxima around 0. A *lean* is any number, and stands for a bend that the maxima allow."""

    def __init__(self, maxima: Floats) -> None:
        self._maxima, self._count = maxima, len(maxima)
        self._factors = np.exp(np.linspace(-5, 5, _SPREADS) / math.sqrt(len(maxima)))

    def bends(self, leans: Floats) -> Floats:
        return np.asarray(-expit(-leans) / self._maxima[-1] - expit(leans) / self._maxima[0])

    def row(self, bend: float) -> tuple[Floats, Floats, Floats]:
        """Likely scales of the straightened maxima, their log densities, and their log sums."""
        straight = straightened(self._maxima, bend)
        spread = straight.std() * math.sqrt(6) / math.pi
        for _ in range(8):  # towards the best scale
            weights = np.exp((straight[0] - straight) / spread)
            spread = (spread + straight.mean() - weights @ straight / weights.sum()) / 2
        spreads = spread * self._factors
        sums = np.exp(np.outer(1 / spreads, straight[0] - straight)).sum(axis=1)
        logs = np.log(sums) - straight[0] / spreads
        heights = (2 - self._count) * np.log(spreads) - self._count * logs
        return spreads, heights - (1 / spreads + bend) * straight.sum(), logs

    def table(self, leans: Floats) -> Floats:
        """What `row` gives, each with a row for each lean."""
        table = np.stack([self.row(bend) for bend in self.bends(leans)], axis=1)
        table[1] += np.log(expit(leans) * expit(-leans))[:, None]
        return table

    def draws(self) -> tuple[Floats, Floats, Floats]:
        leans = likely_range(lambda leans: self.table(leans)[1].max(axis=1), -20, 20)
        bends, (spreads, heights, logs) = self.bends(leans), self.table(leans)
        mass = np.cumsum(np.exp(heights - heights.max()))
        cells = np.searchsorted(mass, (np.arange(DRAWS) + 0.5) / DRAWS * mass[-1])
        bend, spread = bends[cells // _SPREADS], spreads.ravel()[cells]
        rates = np.random.default_rng(0).gamma(self._count, size=DRAWS)
        centre = spread * (np.log(rates) - logs.ravel()[cells])
        return stretched(centre, bend), spread * np.exp(bend * centre), bend * spread


def extreme(values: Floats, block_size: int, has_shape: bool) -> Tail:
    """The limits allow for any shape, even if the fit has none."""
    from scipy.optimize import minimize  # which is slow to load

    maxima = maxima_of(values, block_size)
    distinct = np.unique(maxima)
    low, origin, high = np.quantile(distinct, [0.25, 0.5, 0.75]).tolist()
    standard = (maxima - origin) / (unit := high - low)
    locations, scales, shapes = _Likelihood(standard).draws()
    starts = np.stack([locations, scales, np.maximum(shapes, -1)][: 2 + has_shape], axis=1)
    starts = np.vstack([starts[:: DRAWS // 40], [0, standard.std(), 0][: 2 + has_shape]])

    def cost(at: Floats) -> float:
        return _cost(standard, *at)

    best = minimize(
        cost, min(starts, key=cost), method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-10}
    )
    shape = float(best.x[2]) if has_shape else 0.0
    errors = standard_errors(cost, best.x) if shape > REGULAR_SHAPE else None
    units = {"location": unit, "scale": unit, "shape": 1.0}
    fit = Fit(
        model="gev" if has_shape else "gumbel",
        location=origin + unit * float(best.x[0]),
        scale=unit * float(best.x[1]),
        shape=shape,
        standard_errors={
            name: float(error * units[name])
            for name, error in zip(units, () if errors is None else errors, strict=False)
        },
        negative_log_likelihood=float(best.fun) + len(maxima) * math.log(unit),
        points=len(maxima),
        block_size=block_size,
    )
    draws = Draws(origin + unit * locations, unit * scales, shapes, 1 / block_size)
    return Tail(fit, maxima, 1 / block_size, lambda: draws)
