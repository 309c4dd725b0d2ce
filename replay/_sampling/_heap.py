"""The live blocks of a heap, from the calls of its allocator."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from replay._allocators import ALLOCATORS, Effect
from replay._batches import CallBatch, CallKind
from replay._images import Symbols
from replay._sampling._samples import DataObject
from replay._sampling._sites import ByDepth, Callers, Sites

_ALIGNMENT, _LARGEST_SMALL = 8, 512
_ARGUMENTS = 3


class Changes(NamedTuple):
    """Columns, in the order of `done`. Each frees a block, makes one, or both; 0 is no block."""

    done: Sequence[int] = ()
    """The position from which it holds."""
    called: Sequence[int] = ()
    freed: Sequence[int] = ()
    start: Sequence[int] = ()
    size: Sequence[int] = ()
    site: Sequence[DataObject] = ()


class Heap:
    """Changes wait in a queue until the samples that precede them have been looked up."""

    def __init__(self) -> None:
        self._blocks: dict[int, tuple[int, int, DataObject]] = {}
        """The size, the position of its birth and the site, by address."""
        self._large: list[int] = []
        self._queue: Iterator[tuple[Any, ...]] = iter(())
        self._due: Sequence[int] = ()
        self._applied = 0

    def copy(self) -> "Heap":
        self.advance()
        twin = Heap()
        # A child counts positions from 0 again.
        twin._blocks = {start: (size, 0, site) for start, (size, _, site) in self._blocks.items()}
        twin._large = list(self._large)
        return twin

    def expect(self, changes: Changes) -> None:
        self.advance()
        self._queue, self._due, self._applied = zip(*changes, strict=True), changes.done, 0

    def advance(self, position: int = 2**63) -> None:
        blocks, first = self._blocks, self._applied
        self._applied = bisect_right(self._due, position, first)
        for done, called, freed, start, size, site in islice(self._queue, self._applied - first):
            # While a realloc was under way, another thread may have been given its old block.
            if freed in blocks and blocks[freed][1] <= called:
                self._remove(freed)
            if start:
                if start in blocks:
                    self._remove(start)
                blocks[start] = size, done, site
                if size > _LARGEST_SMALL:
                    insort(self._large, start)

    def _remove(self, start: int) -> None:
        if self._blocks.pop(start)[0] > _LARGEST_SMALL:
            del self._large[bisect_left(self._large, start)]

    def _candidates(self, address: int) -> Iterator[int]:
        if after := bisect_right(self._large, address):
            yield self._large[after - 1]
        aligned = address & -_ALIGNMENT
        below = range(aligned, aligned - _LARGEST_SMALL, -_ALIGNMENT)
        if start := next(filter(self._blocks.__contains__, below), 0):
            yield start

    def at(self, address: int) -> tuple[DataObject, int] | None:
        """The site, and the offset in the block."""
        for start in self._candidates(address):
            size, _, site = self._blocks[start]
            if address < start + size:
                return site, address - start
        return None


REQUEST = np.dtype(
    [
        *(("depth", np.int64), ("position", np.int64), ("effect", np.int64)),
        *(("freed", np.uint64), ("size", np.uint64), ("site", np.uint64)),
    ]
)
"""A call of the allocator."""
Requests = NDArray[np.void]
NO_REQUESTS: Requests = np.empty(0, REQUEST)


class Allocator:
    """Its functions in one set of images. What one of them asks of another does not count."""

    def __init__(self, symbols: Symbols, sites: Sites) -> None:
        loaders = [image for image in symbols.images if image.name.startswith("ld-linux")]
        self._loader = range(loaders[0].start, loaders[0].end) if loaders else range(0)
        signatures = {
            symbol.address: [_ARGUMENTS if each is None else each for each in signature]
            for name, signature in ALLOCATORS.items()
            for symbol in symbols.find(name)
            if symbol.kind == "function" and symbol.address not in self._loader
        }
        self._sites = sites
        self._addresses = np.array(sorted(signatures), np.uint64)
        table = [signatures[address] for address in sorted(signatures)]
        self._table = np.array(table, np.int64).reshape(-1, 3)

    def _requests(self, batch: CallBatch, rows: NDArray[np.int64], callers: Callers) -> Requests:
        effect, *operands = self._table[self._addresses.searchsorted(batch.function[rows])].T
        values = [getattr(batch, f"arg{number}")[rows] for number in range(_ARGUMENTS)]
        amount, factor = (np.choose(each, [*values, np.uint64(1)]) for each in operands)
        found = np.zeros(len(rows), REQUEST)
        found["depth"], found["position"] = batch.depth[rows], batch.position[rows]
        found["effect"] = effect
        found["size"] = amount * factor
        found["freed"] = values[0] * ((effect == Effect.FREE) | (effect == Effect.REALLOCATE))
        allocates = effect != Effect.FREE
        found["site"][allocates] = self._sites.of_calls(batch, rows[allocates], callers)
        return found

    def changes(self, requests: Requests, done: ArrayLike, blocks: ArrayLike) -> Changes:
        pcs, inverse = np.unique(requests["site"], return_inverse=True)
        sites = [self._sites.object("heap", pc) for pc in pcs.tolist()]
        columns = done, requests["position"], requests["freed"], blocks, requests["size"]
        numbers = (np.asarray(column).tolist() for column in columns)
        return Changes._make([*numbers, list(map(sites.__getitem__, inverse.tolist()))])

    def follow(
        self, batch: CallBatch, callers: Callers, pending: Requests
    ) -> tuple[Changes, Requests]:
        """`pending` is the call that the thread was in, if any. Returns the present one."""
        entries = np.flatnonzero(~batch.is_return & (batch.kind != CallKind.CUT))
        rows = entries[np.isin(batch.function[entries], self._addresses)]
        if not len(rows) and not len(pending):
            return Changes(), pending
        depths = np.concatenate([pending["depth"], batch.depth[rows]])
        rows = np.concatenate([np.full(len(pending), -1), rows])
        # After a tail call another function returns the block, but never the loader that binds it.
        is_loader = (batch.function >= self._loader.start) & (batch.function < self._loader.stop)
        returns = ByDepth(batch, batch.is_return & (batch.kind != CallKind.TAIL_CALL) & ~is_loader)
        ends = returns.nearest(rows, depths, is_later=True)
        busy_until = np.maximum.accumulate(np.where(ends < 0, len(batch), ends))
        is_outermost = np.concatenate([[True], rows[1:] > busy_until[:-1]])
        rows, ends = rows[is_outermost], ends[is_outermost]
        requests = np.concatenate([pending, self._requests(batch, rows[rows >= 0], callers)])
        effect, has_returned = requests["effect"], ends >= 0
        is_free = effect == Effect.FREE
        blocks = batch.result[ends] * ~is_free
        has_succeeded = has_returned & ((blocks != 0) | (requests["size"] == 0))
        # Another thread can be given a block before its free has returned.
        done = np.where(is_free, requests["position"], batch.position[ends])
        returns_block = effect != Effect.ALLOCATE_THROUGH_POINTER
        counts = np.where(is_free, rows >= 0, has_succeeded & returns_block)
        changes = self.changes(requests[counts], done[counts], blocks[counts])
        return changes, requests[~has_returned]
