"""The call stacks of tracer/models/calls.h."""

import ctypes
from functools import partial

import numpy as np
from numpy.typing import NDArray

from replay._batches import CallKind
from replay._stream._decoder import Columns, Stretch
from replay._stream._models import CALL_ROW, CALL_VALUES, address_of, create, library, new_column
from replay._stream._tree import Tree


class Functions:
    def __init__(self, starts: NDArray[np.uint64], is_stub: NDArray[np.bool_]) -> None:
        order = np.argsort(starts, kind="stable")
        self.starts, self._is_stub = arrays = starts[order], is_stub[order]
        self.pointer = create(self, "functions", *map(address_of, arrays), len(starts))


class CallStack:
    def __init__(self, with_values: bool, tree: Tree | None = None) -> None:
        """With a tree it adds to that, and has no rows."""
        self.tree = tree
        self.pointer = create(self, "calls", with_values, tree and tree.pointer)
        self._types = [CALL_ROW, CALL_VALUES] if with_values else [CALL_ROW]

    def follow(self, stretch: Stretch, functions: Functions) -> None:
        library.calls_follow(self.pointer, *stretch.arguments(), functions.pointer)

    def follow_alone(self, stretch: Stretch, functions: Functions) -> None:
        stretch.feed(partial(library.calls_read, self.pointer, functions.pointer))

    def enter(
        self, functions: Functions, position: int, pc: int, function: int, slot: int, kind: CallKind
    ) -> None:
        library.calls_enter(self.pointer, functions.pointer, position, pc, function, slot, kind)

    def cut(self, position: int) -> None:
        library.calls_cut(self.pointer, position)

    def take(self) -> Columns:
        """The rows since the last call."""
        sources = ctypes.c_void_p(), ctypes.c_void_p()
        count = library.calls_take(self.pointer, *map(ctypes.byref, sources))
        columns: Columns = {}
        for source, dtype in zip(sources, self._types, strict=False):
            rows = new_column(count, dtype)
            ctypes.memmove(address_of(rows), source, rows.nbytes)
            columns |= {name: rows[name] for name in dtype.names or ()}
        return columns
