"""The kinds of numbers and strings, and ways to combine kinds."""

import re
from collections.abc import Callable

from replay.tracers._strace.context import Argument, Context, Kind, Later
from replay.tracers._strace.names import Flags, Names, hexadecimal

_PATH_MAX = 4096
_ESCAPES = dict(zip(b'\t\n\v\f\r"\\', (rf"\{letter}" for letter in 'tnvfr"\\'), strict=True))
_SHORT = {
    byte: _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else rf"\{byte:o}")
    for byte in range(256)
}
# A short octal escape would swallow the digit after it.
_BEFORE_DIGIT = re.compile(r"([\x00-\x08\x0e-\x1f])(?=[0-7])")

Count = Callable[[Context], int]


def signed(value: int, bits: int = 32) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def address(value: int) -> str:
    return hex(value) if value else "NULL"


def octal(value: int) -> str:
    return f"0{value:02o}"


def quote(data: bytes) -> str:
    pieces = _BEFORE_DIGIT.split(data.decode("latin-1"))
    pieces[::2] = [piece.translate(_SHORT) for piece in pieces[::2]]
    pieces[1::2] = [rf"\{ord(piece):03o}" for piece in pieces[1::2]]
    return f'"{"".join(pieces)}"'


def quote_hex(data: bytes) -> str:
    return '"' + "".join(rf"\x{byte:02x}" for byte in data) + '"'


def quote_field(data: bytes) -> str:
    """An array of characters inside a structure."""
    return quote(data.partition(b"\0")[0])


def number(show: Callable[[int], object]) -> Kind:
    return lambda context, value: str(show(value))


INT = number(signed)
SHORT = number(lambda value: signed(value, 16))
UINT = number(lambda value: value & 0xFFFFFFFF)
LONG = number(lambda value: signed(value, 64))
SIZE = number(lambda value: value % 2**64)
HEX = number(lambda value: hexadecimal(value % 2**64))
HEX32 = number(lambda value: hexadecimal(value & 0xFFFFFFFF))
ADDRESS = number(address)
MODE = number(lambda value: octal(value & 0xFFFF))
FD = PID = INT
DIRFD = number(lambda value: "AT_FDCWD" if signed(value) == -100 else signed(value))
ID = number(lambda value: -1 if signed(value) == -1 else value & 0xFFFFFFFF)
"""Of a user or a group."""


def omitted(context: Context, value: int) -> None:
    return None


def size_in(index: int) -> Count:
    return lambda context: context.args[index]


def int_in(index: int) -> Count:
    return lambda context: max(signed(context.args[index]), 0)


def returned(context: Context) -> int:
    return context.result


def _terminated(context: Context, pointer: int, limit: int) -> str:
    data = context.read_terminated(pointer, limit + 1)
    if data is None:
        return address(pointer)
    return quote(data[:limit]) + "..." * (len(data) > limit)


def string(context: Context, pointer: int) -> str:
    return _terminated(context, pointer, context.limit)


def string_of(limit: int) -> Kind:
    """A string that is shown up to the kernel's limit, not the user's."""
    return lambda context, pointer: _terminated(context, pointer, limit)


STRING: Kind = string
PATH = string_of(_PATH_MAX - 1)


def show_bytes(
    context: Context, pointer: int, size: int, show: Callable[[bytes], str] = quote
) -> str:
    data = context.read(pointer, min(size, context.limit))
    return address(pointer) if data is None else show(data) + "..." * (size > context.limit)


def buffer(size: Count, show: Callable[[bytes], str] = quote) -> Kind:
    return lambda context, pointer: show_bytes(context, pointer, size(context), show)


def out(kind: Kind) -> Argument:
    """A pointer to what the kernel writes if the call succeeds."""
    return at_exit(lambda context, value: address(value) if context.errno else kind(context, value))


def at_exit(kind: Kind) -> Argument:
    return lambda context, value: Later("", lambda after: kind(after, value))


def out_if_any(kind: Kind) -> Argument:
    """Likewise, but the kernel writes nothing if the result is 0."""
    return out(lambda context, value: kind(context, value) if context.result else address(value))


OUT_BUFFER = out(buffer(returned))


def updated(kind: Kind) -> Argument:
    """A pointer to what the kernel reads, and may then change."""

    def show(context: Context, pointer: int) -> Later:
        before = kind(context, pointer)

        def rest(after: Context) -> str:
            now = before if after.errno else kind(after, pointer)
            return "" if now == before else f" => {now}"

        return Later(before, rest)

    return show


def named(name: str, kind: Kind) -> Kind:
    return lambda context, value: f"{name}={kind(context, value)}"


def constant(text: str) -> Kind:
    return lambda context, value: text


def only_if(index: int, bits: int, argument: Argument) -> Argument:
    """An argument that counts only if another has one of these bits."""
    return lambda context, value: argument(context, value) if context.args[index] & bits else None


def name_or(names: Names, otherwise: Kind) -> Kind:
    return lambda context, value: names.get(value) or otherwise(context, value)


def remarked(names: Names) -> Kind:
    """A number, with its name in a comment."""
    return number(lambda value: f"{signed(value)} /* {names.get(value) or names.unknown} */")


def name_and_flags(names: Names, mask: int, flags: Flags) -> Kind:
    """The bits of `mask` are one of the names, and the others are flags."""
    return number(lambda value: "|".join([names.show(value & mask), *flags.split(value & ~mask)]))
