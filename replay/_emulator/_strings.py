"""The string comparisons of SSE4.2.

Unicorn misses a substring that is cut off by the end of the operand, and reads out of bounds for
some lengths.
"""

import struct
from collections.abc import Callable, Sequence

ORDERED = 0x0C
"""The bits of the control byte that ask for a search of a substring."""

_FORMATS = "16B", "8H", "16b", "8h"
_NEGATES, _ONLY_VALID, _MOST_SIGNIFICANT = 0x10, 0x20, 0x40
_CARRY, _ZERO, _SIGN, _OVERFLOW = 1, 0x40, 0x80, 0x800

_Text = Sequence[int]


def _any(pattern: _Text, text: _Text, at: int, _: int) -> bool:
    return at < len(text) and text[at] in pattern


def _ranges(pattern: _Text, text: _Text, at: int, _: int) -> bool:
    bounds = zip(pattern[::2], pattern[1::2], strict=False)
    return at < len(text) and any(low <= text[at] <= high for low, high in bounds)


def _each(pattern: _Text, text: _Text, at: int, _: int) -> bool:
    return pattern[at : at + 1] == text[at : at + 1]


def _ordered(pattern: _Text, text: _Text, at: int, count: int) -> bool:
    return pattern[: count - at] == text[at : at + len(pattern)]


_MATCHES: tuple[Callable[[_Text, _Text, int, int], bool], ...] = _any, _ranges, _each, _ordered


def compare(
    operands: Sequence[bytes], lengths: Sequence[int] | None, control: int
) -> tuple[int, bytes, int]:
    """The index, the mask and the flags. Without `lengths`, a zero ends each operand."""
    pattern, text = whole = [struct.unpack("<" + _FORMATS[control & 3], each) for each in operands]
    count = len(text)
    lengths = lengths or [(*each, 0).index(0) for each in whole]
    pattern, text = pattern[: lengths[0]], text[: lengths[1]]
    negated = (len(text) if control & _ONLY_VALID else count) if control & _NEGATES else 0
    matches = _MATCHES[control >> 2 & 3]
    found = [at for at in range(count) if matches(pattern, text, at, count) != (at < negated)]
    if control & _MOST_SIGNIFICANT:
        mask = b"".join((b"\xff" if at in found else b"\0") * (16 // count) for at in range(count))
    else:
        mask = sum(1 << at for at in found).to_bytes(16, "little")
    index = found[-1 if control & _MOST_SIGNIFICANT else 0] if found else count
    flags = _CARRY * bool(found) | _OVERFLOW * (0 in found)
    return index, mask, flags | _ZERO * (len(text) < count) | _SIGN * (len(pattern) < count)
