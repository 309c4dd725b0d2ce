"""Samples from a file of any of the kinds that are known."""

import codecs
import csv
import io
import json
import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, TextIO

import numpy as np

from pinballs import PinballError
from pinballs._container import MAGIC
from replay._errors import UsageError
from replay._text import counted, shortened, suggestion
from replay.wcet import _nsight
from replay.wcet._columns import choose_column, read_column
from replay.wcet._layout import find_layout, with_tabs
from replay.wcet._numbers import Decimal
from replay.wcet._results import Floats, Samples
from replay.wcet._table import Table

_HEAD_LINES, _HEAD_BYTES = 200, 4096
_DATABASE = b"SQLite format 3\0"
_REFUSED = {
    MAGIC: "is a pinball\nname the function to time, with --function",
    b"NVIDIA Tegra Profiler": f"is a report of Nsight Systems\n{_nsight.HOW_TO_EXPORT}",
    b"PK\3\4": "is a workbook or an archive\nsave the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "is a workbook\nsave the sheet as CSV",
    b"\x1f\x8b": "is compressed\nunpack it, or use: zcat FILE | pinball wcet -",
    b"\x7fELF": "is a program\nto time it, use: pinball wcet -n 1000 -- PROGRAM",
}


def _as_latin_1(error: Any) -> tuple[str, int]:
    """Windows saves µ and the space between thousands as single bytes."""
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("pinball-latin-1", _as_latin_1)


def _numbers(items: Any, where: str) -> Floats:
    if not isinstance(items, list) or not items:
        raise PinballError(f"{where} has no list of times\nwrite it with hyperfine --export-json")
    for place, item in enumerate(items):
        if type(item) is not float or not abs(item) < np.inf:
            shown = shortened(json.dumps(item))
            raise PinballError(f"{where}, item {place + 1:,}: {shown} is not a number")
    return np.array(items, np.float64)


def _benchmark(result: Any, where: str) -> Samples:
    result = result if isinstance(result, dict) else {}
    codes = result.get("exit_codes")
    failures = sum(code != 0 for code in codes) if isinstance(codes, list) else 0
    notes = [f"{counted(failures, 'run')} failed, and count too."] * bool(failures)
    name = str(result.get("command", where))
    return Samples(_numbers(result.get("times"), where), name, "s", "measured", notes)


def _from_json(text: TextIO, where: str, column: str | None) -> list[Samples]:
    try:
        data = json.loads(text.read(), parse_int=float)
    except (ValueError, RecursionError) as error:
        raise PinballError(f"{where} is not valid JSON: {error}") from None
    if isinstance(data, list):
        return [Samples(_numbers(data, where), where)]
    results = data.get("results")
    if not isinstance(results, list) or not results:
        raise PinballError(
            f"{where} has no list under the key results\n"
            "give a list of numbers, or what hyperfine --export-json writes"
        )
    series = [_benchmark(result, where) for result in results]
    if column is None:
        return series
    found = [each for place, each in enumerate(series) if column in (each.name, str(place + 1))]
    if not found:
        names = [each.name for each in series]
        raise UsageError(f"{where} has no command {column}\n{suggestion(column, names)}")
    return found


def _head(text: TextIO) -> Iterator[str]:
    filled = 0
    for line in text:
        yield line
        if (filled := filled + bool(re.search(r"\d", line))) >= _HEAD_LINES:
            return


def _from_table(
    text: TextIO, where: str, column: str | None, decimal: Decimal | None, by_launch: bool
) -> list[Samples]:
    head, rest = with_tabs(list(_head(text)), text)
    filled = [line.strip() for line in head if line.strip()]
    if len(filled) == 1 and column is None and len(re.findall(r"[\s;,]+", filled[0])) > 2:
        head = re.split(r"[;\t]|,? +" if re.search(r"[\s;]", filled[0]) else ",", filled[0])
    is_one_column = True if decimal else None if column is None else False
    layout = find_layout(head, is_one_column, where) if filled else None
    if layout is None:
        odd = [(n, line.strip()) for n, line in enumerate(head, 1) if re.search(r"\d", line)]
        example = "".join(f": row {n:,} is {shortened(line)!r}" for n, line in odd[1:2] or odd)
        raise PinballError(
            f"{where} holds no numbers{example}\n"
            "give a duration on each row, such as 12.5 or 12.5 ms"
        )
    kernels, lines = _nsight.kernel_columns(layout), chain(head, rest)
    table = Table(where, layout, _nsight.one_report(lines, layout) if kernels else lines)
    if column is None:
        _nsight.refuse_summary(table)
    if kernels:
        if column is not None:
            kernels["duration"] = choose_column(table, column)
        return _nsight.read_trace(table, kernels, decimal, by_launch)
    return [read_column(table, column, decimal)]


def _open(path: str) -> BinaryIO:
    file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())


def read(
    path: str | os.PathLike[str],
    column: str | int | None = None,
    *,
    decimal: Decimal | None = None,
    by_launch: bool = False,
) -> list[Samples]:
    """A series for a table, or for each kernel of Nsight Systems or command of hyperfine.

    `column` is a heading or a number from 1. Raises UsageError where the file is ambiguous,
    and PinballError where it cannot be read.
    """
    path, column = os.fspath(path), None if column is None else str(column)
    if decimal not in (None, "point", "comma"):
        raise UsageError(f"the decimal mark is point or comma, not {decimal}")
    where = "the standard input" if path == "-" else path
    try:
        with _open(path) as file:
            start = file.read(_HEAD_BYTES)
            file.seek(-len(start), os.SEEK_CUR)
            for why in (why for magic, why in _REFUSED.items() if start.startswith(magic)):
                raise UsageError(f"{where} {why}")
            if start.startswith(_DATABASE):
                return _nsight.read_database(path, by_launch)
            encoding = json.detect_encoding(start)
            beginning = start.decode(encoding, "replace")
            if "\0" in beginning:
                raise PinballError(f"{where} is not text\ngive CSV, JSON or a database of Nsight")
            text = io.TextIOWrapper(file, encoding, "pinball-latin-1")
            if re.match(
                r'\s*(\{\s*["}]|\[\s*([\[{\]"]|-?\d[\d.eE+-]*\s*[,\]]\s*[-\d"n]))', beginning
            ):
                return _from_json(text, where, column)
            return _from_table(text, where, column, decimal, by_launch)
    except OSError as error:
        raise PinballError(f"cannot read {where}: {error.strerror}") from None
    except csv.Error as error:
        raise PinballError(f"cannot read {where}: {error}\nlook for a stray quote") from None
