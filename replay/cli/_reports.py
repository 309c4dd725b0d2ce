"""Formats the plain data that plugins report."""

import dataclasses
import math
from collections.abc import Iterator, Mapping

from replay._text import printable

_NOT_COUNTS = ("pid", "tid", "line")
_ADDRESSES = ("pc", "address", "target")


def plain(value: object) -> object:
    """With what NumPy, pandas and dataclasses hold turned into what JSON can."""
    if hasattr(value, "to_dict") and hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "to_dict"):
        value = value.to_dict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "_asdict") and type(value).__str__ is object.__str__:
        value = value._asdict()
    elif dataclasses.is_dataclass(value) and type(value).__str__ is object.__str__:
        value = {
            each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.repr
        }
    if isinstance(value, Mapping):
        return {_plain_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple) and type(value).__str__ is object.__str__:
        return list(map(plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)  # JSON has neither
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _plain_key(key: object) -> object:
    simple = plain(key)
    return str(key) if isinstance(simple, dict | list) else simple


def _scalar(key: object, value: object) -> str:
    if type(value) is not int or key in _NOT_COUNTS:
        return printable(str(value))
    return f"{value:#x}" if key in _ADDRESSES else f"{value:,}"


def _table(rows: list[Mapping[object, object]]) -> Iterator[str]:
    columns = list(rows[0])
    cells = [[printable(str(key)) for key in columns]]
    cells += [[_scalar(key, row[key]) for key in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [
        str.rjust if isinstance(rows[0][key], int | float) else str.ljust for key in columns
    ]
    for line in cells:
        yield "  ".join(a(c, w) for a, c, w in zip(aligners, line, widths, strict=True)).rstrip()


def _is_flat(row: object) -> bool:
    return isinstance(row, Mapping) and not any(isinstance(v, dict | list) for v in row.values())


def format_value(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(item, Mapping | list | tuple):
                yield f"{printable(str(key))}:"
                yield from (f"  {line}" for line in format_value(item))
            else:
                yield f"{printable(str(key))}: {_scalar(key, item)}"
    elif not isinstance(value, list | tuple):
        yield from (
            map(printable, value.splitlines()) if isinstance(value, str) else [_scalar("", value)]
        )
    elif value and all(_is_flat(row) and row.keys() == value[0].keys() for row in value):
        yield from _table(list(value))
    else:
        for item in value:
            if isinstance(item, Mapping):
                yield from (
                    f"{' ' if n else '-'} {line}" for n, line in enumerate(format_value(item))
                )
            else:
                yield "  ".join(format_value(item)) if isinstance(item, list) else _scalar("", item)


def format_reports(reports: Mapping[str, object]) -> list[str]:
    lines = []
    for name, value in reports.items():
        if value is not None:
            lines += [f"pinball: {name}", *(f"  {line}" for line in format_value(value))]
    return lines
