"""Places in the program as plain data, and backtraces that fit on a screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cache, partial
from itertools import pairwise

from replay._events import Stop
from replay._images import Symbols, is_system_image, is_system_source, unwind
from replay._text import counted, shortened

_STARTERS = {"_start", "start_thread", "clone", "clone3", "__clone", "__clone3"}
_LONGEST_CYCLE, _FEWEST_REPEATS = 12, 4
_CALL, _MOST_RENAMED, _KEPT_AT_EACH_END = 0xE8, 64, 128


@dataclass(frozen=True)
class Place:
    pc: int
    function: str | None
    file: str | None
    line: int | None
    image: str | None
    offset: int | None
    """In the image."""
    is_own: bool
    """It is in the program's code, not in the system's libraries or headers."""

    def __str__(self) -> str:
        address = f"{self.image}+{self.offset:#x}" if self.image else f"{self.pc:#x}"
        name = shortened(self.function) if self.function else address
        if self.file:
            return f"{name} at {self.file.rpartition('/')[2]}" + f":{self.line}" * bool(self.line)
        return f"{name} ({self.image})" if self.function and self.image else name


def _places_at(symbols: Symbols, pc: int, is_exact: bool) -> list[Place]:
    """Innermost first. For a caller, `pc` is the return address."""
    location = symbols.locate(pc if is_exact else pc - 1)
    name, image = location.symbol.name if location.symbol else None, location.image
    if image is None:
        return [Place(pc, name, None, None, None, None, False)]
    # The lines of libc take seconds to read, and would only distract from the program's own.
    sources = () if image.name.startswith(("libc.so", "ld-linux")) else location.sources
    is_own = not is_system_image(image.path)
    return [
        Place(
            pc,
            function,
            file or None,
            line or None,
            image.name,
            pc - image.bias,
            is_own and not is_system_source(file),
        )
        for function, file, line in sources or [(name, "", 0)]
    ]


def _called_stub(stop: Stop, return_address: int) -> str | None:
    code = stop._view.read(return_address - 5, 5) if return_address > 5 else None
    if code is None or code[0] != _CALL:
        return None
    target = return_address + int.from_bytes(code[1:], "little", signed=True)
    symbol = stop.symbols.locate(target % 2**64).symbol
    return symbol.name.removesuffix("@plt") if symbol and symbol.kind == "stub" else None


def stack_of(stop: Stop, limit: int = 256) -> list[Place]:
    """A library's function gets the name by which it was called: `strlen` often has no other."""
    describe = cache(partial(_places_at, stop.symbols))
    stack, is_exact = [], True
    for pc, _, is_signal in unwind(stop.symbols, stop.registers, stop._view.read, limit):
        stack += describe(pc, is_exact or is_signal)
        is_exact = is_signal
    for number, (inner, outer) in enumerate(pairwise(stack[:_MOST_RENAMED])):
        is_entry = inner.image != outer.image and not inner.is_own and inner.image
        if is_entry and (name := _called_stub(stop, outer.pc)) and not name.startswith(("_Z", "*")):
            stack[number] = replace(inner, function=name)
    return stack


def place_at(symbols: Symbols, pc: int) -> Place:
    return own_place(_places_at(symbols, pc, True))


def own_place(stack: Sequence[Place]) -> Place:
    """The frame that a developer would look at first."""
    own = [place for place in stack if place.is_own and place.function != "_start"]
    with_line = (place for place in own if place.line)
    return next(with_line, None) or next(iter(own), stack[0])


def summary(stack: Sequence[Place]) -> str:
    """Such as `strlen, called from main at a.c:3`."""
    if not stack:
        return "an unknown place"
    own = own_place(stack)
    inner = [p.function for p in stack[: stack.index(own)] if p.function and p.pc != own.pc]
    return f"{shortened(inner[-1])}, called from {own}" if inner else str(own)


def _without_start(stack: Sequence[Place]) -> Sequence[Place]:
    """What calls `main`, or a thread's function, is the same in every program."""
    names = [place.function for place in stack]
    if "main" in names:
        return stack[: len(names) - names[::-1].index("main")]
    starts = (n for n, name in enumerate(names) if name and name.startswith("__libc_start_"))
    end = next(starts, 0) or len(stack)
    if any(place.is_own and place.function not in _STARTERS for place in stack[:end]):
        while not stack[end - 1].is_own or stack[end - 1].function in _STARTERS:
            end -= 1
    return stack[:end]


def _cycle(stack: Sequence[Place], start: int) -> tuple[int, int]:
    """The length of the shortest cycle of calls at `start`, and how often it comes."""
    for length in range(1, _LONGEST_CYCLE + 1):
        end = start + length
        while end < len(stack) and stack[end].function == stack[end - length].function:
            if stack[end].function is None and stack[end].pc != stack[end - length].pc:
                break
            end += 1
        if (end - start) // length >= _FEWEST_REPEATS:
            return length, (end - start) // length
    return 1, 1


def _library_frames(stack: Sequence[Place], start: int) -> int:
    """How many lie between `start` and a call from the program's own source."""
    for number, place in enumerate(stack[start : start + _MOST_RENAMED]):
        if place.is_own:
            return number if place.line else 0
    return 0


def _folded(stack: Sequence[Place]) -> Iterator[str]:
    at = 0
    while at < len(stack):
        if at and (inside := _library_frames(stack, at) - 1) > 1:
            yield f"    ... {inside} frames of libraries"
            at += inside
        length, repeats = _cycle(stack, at)
        yield from (f"#{number:<2} {stack[number]}" for number in range(at, at + length))
        if repeats > 1:
            which = "that call" if length == 1 else f"those {length} calls"
            yield f"    ... {which} {counted(repeats - 1, 'more time')}"
        at += length * repeats


def stack_lines(stack: Sequence[Place], indent: str = "    ", most: int = 24) -> list[str]:
    lines = list(_folded(_without_start(stack)))
    if len(lines) > most:
        lines[most - 5 : -4] = ["    ..."]
    return [indent + line for line in lines]


def plain(value: object) -> object:
    """Dataclasses as JSON takes them. Of a very deep stack, only the two ends are kept."""
    if is_dataclass(value):
        return {name: plain(item) for name, item in vars(value).items()}
    if not isinstance(value, list):
        return value
    if len(value) > 2 * _KEPT_AT_EACH_END and isinstance(value[0], Place):
        value = value[:_KEPT_AT_EACH_END] + value[-_KEPT_AT_EACH_END:]
    return list(map(plain, value))
