"""What makes two functions the same: their file and their place in it, not their address."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from replay._images import Image, Location, Source
from replay._images._names import familiar_names
from replay._profiling._groups import Group, group_of

MERGED, HIDDEN = 0, 1
"""The numbers of two stand-ins: for the cheap paths that were merged to bound the memory, and for
hidden functions that have no shown caller."""


def identity(image: Image | None) -> str:
    return (image.build_id or image.path) if image else ""


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    image: str = ""
    """The path; empty for generated code."""
    offset: int = 0
    """The address in the file, as `nm` shows it."""
    location: Location | None = field(default=None, repr=False)
    """In the first process that ran it."""

    @property
    def image_name(self) -> str:
        return self.image.rpartition("/")[2]

    @cached_property
    def spellings(self) -> set[str]:
        return familiar_names(self.name)

    @cached_property
    def group(self) -> Group:
        return group_of(self.name, self.image_name)

    @property
    def source(self) -> Source | None:
        """Where it starts. This reads debug information, which is slow."""
        sources = self.location.sources if self.location else ()
        return sources[-1] if sources else None


class Functions:
    """Numbers the functions of any number of processes and pinballs. It only grows."""

    def __init__(self) -> None:
        self._all = [Function("(other paths)"), Function("(hidden)")]
        self._numbers: dict[tuple[str, int, str], int] = {}

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, number: int) -> Function:
        return self._all[number]

    def __iter__(self) -> Iterator[Function]:
        return iter(self._all)

    def number(self, location: Location) -> int:
        image, name = location.image, str(location)
        offset = location.address - (image.bias if image else 0)
        # Without a build id, only the name tells two builds at one path apart.
        number = self._numbers.setdefault((identity(image), offset, name), len(self._all))
        if number == len(self._all):
            # MPI_Send is a weak alias of PMPI_Send, but is what the program calls.
            name = name[1:] if name.startswith(("PMPI_", "PMPIX_", "pmpi_")) else name
            self._all.append(Function(name, image.path if image else "", offset, location))
        return number

    def numbers(self, locations: Sequence[Location]) -> NDArray[np.int64]:
        return np.fromiter(map(self.number, locations), np.int64, len(locations))

    def labels(self, clean: Callable[[str], str] = str) -> list[str]:
        """A name for each that no other has, even once `clean` has made it fit a format."""
        labels = [clean(function.name) for function in self._all]
        for detail in _DETAILS:
            holders: dict[str, list[int]] = {}
            for number, label in enumerate(labels):
                holders.setdefault(label, []).append(number)
            for numbers in (each for each in holders.values() if len(each) > 1):
                for nth, number in enumerate(numbers, 1):
                    labels[number] = clean(detail(self._all[number], nth))
        return labels


_DETAILS: tuple[Callable[[Function, int], str], ...] = (
    lambda function, _: f"{function.name} ({function.image_name})",
    lambda function, _: f"{function.name} ({function.image_name}+{function.offset:#x})",
    lambda function, nth: f"{function.name} ({function.image_name}+{function.offset:#x} #{nth})",
)


class Column:
    """Something that is worked out once for each function, as an array that keeps up with them."""

    def __init__(self, functions: Functions, value: Callable[[Function], int]) -> None:
        self._functions, self._value = functions, value
        self._values = np.empty(0, np.int8)

    def __getitem__(self, numbers: NDArray[np.int64]) -> NDArray[np.int8]:
        if new := range(len(self._values), len(self._functions)):
            values = np.array([self._value(self._functions[number]) for number in new], np.int8)
            self._values = np.concatenate([self._values, values])
        return self._values[numbers]
