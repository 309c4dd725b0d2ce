"""The tree of tracer/models/costs/tree.h."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._stream._models import create, library, view_of

_FUNCTION = np.dtype(
    [("address", "u8"), ("frame", "u4"), ("is_inside", "?"), ("is_retired", "?")], align=True
)
_EDGE = np.dtype([("pc", "u8"), ("caller", "i4"), ("callee", "i4")])
_PATH = np.dtype([("parent", "i4"), ("function", "i4")])


class Tables(NamedTuple):
    """Each row of the last three is the number of calls, and then the costs."""

    functions: NDArray[Any]
    edges: NDArray[Any]
    paths: NDArray[Any]
    exclusive: NDArray[np.int64]
    edge_inclusive: NDArray[np.int64]
    path_exclusive: NDArray[np.int64]


class Tree:
    def __init__(self, width: int, most_paths: int) -> None:
        self.pointer = create(self, "tree", width, most_paths)
        self._row = np.dtype(("i8", (1 + width,)))

    @property
    def function_count(self) -> int:
        return int(library.tree_function_count(self.pointer))

    def set_running(self, position: int, is_running: bool) -> None:
        library.tree_set_running(self.pointer, position, is_running)

    def retire(self, start: int, end: int) -> None:
        library.tree_retire(self.pointer, start, end)

    def finish(self) -> Tables:
        types = _FUNCTION, _EDGE, _PATH, *[self._row] * 3
        words = (ctypes.c_uint64 * (len(types) + 3))()
        library.tree_finish(self.pointer, words)
        addresses, counts = words[: len(types)], words[len(types) :] * 2
        return Tables(
            *(view_of(*each).copy() for each in zip(addresses, counts, types, strict=True))
        )
