"""Keeps a few numbers of each basic-block vector: its random projection, and its sum.

A block's direction is a hash of its id, so there is no matrix to keep, and no need to know how
many blocks will come. Directions are 16-bit integers, which makes the sums exact in any order.
"""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._simpoint._random import bits, key_of

GRID = 2**20
"""Coordinates are whole multiples of 1/GRID. Their products and the sums of those are then exact
in a double, whatever library multiplies the matrices, and on however many threads."""
_DIRECTION_SCALE = 2**15
_DIMENSIONS_IN_A_HASH = 4


class Rows:
    def __init__(self, dimensions: int = 15, seed: int = 0) -> None:
        self._dimensions = dimensions
        self._keys = [key_of(seed, 0, n) for n in range(0, dimensions, _DIMENSIONS_IN_A_HASH)]
        self._coordinates = array("i")  # grows in place, unlike an array of NumPy
        self._sums = array("d")

    def __len__(self) -> int:
        return len(self._sums)

    @property
    def coordinates(self) -> NDArray[np.int32]:
        """In units of 1/GRID. No row can be added while this or `sums` is held."""
        return np.frombuffer(self._coordinates, np.int32).reshape(-1, self._dimensions)

    @property
    def sums(self) -> NDArray[np.float64]:
        return np.frombuffer(self._sums, np.float64)

    def add(self, ids: NDArray[Any], values: NDArray[Any]) -> None:
        self.extend(ids, values, np.array([len(ids)]))

    def extend(self, ids: NDArray[Any], values: NDArray[Any], sizes: NDArray[Any]) -> None:
        """Adds rows that lie end to end, each with the number of pairs that `sizes` gives."""
        is_filled = sizes > 0
        starts = (np.cumsum(sizes) - sizes)[is_filled]
        counts, blocks = values.astype(np.float64), ids.astype(np.uint64)
        sums = np.zeros(len(sizes))
        sums[is_filled] = np.add.reduceat(counts, starts)
        projected = np.zeros((self._dimensions, len(sizes)))
        for dimension, totals in enumerate(projected):
            hash_number, part = divmod(dimension, _DIMENSIONS_IN_A_HASH)
            if part == 0:
                directions = bits(self._keys[hash_number], blocks).view(np.int16)
            products = directions[part::_DIMENSIONS_IN_A_HASH] * counts
            totals[is_filled] = np.add.reduceat(products, starts)
        projected /= np.where(sums > 0, sums, 1)
        on_grid = np.rint(projected.T * (GRID / _DIRECTION_SCALE)).astype(np.int32)
        self._coordinates.frombytes(on_grid.tobytes())
        self._sums.frombytes(sums.tobytes())
