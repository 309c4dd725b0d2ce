"""The plugins through which a timeline steers the engine."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Literal, NamedTuple

from pinballs import PinballError
from replay._engine import Engine
from replay._events import Access, Signal, Stop
from replay._plugin import Plugin, Scope, Trigger
from replay.debug._itinerary import READY, Itinerary, Moment

_WORD = 8
_PATIENCE = 0.1  # seconds; traps in a hot loop make a leg far longer than was planned


class Watchpoint(NamedTuple):
    address: int
    size: int
    kind: Literal["write", "read", "access"] = "write"


class Traps(NamedTuple):
    """What ends a move."""

    breakpoints: Mapping[int, Callable[[Stop], bool] | None] = MappingProxyType({})
    """By address, each with its condition if it has one."""
    watches: Sequence[Watchpoint] = ()
    signals: frozenset[int] | None = None
    """The numbers of those to stop at; None for all."""


class Hit(NamedTuple):
    position: int
    signals_passed: int
    """At that position."""
    tid: int
    watchpoint: Watchpoint | None = None
    address: int = 0
    by_kernel: bool = False


class Pilot(Plugin):
    """Suspends the engine at moments, and notes the traps that are hit on the way."""

    def __init__(self, pid: int) -> None:
        self.scope = Scope(process=pid)
        self.hits: list[Hit] = []
        self._traps = Traps()
        self._triggers: dict[int | Watchpoint, Trigger] = {}
        self._stops_at_hits = False
        self._itinerary: Itinerary | None = None
        self._reached = Moment(-1)
        self._deadline = 0.0
        self._appointment: Trigger | None = None

    def set_traps(self, traps: Traps, stops_at_hits: bool) -> None:
        self._traps, self._stops_at_hits = traps, stops_at_hits
        self.hits.clear()
        wanted: list[int | Watchpoint] = [*traps.breakpoints, *traps.watches]
        for key in self._triggers.keys() - wanted:
            self._triggers.pop(key).cancel()
        for key in (each for each in wanted if each not in self._triggers):
            if isinstance(key, Watchpoint):
                hook = partial(self._watched, key)
                trigger = self.watch(key.address, hook, size=key.size, reads=key.kind != "write")
            else:
                trigger = self.at_address(key, self._breakpoint)
            self._triggers[key] = trigger

    def travel_to_begin(self, engine: Engine, begin: Moment) -> None:
        """The engine has not yet started."""
        if begin.order == READY:
            self.at_position(begin.position, self._arrive)
        while self._reached < begin:
            self._advance(engine)

    def travel(self, engine: Engine, itinerary: Itinerary, now: Moment, goal: Moment) -> Moment:
        """Returns the next moment that is the goal, is before a signal, or follows a hit."""
        self._itinerary, self._reached = itinerary, now
        self._meet_at(goal)
        self._deadline = time.monotonic() + _PATIENCE
        self._advance(engine)
        return self._reached

    def _advance(self, engine: Engine) -> None:
        if not engine.advance():
            raise PinballError("the replay has ended before the place that the pinball leads to")

    def _meet_at(self, moment: Moment) -> None:
        """A signal suspends the engine anyway, and a trigger at its position could come first."""
        assert self._itinerary
        if self._appointment:
            self._appointment.cancel()
        signal = self._itinerary.next_signal(self._reached)
        if signal is None or moment < signal:
            self._appointment = self.at_position(moment.position, self._arrive)

    def _arrive(self, stop: Stop) -> None:
        self._reached = Moment(stop.position)
        self.end_replay()

    def _signals_passed(self, position: int) -> int:
        is_here = self._reached.position == position
        return min(self._reached.order + 1, READY) if is_here else 0

    def on_signal(self, signal: Signal) -> None:
        self._reached = Moment(signal.position, self._signals_passed(signal.position))
        self.end_replay()

    def _note(self, hit: Hit, next_position: int) -> None:
        self.hits.append(hit)
        if self._stops_at_hits or time.monotonic() > self._deadline:
            self._meet_at(Moment(next_position))
        if not self._stops_at_hits:
            del self.hits[
                :-2
            ]  # only the last one before a limit matters, which may have one itself

    def _breakpoint(self, stop: Stop) -> None:
        condition = self._traps.breakpoints[stop.registers.rip]
        if condition is None or condition(stop):
            self._note(
                Hit(stop.position, self._signals_passed(stop.position), stop.tid), stop.position
            )
        elif time.monotonic() > self._deadline:
            self._meet_at(Moment(stop.position))

    def _watched(self, watchpoint: Watchpoint, access: Access) -> None:
        if watchpoint.kind == "read" and access.is_write:
            return
        passed = self._signals_passed(access.position)
        hit = Hit(access.position, passed, access.tid, watchpoint, access.address, access.by_kernel)
        assert self._itinerary
        # An instruction that faults midway has not retired.
        is_stuck = Moment(access.position, passed) in self._itinerary.signals
        self._note(hit, access.position + (not access.by_kernel and not is_stuck))
