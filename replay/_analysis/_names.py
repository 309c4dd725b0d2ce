"""Finds the code and data that plugins name, in whatever images are loaded."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from replay._analysis._choices import earlier_choice
from replay._analysis._subscription import Edges, Subscription, merged_edges
from replay._errors import UsageError
from replay._images import Image, Symbol, Symbols
from replay._state import Space
from replay._text import printable, suggestion

_IMAGES_KEPT = 64  # for suggestions


class Names:
    def __init__(self) -> None:
        # An indirect function such as strlen is a resolver, which returns the real one.
        self._chosen: WeakKeyDictionary[Space, dict[int, int]] = WeakKeyDictionary()
        self.is_in_region = False
        """Then a resolver may have run before the replay began."""
        self._found: set[object] = set()
        self._images: dict[str, Image] = {}

    def note_image(self, image: Image) -> None:
        if len(self._images) < _IMAGES_KEPT:
            self._images.setdefault(image.path, image)

    def inherit(self, parent: Space, child: Space) -> None:
        self._chosen[child] = dict(self._chosen.get(parent, {}))

    def resolved(self, space: Space, resolver: int, function: int) -> None:
        self._chosen.setdefault(space, {})[resolver] = function

    def forget(self, space: Space, image: Image) -> None:
        chosen = self._chosen.get(space, {})
        for resolver in [each for each in chosen if image.start <= each < image.end]:
            del chosen[resolver]

    def _choice(self, space: Space, function: Symbol) -> int | None:
        address = self._chosen.get(space, {}).get(function.address)
        if not address and self.is_in_region and (address := earlier_choice(space, function)):
            self.resolved(space, function.address, address)
        return address

    def unresolved(self, space: Space, names: Iterable[str]) -> set[int]:
        """The resolvers of these names that have not yet run."""
        found = (symbol for name in names for symbol in space.symbols.find(name))
        return {s.address for s in found if s.kind == "ifunc" and self._choice(space, s) is None}

    def find(self, space: Space, name: str, where: Image | Symbols | None = None) -> list[Symbol]:
        """With each indirect function at the address that was chosen for it."""
        found = []
        for symbol in (where or space.symbols).find(name):
            if symbol.kind != "ifunc":
                found.append(symbol)
            elif address := self._choice(space, symbol):
                start, end = extent_at(space.symbols, address)
                found.append(symbol._replace(address=address, size=end - address, kind="function"))
        return found

    def edges(self, space: Space, subscription: Subscription) -> Edges | None:
        """The code in a plugin's scope, or None for all."""
        if not subscription.limits_code:
            return None
        images = list(filter(subscription.sees_image, space.symbols.images))
        name = subscription.scope.function
        ranges = [(image.start, image.end) for image in images if name is None]
        for image in images:
            self._found.add((subscription, "image"))
            if name is not None:
                code = [s for s in self.find(space, name, image) if s.kind != "variable"]
                ranges += [(symbol.address, symbol.address + symbol.size) for symbol in code]
                ranges += image._function_extents(name)
                if any(symbol.kind != "variable" for symbol in image.find(name)):
                    self._found.add((subscription, "function"))
        return merged_edges(ranges)

    def _missing(self, what: str, name: str, images: Iterable[Image]) -> str:
        names = {symbol.name.partition("(")[0] for image in images for symbol in image.symbols()}
        advice = suggestion(
            name, names, otherwise="it may have been inlined, or its image stripped"
        )
        return f"no {what} is named {printable(name)}\n{advice}"

    def check_scope(self, subscription: Subscription) -> None:
        scope = subscription.scope
        if scope.image is not None and (subscription, "image") not in self._found:
            names = [image.name for image in self._images.values()]
            raise UsageError(f"no image is named {scope.image}\n{suggestion(scope.image, names)}")
        if scope.function is not None and (subscription, "function") not in self._found:
            images = filter(subscription.sees_image, self._images.values())
            raise UsageError(self._missing("function", scope.function, images))

    def why_unplaced(self, target: str | int) -> str | None:
        """For a trigger that never had an address in any code or data."""
        if isinstance(target, int):
            if any(image.start <= target < image.end for image in self._images.values()):
                return None
            return f"no image holds {target:#x}\nan address in a file needs its image's bias added"
        kinds = {s.kind for image in self._images.values() for s in image.find(target)}
        if "ifunc" in kinds:
            return f"the loader chose no version of {target} once it was asked for\nask in __init__"
        if kinds:
            return f"{target} is a variable, so no instruction is there\nuse watch"
        return self._missing("symbol", target, self._images.values())


def extent_at(symbols: Symbols, address: int) -> tuple[int, int]:
    """The function around an address; failing that, just the address."""
    image = symbols.locate(address).image
    return (image and image._extent_at(address)) or (address, address + 1)
