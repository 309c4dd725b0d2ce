"""A stack in the terms of the source code."""

from typing import TYPE_CHECKING, NamedTuple

from replay._images._image import Image
from replay._images._symbols import MAX_CACHED, Symbols
from replay._images._unwind import Read, unwind

if TYPE_CHECKING:
    from replay._events import Registers


class Frame(NamedTuple):
    """A call in a backtrace. As text, it reads like `parse at a.c:12 (prog)`."""

    pc: int
    """The next instruction to run in it: for a caller, the return address."""
    function: str | None
    image: Image | None
    file: str | None
    line: int | None
    """For a caller, that of the call."""
    inlined: bool
    """The compiler has merged it into the next frame, which has the same `pc`."""

    def __str__(self) -> str:
        text = self.function or f"{self.pc:#x}"
        if self.file:
            text += f" at {self.file.rpartition('/')[2]}" + (f":{self.line}" if self.line else "")
        if self.image is None:
            return text
        offset = "" if self.function else f"+{self.pc - self.image.bias:#x}"
        return f"{text} ({self.image.name}{offset})"


def backtrace(symbols: Symbols, registers: "Registers", read: Read, limit: int) -> list[Frame]:
    """At most `limit` frames, innermost first."""
    known = symbols._frames
    frames: list[Frame] = []
    is_exact = True
    for pc, _, is_signal in unwind(symbols, registers, read, limit):
        # Nothing has called a trampoline, and what a signal interrupted was making no call.
        key = pc, is_exact or is_signal
        if key not in known:
            if len(known) >= MAX_CACHED:
                known.clear()
            known[key] = _describe(symbols, *key)
        frames += known[key]
        is_exact = is_signal
    return frames[:limit]


def _describe(symbols: Symbols, pc: int, is_exact: bool) -> tuple[Frame, ...]:
    location = symbols.locate(pc if is_exact else pc - 1)
    image, sources = location.image, location.sources
    if not sources:
        name = location.symbol.name if location.symbol else None
        return (Frame(pc, name, image, None, None, False),)
    return tuple(
        Frame(pc, function, image, file or None, line or None, depth < len(sources))
        for depth, (function, file, line) in enumerate(sources, 1)
    )
