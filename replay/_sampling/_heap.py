"""The live blocks of a heap, from the calls of its allocator."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._batches import CallBatch, CallKind
from replay._images import Symbols
from replay._sampling._samples import DataObject
from replay._sampling._sites import ByDepth, Callers, Sites
from replay.debug._races._rules import RULES, Action

_ALIGNMENT, _LARGEST_SMALL = 8, 512
_ARGUMENTS = 3
_RULES = {name: rule for name, rule in RULES.items() if rule.is_for_any_caller and rule.mutes}
Change = tuple[int, int, int, int, int, DataObject | None]
"""The positions of a call and its effect; the block freed; the block given, its size and site."""


class Heap:
    """Changes wait in a queue until the samples that precede them have been looked up."""

    def __init__(self) -> None:
        self._blocks: dict[int, tuple[int, int, DataObject]] = {}
        """The size, the position of its birth and the site, by address."""
        self._large: list[int] = []
        self._queue: list[Change] = []

    def copy(self) -> "Heap":
        self.advance()
        twin = Heap()
        # A child counts positions from 0 again.
        twin._blocks = {start: (size, 0, site) for start, (size, _, site) in self._blocks.items()}
        twin._large = list(self._large)
        return twin

    def expect(self, changes: list[Change]) -> None:
        self.advance()
        self._queue = changes[::-1]

    def advance(self, position: int = 2**63) -> None:
        blocks, queue = self._blocks, self._queue
        while queue and queue[-1][1] <= position:
            called, done, freed, start, size, site = queue.pop()
            # While a realloc was under way, another thread may have been given its old block.
            if freed in blocks and blocks[freed][1] <= called:
                self._remove(freed)
            if start and site:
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


class Request(NamedTuple):
    """A call of the allocator that has not returned."""

    depth: int
    position: int
    freed: int
    size: int
    site: DataObject | None
    returns_block: bool


class Allocator:
    """Its functions in one set of images. What one of them asks of another does not count."""

    def __init__(self, symbols: Symbols, sites: Sites) -> None:
        rules = {
            symbol.address: rule
            for name, rule in _RULES.items()
            for symbol in symbols.find(name)
            if symbol.kind == "function"
        }
        self._sites = sites
        self._addresses = np.array(sorted(rules), np.uint64)
        table = [(rule.action, rule.amount, rule.factor) for _, rule in sorted(rules.items())]
        self._table = np.array(table, np.int64).reshape(-1, 3)

    def _requests(
        self, batch: CallBatch, rows: NDArray[np.int64], callers: Callers
    ) -> list[list[object]]:
        """The fields of `Request`, as columns."""
        action, *operands = self._table[self._addresses.searchsorted(batch.function[rows])].T
        values = [getattr(batch, f"arg{number}")[rows] for number in range(_ARGUMENTS)]
        amount, factor = (
            np.choose(each, [*values, np.uint64(1)], mode="clip") for each in operands
        )
        sizes = np.where(action == Action.DELEGATE, values[2], amount * factor)
        freed = values[0] * ((action == Action.FREE) | (action == Action.REALLOCATE))
        allocates = action != Action.FREE
        pcs = np.zeros(len(rows), np.uint64)
        pcs[allocates] = self._sites.of_calls(batch, rows[allocates], callers)
        distinct, inverse = np.unique(pcs, return_inverse=True)
        sites = [self._sites.object("heap", pc) if pc else None for pc in distinct.tolist()]
        return [
            *(each.tolist() for each in (batch.depth[rows], batch.position[rows], freed, sizes)),
            list(map(sites.__getitem__, inverse.tolist())),
            (allocates & (action != Action.DELEGATE)).tolist(),
        ]

    def follow(
        self, batch: CallBatch, callers: Callers, pending: Request | None
    ) -> tuple[list[Change], Request | None]:
        """The changes, and the call that the thread is left in."""
        entries = np.flatnonzero(~batch.is_return & (batch.kind != CallKind.CUT))
        rows = entries[np.isin(batch.function[entries], self._addresses)]
        if not len(rows) and not pending:
            return [], None
        depths = batch.depth[rows].astype(np.int64)
        if pending:
            rows, depths = np.insert(rows, 0, -1), np.insert(depths, 0, pending.depth)
        # After a tail call, another function returns the block.
        returns = ByDepth(batch, batch.is_return & (batch.kind != CallKind.TAIL_CALL))
        ends = returns.nearest(rows, depths, is_later=True)
        busy_until = np.maximum.accumulate(np.where(ends < 0, len(batch), ends))
        is_outermost = np.concatenate([[True], rows[1:] > busy_until[:-1]])
        rows, ends = rows[is_outermost], ends[is_outermost]
        requests: list[Request] = [pending] if pending else []
        requests += zip(*self._requests(batch, rows[rows >= 0], callers), strict=True)  # type: ignore[arg-type]
        last = Request(*requests[-1]) if ends[-1] < 0 else None
        changes: list[Change] = []
        outcomes = batch.position[ends].tolist(), batch.result[ends].tolist()
        for request, end, done, result in zip(requests, ends.tolist(), *outcomes, strict=True):
            _, called, freed, size, site, returns_block = request
            if site is None:
                if request is not pending:
                    changes.append((called, called, freed, 0, 0, None))
            elif end >= 0 and returns_block and (result or not size):
                changes.append((called, done, freed, result, size, site))
        return changes, last
