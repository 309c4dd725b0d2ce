"""Collects the keys in data that comes in pieces."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from pinballs._summary import text
from replay._secrets._patterns import LONGEST_MATCH, Match, matches

MAX_KEYS = 1000
_MAX_PLACES = 5
_MAX_STREAMS = 64
_ENOUGH_BYTES, _ENOUGH_PIECES = 1 << 18, 1 << 13


class Place(NamedTuple):
    source: str
    pid: int | None = None
    position: int | None = None
    """Of the system call that brought it."""


@dataclass
class Key:
    kind: str
    masked: str
    places: list[Place] = field(default_factory=list)


@dataclass
class _Stream:
    is_code: bool
    data: bytearray = field(default_factory=bytearray)
    starts: list[int] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    done: int = 0
    """What starts before this has been reported."""


class Keys:
    def __init__(self) -> None:
        self.found: dict[bytes, Key] = {}
        self.has_more = False
        self._streams: dict[Hashable, _Stream] = {}

    def add(self, match: Match, place: Place) -> None:
        if match.value not in self.found and len(self.found) == MAX_KEYS:
            self.has_more = True
            return
        masked = match.value[: match.public].decode() + "****"
        key = self.found.setdefault(match.value, Key(match.kind, masked))
        if len(key.places) < _MAX_PLACES and place not in key.places:
            key.places.append(place)

    def search(self, data: bytes, place: Place) -> bool:
        """For data that is whole. Returns whether it has any."""
        found = _distinct(data, is_code=False)
        for match in found:
            self.add(match, place)
        return bool(found)

    def feed(self, name: Hashable, data: bytes, place: Place, *, is_code: bool = False) -> None:
        """A key can span the pieces that are fed under one name."""
        if name not in self._streams and len(self._streams) == _MAX_STREAMS:
            self.end(next(iter(self._streams)))
        stream = self._streams.get(name) or self._streams.setdefault(name, _Stream(is_code))
        for at in range(0, len(data), _ENOUGH_BYTES):
            stream.starts.append(len(stream.data))
            stream.places.append(place)
            stream.data += data[at : at + _ENOUGH_BYTES]
            if len(stream.data) >= _ENOUGH_BYTES or len(stream.starts) >= _ENOUGH_PIECES:
                self._drain(stream, len(stream.data) - LONGEST_MATCH)

    def end(self, name: Hashable) -> None:
        if stream := self._streams.pop(name, None):
            self._drain(stream, len(stream.data))

    def end_all(self) -> None:
        for name in list(self._streams):
            self.end(name)

    def _drain(self, stream: _Stream, end: int) -> None:
        """Reports what starts before `end`, and keeps enough before it to know the context."""
        for match in _distinct(bytes(stream.data), stream.is_code):
            if stream.done <= match.start < end:
                self.add(match, stream.places[bisect_right(stream.starts, match.start) - 1])
        cut = max(end - LONGEST_MATCH, 0)
        first = max(bisect_right(stream.starts, cut) - 1, 0)
        del stream.data[:cut], stream.places[:first]
        stream.starts, stream.done = [start - cut for start in stream.starts[first:]], end - cut

    def masker(self) -> Callable[[str], str]:
        masks = {text(value): key.masked for value, key in self.found.items()}
        pattern = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))
        return lambda words: pattern.sub(lambda key: masks[key[0]], words) if masks else words


def _distinct(data: bytes, is_code: bool) -> list[Match]:
    """`token=ghp_...` is one key, of the kind that says more."""
    by_start: dict[int, Match] = {}
    for match in matches(data, is_code=is_code):
        by_start.setdefault(match.start, match)
    return list(by_start.values())
