"""The code in which threads wait for each other, and which so is no measure of work."""

import fnmatch
import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from replay._analysis._subscription import merged_edges
from replay._images import Image, Symbols
from replay._profiling._groups import WAITING, group_of

_WAITING_FUNCTION = re.compile(
    r"_*(GI_+)?(pthread_(spin|mutex|rwlock|cond|barrier)_|lll_|futex_|(new_)?sem_(\w*wait|post)"
    r"|sched_yield|(mtx|cnd)_(\w*(lock|wait))|GOMP_|gomp_|kmpc?_)"
)
_CLONE_OF_USER_CODE = "._omp_fn."


def names_image(name: str, image: Image) -> bool:
    """As for the scope of a plugin, or by a pattern."""
    return (
        name == image.path
        or fnmatch.fnmatchcase(image.name, name)
        or bool(re.match(re.escape(name) + "[.-]", image.name))
    )


class Spinning:
    def __init__(self, names: Sequence[str] = ()) -> None:
        """`names` are of more images and functions, and can have wildcards."""
        self._names = names
        self.unmatched = dict.fromkeys(names)
        self._extents: dict[tuple[str, str | None], list[tuple[int, int]]] = {}
        self._symbols: Symbols | None = None
        self._edges = np.zeros(0, np.uint64)

    def _named(self, name: str, image: Image) -> list[tuple[int, int]]:
        if names_image(name, image):
            return [(image.start, image.end)]
        if not set(name) & set("*?"):
            return image._function_extents(name)
        return [
            (symbol.address, symbol.address + symbol.size)
            for symbol in image.symbols()
            if symbol.kind == "function" and fnmatch.fnmatchcase(symbol.name, name)
        ]

    def _find(self, image: Image) -> Iterator[tuple[int, int]]:
        for name in self._names:
            if extents := self._named(name, image):
                self.unmatched.pop(name, None)
                yield from extents
        if group_of("", image.name) in WAITING:
            yield image.start, image.end
            return
        for each in image._file.table.definitions:
            if each.kind != "variable" and any(
                _WAITING_FUNCTION.match(name) and _CLONE_OF_USER_CODE not in name
                for name in each.names
            ):
                yield image._extent(each.address, each.size)

    def _extents_of(self, image: Image) -> list[tuple[int, int]]:
        file = image.path, image.build_id
        if file not in self._extents:
            self._extents[file] = [(a - image.start, b - image.start) for a, b in self._find(image)]
        return [(a + image.start, b + image.start) for a, b in self._extents[file]]

    def covers(self, symbols: Symbols, pcs: NDArray[np.uint64]) -> NDArray[np.bool_]:
        if symbols is not self._symbols:
            extents = (each for image in symbols.images for each in self._extents_of(image))
            self._symbols, self._edges = symbols, np.array(merged_edges(extents), np.uint64)
        return (np.searchsorted(self._edges, pcs, side="right") & 1).astype(np.bool_)
