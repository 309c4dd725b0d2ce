"""Finds the positions at which one call of a function begins and ends."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from replay._batches import CallBatch, CallKind
from replay._engine import Engine
from replay._errors import UsageError
from replay._plugin import Plugin, Scope
from replay._text import counted


class Span(NamedTuple):
    start: int
    end: int | None
    """None if it was not asked for."""
    has_returned: bool


class _Entry(NamedTuple):
    tid: int
    position: int
    depth: int


def _is_cold_part(batch: CallBatch, address: int) -> bool:
    symbol = batch.symbols.locate(address).symbol
    return symbol is not None and ".cold" in symbol.raw_name


class _Entries(Plugin):
    def __init__(self, function: str, number: int, is_enough: bool) -> None:
        self.scope = Scope(function=function)
        self.seen = 0
        self.found: _Entry | None = None
        self._number, self._is_enough = number, is_enough

    def on_calls(self, batch: CallBatch) -> None:
        if self.found:
            return
        rows = np.flatnonzero(~batch.is_return & (batch.kind != CallKind.CUT))
        functions = batch.function[rows]
        cold = [each for each in np.unique(functions).tolist() if _is_cold_part(batch, each)]
        rows = rows[~np.isin(functions, np.array(cold, np.uint64))]
        if self.seen + len(rows) >= self._number:
            row = rows[self._number - self.seen - 1]
            self.found = _Entry(batch.tid, int(batch.position[row]), int(batch.depth[row]))
            if self._is_enough:
                self.end_replay()
        self.seen += len(rows)


class _Exit(Plugin):
    """It sees all functions, since after a tail call another one returns for ours."""

    def __init__(self, entries: _Entries) -> None:
        self.found: Span | None = None
        self._entries = entries

    def on_calls(self, batch: CallBatch) -> None:
        entry = self._entries.found
        if self.found or not entry or batch.tid != entry.tid:
            return
        leaves = batch.is_return & (batch.kind != CallKind.TAIL_CALL)
        leaves &= (batch.depth <= entry.depth) & (batch.position > entry.position)
        for row in np.flatnonzero(leaves)[:1]:
            has_returned = batch.kind[row] not in (CallKind.CUT, CallKind.UNWIND)
            self.found = Span(entry.position, int(batch.position[row]), has_returned)
            self.end_replay()


def find_call(
    path: str | os.PathLike[str],
    pid: int,
    function: str,
    number: int,
    *,
    needs_end: bool,
    debug_folders: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> Span:
    """Calls count from 1, in the order in which they begin, over all threads."""
    entries = _Entries(function, number, is_enough=not needs_end)
    exit = _Exit(entries)
    plugins: list[Plugin] = [entries, exit] if needs_end else [entries]
    with Engine(
        path, plugins, process=pid, progress=progress, debug_folders=debug_folders
    ) as engine:
        engine.run()
    if entries.found:
        return exit.found or Span(entries.found.position, None, False)
    if entries.seen:
        raise UsageError(
            f"there is no call {number:,} of {function}: process {pid} made"
            f" {counted(entries.seen, 'call')} of it\nchoose a --call from 1 to {entries.seen:,}"
        )
    raise UsageError(
        f"process {pid} never called {function}\n"
        "it may be inlined, or have run under another name; `pinball profile` lists those that ran"
    )
