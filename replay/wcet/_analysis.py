"""From samples to a verdict and bounds."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from replay._errors import UsageError
from replay._text import counted
from replay.wcet._checks import check_series, enough, not_made
from replay.wcet._choice import Choice, choose
from replay.wcet._options import PROBABILITIES, check_options
from replay.wcet._peaks import usual_peaks
from replay.wcet._results import Analysis, Bound, Check, Floats, Method, Samples
from replay.wcet._tails import Tail
from replay.wcet._words import chance

_LARGEST = 1e150
_HEAVY_SHAPE, _WIDE = 0.3, 10


def observed(ascending: Floats, probability: float) -> float:
    """The quantile of the samples, rounded up to one of them."""
    return float(ascending[-1 - int(probability * (len(ascending) - 1))])


def _observed_limit(ascending: Floats, probability: float, confidence: float) -> float | None:
    """The sample that lies above the true quantile with this confidence, whatever the curve."""
    count = len(ascending)
    above = np.arange(min(count, int(probability * count) + 1))
    rank = int(np.count_nonzero(bdtr(above, count, probability) <= 1 - confidence))
    return float(ascending[-rank]) if rank else None


def bound_at(ascending: Floats, tail: Tail | None, probability: float, confidence: float) -> Bound:
    seen = observed(ascending, probability)
    if tail is None or probability >= tail.reach:
        return Bound(probability, seen, _observed_limit(ascending, probability, confidence), None)
    fitted = float(tail.quantile(probability))
    value = max(fitted, seen)
    return Bound(probability, value, max(value, *tail.limits(probability, [confidence])), fitted)


def _resolution(ascending: Floats, choice: Choice, bounds: list[Bound], confidence: float) -> Check:
    count = len(ascending)
    if not choice.is_coarse:
        return (
            Check(True, None, None, "fine enough") if choice.tail else not_made("too few samples")
        )
    top = ascending[np.searchsorted(ascending, ascending[-usual_peaks(count)]) :]
    distinct, at_most = len(np.unique(top)), int((top == top[-1]).sum())
    if len(top) == count and distinct == 1:
        finding = "all samples are equal"
    else:
        finding = f"the slowest {len(top):,} take {counted(distinct, 'value')}"
        finding += f", and {at_most:,} the highest" * (distinct > 1 and at_most > 1)
    if all(bound.upper is not None for bound in bounds):
        return Check(True, distinct, None, f"{finding}; the bounds need no curve")
    unseen = -math.expm1(math.log1p(-confidence) / count)
    advice = (
        "No curve can be fitted to that. The samples show only that the slowest is exceeded with a"
        f" probability below {unseen:.2g}. It is the worst case if the inputs took the longest"
        " path. If not, vary them more, or measure in finer units, such as cycles."
    )
    return Check(False, distinct, None, finding, advice)


def _notes(values: Floats, tail: Tail | None, bounds: list[Bound]) -> Iterator[str]:
    if len(values) >= 50 and values[0] > values[1:].max():
        yield "The first sample is the slowest. If cold starts do not count, use --skip 1."
    if values.min() < 0:
        yield "Some samples are negative, which no duration is."
    if tail and tail.fit.shape > _HEAVY_SHAPE:
        yield "The tail is heavy, so the bounds grow fast. That is often interference from outside."
    wide = [b.probability for b in bounds if b.upper and 0 < _WIDE * b.value < b.upper]
    if tail and wide:
        yield (
            f"From {chance(max(wide))} on, the limit is over {_WIDE} times the bound: the samples"
            " say little that far out. More of them narrow it."
        )


def _checked(samples: Samples | ArrayLike) -> tuple[Samples, Floats]:
    values = np.asarray(samples.values if isinstance(samples, Samples) else samples, np.float64)
    if values.ndim != 1 or not len(values):
        raise UsageError("the samples must be one series with at least one number")
    for place in np.flatnonzero(~(np.abs(values) < _LARGEST))[:1]:
        raise UsageError(f"sample {place + 1:,} is {values[place]:g}, which cannot be analysed")
    return samples if isinstance(samples, Samples) else Samples(values), values


def analyse(
    samples: Samples | ArrayLike,
    probabilities: Sequence[float] = PROBABILITIES,
    *,
    confidence: float = 0.95,
    method: Method = "auto",
    threshold: float | None = None,
    block_size: int | None = None,
) -> Analysis:
    """Checks samples that are in the order of measurement, and bounds a further one.

    The same samples always give the same result. Raises UsageError for impossible arguments.
    """
    method = check_options(probabilities, confidence, method, threshold, block_size)
    samples, values = _checked(samples)
    ascending = np.sort(values)
    choice = choose(values, ascending, method, threshold, block_size)
    bounds = [bound_at(ascending, choice.tail, float(each), confidence) for each in probabilities]
    tests = {
        "samples": enough(len(values)),
        "resolution": _resolution(ascending, choice, bounds, confidence),
        **check_series(values, usual_peaks(len(values))),
        "goodness_of_fit": choice.check,
    }
    return Analysis(
        samples=samples,
        trustworthy=all(check.passed is not False for check in tests.values()),
        tests=tests,
        fit=choice.tail.fit if choice.tail else None,
        observed_max=float(ascending[-1]),
        confidence=confidence,
        bounds=bounds,
        notes=[*samples.notes, *_notes(values, choice.tail, bounds)],
        _tail=choice.tail,
    )
