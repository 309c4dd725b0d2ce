"""Markers for legs that run side by side.

Code cannot be patched while other threads run it. So each thread runs to a late, rare marker that
is in place for all of them, with a counter of its own, and does the short rest of its leg alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replay._elfie._course import Leg
from replay._elfie._loops import final_loop
from replay._elfie._route import Marker, Spin, last_marker
from replay._elfie._sites import Site, Surroundings
from replay._elfie._survey import NEVER, Usage, Use
from replay._elfie._trampolines import cost_of_pass
from replay._elfie._x86 import JUMP_BYTES

_CANDIDATES = 32
_WORTH_OF_PASS = 16  # in instructions that run alone instead


class Errands(NamedTuple):
    legs: list[Leg]
    firsts: list[Marker | Spin]
    lasts: list[Marker | None]
    cost: int
    """The instructions that the shared markers add."""


def _together(legs: Sequence[Leg], usages: Sequence[Usage]) -> Usage:
    every = np.concatenate([each.rows for each in usages])
    starts = np.repeat([leg.start for leg in legs], [len(each.rows) for each in usages])
    _, firsts, places = np.unique(every["number"], return_index=True, return_inverse=True)
    rows = every[firsts]
    rows["count"], rows["entered"] = 0, NEVER
    np.add.at(rows["count"], places, every["count"])
    rows["entered"][places[every["entered"] >= starts]] = 0
    accesses = {page: lasts for each in usages for page, lasts in each.accesses.items()}
    return Usage(rows[np.argsort(rows["pc"])], usages[0].instructions, accesses)


def _bytes_of(site: Site) -> set[int]:
    end = max(site.moved[-1].end, site.address + min(site.room, JUMP_BYTES))
    springboard = range(site.springboard, site.springboard + JUMP_BYTES) if site.springboard else ()
    return {*range(site.address, end), *springboard}


class _Chooser:
    def __init__(self, together: Usage, reserved: set[int]) -> None:
        self.cost = 0
        self._together, self._reserved = together, reserved
        self._sites: dict[int, Site] = {}
        self._taken: set[int] = set()

    def _candidates(self, leg: Leg, usage: Usage) -> Iterator[tuple[Use, int]]:
        """With their runs in all the legs."""
        rows, shared = usage.rows, self._together.rows
        runs = shared["count"][np.searchsorted(shared["pc"], rows["pc"])]
        runs[np.isin(rows["pc"], list(self._sites))] = 0
        for index in np.argsort(_WORTH_OF_PASS * runs + leg.end - rows["last"])[:_CANDIDATES]:
            yield usage.use(index), int(runs[index])

    def _site_at(self, pc: int) -> Site | None:
        if pc in self._sites:
            return self._sites[pc]
        site = Surroundings(self._together, pc, 0, self._reserved | self._taken).for_counter(None)
        return site if site and not (site.is_trap or _bytes_of(site) & self._taken) else None

    def hops(self, leg: Leg, usage: Usage) -> tuple[Marker | Spin, Marker | None] | None:
        loop = final_loop(leg, usage)
        if loop and loop.since == leg.start:
            return Spin(loop, leg.end - leg.start), None
        for use, runs in self._candidates(leg, usage):
            site = self._site_at(use.pc)
            last = last_marker(leg, usage, use, self._reserved) if site else None
            if site and last and not last.site.is_trap:
                self.cost += runs * cost_of_pass(site)
                self._sites[use.pc] = site
                self._taken |= _bytes_of(site)
                return Marker(site, use.runs - 1, use.pc, use.last, True), last
        return None


def errands_of(
    legs: list[Leg], usages: dict[Leg, Usage], reserved: set[int]
) -> Iterator[Errands | Leg]:
    """The legs are independent, and in the recorded order. Some may have to run alone."""
    chooser = _Chooser(_together(legs, [usages[leg] for leg in legs]), reserved)
    found = {
        leg: hops for leg in legs if len(legs) > 1 and (hops := chooser.hops(leg, usages[leg]))
    }
    if len(found) > 1:
        firsts, lasts = zip(*found.values(), strict=True)
        yield Errands(list(found), list(firsts), list(lasts), chooser.cost)
    yield from (leg for leg in legs if len(found) < 2 or leg not in found)
