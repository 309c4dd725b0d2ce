"""The encodings of numbers in DWARF."""

from replay._images._elf import ADDRESS_MASK

_MAX_LEB_BITS = 128
_PC_RELATIVE = 0x10
# The size of each fixed format of a pointer in .eh_frame, and whether it is signed.
_POINTER_FORMATS = {
    0x0: (8, False),
    0x2: (2, False),
    0x3: (4, False),
    0x4: (8, False),
    0xA: (2, True),
    0xB: (4, True),
    0xC: (8, True),
}


class MalformedError(Exception):
    """Debug or unwinding information makes no sense. It never leaves this package."""


class Cursor:
    __slots__ = ("address", "at", "data")

    def __init__(self, data: bytes, at: int = 0, address: int = 0) -> None:
        """`address` is where the first byte of `data` is loaded."""
        self.data = data
        self.at = at
        self.address = address

    def has_more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        start = self.at
        self.at += size
        if self.at > len(self.data):
            raise MalformedError
        return self.data[start : self.at]

    def byte(self) -> int:
        try:
            value = self.data[self.at]
        except IndexError:
            raise MalformedError from None
        self.at += 1
        return value

    def fixed(self, size: int, signed: bool = False) -> int:
        return int.from_bytes(self.take(size), "little", signed=signed)

    def uleb(self) -> int:
        value = 0
        for shift in range(0, _MAX_LEB_BITS, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise MalformedError

    def sleb(self) -> int:
        start = self.at
        value = self.uleb()
        sign = 1 << 7 * (self.at - start) - 1
        return (value ^ sign) - sign

    def block(self) -> bytes:
        return self.take(self.uleb())

    def string(self) -> bytes:
        end = self.data.find(b"\0", self.at)
        if end < 0:
            raise MalformedError
        return self.take(end + 1 - self.at)[:-1]

    def pointer(self, encoding: int) -> int:
        base = self.address + self.at if encoding & 0x70 == _PC_RELATIVE else 0
        format = encoding & 0xF
        if format in _POINTER_FORMATS:
            value = self.fixed(*_POINTER_FORMATS[format])
        elif format in (0x1, 0x9):
            value = self.uleb() if format == 0x1 else self.sleb()
        else:
            raise MalformedError
        return base + value & ADDRESS_MASK
