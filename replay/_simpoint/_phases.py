"""Finds the phases of a run, and the interval that stands for each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._simpoint._kmeans import Fit, Floats, draw, fit, nearest, squared_distances
from replay._simpoint._random import key_of, uniform
from replay._simpoint._rows import GRID, Rows

NO_CLUSTER = -1
SAMPLE_SIZE = 10_000
_LEVEL = 0.99  # tools that end an interval with a block overshoot a little


class Point(NamedTuple):
    interval: int
    cluster: int
    weight: float


@dataclass(frozen=True)
class Phases:
    points: list[Point]
    """By cluster. Clusters are numbered in the order in which they first appear."""
    labels: NDArray[np.int32]
    """The cluster of each interval; NO_CLUSTER for an empty one."""
    distances: Floats
    """From each interval to the centre of its cluster."""


def is_level(sums: Floats) -> bool:
    """Whether the intervals have one length, but for the last and the empty ones."""
    filled = sums[sums > 0][:-1]
    return len(filled) == 0 or bool(filled.min() >= _LEVEL * filled.max())


def _weights(sums: Floats, by_length: bool) -> tuple[Floats, int | None]:
    """They add up to 1. Also gives the last interval, if it is short."""
    is_filled = sums > 0
    last = len(sums) - 1 - int(is_filled[::-1].argmax())
    usual = sums[:last].min(where=is_filled[:last], initial=np.inf)
    is_short = sums[last] < usual < np.inf and (by_length or is_level(sums))
    weights = sums.copy() if by_length else is_filled.astype(np.float64)
    if is_short and not by_length:
        weights[last] = sums[last] / usual
    weights /= np.cumsum(weights)[-1]
    return weights, last if is_short else None


class Clusterer:
    """Clusters the rows, of which at least one is not empty, for any k."""

    def __init__(
        self, rows: Rows, *, by_length: bool = False, seed: int = 0, seeds: int = 5
    ) -> None:
        self._rows, self._seed, self._seeds = rows.coordinates, seed, seeds
        self._weights, self._short = _weights(rows.sums, by_length)
        self._fits: dict[int, Fit] = {}
        self.is_sampled = np.count_nonzero(self._weights) > SAMPLE_SIZE
        if self.is_sampled:
            # One from each stretch of the run, at a random place, lest a period be mistaken.
            places = np.arange(SAMPLE_SIZE) + uniform(key_of(seed, 1), SAMPLE_SIZE) * 0.999
            chosen = draw(self._weights, places / SAMPLE_SIZE)
            self._sample_weights = np.full(SAMPLE_SIZE, 1 / SAMPLE_SIZE)
        else:
            chosen = np.flatnonzero(self._weights)
            self._sample_weights = self._weights[chosen]
        self._sample = self._rows[chosen].astype(np.float64)

    @property
    def scores(self) -> dict[int, float]:
        """The BIC of each k that has been tried."""
        return {k: self._fits[k].score for k in sorted(self._fits)}

    def _fit(self, k: int) -> Fit:
        k = min(k, len(self._sample))
        if k not in self._fits:
            keys = [key_of(self._seed, 2, k, n) for n in range(self._seeds if k > 1 else 1)]
            fits = (fit(self._sample, self._sample_weights, k, key) for key in keys)
            self._fits[k] = max(fits, key=lambda each: each.score)
        return self._fits[k]

    def search(self, most: int, threshold: float = 0.9) -> int:
        """The least k tried whose score is `threshold` of the way from the worst to the best."""
        low, high = 1, len(self._fit(most).centres)
        tried = {low: self._fit(low).score, high: self._fit(most).score}
        self._fits[high] = self._fits.pop(min(most, len(self._sample)))

        def bar() -> float:
            worst, best = min(tried.values()), max(tried.values())
            return min(worst + threshold * (best - worst), best)

        while high - low > 1:
            k = (low + high) // 2
            tried[k] = self._fit(k).score
            scores = list(tried.values())
            is_rising = scores.index(max(scores)) > scores.index(min(scores))
            low, high = (k, high) if tried[k] < bar() and is_rising else (low, k)
        return min(k for k, score in tried.items() if score >= bar())

    def phases(self, k: int) -> Phases:
        """There are fewer than k if there are fewer different intervals."""
        centres = self._fit(k).centres
        found = nearest(self._rows, centres)
        distances = squared_distances(self._rows, centres, found)
        np.sqrt(distances, out=distances)
        distances /= GRID
        is_empty = self._weights == 0
        found[is_empty], distances[is_empty] = NO_CLUSTER, 0
        shares = np.bincount(found + 1, self._weights)[1:]
        labels = np.full_like(found, NO_CLUSTER)
        points = []
        in_order = sorted(np.flatnonzero(shares), key=lambda old: int((found == old).argmax()))
        for cluster, old in enumerate(in_order):
            members = np.flatnonzero(found == old)
            labels[members] = cluster
            points.append(Point(self._typical(members, distances), cluster, float(shares[old])))
        return Phases(points, labels, distances)

    def _typical(self, members: NDArray[np.intp], distances: Floats) -> int:
        if len(members) > 1 and members[-1] == self._short:
            members = members[:-1]
        closest = members[distances[members] == distances[members].min()]
        # Of equals, the first is the likeliest to find the caches cold.
        return int(closest[len(closest) // 2])


def heaviest(points: list[Point], coverage: float) -> list[Point]:
    """The fewest points that have this share of the weight, with weights that add up to 1."""
    kept, covered = [], 0.0
    for point in sorted(points, key=lambda point: -point.weight):
        kept.append(point)
        covered += point.weight
        if covered >= coverage - 1e-12:
            break
    if len(kept) == len(points):
        return points
    kept.sort(key=lambda point: point.cluster)
    return [point._replace(weight=point.weight / covered) for point in kept]
