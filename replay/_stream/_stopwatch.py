"""The stopwatch of tracer/models/costs/stopwatch.h."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._stream._models import address_of, create, library, view_of
from replay._stream._tree import Tree

TIMED_CALL = np.dtype([("start", "i8"), ("end", "i8"), ("cost", "i8"), ("is_nested", "i8")])


class Stopwatch:
    def __init__(self, tree: Tree, factors: NDArray[np.int64]) -> None:
        """It must last as long as the tree is fed."""
        self._pointer = create(self, "stopwatch", address_of(factors), len(factors))
        library.tree_set_stopwatch(tree.pointer, self._pointer)

    def aim(self, edges: Sequence[int], pieces: Sequence[int]) -> None:
        self._lists = [np.array(sorted(each), np.uint64) for each in (edges, pieces)]
        words = (word for each in self._lists for word in (address_of(each), len(each)))
        library.stopwatch_aim(self._pointer, *words)

    def take(self) -> NDArray[Any]:
        address = ctypes.c_void_p()
        count = library.stopwatch_take(self._pointer, ctypes.byref(address))
        return view_of(address.value, count, TIMED_CALL).copy()
