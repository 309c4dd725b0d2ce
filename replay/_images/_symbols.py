"""The images of a process at one time, and what they say about an address."""

import operator
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, SupportsIndex

from replay._images._elf import ADDRESS_MASK
from replay._images._image import Image, Source, Symbol
from replay._images._names import demangle, split_suffixes

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from replay._images._backtrace import Frame
    from replay._images._rules import Rule

MAX_CACHED = 1 << 17


@dataclass(frozen=True)
class Location:
    """What is known about an address. As text, it reads like `main+0x1c`."""

    address: int
    image: Image | None
    symbol: Symbol | None
    offset: int
    """From the symbol; without one, from the image's bias; without an image, from 0."""

    @property
    def name(self) -> str:
        """The symbol's name, or else one like `libfoo.so+0x1234` or `0x7f001234`."""
        if self.symbol:
            return self.symbol.name
        return f"{self.image.name}+{self.offset:#x}" if self.image else f"{self.address:#x}"

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """The line of the address, and then those of the calls by which it was inlined.

        Empty without debug information. The first use for a source file is slow.
        """
        sources = self.image._sources_at(self.address) if self.image else ()
        if not sources or self.symbol is None:
            return sources
        # The symbol has the best known alias, and the scope of a static C++ function.
        function = demangle(split_suffixes(self.symbol.raw_name)[0])
        if function.startswith(("_Z", "_R")) and sources[-1].function:
            return sources
        return *sources[:-1], sources[-1]._replace(function=function)

    def __str__(self) -> str:
        return f"{self.name}+{self.offset:#x}" if self.symbol and self.offset else self.name


class Symbols:
    """Names and source lines for the images that a process had loaded at one time."""

    def __init__(self, images: Iterable[Image]) -> None:
        self._images = tuple(images)
        self._by_address = sorted(self._images, key=lambda image: image.start)
        self._starts = [image.start for image in self._by_address]
        self._locations: dict[int, Location] = {}
        self._rules: dict[int, Rule | None] = {}
        self._frames: dict[tuple[int, bool], tuple[Frame, ...]] = {}

    def __repr__(self) -> str:
        return f"<Symbols of {[image.name for image in self._images]}>"

    @property
    def images(self) -> tuple[Image, ...]:
        return self._images

    def find(self, name: str) -> list[Symbol]:
        """What `Image.find` gives, for all images."""
        return [symbol for image in self._images for symbol in image.find(name)]

    def locate(self, address: SupportsIndex) -> Location:
        """The image and symbol that hold an address. Asking again is cheap."""
        address = operator.index(address)
        location = self._locations.get(address)
        if location is None:
            image = self._image_at(address)
            symbol = image._symbol_at(address) if image else None
            base = symbol.address if symbol else image.bias if image else 0
            if len(self._locations) >= MAX_CACHED:
                self._locations.clear()
            location = self._locations[address] = Location(address, image, symbol, address - base)
        return location

    def _image_at(self, address: int) -> Image | None:
        # One image can lie in a gap between the segments of another.
        for image in reversed(self._by_address[: bisect_right(self._starts, address)]):
            if address < image.end:
                return image
        return None


def function_starts(symbols: Symbols) -> "tuple[NDArray[np.uint64], NDArray[np.bool_]]":
    """The sorted addresses at which functions start, and whether each is a stub of a PLT."""
    import numpy as np

    addresses, is_stub = [np.empty(0, np.uint64)], [np.empty(0, np.bool_)]
    for image in symbols.images:
        starts, stubs = image._file.function_starts
        addresses.append(starts + np.uint64(image.bias & ADDRESS_MASK))
        is_stub.append(stubs)
    unique, first = np.unique(np.concatenate(addresses), return_index=True)
    return unique, np.concatenate(is_stub)[first]


def function_name(location: Location) -> str:
    """Code without a symbol is named after the start of its function, if that can be found."""
    image = location.image
    if location.symbol:
        return location.symbol.name
    if image is None:
        return "(generated code)"
    extent = image._extent_at(location.address)
    return f"{image.name}+{extent[0] - image.bias:#x}" if extent else f"(unnamed in {image.name})"
