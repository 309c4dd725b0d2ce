"""The library that runs a tool, as include/pinball/library.h declares it."""

import contextlib
import ctypes
import functools
import gc
import io
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from pinballs import PinballError

WORD = 2**64 - 1
Word = ctypes.c_uint64


class _Library:
    """Its functions, without `pinball_`. All take and give words."""

    shared_object: ctypes.CDLL | None = None
    """The host loads it. Elsewhere a tool can be imported, but not run."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        if self.shared_object is None:
            raise PinballError(
                f"a Pin tool runs on a pinball\nuse `pinball pintool run FILE -t {sys.argv[0]}`"
            )
        symbol = f"pinball_{name}", self.shared_object
        result_type = ctypes.c_char_p if name == "ask_text" else Word
        # ctypes would cut a number to an int unless its type is declared. This one takes bytes too.
        by_count = [
            ctypes.CFUNCTYPE(result_type, *[ctypes.c_void_p] * count)(symbol) for count in range(8)
        ]

        def call(*arguments: object) -> int:
            result: int = by_count[len(arguments)](*arguments)
            return result

        setattr(self, name, call)
        return call


library = _Library()


def _open_files() -> list[io.IOBase]:
    """Each comes before those that it can be built on."""
    layers: dict[type, int] = {
        io.TextIOWrapper: -1,
        io.BufferedWriter: 1,
        io.BufferedRandom: 1,
        io.FileIO: 2,
    }
    files = [each for each in gc.get_objects() if issubclass(type(each), io.IOBase)]
    return sorted(files, key=lambda each: layers.get(type(each), 0))


def flush() -> None:
    """The library ends the process in C, which knows nothing of Python's buffers."""
    for each in _open_files():
        with contextlib.suppress(ValueError, OSError):
            each.flush()


def close_files() -> None:
    """As Python would at its end. A compressed file is not whole until then."""
    for each in _open_files():
        with contextlib.suppress(ValueError, BrokenPipeError):  # closed already, at either end
            if getattr(each, "name", None) in ("<stdout>", "<stderr>"):
                each.flush()
            else:
                each.close()


def refuse(message: str) -> NoReturn:
    if library.shared_object is None:
        raise PinballError(message)
    flush()
    library.refuse(message.encode(errors="backslashreplace"))
    raise AssertionError


def show_exception(error: BaseException) -> None:
    """Only the tool's own frames are of use to its author."""
    shown = traceback.TracebackException.from_exception(error)
    ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
    shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(ours)]
    sys.stderr.write("".join(shown.format()))


class Refused:
    """A call or a constant that a replay cannot allow."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *_: object) -> NoReturn:
        from pintools_compat._api.refusals import REFUSALS

        refusal = next(each for each in REFUSALS if self._name in each.names.split())
        refuse(f"{self._name} {refusal.reason}\n{refusal.alternative}")

    __index__ = __call__


@functools.cache
def _question(name: str) -> int:
    return library.question(name.encode())


def ask(name: str, first: int = 0, second: int = 0, text: str | bytes = b"") -> int:
    data = os.fsencode(text)
    return library.ask(_question(name), first, second, data, len(data))


def ask_text(name: str, first: int = 0, second: int = 0, text: str | bytes = b"") -> str:
    data = os.fsencode(text)
    answer: Any = library.ask_text(_question(name), first, second, data, len(data))
    return os.fsdecode(answer)


def fact(name: str, ins: int, index: int = 0) -> int:
    return library.fact(_question(name), ins, index)


def fact_length(name: str, ins: int) -> int:
    return library.fact_length(_question(name), ins)


def signed32(word: int) -> int:
    return ctypes.c_int32(word).value


def signed64(word: int) -> int:
    return ctypes.c_int64(word).value
