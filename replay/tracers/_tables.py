"""Rows on their way from a tracer to a format, and the two formats that have a line for each.

A trace repeats itself, so all that a row says in words is worked out once for each distinct value,
and lines are put together a batch at a time, by a single `%`.
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from replay.tracers._output import Output

CACHE_SIZE = 1 << 17
_ROWS_AT_ONCE = 1 << 13

Entry = tuple[Any, ...]
Columns = dict[str, str]
"""The name of each column's type, as Arrow has it; or `name`, for text with few distinct values."""

COMMON: Columns = {"position": "int64", "pid": "int32", "tid": "int32"}


class Lookup(NamedTuple):
    """Several columns: row `i` has the values `entries[numbers[i]]`."""

    names: tuple[str, ...]
    numbers: NDArray[Any]
    entries: Sequence[Entry]

    def render(self, render: Callable[[Entry], bytes]) -> NDArray[np.object_]:
        texts = np.array(list(map(render, self.entries)), object)
        return texts.take(self.numbers)


def look_up(names: tuple[str, ...], keys: NDArray[Any], describe: Callable[[int], Entry]) -> Lookup:
    distinct, index = np.unique(keys, return_inverse=True)
    return Lookup(names, index, list(map(describe, distinct.tolist())))


class Table(NamedTuple):
    """Rows of one thread. All tables of a trace have the same columns in the same parts."""

    pid: int
    tid: int
    position: NDArray[np.int64]
    numbers: dict[str, NDArray[Any]]
    lookups: tuple[Lookup, ...]


class Sink(Protocol):
    def write(self, table: Table) -> None: ...

    def close(self) -> None: ...


Layout = tuple[bytes, list[NDArray[Any]]]
"""The template of a line, and a column for each of its fields."""


def _write_lines(output: Output, template: bytes, columns: list[NDArray[Any]]) -> None:
    rows, width = len(columns[0]), len(columns)
    for start in range(0, rows, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, rows - start)
        values: list[object] = [None] * (count * width)
        for at, column in enumerate(columns):
            values[at::width] = column[start : start + count].tolist()
        output.write(template * count % tuple(values))


class Text:
    def __init__(
        self, output: Output, prefix: Callable[[int], str], lay_out: Callable[[Table], Layout]
    ) -> None:
        self._output, self._prefix, self._lay_out = output, prefix, lay_out

    def write(self, table: Table) -> None:
        template, columns = self._lay_out(table)
        template = self._prefix(table.tid).encode() + b"%12d  " + template + b"\n"
        _write_lines(self._output, template, [table.position, *columns])

    def close(self) -> None:
        pass


class JsonLines:
    def __init__(self, output: Output, columns: Columns) -> None:
        self._output, self._columns = output, columns
        self._encode = json.JSONEncoder(separators=(",", ":")).encode
        self._renderers: dict[tuple[str, ...], Callable[[Entry], bytes]] = {}

    def write(self, table: Table) -> None:
        fields = [b'"position":%%d,"pid":%d,"tid":%d' % (table.pid, table.tid)]
        fields += [b'"%b":%%d' % name.encode() for name in table.numbers]
        fields += [b"%b"] * len(table.lookups)
        texts = [lookup.render(self._renderer(lookup.names)) for lookup in table.lookups]
        template = b"{" + b",".join(fields) + b"}\n"
        _write_lines(self._output, template, [table.position, *table.numbers.values(), *texts])

    def _renderer(self, names: tuple[str, ...]) -> Callable[[Entry], bytes]:
        if names not in self._renderers:
            shown = [(at, name) for at, name in enumerate(names) if name in self._columns]

            def render(entry: Entry) -> bytes:
                return self._encode({name: entry[at] for at, name in shown})[1:-1].encode()

            # The text of system calls can be of any size, and seldom comes twice.
            is_small = all(self._columns[name] != "string" for _, name in shown)
            self._renderers[names] = lru_cache(CACHE_SIZE)(render) if is_small else render
        return self._renderers[names]

    def close(self) -> None:
        pass
