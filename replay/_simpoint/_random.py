"""Random numbers that are the same on every machine and with every version of NumPy."""

import numpy as np
from numpy.typing import NDArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def bits(key: int, counters: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The outputs at `counters` of a SplitMix64 generator whose state is `key`."""
    mixed = counters * _GOLDEN
    mixed += np.uint64(key % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def key_of(*parts: int) -> int:
    """Names a stream of its own for each sequence of numbers."""
    key = 0
    for part in parts:
        key = int(bits(key + part, np.ones(1, np.uint64))[0])
    return key


def uniform(key: int, count: int) -> NDArray[np.float64]:
    """From 0 up to 1."""
    return (bits(key, np.arange(count, dtype=np.uint64)) >> np.uint64(11)) / 2.0**53
