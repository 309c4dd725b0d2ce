"""From samples to a verdict and bounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
_HEAVY_SHAPE, _WIDE, _MOST_COLD = 0.3, 10, 20


def _observed(ascending: Floats, probability: float) -> float:
    """The quantile of the samples, rounded up to one of them, and to the higher in a draw."""
    return float(ascending[-1 - int(probability * (len(ascending) - 1) * (1 - 1e-9))])


def _observed_limit(ascending: Floats, probability: float, confidence: float) -> float | None:
    """The sample that lies above the true quantile with this confidence, whatever the curve."""
    count = len(ascending)
    above = np.arange(min(count, int(probability * count) + 1))
    rank = int(np.count_nonzero(bdtr(above, count, probability) <= 1 - confidence))
    return float(ascending[-rank]) if rank else None


def bound_at(ascending: Floats, tail: Tail | None, probability: float, confidence: float) -> Bound:
    seen = _observed(ascending, probability)
    if tail is None or probability >= tail.reach:
        limit = _observed_limit(ascending, probability, confidence)
        return Bound(probability, seen, None if limit is None else max(limit, seen), None)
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


def _notes(values: Floats, tail: Tail | None, bounds: list[Bound], method: Method) -> Iterator[str]:
    for each in (bound.probability for bound in bounds if bound.probability > 0.5):
        yield (
            f"{each:g} is how often the bound is exceeded. For one that holds so often, ask for"
            f" {chance(1 - each)}."
        )
    if tail and method in ("cv", "gumbel"):
        yield "This method's bound assumes a shape of 0. Only the limit allows for a heavier tail."
    early = min(_MOST_COLD, 1 + len(values) // 200)
    if len(values) >= 50 and len(cold := np.flatnonzero(values[:early] > values[early:].max())):
        skip = cold[-1] + 1
        yield f"The slowest comes at the start. If cold starts do not count, use --skip {skip}."
    if values.min() < 0:
        yield "Some samples are negative, which no duration is."
    if tail and tail.fit.shape > _HEAVY_SHAPE:
        yield "The tail is heavy, so the bounds grow fast. Look for interference or a rare path."
    wide = [b.probability for b in bounds if b.upper and 0 < _WIDE * b.value < b.upper]
    if tail and wide:
        yield (
            f"From {chance(max(wide))} on, the limit is over {_WIDE} times the bound: the samples"
            " say little that far out. More of them narrow it."
        )


def _checked(samples: Samples | ArrayLike) -> Samples:
    given = samples.values if isinstance(samples, Samples) else samples
    try:
        values = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise UsageError("the samples must be numbers, or one Samples and not a list") from None
    if values.ndim != 1 or not len(values):
        raise UsageError("the samples must be one series with at least one number")
    for place in np.flatnonzero(~(np.abs(values) < _LARGEST))[:1]:
        raise UsageError(f"sample {place + 1:,} is {values[place]:g}, which cannot be analysed")
    return replace(samples, values=values) if isinstance(samples, Samples) else Samples(values)


def analyse(
    samples: Samples | ArrayLike,
    probabilities: Sequence[float] | float = PROBABILITIES,
    *,
    confidence: float = 0.95,
    method: Method = "auto",
    threshold: float | None = None,
    block_size: int | None = None,
) -> Analysis:
    """Checks samples that are in the order of measurement, and bounds a further one.

    The same samples always give the same result. Raises UsageError for impossible arguments.
    """
    probabilities = np.ravel(probabilities).tolist()
    method = check_options(probabilities, confidence, method, threshold, block_size)
    samples = _checked(samples)
    values, ascending = samples.values, np.sort(samples.values)
    choice = choose(values, ascending, method, threshold, block_size)
    bounds = [bound_at(ascending, choice.tail, each, confidence) for each in probabilities]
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
        notes=[*samples.notes, *_notes(values, choice.tail, bounds, method)],
        _tail=choice.tail,
    )
