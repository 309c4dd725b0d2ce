"""The intervals of a run, from a pinball or a vector file."""

import math
from dataclasses import dataclass

import numpy as np

from pinballs import ProcessInfo
from replay._report._intervals import round_width
from replay._simpoint._kmeans import Floats
from replay._simpoint._phases import is_level
from replay._simpoint._profile import Numbers, Profile, Span
from replay._simpoint._rows import Rows

_SHORTEST, _LONGEST = 10**6, 10**8
_OVERSHOOT = 0.001
_FURTHEST = 2**62


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    title: str
    rows: Rows
    by_length: bool
    interval: int | None
    """None if nothing tells it."""
    bounds: Numbers
    """The position at which each interval starts, and the end of the last."""
    process: ProcessInfo | None = None
    profile: Profile | None = None
    share: float = 1.0
    """Of the whole run, if this is a region."""

    def window(self, index: int, warmup: int) -> Span:
        if self.profile:
            return self.profile.window(index, warmup)
        start, end = self.bounds[index : index + 2].tolist()
        return Span(start, end - start, min(warmup, start))


def suitable_interval(instructions: int) -> int:
    """A longer run gets both more intervals, for a better choice, and longer ones, for speed."""
    fitting = round_width(instructions, math.isqrt(instructions) // 100 or 1)
    return min(max(fitting, _SHORTEST), _LONGEST)


def apparent_interval(sums: Floats) -> int | None:
    """The roundest number that the vectors add up to, if they agree."""
    filled = sums[sums > 0]
    usual = float(filled[: max(len(filled) - 1, 1)].mean())
    if not is_level(sums) or usual < 1:
        return None
    if (filled[:-1] == usual).all():
        return round(usual)
    nearby = (round(round(usual), -digits) for digits in range(18, -1, -1))
    return next((n for n in nearby if abs(n - usual) <= _OVERSHOOT * usual), round(usual))


def bounds_of(sums: Floats, interval: int | None) -> Numbers | None:
    """By the sums alone if there is no interval. None if no position can be that large."""
    lengths = sums if interval is None else np.full(len(sums), float(interval))
    if lengths.sum() >= _FURTHEST:
        return None
    bounds = np.zeros(len(sums) + 1, np.int64)
    bounds[1:] = np.ceil(lengths)
    if interval and is_level(sums) and 0 < sums[-1] < sums[:-1].max(initial=0) * (1 - _OVERSHOOT):
        bounds[-1] = np.ceil(interval * sums[-1] / sums[:-1].max())
    return np.cumsum(bounds, out=bounds)
