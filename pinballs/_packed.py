"""What records and steps share: each is a msgpack array that starts with its kind."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgpack

_Item = TypeVar("_Item")


def decode_each(data: bytes, what: str, make: Callable[[int, list[Any]], _Item]) -> Iterator[_Item]:
    """`make` gets a kind and its fields. Its TypeError or KeyError becomes a ValueError."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(data) or 1, max_map_len=0, max_ext_len=0)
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
