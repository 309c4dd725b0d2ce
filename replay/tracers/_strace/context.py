"""What a decoder is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

import replay

_PAGE = 4096


class Context:
    """A thread that stands at the entry or the exit of a call, or at a signal."""

    def __init__(
        self,
        read: Callable[[int, int], bytes],
        limit: int,
        args: tuple[int, ...] = (),
        result: int = 0,
        errno: int = 0,
        stack_pointer: int = 0,
    ) -> None:
        self._read = read
        self.limit = limit
        """The most bytes of a string, or items of an array, that are shown."""
        self.args = args
        self.result = result
        self.errno = errno
        self.stack_pointer = stack_pointer

    def read(self, address: int, size: int) -> bytes | None:
        if not address or address + size > 2**64:
            return None
        try:
            return self._read(address, size) if size else b""
        except replay.UnreadableError:
            return None

    def read_int(self, address: int, size: int = 8) -> int | None:
        data = self.read(address, size)
        return None if data is None else int.from_bytes(data, "little")

    def read_up_to(self, address: int, size: int) -> bytes:
        """As much as comes before the first page that cannot be read."""
        if (whole := self.read(address, size)) is not None:
            return whole
        data = bytearray()
        while len(data) < size and (piece := self._in_page(address + len(data), size - len(data))):
            data += piece
        return bytes(data)

    def read_terminated(self, address: int, size: int, unit: int = 1) -> bytes | None:
        """What comes before the first `unit` of zeros, up to `size` bytes; None if it runs off."""
        data, zero, start = bytearray(), bytes(unit), 0
        while len(data) < size:
            piece = self._in_page(address + len(data), size - len(data))
            if piece is None:
                return None
            data += piece
            while (end := data.find(zero, start)) >= 0:
                if end % unit == 0:
                    return bytes(data[:end])
                start = end + unit - end % unit
            start = len(data) - len(data) % unit
        return bytes(data)

    def _in_page(self, address: int, size: int) -> bytes | None:
        return self.read(address, min(size, _PAGE - address % _PAGE))


class Later(NamedTuple):
    """An argument whose text is not complete until the call returns."""

    start: str
    rest: Callable[[Context], str]


Kind = Callable[[Context, int], str]
"""Shows an unsigned value, and what it points to, as they are now."""

Argument = Callable[[Context, int], str | Later | None]
"""Is called at the entry. None leaves the argument out."""
