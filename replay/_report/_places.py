"""The cost of each instruction, summed over all the processes that ran its image."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from replay._code import Code, Instruction
from replay._costs._tables import Costs
from replay._images import Image, Location, Symbols, function_name
from replay._profiling._functions import identity
from replay._profiling._paths import Numbers
from replay._report._figures import CHOICES
from replay._sampling._tally import LONGEST_INSTRUCTION

_UNKNOWN = -1


class _File:
    """An image, as the first process to run it had it; or else all generated code."""

    def __init__(self, image: Image | None) -> None:
        self.image, self.symbols = image, Symbols([image] if image else [])
        self.places: dict[int, int] = {}
        self.generated: dict[int, bytes] = {}

    def locate(self, offset: int) -> Location:
        return self.symbols.locate((offset + (self.image.bias if self.image else 0)) % 2**64)


class Function(NamedTuple):
    name: str
    file: _File


def _grown(array: Numbers, length: int, filler: int = 0) -> Numbers:
    """Along its last axis, and by enough to make that rare."""
    if length <= array.shape[-1]:
        return array
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, length)], constant_values=filler)


class Places:
    """A place is an offset in a file."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        self._function_numbers: dict[Function, int] = {}
        self._files: dict[str, _File] = {}
        self._by_code: WeakKeyDictionary[Code, Numbers] = WeakKeyDictionary()
        self._offsets: list[int] = []
        self._function = np.zeros(0, np.int64)
        self._costs = np.zeros((len(CHOICES), 0), np.int64)

    @property
    def function(self) -> Numbers:
        return self._function[: len(self._offsets)]

    @property
    def costs(self) -> Numbers:
        """A row for each place, and a column for each of CHOICES."""
        return self._costs[:, : len(self._offsets)].T

    def add(self, costs: Costs) -> Numbers:
        """Returns the function of each row."""
        known = self._by_code.get(costs.code, np.zeros(0, np.int64))
        known = self._by_code[costs.code] = _grown(known, len(costs.code), _UNKNOWN)
        places = known[costs.instruction]
        if len(new := np.flatnonzero(places == _UNKNOWN)):
            self._learn(costs, new[np.argsort(costs.pc[new])], known)
            places = known[costs.instruction]
        for sums, event in zip(self._costs, CHOICES, strict=True):
            np.add.at(sums, places, costs.events[event])
        return self._function[places]

    def _learn(self, costs: Costs, rows: Numbers, known: Numbers) -> None:
        """`rows` ascend by address."""
        pcs, numbers = costs.pc[rows], costs.instruction[rows]
        self._function = _grown(self._function, len(self._offsets) + len(rows))
        self._costs = _grown(self._costs, len(self._offsets) + len(rows))
        first = 0
        while first < len(rows):
            image = costs.symbols.locate(pcs[first]).image
            end = int(np.searchsorted(pcs, np.uint64(image.end))) if image else first + 1
            if identity(image) not in self._files:
                self._files[identity(image)] = _File(image)
            file = self._files[identity(image)]
            offsets = (pcs[first:end] - np.uint64(image.bias % 2**64 if image else 0)).tolist()
            if image is None:
                file.generated.setdefault(offsets[0], costs.code[int(numbers[first])].bytes)
            self._add_places(file, [each for each in offsets if each not in file.places])
            known[numbers[first:end]] = [file.places[each] for each in offsets]
            first = end

    def _add_places(self, file: _File, offsets: list[int]) -> None:
        number = function_end = 0
        for offset in dict.fromkeys(offsets):
            if offset >= function_end:
                location = file.locate(offset)
                extent = file.image and file.image._extent_at(location.address)
                function_end = offset + (extent[1] - location.address if extent else 0)
                function = Function(function_name(location), file)
                number = self._function_numbers.setdefault(function, len(self.functions))
                if number == len(self.functions):
                    self.functions.append(function)
            file.places[offset] = len(self._offsets)
            self._function[len(self._offsets)] = number
            self._offsets.append(offset)

    def _file_of(self, place: int) -> _File:
        return self.functions[int(self._function[place])].file

    def locate(self, place: int) -> Location:
        return self._file_of(place).locate(self._offsets[place])

    def instruction(self, place: int) -> Instruction:
        """At its address in the file, as objdump shows it."""
        file, offset = self._file_of(place), self._offsets[place]
        if file.image is None:
            return Instruction(offset, file.generated[offset])
        return Instruction(offset, file.image._file.elf.read_at(offset, LONGEST_INSTRUCTION))
