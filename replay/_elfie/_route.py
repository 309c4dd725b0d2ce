"""Chooses how a thread is stopped at the very end of a leg, at little cost.

A marker is an instruction and a count. The first marker is a rare instruction, whose last run
comes late. Only when that is reached does the one at the end, which may be hot, go into the code.
"""

import math
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from replay._elfie._course import Leg, UnreproducibleError
from replay._elfie._loops import Loop, final_loop
from replay._elfie._sites import Site, Surroundings
from replay._elfie._survey import Usage, Use
from replay._elfie._trampolines import cost_of_pass, cost_of_spin
from replay._elfie._x86 import is_plain

_COST_OF_HOP, _COST_OF_TRAP = 400, 100_000
_LEAST_PASS, _CANDIDATES, _MOST_STEPS, _FAIR_SHARE = 3, 48, 16, 0.02


class Marker(NamedTuple):
    site: Site
    passes: int
    """How often the thread goes by before it stops."""
    pc: int
    position: int
    is_counted: bool


class Spin(NamedTuple):
    """These instructions run in an unrolled copy of the loop."""

    loop: Loop
    instructions: int


class Step(NamedTuple):
    """The last instructions run in a trampoline, so that the code after them needs no patch."""

    uses: tuple[Use, ...]


Hop = Marker | Spin | Step


def _cost(route: list[Hop]) -> float:
    total = _COST_OF_HOP * len(route)
    for hop in route:
        if isinstance(hop, Spin):
            total += cost_of_spin(hop.instructions)
        elif isinstance(hop, Marker):
            total += (hop.passes + 1) * (cost_of_pass(hop.site) + _COST_OF_TRAP * hop.site.is_trap)
    return total


class _Router:
    def __init__(self, leg: Leg, usage: Usage, pc: int, reserved: Container[int]) -> None:
        self._leg, self._usage, self._pc, self._reserved = leg, usage, pc, reserved
        self._is_replaced = leg.next_pc is None
        own = usage.between(pc, pc + 1, leg.start)
        self._hits = 0 if self._is_replaced else sum(use.runs for use in own)
        self._best: list[Hop] = []
        self._least = math.inf

    def _counter(
        self, pc: int, passes: int, position: int, after: Use | None = None
    ) -> Marker | None:
        since = after.last if after else self._leg.start
        around = Surroundings(self._usage, pc, since, self._reserved)
        site = around.for_counter(after.pc if after else None)
        return Marker(site, passes, pc, position, True) if site else None

    def last_marker(self, after: Use | None) -> Marker | None:
        if passes := self._hits - (after.hits if after else 0):
            return self._counter(self._pc, passes, self._leg.end, after)
        since = after.last if after else self._leg.start
        around = Surroundings(self._usage, self._pc, since, self._reserved)
        site = around.for_replacement() if self._is_replaced else around.for_first_arrival()
        if site and after and any(after.pc == use.end for use in site.moved):
            return None
        return Marker(site, 0, self._pc, self._leg.end, False) if site else None

    def _spin(self, loop: Loop, after: Use | None) -> list[Hop | None]:
        if loop.since == self._leg.start:
            return [Spin(loop, self._leg.end - loop.since)]
        rounds = (self._leg.end - loop.since) // len(loop.body)
        spin = Spin(loop, rounds * len(loop.body))
        passes = self._hits - rounds - (after.hits if after else 0)
        return [self._counter(self._pc, passes, self._leg.end - spin.instructions, after), spin]

    def _last_steps(self) -> Iterator[tuple[Marker | None, Step]]:
        end, lasts = self._leg.end - self._is_replaced, self._usage.rows["last"]
        uses: tuple[Use, ...] = ()
        for position in range(end - 1, end - 1 - _MOST_STEPS, -1):
            found = [self._usage.use(n) for n in np.flatnonzero(lasts == position).tolist()]
            if not (found and is_plain(use := found[0])):
                return
            uses = use, *uses
            yield self._counter(use.pc, use.runs - 1, use.last), Step(uses)

    def _first_markers(self, before: int, spared: int) -> Iterator[tuple[Use, int]]:
        """The most promising first, each with the least that it can cost."""
        rows = self._usage.rows
        passes = rows["count"] + np.maximum(self._hits - spared - rows["hits"], 0)
        # One that runs before the end's own code is written is of no use.
        written = max(map(self._usage.last_access, range(self._pc, self._pc + 2)))
        usable = np.flatnonzero((rows["last"] < before) & (rows["last"] > written))
        order = usable[np.lexsort((-rows["last"][usable], passes[usable]))]
        latest = usable[np.argsort(-rows["last"][usable])]
        for index in dict.fromkeys([*order[:_CANDIDATES].tolist(), *latest[:_CANDIDATES].tolist()]):
            yield self._usage.use(index), 2 * _COST_OF_HOP + _LEAST_PASS * int(passes[index])

    def _offer(self, *hops: Hop | None) -> None:
        route = [hop for hop in hops if hop]
        if len(route) == len(hops) and (cost := _cost(route)) < self._least:
            self._best, self._least = route, cost

    def choose(self) -> list[Hop]:
        leg = self._leg
        self._offer(self.last_marker(None))
        for use, cost in self._first_markers(leg.end, 0):
            if cost < 0.9 * self._least and (last := self.last_marker(use)):
                self._offer(self._counter(use.pc, use.runs - 1, use.last), last)
        if self._least >= _COST_OF_TRAP:
            for hops in self._last_steps():
                self._offer(*hops)
        is_costly = self._least > _FAIR_SHARE * (leg.end - leg.start) + 4 * _COST_OF_HOP
        if is_costly and (loop := final_loop(leg, self._usage)):
            self._offer(*self._spin(loop, None))
            for use, cost in self._first_markers(
                loop.since, (leg.end - loop.since) // len(loop.body)
            ):
                if cost < 0.9 * self._least:
                    first = self._counter(use.pc, use.runs - 1, use.last)
                    self._offer(first, *self._spin(loop, use))
        if not self._best:
            reason = f"it reads or rewrites its code at {self._pc:#x}, where it must be stopped"
            raise UnreproducibleError(leg.end - 1, reason)
        return self._best


def last_marker(leg: Leg, usage: Usage, after: Use, reserved: Container[int]) -> Marker | None:
    """For a thread that stands before the last run of `after`."""
    assert leg.next_pc is not None
    return _Router(leg, usage, leg.next_pc, reserved).last_marker(after)


def route_of(leg: Leg, usage: Usage, pc: int, reserved: Container[int]) -> list[Hop]:
    """`pc` is where the leg stops, and `reserved` has bytes that other patches need."""
    return _Router(leg, usage, pc, reserved).choose()
