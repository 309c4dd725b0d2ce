"""Names for code that hold through a whole run, and small numbers for those."""

import numpy as np
from numpy.typing import NDArray

from replay._images import Symbols
from replay._simpoint._profile import Numbers

_OFFSET_BITS = 47


class Places:
    """Gives each address a key: the number of its image, and its offset there.

    So a library keeps its keys if it is loaded again, and another in its place has others.
    """

    def __init__(self) -> None:
        self._program = 0
        self._numbers: dict[tuple[int, str | None], int] = {}
        self._symbols: Symbols | None = None
        self._edges = self._shifts = np.zeros(0, np.int64)

    def forget_program(self) -> None:
        """At an exec."""
        self._program += 1
        self._symbols = None

    def _base(self, path: str | None) -> int:
        number = self._numbers.setdefault((self._program, path), len(self._numbers))
        return number % (1 << 63 - _OFFSET_BITS) << _OFFSET_BITS

    def _lay_out(self, symbols: Symbols) -> None:
        outside = self._base(None)
        images = sorted((i.start, i.end, self._base(i.path)) for i in symbols.images)
        edges: list[int] = []
        shifts = [outside]
        for start, end, base in images:
            edges += start, end
            shifts += base - start, outside
        self._symbols, self._edges, self._shifts = symbols, np.array(edges), np.array(shifts)

    def keys(self, symbols: Symbols, pcs: NDArray[np.uint64]) -> Numbers:
        if symbols is not self._symbols:
            self._lay_out(symbols)
        addresses = pcs.astype(np.int64)
        return addresses + self._shifts[np.searchsorted(self._edges, addresses, side="right")]

    def key(self, symbols: Symbols, pc: int) -> int:
        return int(self.keys(symbols, np.array([pc], np.uint64))[0])


class Numbering:
    """Numbers keys from 0 in the order in which they come; those that come together, ascending."""

    def __init__(self) -> None:
        self._keys = np.array([np.iinfo(np.int64).max])  # so that every search finds a place
        self._numbers = np.array([-1])

    def __len__(self) -> int:
        return len(self._keys) - 1

    def numbers(self, keys: Numbers) -> Numbers:
        places = np.searchsorted(self._keys, keys)
        new = np.unique(keys[self._keys[places] != keys])
        if len(new):
            gaps = np.searchsorted(self._keys, new)
            self._numbers = np.insert(self._numbers, gaps, len(self) + np.arange(len(new)))
            self._keys = np.insert(self._keys, gaps, new)
            places = np.searchsorted(self._keys, keys)
        return self._numbers[places]


class Tally:
    """Sums values by key, in memory that grows only with the distinct keys."""

    _MOST_PARTS = 32

    def __init__(self) -> None:
        self._parts: list[tuple[Numbers, Numbers]] = []

    def add(self, keys: Numbers, values: Numbers) -> None:
        self._parts.append((keys, values))
        if len(self._parts) > self._MOST_PARTS:
            self.peek()

    def peek(self) -> tuple[Numbers, Numbers]:
        parts = self._parts or [(np.zeros(0, np.int64),) * 2]
        keys, values = (np.concatenate(column) for column in zip(*parts, strict=True))
        self._parts = [summed(keys, values)]
        return self._parts[0]

    def take(self) -> tuple[Numbers, Numbers]:
        self.peek()
        return self._parts.pop()


def summed(keys: Numbers, values: Numbers) -> tuple[Numbers, Numbers]:
    """The distinct keys in order, and the sum of the values of each."""
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(values[order], firsts)


def vector(ids: Numbering, keys: Numbers, values: Numbers) -> tuple[Numbers, Numbers]:
    return summed(ids.numbers(keys) + 1, values)
