"""Names for addresses. Whatever comes from the program is escaped here, for all formats."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

import replay
from replay.tracers._tables import CACHE_SIZE, Columns, Entry, Lookup
from replay.tracers._tracer import escape

PLACE: Columns = {"image": "name", "function": "name", "offset": "uint64"}
SOURCE: Columns = {"file": "name", "line": "uint32"}
NAMES = (*PLACE, *SOURCE)
_NO_SOURCE = None, None


def source(symbols: replay.Symbols, address: int) -> Entry:
    sources = symbols.locate(address).sources
    return (escape(sources[0].file), sources[0].line) if sources else _NO_SOURCE


@lru_cache(8)
def describer(symbols: replay.Symbols, *, lines: bool) -> Callable[[int], Entry]:
    """A function that gives an address, followed by its values for NAMES."""

    @lru_cache(CACHE_SIZE)
    def describe(address: int) -> Entry:
        location = symbols.locate(address)
        if location.image is None:
            return address, None, None, None, *_NO_SOURCE
        function = escape(location.symbol.name) if location.symbol else None
        line = source(symbols, address) if lines else _NO_SOURCE
        return address, escape(location.image.name), function, location.offset, *line

    return describe


def label(image: str | None, function: str | None, offset: int | None) -> str:
    name = f"{image}!{function}" if function else image or ""
    return f"{name}+{offset:#x}" if offset else name


def remark(file: str | None, line: int | None) -> str:
    return f"  ; {file}:{line}" if file else ""


def _rows_in_images(symbols: replay.Symbols, addresses: NDArray[np.uint64]) -> NDArray[np.intp]:
    starts = np.array(sorted(image.start for image in symbols.images), np.uint64)
    ends = np.array(sorted(image.end for image in symbols.images), np.uint64)
    begun, ended = starts.searchsorted(addresses, "right"), ends.searchsorted(addresses, "right")
    return np.flatnonzero(begun > ended)


def variables(
    symbols: replay.Symbols, addresses: NDArray[np.uint64]
) -> tuple[Lookup, NDArray[np.uint64]]:
    """The name of the symbol around each address, and the offset into it or else 0."""
    rows = _rows_in_images(symbols, addresses)
    distinct, inverse = np.unique(addresses[rows], return_inverse=True)
    names: list[Entry] = [(None,)]
    starts, numbers = [0], np.zeros(len(distinct), np.intp)
    end = 0
    for at, address in enumerate(distinct.tolist()):
        if address >= end:
            symbol = symbols.locate(address).symbol
            if symbol is None:
                continue
            names.append((escape(symbol.name),))
            starts.append(symbol.address)
            end = symbol.address + symbol.size
        numbers[at] = len(names) - 1
    index = np.zeros(len(addresses), np.intp)
    index[rows] = numbers[inverse]
    offsets = (addresses - np.array(starts, np.uint64)[index]) * (index > 0)
    return Lookup(("variable",), index, names), offsets
