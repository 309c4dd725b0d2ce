"""Samples added up by instruction and data object, so that memory follows the size of the code."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from replay._code import Code
from replay._images import Image, Location, Symbols, function_name
from replay._sampling._samples import DataObject, Samples

LONGEST_INSTRUCTION = 15
_COUNTS = {  # the column that each comes from, and the value that it must exceed to count
    "loads": ("is_load", 0),
    "stores": ("is_store", 0),
    "accesses": ("cache_level", 0),
    "l1_misses": ("cache_level", 1),
    "l2_misses": ("cache_level", 2),
    "l3_misses": ("cache_level", 3),
    "tlb_misses": ("tlb_level", 1),
    "page_walks": ("tlb_level", 2),
    "branches": ("is_branch", 0),
    "taken": ("taken", 0),
    "mispredicted": ("mispredicted", 0),
    "latency": ("latency", None),
}
FIGURES = "samples", *_COUNTS

Figures = dict[str, int | None]
_Key = TypeVar("_Key", bound=Hashable)


class Spot(NamedTuple):
    """An instruction, in the first process in which it was sampled."""

    location: Location
    code: bytes
    """Starts with the instruction; empty if its bytes are not known."""
    function: str
    image: str | None
    """Its path."""


class Spots:
    """Numbers the instructions. Processes that run the same image share the numbers."""

    def __init__(self) -> None:
        self.all: list[Spot] = []
        self._by_place: dict[Hashable, int] = {}
        self._met: WeakKeyDictionary[Code | Symbols, tuple[tuple[Image, ...], dict[int, int]]]
        self._met = WeakKeyDictionary()

    def _add(self, location: Location, code: bytes | None) -> int:
        image = location.image
        address = location.address - (image.bias if image else 0)
        if code is None:
            code = image._file.elf.read_at(address, LONGEST_INSTRUCTION) if image else b""
        place = image and (image.path, image.build_id), address, code
        if place not in self._by_place:
            self._by_place[place] = len(self.all)
            self.all.append(
                Spot(location, code, function_name(location), image.path if image else None)
            )
        return self._by_place[place]

    def numbers(self, samples: Samples) -> NDArray[np.int64]:
        code, images = samples.code, samples.symbols.images
        space = samples.symbols if code is None else code
        if space not in self._met or self._met[space][0] != images:
            self._met[space] = images, {}
        known = self._met[space][1]
        column: NDArray[Any] = samples.pc if samples.instruction is None else samples.instruction
        values, first, inverse = np.unique(column, return_index=True, return_inverse=True)
        found = []
        for value, pc in zip(values.tolist(), samples.pc[first].tolist(), strict=True):
            if value not in known:
                location = samples.symbols.locate(pc)
                known[value] = self._add(location, code[value].bytes if code else None)
            found.append(known[value])
        return np.array(found, np.int64)[inverse]


class Tally:
    def __init__(self) -> None:
        self.spots = Spots()
        self._rows: dict[tuple[int, DataObject | None], int] = {}
        self._counts = np.zeros((64, len(FIGURES)), np.int64)
        self._known = {"samples"}

    def add(self, samples: Samples) -> None:
        owners = samples.owners
        objects = [None, *(owners.objects if owners else ())]
        pairs = self.spots.numbers(samples) * len(objects) + (owners.number + 1 if owners else 0)
        distinct, inverse = np.unique(pairs, return_inverse=True)
        keys = (divmod(pair, len(objects)) for pair in distinct.tolist())
        rows = [self._rows.setdefault((spot, objects[n]), len(self._rows)) for spot, n in keys]
        if len(self._rows) > len(self._counts):
            self._counts = np.pad(self._counts, ((0, len(self._rows)), (0, 0)))
        sums = np.zeros((len(rows), len(FIGURES)), np.int64)
        sums[:, 0] = np.bincount(inverse)
        for number, (name, (source, floor)) in enumerate(_COUNTS.items(), 1):
            if (column := getattr(samples, source)) is not None:
                self._known.add(name)
                sums[:, number] = np.bincount(inverse, column if floor is None else column > floor)
        self._counts[rows] += sums

    def _figures(self, counts: NDArray[np.int64]) -> Figures:
        pairs = zip(FIGURES, counts.tolist(), strict=True)
        return {name: value if name in self._known else None for name, value in pairs}

    def total(self) -> Figures:
        return self._figures(self._counts.sum(axis=0))

    def grouped(self, key: Callable[[Spot, DataObject | None], _Key | None]) -> dict[_Key, Figures]:
        """The sums for each key but None."""
        rows: dict[_Key, list[int]] = {}
        for (spot, owner), row in self._rows.items():
            if (group := key(self.spots.all[spot], owner)) is not None:
                rows.setdefault(group, []).append(row)
        return {
            group: self._figures(self._counts[each].sum(axis=0)) for group, each in rows.items()
        }
