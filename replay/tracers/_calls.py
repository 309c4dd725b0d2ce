"""The call tree."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import replay
from replay.tracers import _places
from replay.tracers._perfetto import BEGIN, END, Timeline
from replay.tracers._tables import CACHE_SIZE, COMMON, Columns, Entry, Layout, Sink, Table, look_up
from replay.tracers._tracer import Clock, Options, Tracer

COLUMNS: Columns = COMMON | {
    "pc": "uint64",
    "depth": "uint32",
    "event": "name",
    "kind": "name",
    "address": "uint64",
    "image": "name",
    "function": "name",
    "offset": "uint64",
    "instructions": "int64",
}
_NONE = -1
_INDENTS = 32  # then the indentation starts again at the left
_MARKS = {
    "tail_call": b" [tail call]",
    "signal": b" [signal]",
    "unwind": b" [unwound]",
    "enter cut": b" [already running]",
    "leave cut": b" [still running]",
}


class _Stack:
    """What is known of one thread's open frames."""

    def __init__(self) -> None:
        self._entered_at = np.empty(0, np.int64)  # by depth
        self.root: int | None = None  # the depth of the subtree that the thread is in

    def durations(self, batch: replay.CallBatch, times: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each row that leaves a frame, the time since it was entered."""
        order = np.argsort(batch.depth, kind="stable")
        depth, time, leaves = batch.depth[order], times[order], batch.is_return[order]
        if depth[-1] >= len(self._entered_at):
            room = np.full(2 * int(depth[-1]) + 1, _NONE)
            self._entered_at = np.concatenate([self._entered_at, room])
        # At each depth, entering and leaving take turns.
        is_last = np.append(depth[1:] != depth[:-1], True)
        is_first = np.roll(is_last, 1)
        since = np.roll(time, 1)
        since[is_first] = self._entered_at[depth[is_first]]
        self._entered_at[depth[is_last]] = time[is_last]
        durations = np.empty_like(times)
        durations[order] = np.where(leaves, time - since, _NONE)
        return durations

    def levels(self, batch: replay.CallBatch, is_root: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The depth of each row within its subtree, or -1 if it is in none."""
        depth = batch.depth.astype(np.int64)
        levels = np.full(len(batch), _NONE)
        entries = np.flatnonzero(is_root & ~batch.is_return)
        # What a function jumps to in place of returning is still its work.
        closes = batch.is_return & (batch.kind != replay.CallKind.TAIL_CALL)
        exits: dict[int, NDArray[np.intp]] = {}
        start: int | None = 0
        while start is not None:
            if self.root is None:
                if (start := _first_from(entries, start)) is None:
                    break
                self.root = int(depth[start])
            if self.root not in exits:
                exits[self.root] = np.flatnonzero(closes & (depth <= self.root))
            last = _first_from(exits[self.root], start)
            stop = None if last is None else last + 1
            levels[start:stop] = depth[start:stop] - self.root
            start, self.root = stop, self.root if stop is None else None
        return levels


def _first_from(rows: NDArray[np.intp], start: int) -> int | None:
    at = rows.searchsorted(start)
    return int(rows[at]) if at < len(rows) else None


def _change(key: int) -> Entry:
    kind = replay.CallKind(key >> 1 & 7).name.lower()
    return "leave" if key & 1 else "enter", kind, key >> 4


class _Matcher(replay.Plugin):
    """Learns from the engine which functions a name stands for, just before `Calls` must know."""

    def __init__(self, scope: replay.Scope) -> None:
        self.scope = scope
        self._latest: replay.CallBatch | None = None

    def on_calls(self, batch: replay.CallBatch) -> None:
        self._latest = batch

    def matches(self, batch: replay.CallBatch) -> NDArray[np.bool_]:
        latest, self._latest = self._latest, None
        if latest is None:
            return np.zeros(len(batch), np.bool_)
        return np.isin(batch.function, np.unique(latest.function))


class Calls(Tracer):
    def __init__(self, options: Options, sink: Sink, clock: Clock) -> None:
        self._options, self._sink, self._clock = options, sink, clock
        wanted = options.scope
        self.scope = replace(wanted, image=None, function=None)
        self._roots = None if wanted.function is None else _Matcher(replace(wanted, image=None))
        self._image = None if wanted.image is None else _Matcher(replace(wanted, function=None))
        self._stacks: defaultdict[int, _Stack] = defaultdict(_Stack)

    def helpers(self) -> list[replay.Plugin]:
        return [self._clock, *filter(None, (self._roots, self._image))]

    def on_thread_end(self, thread: replay.Thread) -> None:
        self._stacks.pop(thread.tid, None)

    def on_calls(self, batch: replay.CallBatch) -> None:
        stack = self._stacks[batch.tid]
        durations = stack.durations(batch, self._clock.thread_times(batch))
        levels = batch.depth.astype(np.int64)
        if self._roots:
            levels = stack.levels(batch, self._roots.matches(batch))
        shown = levels >= 0
        if self._image:
            shown &= self._image.matches(batch)
        if self._options.max_depth is not None:
            shown &= levels <= self._options.max_depth
        if len(rows := np.flatnonzero(shown)):
            self._write(batch, rows, levels[rows], durations[rows])

    def _write(
        self,
        batch: replay.CallBatch,
        rows: NDArray[np.intp],
        levels: NDArray[np.int64],
        durations: NDArray[np.int64],
    ) -> None:
        place = _places.describer(batch.symbols, lines=False)
        changes = levels % _INDENTS << 4 | batch.kind[rows] << 1 | batch.is_return[rows]
        lookups = [
            look_up(("event", "kind", "indent"), changes, _change),
            look_up(("address", *_places.NAMES), batch.function[rows], place),
            look_up(("instructions",), durations, lambda n: (None if n == _NONE else n,)),
        ]
        if self._options.lines:
            source = partial(_places.source, batch.symbols)
            lookups.append(look_up(tuple(_places.SOURCE), batch.pc[rows], source))
        numbers: dict[str, NDArray[Any]] = {"pc": batch.pc[rows], "depth": batch.depth[rows]}
        self.is_empty = False
        self._sink.write(Table(batch.pid, batch.tid, batch.position[rows], numbers, (*lookups,)))

    def close(self) -> None:
        self._sink.close()


def _mark(change: Entry) -> bytes:
    event, kind, _ = change
    return _MARKS.get(kind) or _MARKS.get(f"{event} {kind}", b"")


def _arrow(change: Entry) -> bytes:
    event, _, indent = change
    return b"  " * int(indent) + (b"->" if event == "enter" else b"<-")


@lru_cache(CACHE_SIZE)
def _function(entry: Entry) -> bytes:
    return (_places.label(*entry[1:4]) or f"{entry[0]:#x}").encode()


def _duration(entry: Entry) -> bytes:
    return b"" if entry[0] is None else b"  (%d)" % entry[0]


def lay_out(table: Table) -> Layout:
    changes, functions, durations, *source = table.lookups
    columns = [
        table.numbers["depth"],
        changes.render(_arrow),
        functions.render(_function),
        changes.render(_mark),
        durations.render(_duration),
        *(lookup.render(lambda entry: _places.remark(*entry).encode()) for lookup in source),
    ]
    return b"%4d %b %b%b%b" + b"%b" * len(source), columns


class CallSlices:
    """Puts the tables of `Calls` on a timeline."""

    def __init__(self, timeline: Timeline, clock: Clock) -> None:
        self._timeline, self._clock = timeline, clock
        self._event = lru_cache(CACHE_SIZE)(self._encode)

    def write(self, table: Table) -> None:
        changes, functions = table.lookups[:2]
        count = len(changes.entries)

        def event(key: int) -> Entry:
            change, function = changes.entries[key % count], functions.entries[key // count]
            return (self._event(table.pid, table.tid, *change[:2], function),)

        events = look_up((), functions.numbers * count + changes.numbers, event)
        times = table.position + self._clock.to_run_time(table.pid)
        self._timeline.add_many(times, [entry[0] for entry in events.entries], events.numbers)

    def _encode(self, pid: int, tid: int, event: str, kind: str, function: Entry) -> bytes:
        if event == "leave":
            details = {} if kind == "call" else {"left_by": kind}
            return self._timeline.event(pid, tid, END, **details)
        _, _, symbol, offset = function[:4]
        name = symbol if symbol and not offset else _function(function).decode()
        return self._timeline.event(pid, tid, BEGIN, name, kind)

    def close(self) -> None:
        self._timeline.close()
