"""What records and steps share: each is a msgpack array that starts with its kind."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgpack

_Item = TypeVar("_Item")


def check_count(data: bytes, most: int) -> None:
    """Allocates nothing. Unpacking believes an array's claim of its length, at each depth."""
    scout = msgpack.Unpacker(max_buffer_size=len(data) or 1)
    scout.feed(data)
    try:
        for _ in range(most):
            if scout.tell() == len(data):
                break
            scout.skip()
    except msgpack.UnpackException:
        raise ValueError("a record is cut off, or nested too deeply") from None
    if scout.tell() != len(data):
        raise ValueError(f"a chunk has more records than the limit of {most:,}")


def container_budget(most: int) -> Callable[[Any], Any]:
    """A hook for msgpack. An empty array takes one byte in the file, and 64 in memory."""

    def spend(container: Any) -> Any:
        nonlocal most
        most -= 1 + len(container) // 8
        if most < 0:
            raise ValueError("it has more arrays than the limit")
        return container

    return spend


def decode_each(
    data: bytes, what: str, make: Callable[[int, list[Any]], _Item], **limits: Any
) -> Iterator[_Item]:
    """`make` gets a kind and its fields. Its TypeError or KeyError becomes a ValueError."""
    unpacker = msgpack.Unpacker(
        max_buffer_size=len(data) or 1, max_map_len=0, max_ext_len=0, **limits
    )
    unpacker.feed(data)
    end = 0
    try:
        for kind, *fields in unpacker:
            end = unpacker.tell()
            yield make(kind, fields)
    except (TypeError, KeyError, msgpack.UnpackException):
        raise ValueError(f"something is no {what}") from None
    if end != len(data):
        raise ValueError(f"a {what} is cut off")
