"""Reads the basic-block vectors of Valgrind, Pin, gem5 or pinball, a piece at a time."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pinballs import PinballError
from pinballs._container import MAGIC
from replay._simpoint._pairs import MalformedError, parse
from replay._simpoint._rows import Rows

BY_LENGTH = "# The intervals differ in length: weigh each by its sum.\n"

_PIECE = 1 << 17  # characters; its arrays fit in the processor's cache
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# To skip a vector that has lost its T would give all later intervals the wrong number.
_STRAY_PAIR = re.compile(r"[^#]?:[0-9]+:[0-9]")


def _not_vectors(path: str, why: str) -> PinballError:
    return PinballError(
        f"{path} is neither a pinball nor a vector file: {why}\n"
        "give a file of `pinball record`, or one with lines such as T:1:120 :7:3000"
    )


def _pieces(path: str, progress: Callable[[int, int], None]) -> Iterator[list[str]]:
    try:
        with open(path, "rb") as file:
            size, start = os.fstat(file.fileno()).st_size, file.peek()
            if start.startswith(MAGIC):
                raise PinballError("a pinball cannot be read from a pipe\nsave it to a file first")
            opener = next(
                (f for magic, f in _DECOMPRESSORS.items() if start.startswith(magic)), None
            )
            content = opener(file) if opener else file
            if b"\0" in content.peek(1):
                raise _not_vectors(path, "it is not text in ASCII or UTF-8")
            with io.TextIOWrapper(content, "utf-8-sig", errors="replace") as text:
                while lines := text.readlines(_PIECE):
                    yield lines
                    if size:
                        progress(file.tell(), size)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise PinballError(f"cannot read {path}: {reason}") from None
        raise PinballError(
            f"{path} is cut off or damaged: {error}\n"
            "copy it again, or wait for the program that writes it to end"
        ) from None


def _tidy(line: str) -> str:
    return line.partition("#")[0].strip() + "\n"


def _vectors_among(lines: list[str]) -> list[str]:
    vectors = []
    for line in lines:
        if line[0] != "T" or line[-1] != "\n" or "#" in line:
            line = _tidy(line)
        if line[0] == "T":
            vectors.append(line)
        elif _STRAY_PAIR.match(line):
            raise MalformedError(line, 0)
    return vectors


def read_vectors(
    path: str,
    rows: Rows,
    copy: Callable[[str], object] = len,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> bool:
    """Adds them to `rows`, and gives their text to `copy`. True if the file says BY_LENGTH."""
    # Once it has freed so large a block, glibc stops giving each piece's arrays back to the kernel.
    np.empty(128 * _PIECE, np.uint8)
    first_number, by_length = 1, False
    for lines in _pieces(path, progress):
        try:
            if vectors := _vectors_among(lines):
                rows.extend(*parse(vectors))
        except MalformedError as error:
            number = first_number + list(map(_tidy, lines)).index(_tidy(error.line))
            raise PinballError(
                f"{path}, line {number}: malformed vector at {str(error)!r}\n"
                "a vector is a T and pairs :block:count, as in T:1:120 :7:3000"
            ) from None
        copy("".join(vectors))
        first_number += len(lines)
        by_length |= BY_LENGTH in lines
    if not rows.sums.any():
        raise _not_vectors(path, "its vectors are all empty" if rows else "no line starts with T")
    return by_length
