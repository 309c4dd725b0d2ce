"""Packets on the wire: `$data#cc`, acknowledgements and the interrupt byte."""

import re
from collections.abc import Iterator
from enum import Enum, auto

PACKET_SIZE = 0x20000

_OUTSIDE = re.compile(rb"[$\-\x03]")
_INSIDE = re.compile(rb"[$#]")
_NUMBER = re.compile(rb"[0-9a-fA-F]{1,16}")


class Control(Enum):
    INTERRUPT = auto()
    RESEND = auto()
    DAMAGED = auto()
    OVERSIZED = auto()


class Refusal(Exception):
    """The reply is an error. gdb shows its message, if it has one, for some packets."""


def frame(data: bytes, lead: bytes = b"$") -> bytes:
    return b"%s%s#%02x" % (lead, data, sum(data) & 0xFF)


def escape(data: bytes) -> bytes:
    for special in b"}#$*":  # the brace first, since the others add braces
        data = data.replace(bytes([special]), bytes([ord("}"), special ^ 0x20]))
    return data


def number(word: bytes) -> int:
    """`int` alone would take signs, spaces and numbers of any size."""
    if not _NUMBER.fullmatch(word):
        raise Refusal
    return int(word, 16)


def numbers(words: bytes, count: int) -> list[int]:
    found = [number(word) for word in words.split(b",")]
    if len(found) != count:
        raise Refusal
    return found


def unhex(word: bytes) -> bytes:
    try:
        return bytes.fromhex(word.decode("ascii"))
    except ValueError:
        raise Refusal from None


class Parser:
    """Takes any bytes, in pieces of any size, and never holds more than one packet."""

    def __init__(self) -> None:
        self._body: bytearray | None = None
        self._checksum: bytes | None = None

    def feed(self, data: bytes) -> Iterator[bytes | Control]:
        at = 0
        while at < len(data):
            if self._body is None:
                mark = _OUTSIDE.search(data, at)
                if mark is None:
                    return
                at = mark.end()
                if mark[0] == b"$":
                    self._body = bytearray()
                else:
                    yield Control.RESEND if mark[0] == b"-" else Control.INTERRUPT
            elif self._checksum is None:
                mark = _INSIDE.search(data, at)
                end = mark.start() if mark else len(data)
                self._body += data[at : min(end, at + PACKET_SIZE + 1 - len(self._body))]
                at = end + 1
                if mark and mark[0] == b"$":  # the last packet was cut short
                    self._body = bytearray()
                elif mark:
                    self._checksum = b""
            elif data[at] == ord("$"):
                self._body = self._checksum = None
            else:
                self._checksum += data[at : at + 1]
                at += 1
                if len(self._checksum) == 2:
                    yield self._finish(bytes(self._body), self._checksum)

    def _finish(self, body: bytes, checksum: bytes) -> bytes | Control:
        self._body = self._checksum = None
        if len(body) > PACKET_SIZE:
            return Control.OVERSIZED
        return body if checksum.lower() == b"%02x" % (sum(body) & 0xFF) else Control.DAMAGED
