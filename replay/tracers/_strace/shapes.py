"""Structures and arrays in the program's memory."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import INT, LONG, SIZE, UINT, Count, address, quote_field


@dataclass(frozen=True)
class Shape:
    """A type of a fixed size. As a kind, it shows a pointer to one."""

    size: int
    show: Callable[[Context, bytes], str]

    def __call__(self, context: Context, pointer: int) -> str:
        data = context.read(pointer, self.size)
        return address(pointer) if data is None else self.show(context, data)


def structure(layout: str, *, more: bool = False, **fields: Kind) -> Shape:
    """`layout` is a format of `struct`, unsigned and with explicit padding.

    A field of the format `s` takes a Shape, which lies in place. `more` adds an ellipsis.
    """
    packing = struct.Struct("<" + layout)

    def show(context: Context, data: bytes) -> str:
        texts = []
        for (name, kind), value in zip(fields.items(), packing.unpack_from(data), strict=True):
            if isinstance(kind, Shape) and isinstance(value, bytes):
                texts.append(f"{name}={kind.show(context, value)}")
            else:
                texts.append(f"{name}={kind(context, value)}")
        return braces([*texts, "..."] if more else texts)

    return Shape(packing.size, show)


def scalar(size: int, kind: Kind) -> Shape:
    return Shape(size, lambda context, data: kind(context, int.from_bytes(data, "little")))


def characters(size: int) -> Shape:
    return Shape(size, lambda context, data: quote_field(data))


def several(count: int, item: Shape) -> Shape:
    return Shape(count * item.size, lambda context, data: brackets(_each(context, item, data)))


def boxed(size: int, kind: Kind) -> Shape:
    """A lone number behind a pointer."""
    return several(1, scalar(size, kind))


def braces(texts: Iterable[str]) -> str:
    return "{" + ", ".join(texts) + "}"


def brackets(texts: Iterable[str]) -> str:
    return "[" + ", ".join(texts) + "]"


def _each(context: Context, item: Shape, data: bytes) -> list[str]:
    starts = range(0, len(data) - item.size + 1, item.size)
    return [item.show(context, data[start : start + item.size]) for start in starts]


def show_array(context: Context, pointer: int, item: Shape, count: int) -> str:
    if not pointer or pointer + count * item.size >= 2**64:
        return address(pointer)
    wanted = min(count, context.limit)
    texts = _each(context, item, context.read_up_to(pointer, wanted * item.size))
    if len(texts) < wanted:
        if not texts:
            return address(pointer)
        texts.append(f"... /* {pointer + len(texts) * item.size:#x} */")
    elif wanted < count:
        texts.append("...")
    return brackets(texts)


def array(item: Shape, count: Count) -> Kind:
    return lambda context, pointer: show_array(context, pointer, item, count(context))


def set_bits(data: bytes) -> list[int]:
    return [
        8 * index + bit
        for index, byte in enumerate(data)
        if byte
        for bit in range(8)
        if byte >> bit & 1
    ]


def show_bit_set(context: Context, pointer: int, count: int) -> str:
    data = context.read(pointer, -(-count // 8))
    if data is None:
        return address(pointer)
    return "[" + " ".join(str(bit) for bit in set_bits(data) if bit < count) + "]"


INT_BOX = boxed(4, INT)
UINT_BOX = boxed(4, UINT)
LONG_BOX = boxed(8, LONG)
SIZE_BOX = boxed(8, SIZE)
FD_PAIR = several(2, scalar(4, INT))
