"""Who freed a block, from the calls of the allocator shortly before a position."""

from typing import NamedTuple

import numpy as np

from replay._batches import CallBatch, CallKind
from replay._plugin import Plugin, Scope
from replay.debug._explain._history import History
from replay.debug._timeline import Moment

_WINDOW, _LARGEST_BLOCK, _MOST_LOOKUPS = 20_000_000, 1 << 17, 8
_FUNCTIONS = "free", "malloc", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign"
_ANYWHERE = range(2**64)


class Event(NamedTuple):
    position: int
    """Of the function's first instruction."""
    tid: int
    block: range
    """Empty if it was freed, and all of memory if an allocation's result is not known."""


class Release(NamedTuple):
    freed: Event
    reused: Event | None


class _Calls(Plugin):
    call_values = True

    def __init__(self, history: History, start: int, end: int) -> None:
        self.scope = Scope(process=history.pid, start=start, length=end - start)
        self.events: list[Event] = []
        self._names = {
            symbol.address: name
            for name in _FUNCTIONS
            for symbol in history.symbols.find(name)
            if symbol.kind == "function"
        }
        self._addresses = np.array(list(self._names), np.uint64)
        self._open: dict[tuple[int, int], tuple[int, int, int]] = {}

    def on_calls(self, batch: CallBatch) -> None:
        rows = np.isin(batch.function, self._addresses) & (batch.kind != CallKind.CUT)
        names = "function", "is_return", "kind", "depth", "position", "arg0", "arg1", "result"
        columns = (getattr(batch, name)[rows].tolist() for name in names)
        for function, is_return, kind, depth, position, *values in zip(*columns, strict=True):
            name, key = self._names[function], (batch.tid, depth)
            if name == "free":
                if not is_return and values[0]:
                    self.events.append(Event(position, batch.tid, range(values[0], values[0])))
            elif not is_return:
                self._open[key] = position, values[0], values[1]
            elif entry := self._open.pop(key, None):
                is_known = kind == CallKind.CALL and name != "posix_memalign"
                self._allocated(name, batch.tid, *entry, values[2] if is_known else None)

    def _allocated(
        self, name: str, tid: int, position: int, first: int, second: int, result: int | None
    ) -> None:
        size = {"malloc": first, "calloc": first * second}.get(name, second)
        if name == "realloc" and first and result not in (first, None):
            self.events.append(Event(position, tid, range(first, first)))
        block = _ANYWHERE if result is None else range(result, result + max(size, 1))
        self.events.append(Event(position, tid, block))


def _events(history: History, end: int) -> list[Event]:
    start = max(end - _WINDOW, history.begin.position)
    calls = _Calls(history, start, end)
    history.observe([calls], start, min(Moment(end), history.end))
    return calls.events


def _size_when_freed(history: History, event: Event) -> int:
    """glibc keeps it just before the block."""
    history.before(event.position)
    return ((history.read_int(event.block.start - 8) or 0) & ~7) - 8


def last_release(history: History, address: int, position: int) -> Release | None:
    """The last time before the position that a block around the address was freed."""
    events = _events(history, position)
    sizes: dict[int, int] = {}
    freed_sizes = {}
    for event in events:
        if event.block:
            sizes[event.block.start] = event.block.stop - event.block.start
        else:
            freed_sizes[event] = sizes.pop(event.block.start, None)
    reused, lookups = None, 0
    for event in reversed(events):
        if event.block is _ANYWHERE or (reused and address in event.block):
            break
        if address in event.block:
            reused = event
        elif not event.block and 0 <= address - event.block.start < _LARGEST_BLOCK:
            size = freed_sizes[event]
            if size is None and (lookups := lookups + 1) <= _MOST_LOOKUPS:
                size = _size_when_freed(history, event)
            if address < event.block.start + (size or 0):
                return Release(event, reused)
    return None


def first_of_two_releases(history: History, tid: int, position: int) -> Event | None:
    """If the thread's last call of the allocator frees a block that is free."""
    events = _events(history, position)
    last = next((event for event in reversed(events) if event.tid == tid), None)
    if last is None or last.block:
        return None
    for event in reversed(events[: events.index(last)]):
        if last.block.start in event.block:
            break
        if event.block.start == last.block.start:
            return event
    return None
