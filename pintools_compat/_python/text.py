"""Numbers as text, and messages."""

import re
import sys
from functools import cache
from typing import NoReturn, TextIO

from pintools_compat._python._library import WORD, refuse, signed32, signed64

__all__ = [
    "decstr", "hexstr", "fltstr", "ljstr", "StringFromAddrint", "StringFromUint64", "StringDec",
    "StringDecSigned", "StringHex", "StringFlt", "StringBool", "Uint64FromString",
    "Int64FromString", "Uint32FromString", "Int32FromString", "AddrintFromString",
    "FLT64FromString", "LOG", "PIN_ERROR", "ASSERT", "ASSERTX", "SetAddress0x",
]  # fmt: skip

_INTEGER = re.compile(r"\s*[+-]?(?:(0[xX][0-9a-fA-F]+)|[0-9]+)")
"""A leading zero does not mean octal."""
_REAL = re.compile(r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")

log_path = "pintool.log"
_addresses_have_prefix = True


def StringDec(value: int, digits: int, padding: str = " ") -> str:
    return f"{value:d}".rjust(digits, padding)


def StringHex(value: int, digits: int, prefix: bool = True) -> str:
    return "0x" * prefix + f"{value & WORD:x}".zfill(digits)


def decstr(value: int, width: int = 0) -> str:
    return StringDec(value, width)


def hexstr(value: int, width: int = 0) -> str:
    return StringHex(value, width)


def fltstr(value: float, precision: int = 0, width: int = 0) -> str:
    return f"{value:.{precision}f}".rjust(width)


def ljstr(text: str, width: int, padding: str = " ") -> str:
    return text.ljust(width, padding)


def SetAddress0x(is_wanted: bool) -> None:
    global _addresses_have_prefix
    _addresses_have_prefix = bool(is_wanted)


def StringFromAddrint(value: int) -> str:
    return StringHex(value, 16, _addresses_have_prefix)


def StringBool(value: bool) -> str:
    return "T" if value else "F"


def Uint64FromString(text: str) -> int:
    number = _INTEGER.match(text)
    return int(number[0], 16 if number[1] else 10) & WORD if number else 0


def Int64FromString(text: str) -> int:
    return signed64(Uint64FromString(text))


def Uint32FromString(text: str) -> int:
    return Uint64FromString(text) & 0xFFFFFFFF


def Int32FromString(text: str) -> int:
    return signed32(Uint64FromString(text))


def FLT64FromString(text: str) -> float:
    number = _REAL.match(text)
    return float(number[0]) if number else 0.0


StringDecSigned, StringFlt = StringDec, fltstr
StringFromUint64, AddrintFromString = StringFromAddrint, Uint64FromString


@cache
def _log() -> TextIO:
    try:
        return open(log_path, "w", encoding="utf-8", errors="surrogateescape")
    except OSError:
        refuse(f"LOG cannot write {log_path}\nchoose another file with the knob -logfile")


def LOG(text: str) -> None:
    print(text, end="", file=_log(), flush=True)


def PIN_ERROR(text: str) -> NoReturn:
    refuse(text.rstrip("\n"))


def _fail_assertion(text: str) -> NoReturn:
    caller = sys._getframe(2)
    where = f"{caller.f_code.co_filename}:{caller.f_lineno}"
    refuse(f"{where}: assertion failed: {text}".rstrip("\n :"))


def ASSERT(condition: object, text: str) -> None:
    if not condition:
        _fail_assertion(text)


def ASSERTX(condition: object) -> None:
    if not condition:
        _fail_assertion("")
