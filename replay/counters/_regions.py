"""The regions of a replay: functions with what they call, and stretches that the program marks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from replay._analysis._names import Names
from replay._costs._tables import CallTree
from replay._errors import UnreadableError, UsageError
from replay._events import Call, ImageEvent, Return, Stop, Thread
from replay._images import Image, Location, Symbol
from replay._plugin import Plugin, Trigger
from replay.counters._replay_set import ReplayEventSet

_MARKERS = "PAPI_hl_region", "pinball_region"
_LONGEST_NAME = 256

_Place = tuple[str, int]
"""The path of an image, and an address in its file."""


class Stays(NamedTuple):
    """Those of one thread in one region."""

    name: str
    tid: int
    calls: int
    numbers: list[int]


class Markers(Plugin):
    """Begins and ends the regions of an event set when the program calls a marker."""

    def __init__(self, events: ReplayEventSet) -> None:
        self.scope = replace(events.scope, image=None, function=None)
        self.warnings: dict[str, None] = {}
        self._events = events
        for marker in _MARKERS:
            # PAPI's own markers are long, and no part of the region.
            self.at_return(f"{marker}_begin", self._begin, missing_ok=True)
            self.at_entry(f"{marker}_end", self._end, missing_ok=True)

    def _name(self, stop: Stop, address: int) -> str | None:
        try:
            return stop.read_string(address, _LONGEST_NAME)
        except UnreadableError:
            self.warnings["a marker was left out, because its argument is no string"] = None
            return None

    def _begin(self, stop: Return) -> None:
        if (name := self._name(stop, stop.call.args[0])) is not None:
            self._events.begin(name, stop.tid)

    def _end(self, stop: Call) -> None:
        name = self._name(stop, stop.args[0])
        if name is not None and (name, stop.tid) in self._events._open:
            self._events.end(name, stop.tid)
        elif name is not None:
            self.warnings[f"the region {name} ended in a thread in which it had not begun"] = None

    def on_thread_end(self, thread: Thread) -> None:
        for name, tid in self._events._open:
            if tid == thread.tid and self.scope.length is None:
                self.warnings[f"the region {name} was still open when its thread ended"] = None

    def stays(self) -> Iterator[Stays]:
        self._events._collect()
        for (name, tid), stays in self._events._regions.items():
            values = stays.totals.values()
            names = self._events.counted_events
            numbers = [int(values[each].value or 0) if each in values else 0 for each in names]
            yield Stays(name, tid or 0, stays.calls, numbers)


def _place(location: Location) -> _Place | None:
    image = location.image
    return (image.path, location.address - image.bias) if image else None


class FunctionRegions(Plugin):
    """Picks functions from call trees. Each overload and clone of a name has a row of its own."""

    def __init__(self, names: Sequence[str], events: Sequence[str]) -> None:
        self.stays: list[Stays] = []
        self._wanted, self._events = names, events
        self._images = Names()
        self._rows: dict[_Place | None, set[str]] = {}
        self._members: dict[str, set[str]] = {}
        """For each name that was asked for, those of its rows."""
        self._indirect: dict[tuple[str, str], Trigger] = {}

    def _note_version(self, name: str, path: str, call: Call) -> None:
        """Only a call shows which version of a function such as strlen the loader has chosen."""
        place = _place(call.symbols.locate(call.registers.rip))
        if place and name not in self._rows.setdefault(place, set()):
            self._rows[place].add(name)
            self._indirect[name, path].cancel()

    def _note_symbol(self, name: str, image: Image, symbol: Symbol) -> None:
        # An alias has the best known name of its address, which is not what was asked for.
        is_alias = name.rpartition("::")[2].partition("(")[0] not in symbol.name
        row = symbol.name if re.search(r"[(.]", symbol.name) and not is_alias else name
        self._members.setdefault(name, set()).add(row)
        if symbol.kind != "ifunc":
            self._rows.setdefault((image.path, symbol.address - image.bias), set()).add(row)
        elif (name, image.path) not in self._indirect:
            hook = partial(self._note_version, name, image.path)
            self._indirect[name, image.path] = self.at_entry(name, hook, missing_ok=True)

    def on_image_load(self, event: ImageEvent) -> None:
        self._images.note_image(event.image)
        for name in self._wanted:
            for symbol in (each for each in event.image.find(name) if each.kind != "variable"):
                self._note_symbol(name, event.image, symbol)

    def add(self, tree: CallTree) -> None:
        for number, location in enumerate(tree.functions):
            for name in self._rows.get(_place(location), ()):
                numbers = [int(tree.inclusive[event][number]) for event in self._events]
                self.stays.append(Stays(name, tree.tid, int(tree.calls[number]), numbers))

    def in_order(self) -> list[Stays]:
        """That in which they were asked for."""
        rows = [row for name in self._wanted for row in sorted(self._members.get(name, ()))]
        return sorted(self.stays, key=lambda stays: (rows.index(stays.name), stays.tid))

    def never_called(self, marked: set[str]) -> list[str]:
        """Raises UsageError for a name that is neither a function's nor a marked region's."""
        called = {stays.name for stays in self.stays}
        names = [name for name in self._wanted if name not in marked]
        for name in (each for each in names if each not in self._members):
            problem = (self._images.why_unplaced(name) or "").replace("\nuse watch", "")
            raise UsageError(f"there is no region {name}: {problem}")
        return [name for name in names if not self._members[name] & called]
