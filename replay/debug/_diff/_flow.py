"""The branches of each thread in each image, in a form that does not depend on addresses.

An image has a plugin of its own, so that the others run at full speed. The first branch at which a
thread parts is then the earliest over its images.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._analysis._subscription import merged_edges
from replay._batches import BranchBatch, BranchKind
from replay._images import Image
from replay._images._stubs import stub_ranges
from replay._plugin import Plugin, Scope

STRETCH = 1 << 14
"""The branches for each hash."""
_PAGE_MASK, _MIXER = np.uint64(0xFFF), np.uint64(0x9E3779B97F4A7C15)
_STATIC_LIBC = re.compile(
    r"_(?!Z|R)|(m|c|re)alloc|c?free$|sysmalloc|(mem|str)[a-z]{2,7}$|pthread_|getenv$|unlink_chunk"
    r"|tcache_|arena_|alloc_perturb|munmap_chunk|start_thread$|create_thread$|new_heap$|intel_"
)

Naming = Callable[[int], str]
"""Gives the name of a live thread."""


class Branches(NamedTuple):
    token: NDArray[np.uint64]
    """Equal in both runs if the same instruction went the same way."""
    row: NDArray[np.intp]


class Branch(NamedTuple):
    token: int
    position: int
    pc: int
    kind: int
    taken: bool
    target: int


@cache
def _weights() -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=STRETCH, dtype=np.uint64) | np.uint64(1)


def _ignored(image: Image) -> NDArray[np.uint64]:
    """Whichever thread first calls through a stub takes a detour, and a static program has libc."""
    ranges = stub_ranges(image._file.elf)
    if image.find("__libc_start_main") and image.find("main"):
        functions = (s for s in image.symbols() if _STATIC_LIBC.match(s.raw_name))
        ranges += [(s.address - image.bias, s.address - image.bias + s.size) for s in functions]
    return np.array(merged_edges(ranges), np.uint64)


class _Normaliser(Plugin):
    def __init__(self, scope: Scope, naming: Naming) -> None:
        self.scope, self._naming = scope, naming
        self._edges: NDArray[np.uint64] | None = None

    def _normalise(self, batch: BranchBatch) -> Branches:
        image = batch.symbols.locate(batch.pc[0]).image
        if image is None:
            return Branches(np.empty(0, np.uint64), np.empty(0, np.intp))
        if self._edges is None:
            self._edges = _ignored(image)
        bias, kind = np.uint64(image.bias % 2**64), batch.kind
        offset = batch.pc - bias
        token = offset * _MIXER + batch.taken
        is_kept = kind != BranchKind.JUMP
        if len(self._edges):
            near = np.flatnonzero((offset >= self._edges[0]) & (offset < self._edges[-1]))
            is_kept[near[self._edges.searchsorted(offset[near], "right") & 1 == 1]] = False
        rows = np.flatnonzero((kind >= BranchKind.INDIRECT_JUMP) & (kind != BranchKind.CALL))
        target = batch.target[rows]
        # Randomisation keeps the place in a page. How a library came to call back is its business.
        outside = (target & _PAGE_MASK) * (kind[rows] != BranchKind.RETURN)
        token[rows] += np.where(
            (target >= image.start) & (target < image.end), target - bias, outside
        )
        kept = np.flatnonzero(is_kept)
        return Branches(token[kept], kept)


class Hashes:
    """Of one thread in one image."""

    def __init__(self) -> None:
        self.count = 0
        self.sums: list[int] = []
        self.starts: list[int] = []
        """The position of each stretch's first branch."""

    def add(self, branches: Branches, positions: NDArray[np.int64]) -> None:
        done = 0
        while done < len(branches.token):
            at = self.count % STRETCH
            if at == 0:
                self.sums.append(0)
                self.starts.append(int(positions[branches.row[done]]))
            part = branches.token[done : done + STRETCH - at]
            self.sums[-1] = (self.sums[-1] + int(part @ _weights()[at : at + len(part)])) % 2**64
            self.count += len(part)
            done += len(part)

    def first_difference(self, other: "Hashes") -> int | None:
        """The number of a stretch, which one of the two may lack."""
        for number, (one, two) in enumerate(zip(self.sums, other.sums, strict=False)):
            if one != two:
                return number
        return None if self.count == other.count else min(self.count, other.count) // STRETCH


class Hasher(_Normaliser):
    def __init__(self, path: str, naming: Naming) -> None:
        super().__init__(Scope(image=path), naming)
        self.threads: dict[str, Hashes] = {}

    def on_branches(self, batch: BranchBatch) -> None:
        hashes = self.threads.setdefault(self._naming(batch.tid), Hashes())
        hashes.add(self._normalise(batch), batch.position)


class Lister(_Normaliser):
    """Lists one stretch of some threads of a process."""

    def __init__(self, scope: Scope, naming: Naming, starts: dict[str, int]) -> None:
        super().__init__(scope, naming)
        self._starts = starts
        self._parts: dict[str, list[NDArray[np.uint64]]] = {name: [] for name in starts}
        self._room = dict.fromkeys(starts, STRETCH)

    def on_branches(self, batch: BranchBatch) -> None:
        name = self._naming(batch.tid)
        if self._room.get(name) and batch.position[-1] >= self._starts[name]:
            token, rows = self._normalise(batch)
            first = int(batch.position[rows].searchsorted(self._starts[name]))
            part = slice(first, first + self._room[name])
            columns = [token[part], *(getattr(batch, c)[rows[part]] for c in Branch._fields[1:])]
            self._parts[name].append(np.stack([each.astype(np.uint64) for each in columns], 1))
            self._room[name] -= len(columns[0])

    def table(self, name: str) -> NDArray[np.uint64]:
        """With the columns of a Branch."""
        return np.concatenate([no_branches(), *self._parts[name]])


def no_branches() -> NDArray[np.uint64]:
    return np.empty((0, len(Branch._fields)), np.uint64)


def first_unlike(one: NDArray[np.uint64], other: NDArray[np.uint64]) -> list[Branch | None]:
    """None for a table that has ended by then."""
    common = min(len(one), len(other))
    unlike = np.flatnonzero(one[:common, 0] != other[:common, 0])
    at = int(unlike[0]) if len(unlike) else common
    return [Branch._make(table[at].tolist()) if at < len(table) else None for table in (one, other)]
