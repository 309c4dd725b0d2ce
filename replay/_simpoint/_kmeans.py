"""Weighted k-means and its score. Rows and centres lie on the grid, so distances are exact."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._simpoint._random import uniform
from replay._simpoint._rows import GRID

Floats = NDArray[np.float64]

_ITERATIONS = 100
_RESTLESS = 0.001  # so few rows that still change sides hardly move a centre
_CELLS_AT_ONCE = 1 << 17
_PRODUCTS_AT_ONCE = 1 << 18  # for more, OpenBLAS wakes threads that cost more than they do
# Without a floor, identical rows would score infinitely, and a loop whose intervals differ by a
# few instructions would be split into as many phases as are allowed.
_LEAST_VARIANCE = 1e-4**2


class Fit(NamedTuple):
    centres: Floats
    score: float


def bic(rows: int, dimensions: int, distortion: float, shares: list[float]) -> float:
    """The Bayesian information criterion of clusters with these shares of the weight."""
    variance = max(distortion / (dimensions * rows), _LEAST_VARIANCE)
    mixing = sum(share * math.log(share) for share in shares if share > 0)
    likelihood = rows * (mixing - dimensions / 2 * (math.log(2 * math.pi * variance) + 1))
    parameters = len(shares) - 1 + len(shares) * dimensions + 1
    return likelihood - parameters / 2 * math.log(rows)


def nearest(rows: NDArray[Any], centres: Floats) -> NDArray[np.int32]:
    labels = np.empty(len(rows), np.int32)
    halves = (centres * centres).sum(axis=1) / 2
    step = max(_PRODUCTS_AT_ONCE // centres.size, 1)
    for at in range(0, len(rows), step):
        closeness = rows[at : at + step] @ centres.T
        closeness -= halves
        labels[at : at + step] = closeness.argmax(axis=1)
    return labels


def squared_distances(rows: NDArray[Any], centres: Floats, labels: NDArray[np.int32]) -> Floats:
    squares = np.empty(len(rows))
    step = _CELLS_AT_ONCE // rows.shape[1]
    for at in range(0, len(rows), step):
        offsets = rows[at : at + step] - centres[labels[at : at + step]]
        squares[at : at + step] = np.einsum("ij,ij->i", offsets, offsets)
    return squares


def draw(weights: Floats, chances: Floats) -> NDArray[np.intp]:
    """An index for each chance from 0 up to 1, in proportion to the weights."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals / totals[-1], chances, side="right")


def _first_centres(rows: Floats, weights: Floats, k: int, key: int) -> Floats:
    """By greedy k-means++, which finds the short phases that random rows would miss.

    There are fewer than k if there are fewer different rows.
    """
    chances = uniform(key, k * (2 + int(math.log(k)))).reshape(k, -1)
    columns = np.ascontiguousarray(rows.T)
    norms = (columns * columns).sum(axis=0)

    def costs_of(picks: NDArray[np.intp]) -> Floats:
        products = np.einsum("pd,dr->pr", rows[picks], columns)
        squares: Floats = norms[picks, None] + norms - 2 * products
        return squares * weights

    first = draw(weights, chances[0, :1])
    chosen, costs = [first[0]], costs_of(first)[0]
    while len(chosen) < k and costs.any():
        picks = draw(costs, chances[len(chosen)])
        outcomes = np.minimum(costs_of(picks), costs)
        best = np.cumsum(outcomes, axis=1)[:, -1].argmin()  # unlike sum, it has one order
        chosen.append(picks[best])
        costs = outcomes[best]
    return rows[chosen]


def fit(rows: Floats, weights: Floats, k: int, key: int) -> Fit:
    """One run from one start. The weights add up to 1."""
    centres = _first_centres(rows, weights, k, key)
    pulls = np.ascontiguousarray(rows.T * weights)
    labels = nearest(rows, centres)
    for _ in range(_ITERATIONS):
        shares = np.bincount(labels, weights)
        totals = np.stack([np.bincount(labels, pull) for pull in pulls], axis=1)
        centres = np.rint(totals[shares > 0] / shares[shares > 0, None])
        previous, labels = labels, nearest(rows, centres)
        if np.count_nonzero(previous != labels) <= len(rows) * _RESTLESS:
            break
    spread = math.fsum((squared_distances(rows, centres, labels) * weights).tolist()) / GRID**2
    final_shares = np.bincount(labels, weights).tolist()
    return Fit(centres, bic(len(rows), rows.shape[1], len(rows) * spread, final_shares))
