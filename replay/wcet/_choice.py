"""Chooses the threshold or the block size, fits the tail, and judges the fit."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from replay._errors import UsageError
from replay._text import counted
from replay.wcet import _maxima, _peaks
from replay.wcet._agreement import Agreement, agreement, outliers
from replay.wcet._checks import LEVEL, not_made
from replay.wcet._results import Check, Fit, Floats, Method
from replay.wcet._tails import Tail

_FEWEST_POINTS, _FEWEST_VALUES = 10, 8
_LARGEST_TIE = 0.5
_TOO_HEAVY = 0.025  # as for the coefficient of variation
_CONTENT = 0.05  # a p-value at which no higher threshold is tried


class Choice(NamedTuple):
    tail: Tail | None
    check: Check
    is_coarse: bool = False


def _is_coarse(points: Floats) -> bool:
    ties = np.unique(points, return_counts=True)[1]
    if len(ties) < _FEWEST_VALUES or ties.max() > _LARGEST_TIE * len(points):
        return True
    # A pile at the top is a cap, such as a time-out or the longest path. One at the bottom is the
    # usual path, on which the likelihood has no limit.
    is_capped = ties[-1] > max(3, ties[-_FEWEST_VALUES:-1].sum())
    return bool(is_capped or ties[0] > max(3, ties[1:_FEWEST_VALUES].sum(), len(points) / 5))


def _thresholds(ascending: Floats) -> Iterator[float]:
    peaks = _peaks.usual_peaks(len(ascending))
    while True:
        yield _peaks.threshold_for(ascending, peaks)
        if (peaks := peaks * 2 // 3) < _peaks.FEWEST_PEAKS:
            return


def _block_sizes(count: int) -> Iterator[int]:
    size = _maxima.usual_block_size(count)
    while True:
        yield size
        if count // (size := size * 2) < _maxima.FEWEST_BLOCKS:
            return


def _first_good(tails: Iterable[Tail]) -> tuple[Tail, Agreement] | None:
    tried = []
    for tail in tails:
        tried.append((tail, agreement(tail)))
        if tried[-1][1].p_value >= _CONTENT:
            return tried[-1]
    # The fewer the points, the less a test can see, so the best p-value would flatter.
    return tried[0] if tried else None


def _judged(tail: Tail, found: Agreement, advice: str) -> Check:
    points = f"{tail.fit.points:,} {'maxima' if tail.fit.block_size else 'peaks'}"
    if found.p_value >= LEVEL:
        return Check(True, found.statistic, found.p_value, f"the curve follows the {points}")
    advice = f"The tail has steps or several modes, so the curve says little beyond it. {advice}"
    return Check(False, found.statistic, found.p_value, f"the curve misses the {points}", advice)


def _of_outliers(ascending: Floats, tail: Tail | None) -> Check | None:
    threshold = next(_thresholds(ascending))
    if _is_coarse(ascending[ascending > threshold]):
        return None
    if not tail or tail.fit.block_size or tail.fit.location != threshold:
        tail = _peaks.pareto(ascending, threshold)
    count, p_value = outliers(ascending, tail)
    if p_value >= LEVEL / 4:  # the fit to the others makes it a little too small
        return None
    who = "the slowest sample lies" if count == 1 else f"the slowest {count} samples lie"
    advice = (
        "There is a cause that the others lack, such as a cold start or a preemption, and it is too"
        " rare to be modelled. Remove the cause, or measure until it has recurred often."
    )
    return Check(False, count, p_value, f"{who} far beyond the tail of the others", advice)


def _by_variation(ascending: Floats, tail: Tail) -> Check:
    found, allowed = _peaks.variation(ascending)
    size = min(tail.fit.points, len(found))
    breaches = np.flatnonzero(found[9:size] > allowed[9:size]) + 9
    if not len(breaches):
        excesses = tail.points - tail.fit.location
        finding = f"the {tail.fit.points:,} peaks vary no more than an exponential's"
        return Check(True, float(excesses.std() / excesses.mean()), None, finding)
    advice = "An exponential would understate this tail. Measure more runs, or use --method gpd."
    finding = f"the top {breaches[0] + 1:,} samples vary more than an exponential's"
    return Check(False, float(found[breaches[0]]), None, finding, advice)


def _of_weight(values: Floats, gumbel: Fit) -> Check | None:
    """A test of agreement seldom sees a heavier tail, which is what makes this bound too low."""
    general = _maxima.extreme(values, gumbel.block_size or 1, True).fit
    gain = max(0.0, gumbel.negative_log_likelihood - general.negative_log_likelihood)
    p_value = math.erfc(math.copysign(math.sqrt(gain), general.shape)) / 2
    if p_value >= _TOO_HEAVY:
        return None
    finding = f"the maxima have a shape of {general.shape:.2f}, and Gumbel's is 0"
    advice = "Gumbel's distribution would understate this tail. Use --method gev."
    return Check(False, general.shape, p_value, finding, advice)


def _over_threshold(ascending: Floats, method: Method, threshold: float | None) -> Choice | None:
    if threshold is not None:
        thresholds = [threshold]
        if (peaks := int((ascending > threshold).sum())) < _FEWEST_POINTS:
            raise UsageError(
                f"the threshold {threshold:g} leaves {counted(peaks, 'sample')}, too few to fit\n"
                f"choose one below {ascending[-_FEWEST_POINTS]:g}, or leave the choice to pinball"
            )
    elif method == "cv":
        thresholds = [_peaks.threshold_for(ascending, _peaks.peaks_by_variation(ascending))]
    else:
        thresholds = list(dict.fromkeys(_thresholds(ascending)))
    usable = (each for each in thresholds if not _is_coarse(ascending[ascending > each]))
    if method == "cv":
        tails = [_peaks.exponential(_peaks.pareto(ascending, each)) for each in usable]
        return Choice(tails[0], _by_variation(ascending, tails[0])) if tails else None
    if not (best := _first_good(_peaks.pareto(ascending, each) for each in usable)):
        return None
    advice = "Measure more runs, analyse each mode apart, or try another --threshold."
    tail = _peaks.simplest(best[0]) if method == "auto" else best[0]
    return Choice(tail, _judged(*best, advice))


def _in_blocks(values: Floats, method: Method, block_size: int | None) -> Choice | None:
    if block_size and len(values) // block_size < _FEWEST_POINTS:
        raise UsageError(
            f"blocks of {block_size:,} leave fewer than {_FEWEST_POINTS} maxima, too few to fit\n"
            f"choose at most {len(values) // _FEWEST_POINTS:,}, or leave the choice to pinball"
        )
    sizes = [block_size] if block_size else _block_sizes(len(values))
    usable = (size for size in sizes if not _is_coarse(_maxima.maxima_of(values, size)))
    if not (best := _first_good(_maxima.extreme(values, size, method == "gev") for size in usable)):
        return None
    other = "--method gev" if method == "gumbel" else "another --block-size"
    check = _judged(*best, f"Measure more runs, or try {other}.")
    if method == "gumbel" and check.passed:
        check = _of_weight(values, best[0].fit) or check
    return Choice(best[0], check)


def choose(
    values: Floats,
    ascending: Floats,
    method: Method,
    threshold: float | None,
    block_size: int | None,
) -> Choice:
    if len(values) < 3 * _FEWEST_POINTS:
        return Choice(None, not_made("too few samples for a curve"))
    if ascending[0] == ascending[-1]:
        return Choice(None, not_made("all samples are equal, so there is no curve"), True)
    if method in ("gev", "gumbel"):
        choice = _in_blocks(values, method, block_size)
    else:
        choice = _over_threshold(ascending, method, threshold)
    if choice is None:
        return Choice(None, not_made("the samples are too coarse for a curve"), True)
    return choice._replace(check=_of_outliers(ascending, choice.tail) or choice.check)
