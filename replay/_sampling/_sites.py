"""Which of the calls on a stack to blame for an allocation."""

import re
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._batches import CallBatch, CallKind
from replay._images import Symbols, function_name, is_system_source
from replay._sampling._samples import DataObject

_RUNTIME = re.compile(r"(ld-linux[^.]*|lib(c|stdc\+\+|c\+\+|c\+\+abi|gfortran))\.so")
_WRAPPER = re.compile(
    r"(?i)((m|c|re)alloc|memalign|strn?dup)(0|64|_?zero|_n)?$|^operator new|^__(rust|rdl)_|^alloc::"
    r"|^_start$"  # what lies between it and main is the C library's own
)
_MMAP = re.compile(r"_*mmap(64)?")
_MOST_WRAPPERS = 24
_ROW_BITS = 32
_NOUNS = {"heap": "heap from", "mapping": "mapping from"}


class _Caller(NamedTuple):
    image: str | None
    function: str
    file: str | None
    line: int | None
    is_wrapper: bool
    """It allocates only on behalf of its own caller."""


def _is_wrapper(function: str) -> bool:
    return bool(_WRAPPER.search(function.partition("(")[0].partition(".")[0]))


def _caller_at(symbols: Symbols, pc: int) -> _Caller:
    location = symbols.locate(pc)
    image, name = location.image, function_name(location)
    if image is None or _RUNTIME.match(image.name):
        return _Caller(image.path if image else None, name, None, None, image is not None)
    for function, file, line in location.sources:
        if not is_system_source(file) and not _is_wrapper(function or name):
            return _Caller(image.path, function or name, file, line or None, False)
    return _Caller(image.path, name, None, None, bool(location.sources) or _is_wrapper(name))


class ByDepth:
    """Some rows of a batch of calls, to be searched among those of one depth."""

    def __init__(self, batch: CallBatch, is_chosen: NDArray[np.bool_]) -> None:
        rows = np.flatnonzero(is_chosen)
        keys = np.sort(batch.depth[rows].astype(np.int64) << _ROW_BITS | rows)
        self._keys = np.concatenate([[np.iinfo(np.int64).min], keys, [np.iinfo(np.int64).max]])

    def nearest(
        self, rows: NDArray[np.int64], depths: NDArray[np.int64], *, is_later: bool
    ) -> NDArray[np.int64]:
        """For each row, the last at or before it, or else the first after it; -1 if none."""
        after = self._keys.searchsorted((depths << _ROW_BITS) + rows, "right")
        keys = self._keys[after if is_later else after - 1]
        return np.where(keys >> _ROW_BITS == depths, keys & (1 << _ROW_BITS) - 1, -1)


class Callers:
    """The call instructions that led to where one thread is, by depth. 0 if one was not seen."""

    def __init__(self) -> None:
        self._pcs = np.zeros(64, np.uint64)
        self._depth = 0
        self._is_jumping = False

    def calls_in(self, batch: CallBatch) -> NDArray[np.bool_]:
        """Without those that bind a symbol lazily, between the two halves of a tail call."""
        is_tail = batch.kind == CallKind.TAIL_CALL
        is_binding = np.concatenate([[self._is_jumping], (is_tail & batch.is_return)[:-1]])
        is_call: NDArray[np.bool_] = ~(batch.is_return | is_tail | is_binding)
        return is_call

    def follow(self, batch: CallBatch) -> None:
        rows = np.flatnonzero(self.calls_in(batch))
        if (deepest := int(batch.depth.max())) >= len(self._pcs):
            self._pcs = np.pad(self._pcs, (0, deepest))
        self._pcs[batch.depth[rows]] = batch.pc[rows]  # the last of each depth prevails
        self._depth = int(batch.depth[-1]) + (not batch.is_return[-1])
        self._is_jumping = batch.is_return[-1] and batch.kind[-1] == CallKind.TAIL_CALL

    def before_batch(self, depths: NDArray[np.int64]) -> NDArray[np.uint64]:
        return np.where(depths >= 0, self._pcs.take(depths, mode="clip"), 0)

    def innermost(self) -> list[int]:
        pcs: list[int] = self._pcs[: self._depth][::-1][:_MOST_WRAPPERS].tolist()
        return pcs


class Sites:
    """For one set of images."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._callers: dict[int, _Caller] = {}

    def _caller(self, pc: int) -> _Caller:
        if pc not in self._callers:
            self._callers[pc] = _caller_at(self._symbols, pc)
        return self._callers[pc]

    def _are_wrappers(self, pcs: NDArray[np.uint64]) -> NDArray[np.bool_]:
        distinct, inverse = np.unique(pcs, return_inverse=True)
        verdicts = [not pc or self._caller(pc).is_wrapper for pc in distinct.tolist()]
        return np.array(verdicts, np.bool_)[inverse]

    def of_calls(
        self, batch: CallBatch, rows: NDArray[np.int64], callers: Callers
    ) -> NDArray[np.uint64]:
        """For rows that enter a function: the innermost call that is not a wrapper's."""
        sites = batch.pc[rows]
        open_ = np.flatnonzero(self._are_wrappers(sites))
        if not len(open_):
            return sites
        calls = ByDepth(batch, callers.calls_in(batch))
        depths = batch.depth[rows].astype(np.int64)
        for step in range(_MOST_WRAPPERS):
            depth = depths[open_] - step
            found = calls.nearest(rows[open_], depth, is_later=False)
            pcs = np.where(found >= 0, batch.pc[found], callers.before_batch(depth))
            goes_on = self._are_wrappers(pcs)
            sites[open_[~goes_on]] = pcs[~goes_on]
            if not len(open_ := open_[goes_on & (depth > 0)]):
                break
        return sites

    def of_stack(self, pcs: list[int]) -> int:
        """Likewise for the stack of an mmap, innermost first."""
        callers = [pc for pc in pcs if pc and not _MMAP.fullmatch(self._caller(pc).function)]
        own = (pc for pc in callers if not self._caller(pc).is_wrapper)
        return next(own, (callers or pcs)[0])

    def object(self, kind: Literal["heap", "mapping"], pc: int) -> DataObject:
        image, function, file, line, _ = self._caller(pc)
        if file and line:
            place = f"{function} at {file.rpartition('/')[2]}:{line}"
        else:
            place = str(self._symbols.locate(pc))
        return DataObject(kind, f"{_NOUNS[kind]} {place}", None, image, function, file, line)
