"""Reorders a region so that long legs run side by side, with the same result.

An event may overtake only those of other threads, and only if neither writes a byte that the other
touches. Nothing overtakes a change of mappings or code, a new thread, or the end of the warm-up.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pinballs import records, steps
from replay._elfie._course import Change, Course, Event, Leg
from replay._elfie._errands import Errands, errands_of
from replay._elfie._footprints import SHORTEST_ERRAND, Footprint, Spans
from replay._elfie._script import MOST_COUNTERS
from replay._elfie._survey import Survey
from replay._elfie._x86 import shows_host, uses_gs
from replay._regions._pages import Ranges

_LOOKAHEAD_PER_THREAD = 16
_GS_BASE = steps.REGISTERS.index("gs_base")


class _Unit(NamedTuple):
    event: Event
    tid: int | None = None
    footprint: Footprint = Footprint()
    is_fence: bool = False
    is_errand: bool = False

    def depends_on(self, earlier: "list[_Unit]") -> bool:
        if self.tid is not None and any(each.tid == self.tid for each in earlier):
            return True
        return any(self.footprint.conflicts_with(each.footprint) for each in earlier)


def _needs_gs(course: Course, survey: Survey) -> bool:
    whole = survey.whole()
    changes = (each.step for each in course.events if isinstance(each, Change))
    is_set = any(
        isinstance(each, steps.Registers) and each.values.get(_GS_BASE) for each in changes
    )
    return is_set or any(uses_gs(whole.use(index)) for index in range(len(whole.rows)))


def _units(
    course: Course, survey: Survey, footprints: dict[Leg, Footprint], code_pages: Ranges
) -> Iterator[_Unit]:
    whole, code = survey.whole(), Spans.of_pairs(code_pages.within(0, 1 << 64))
    # Their trampolines are not for several threads at once.
    rewritten = [use.pc for use in map(whole.use, range(len(whole.rows))) if shows_host(use)]
    for event in course.events:
        if isinstance(event, Leg):
            is_fence = footprints[event].writes.meets(code)
            is_long = event.next_pc is not None and event.end - event.start >= SHORTEST_ERRAND
            is_errand = is_long and not np.isin(survey.usages[event].rows["pc"], rewritten).any()
            yield _Unit(event, event.tid, footprints[event], is_fence, is_errand and not is_fence)
        elif isinstance(event, steps.Write):
            written = Spans.of_pairs([(event.address, event.address + len(event.data))])
            yield _Unit(event, None, Footprint(writes=written), written.meets(code))
        elif isinstance(event, Change | records.ThreadEnd):
            yield _Unit(event, event.tid)
        else:
            yield _Unit(event, is_fence=True)


def overlapped(
    course: Course,
    survey: Survey,
    footprints: dict[Leg, Footprint],
    code_pages: Ranges,
    reserved: set[int],
) -> Iterator[Event | Errands]:
    if _needs_gs(course, survey):  # errands take it for their own
        yield from course.events
        return
    waiting = deque(_units(course, survey, footprints, code_pages))
    lookahead = _LOOKAHEAD_PER_THREAD * len({leg.tid for leg in course.legs})
    while waiting:
        first = waiting.popleft()
        if not first.is_errand:
            yield first.event
            continue
        group, passed = [first], list[_Unit]()
        while waiting and not waiting[0].is_fence:
            if len(passed) == lookahead or len(group) == MOST_COUNTERS - 1:
                break
            unit = waiting.popleft()
            if unit.depends_on(group + passed):
                passed.append(unit)
            elif unit.is_errand:
                group.append(unit)
            else:
                yield unit.event
        waiting.extendleft(reversed(passed))
        legs = [each.event for each in group if isinstance(each.event, Leg)]
        yield from errands_of(legs, survey.usages, reserved)
