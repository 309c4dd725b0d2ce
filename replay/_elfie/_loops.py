"""A tight loop at the end of a leg, in which a counter would cost as much as the loop itself."""

from typing import NamedTuple

import numpy as np

from replay._elfie._course import Leg
from replay._elfie._survey import Usage, Use
from replay._elfie._x86 import decoded, falls_through, is_direct_branch, is_plain, shows_host

_LONGEST_BODY = 64


class Loop(NamedTuple):
    body: tuple[Use, ...]
    """In the order in which it runs, ending where the leg does."""
    since: int
    """From this position on nothing else runs."""


def _has_one_way(body: list[Use]) -> bool:
    """Whether a thread that stays in these instructions can only go round them in order."""
    inside = {use.pc for use in body}
    for use, following in zip(body, [*body[1:], body[0]], strict=True):
        ways = {use.end} if falls_through(use) else set()
        if is_direct_branch(use):
            ways.add(decoded(use).near_branch_target)
        elif not is_plain(use) or shows_host(use):
            return False
        if ways & inside != {following.pc}:
            return False
    return True


def final_loop(leg: Leg, usage: Usage) -> Loop | None:
    latest = [usage.use(n) for n in np.argsort(-usage.rows["last"])[: _LONGEST_BODY + 1].tolist()]
    size = next((n + 1 for n, use in enumerate(latest) if use.pc == leg.next_pc), 0)
    body = latest[:size][::-1]
    if not 0 < size <= _LONGEST_BODY or body[0].last != leg.end - size or not _has_one_way(body):
        return None
    since = latest[size].last + 1 if size < len(latest) else leg.start
    is_data = any(usage.last_access(n) >= leg.start for use in body for n in range(use.pc, use.end))
    return None if is_data else Loop(tuple(body), since)
