"""Compares a run with a baseline."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from replay._errors import UsageError
from replay._text import printable
from replay.counters._metrics import split
from replay.counters._values import Counts, Kind, Values

_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+)\s*%|\+(\d+\.?\d*)([kKMG]?)|0")
_FACTORS = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9}
_HIGHER_IS_BETTER = {"IPC"}
_FUNCTIONS_SHOWN = 10


class Limit(NamedTuple):
    text: str
    share: Fraction = Fraction(0)
    amount: Fraction = Fraction(0)

    def is_exceeded(self, before: float, after: float) -> bool:
        growth = Fraction(after) - Fraction(before)
        return growth > abs(Fraction(before)) * self.share + self.amount


Limits = Mapping[str | None, Limit]
"""By event; under None, that of all others."""


class Growth(NamedTuple):
    function: str
    baseline: float
    value: float


class Change(NamedTuple):
    event: str
    region: str | None
    unit: str
    kind: Kind
    baseline: float | None
    value: float | None
    limit: str | None
    regressed: bool
    functions: list[Growth]
    """Those that grew most, without what they call."""

    @property
    def percent(self) -> float | None:
        if self.baseline is None or self.value is None or (self.value and not self.baseline):
            return None
        return 100 * (self.value - self.baseline) / abs(self.baseline or 1)


def _no_regression(name: str) -> str:
    return f"a higher {name} is no regression\nlimit CPI instead"


def parse_limits(words: Iterable[str]) -> Limits:
    limits = {}
    for item in split(words):
        name, _, text = (part.strip() for part in item.rpartition("="))
        match = _AMOUNT.fullmatch(text) if len(text) < 100 else None
        if not match:
            raise UsageError(
                f"cannot understand the limit {item}\n"
                "write a share such as 2%, or for one event PAPI_L1_DCM=5% or replay:::SYSCALLS=+10"
            )
        if name in _HIGHER_IS_BETTER:
            raise UsageError(_no_regression(name))
        share, amount = Fraction(match[1] or 0) / 100, Fraction(match[2] or 0)
        limits[name or None] = Limit(text, share, amount * _FACTORS[match[3] or ""])
    return limits


def _by_function(counts: Counts, event: str) -> Counter[str]:
    """By name alone, since the two builds may have different paths. Ratios do not add up."""
    sums: Counter[str] = Counter()
    for row in counts.rows:
        value = row.events.get(event)
        if row.function and value and isinstance(value.value, int):
            sums[row.function] += value.value
    return sums


def _grown_most(counts: Counts, baseline: Counts, event: str) -> list[Growth]:
    before, after = _by_function(baseline, event), _by_function(counts, event)
    grown = (after - before).most_common(_FUNCTIONS_SHOWN) if before else []
    return [Growth(name, before[name], after[name]) for name, _ in grown]


def _pairs(
    counts: Counts, baseline: Counts, only_regions: bool
) -> Iterator[tuple[str | None, Values, Values]]:
    if not only_regions:
        yield None, counts.events, baseline.events
    earlier = {region.name: region for region in baseline.regions}
    for region in counts.regions:
        other = earlier.get(region.name)
        if other and other.calls and region.calls:
            yield region.name, region.events, other.events
        elif only_regions:
            who = "the baseline" if region.calls else "the run"
            raise UsageError(
                f"{who} never entered the region {printable(region.name)}\n"
                "it may have been inlined or renamed; a baseline in JSON needs the same --region"
            )


def compare(counts: Counts, baseline: Counts, limits: Limits, only_regions: bool) -> list[Change]:
    """The limits hold for the whole run, or with `only_regions` for each region."""
    changes = []
    for region, now, before in _pairs(counts, baseline, only_regions):
        for name, new in now.items():
            if name not in before:
                raise UsageError(f"the baseline lacks {name}\nwrite it again with -e {name}")
            if before[name].kind != new.kind:
                raise UsageError(
                    f"{name} is {new.kind} now, but {before[name].kind} in the baseline\n"
                    "write the baseline from a pinball"
                )
            is_judged = (only_regions or region is None) and name not in _HIGHER_IS_BETTER
            limit = limits.get(name, limits.get(None)) if is_judged else None
            old, regressed = before[name].value, False
            if limit and (old is None or new.value is None):
                reason = new.reason or before[name].reason
                raise UsageError(f"cannot hold {name} to a limit, for it is unavailable\n{reason}")
            if limit and old is not None and new.value is not None:
                regressed = limit.is_exceeded(old, new.value)
            explains = region is None or only_regions
            functions = _grown_most(counts, baseline, name) if explains else []
            figures = new.unit, new.kind, old, new.value, limit.text if limit else None
            changes.append(Change(name, region, *figures, regressed, functions))
    if limits and all(change.limit is None for change in changes):
        raise UsageError(_no_regression(changes[0].event))
    return changes
