"""Adds regions and warm-up until the error in CPI is within a target.

The error has two parts, and each gets half of the target. That of the choice of regions is known
for any choice after the first replay. That of the cold starts takes a replay for each try.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from replay._simpoint._phases import Point
from replay._simpoint._validation import Trial, Validator

Choose = Callable[[int], Sequence[Point]]

MOST_REGIONS = 200
_MOST_ROUNDS = 5
_WARMUP_GROWTH, _WARMUPS_AT_ONCE = 4, 2


class Attempt(NamedTuple):
    trial: Trial
    k: int | None
    """None for the points with which the search began."""


def _larger(k: int, most: int) -> Iterator[int]:
    while k < most:
        k = min(k + max(k // 8, 1), most)
        yield k


class Search:
    def __init__(self, validator: Validator, choose: Choose, target: float, warmup: bool) -> None:
        """`warmup` says whether that may grow."""
        self._validator, self._choose, self._target = validator, choose, target
        self._may_warm = warmup

    def _is_worthwhile(self, points: Sequence[Point], warmup: int) -> bool:
        return self._validator.used(points, warmup) <= self._validator.profile.instructions

    def _more_regions(self, now: Attempt, share: float) -> tuple[int | None, Sequence[Point]]:
        """The fewest whose own error is within `share`, or else the best."""
        k, points, least = now.k, now.trial.points, abs(now.trial.sampling_error)
        most = min(len(self._validator.profile.work), MOST_REGIONS)
        for larger in _larger(k or len(points), most):
            if least <= share:
                break
            others = self._choose(larger)
            if not self._is_worthwhile(others, now.trial.warmup):
                break
            if (error := abs(self._validator.sampling_error(others))) < least:
                k, points, least = larger, others, error
        return k, points

    def _longer_warmups(self, points: Sequence[Point], warmup: int) -> list[int]:
        profile = self._validator.profile
        first = profile.interval if profile.is_looped else -(-profile.interval // _WARMUP_GROWTH)
        first = max(first, warmup * _WARMUP_GROWTH)
        longer = [first * _WARMUP_GROWTH**step for step in range(_WARMUPS_AT_ONCE)]
        if not self._is_worthwhile(points, first):
            longer = [warmup * factor for factor in range(2, _WARMUP_GROWTH)]
        used = self._validator.used
        return [
            each
            for each in longer
            if self._is_worthwhile(points, each) and used(points, each) > used(points, warmup)
        ]

    def _round(self, now: Attempt) -> list[Attempt]:
        trial, half = now.trial, self._target / 2
        is_cold = abs(trial.warmup_error) > half
        # Where the warm-up cannot change, the regions must make do with what it leaves.
        left = self._target - abs(trial.warmup_error)
        k, points = self._more_regions(
            now, left if 0 < left < half and not self._may_warm else half
        )
        warmups = self._longer_warmups(points, trial.warmup) if is_cold and self._may_warm else []
        if not warmups and k != now.k:
            warmups = [trial.warmup]
        return [Attempt(each, k) for each in self._validator.trials(points, warmups)]

    def run(self, first: Trial) -> Attempt:
        """The first attempt that is within the target, or else the nearest."""
        attempts = [Attempt(first, None)]
        for _ in range(_MOST_ROUNDS):
            if any(abs(each.trial.error) <= self._target for each in attempts):
                break
            if not (further := self._round(attempts[-1])):
                break
            attempts += further
        return min(attempts, key=lambda each: max(abs(each.trial.error), self._target))
