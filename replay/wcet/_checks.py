"""Whether the samples are like independent draws from one distribution.

The tests work on ranks, so their levels hold whatever the tail. Each has the level LEVEL, over all
that it looks at. With very many samples a harmless dependence is significant too, so it must also
have a certain size.

KPSS and Ljung-Box are not those of statsmodels, which takes longer to load than a million samples
take to check, and whose p-values for KPSS end at 1%. The tests compare the two.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, chdtrc, gammaln, kv

from replay.wcet._results import Check, Floats

LEVEL = 0.002
FEWEST_SAMPLES = 100
_FEWEST_FOR_TESTS = 20
_HARMLESS_CORRELATION, _HARMLESS_EXCESS, _HARMLESS_INDEX = 0.05, 0.02, 0.9
_MOST_EXTREMES, _TRIALS = 500, 5000

_CLUSTERS = (
    "Slow samples come in bursts, so the tail holds fewer independent events than it seems to."
    " Remove what disturbs several in a row, such as another process or a collector, or measure"
    " a whole burst as one task."
)


def not_made(why: str) -> Check:
    return Check(None, None, None, why)


def enough(count: int) -> Check:
    if count >= FEWEST_SAMPLES:
        return Check(True, count, None, f"{count:,}")
    advice = (
        f"So few say little of a tail. Measure at least {FEWEST_SAMPLES}, and better thousands."
    )
    return Check(False, count, None, f"only {count:,}", advice)


def kpss(series: Floats, lags: int) -> float:
    """Of a series with the mean 0."""
    sums = np.cumsum(series)
    # Sums over a window give Bartlett's estimate of the variance in one pass.
    padded = np.concatenate([np.zeros(lags + 1), sums, np.full(lags, sums[-1])])
    windows = padded[lags + 1 :] - padded[: -lags - 1]
    return float(_dot(sums, sums) / len(series) / _dot(windows, windows) * (lags + 1))


def kpss_p_value(statistic: float) -> float:
    """Its limit is that of the Cramér-von Mises statistic, for which there is a series."""
    if statistic > 4:
        return 2 * math.exp(-(math.pi**2) * statistic / 2) / math.sqrt(math.pi**3 * statistic)
    terms = np.arange(12)
    powers = (4 * terms + 1) ** 2 / (16 * max(statistic, 1e-3))
    factors = np.exp(gammaln(terms + 0.5) - gammaln(terms + 1) - powers) * np.sqrt(4 * terms + 1)
    return 1 - float(factors @ kv(0.25, powers)) / math.sqrt(math.pi**3 * max(statistic, 1e-3))


def _dot(first: Floats, second: Floats) -> float:
    """BLAS would start threads, which costs more than it saves on a busy machine."""
    return float(np.einsum("i,i", first, second))


def ljung_box(series: Floats, lags: int) -> tuple[float, Floats]:
    """The statistic and the autocorrelations, of a series with the mean 0."""
    count, shifts = len(series), np.arange(1, lags + 1)
    found = np.array([_dot(series[lag:], series[:-lag]) for lag in shifts]) / _dot(series, series)
    return float(count * (count + 2) * (found**2 / (count - shifts)).sum()), found


def extremal_index(gaps: NDArray[np.int64]) -> Floats:
    """The intervals estimator of Ferro and Segers, for each row; it is not cut off at 1."""
    spans = gaps.astype(np.float64)
    is_dense = spans.max(axis=-1, keepdims=True) <= 2
    first = np.where(is_dense, spans, spans - 1)
    second = np.where(is_dense, spans**2, (spans - 1) * (spans - 2))
    return np.asarray(2 * first.sum(axis=-1) ** 2 / (gaps.shape[-1] * second.sum(axis=-1)))


@functools.lru_cache(maxsize=16)
def _indices_by_chance(extremes: int, count: int) -> Floats:
    random = np.random.default_rng(0)
    shape = _TRIALS // 10, extremes - 1
    return np.concatenate(
        [extremal_index(random.geometric(extremes / count, shape)) for _ in range(10)]
    )


def _centred(aspects: dict[str, Floats]) -> dict[str, Floats]:
    return {name: each - each.mean() for name, each in aspects.items() if np.ptp(each)}


def _stationarity(values: Floats, aspects: dict[str, Floats]) -> Check:
    lags = int(math.sqrt(len(values)) / 5)
    statistic, name = max((kpss(series, lags), name) for name, series in aspects.items())
    p_value = min(1.0, len(aspects) * kpss_p_value(statistic))
    if p_value >= LEVEL:
        return Check(True, statistic, p_value, "no drift")
    steps = np.sign(np.diff(values))
    if abs(steps.sum()) == np.count_nonzero(steps) > _FEWEST_FOR_TESTS:
        advice = (
            "They are sorted, or times of day, or the work grows with each. A bound needs durations"
            " of like work, in the order of measurement."
        )
        return Check(False, statistic, p_value, "the samples only rise or only fall", advice)
    advice = (
        "The distribution changes along the series, so no one curve holds for later runs. Leave out"
        " a warm-up with --skip, fix the clock frequency, shuffle the inputs, or analyse each"
        " phase apart."
    )
    return Check(False, statistic, p_value, f"the {name} drifts", advice)


def _independence(count: int, aspects: dict[str, Floats]) -> Check:
    lags = max(2, min(20, count // 25))
    tests = {name: ljung_box(series, lags) for name, series in aspects.items()}
    name = max(tests, key=lambda name: tests[name][0])
    statistic, correlations = tests[name]
    p_value = min(1.0, len(tests) * float(chdtrc(lags, statistic)))
    lag = int(np.abs(correlations).argmax())
    finding = f"the {name} has a correlation of {correlations[lag]:.2f} at lag {lag + 1}"
    if p_value >= LEVEL:
        return Check(True, statistic, p_value, f"no correlation up to lag {lags}")
    if abs(correlations[lag]) < _HARMLESS_CORRELATION:
        return Check(True, statistic, p_value, f"{finding}, which is harmless")
    advice = (
        "A sample depends on those before it, so the limits are too narrow. Shuffle the inputs,"
        " reset caches and other state between runs, or use an idle core."
    )
    return Check(False, statistic, p_value, finding, advice)


def _clustering(places: NDArray[np.int64], count: int) -> Check:
    gaps = np.diff(places)
    if gaps.max() <= 2:  # one cluster, which only the rest of the series shows to be one
        gaps = np.append(gaps, count - np.ptp(places))
    index = float(extremal_index(gaps))
    lower = int(np.count_nonzero(_indices_by_chance(len(places), count) <= index))
    p_value = (lower + 1) / (_TRIALS + 1)
    if p_value >= LEVEL or index >= _HARMLESS_INDEX:
        return Check(True, min(index, 1.0), p_value, "slow samples come singly")
    finding = f"slow samples come in clusters of about {1 / index:,.1f}"
    return Check(False, index, p_value, finding, _CLUSTERS)


def _pairs(is_extreme: NDArray[np.bool_], lags: int) -> tuple[float, int, Floats, float]:
    """The least p-value, its lag, the extremogram, and what chance would give."""
    places = np.flatnonzero(is_extreme)
    padded = np.append(is_extreme, np.zeros(lags, np.bool_))
    pairs = np.array([np.count_nonzero(padded[places + lag]) for lag in range(1, lags + 1)])
    chance = (len(places) - 1) / len(is_extreme)
    # Most dependence is at the first lags, so those get most of the level.
    shares = 1 / np.arange(1, lags + 1)
    p_values = bdtrc(pairs - 1, len(places), chance) * shares.sum() / shares
    return float(p_values.min()), int(p_values.argmin()), pairs / len(places), chance


def _extremogram(levels: list[NDArray[np.bool_]]) -> Check:
    lags = min(256, len(levels[0]) // 10)
    p_value, lag, rates, chance = min((_pairs(each, lags) for each in levels), key=lambda f: f[0])
    rate, p_value = float(rates[lag]), min(1.0, len(levels) * p_value)
    if p_value >= LEVEL or rate < chance + _HARMLESS_EXCESS:
        return Check(True, rate, p_value, f"a slow sample foretells none up to lag {lags}")
    finding = f"{rate:.0%} of slow samples have another at lag {lag + 1}; chance gives {chance:.1%}"
    periodic = (
        "Slow samples recur at a fixed distance, so they are a mode and not chance. Find the"
        " periodic work or input, and analyse those samples apart."
    )
    is_periodic = lag > 0 and rates[0] < rate / 2
    return Check(False, rate, p_value, finding, periodic if is_periodic else _CLUSTERS)


def check_series(values: Floats, extremes: int) -> dict[str, Check]:
    """`extremes` is how many of the samples count as slow."""
    count, names = len(values), ("stationarity", "independence", "extremal_index", "extremogram")
    if count < _FEWEST_FOR_TESTS or not np.ptp(values):
        why = "too few samples" if count < _FEWEST_FOR_TESTS else "all samples are equal"
        return dict.fromkeys(names, not_made(why))
    _, kinds, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(ties) - ties / 2) / count)[kinds]
    # With less than one pair at a lag, a single one would pass for a correlation.
    is_sparse = (count - int(ties.max())) ** 2 < count
    del kinds, ties
    aspects = _centred({"level": ranks, "spread": np.abs(ranks - 0.5).round(12)})
    is_extreme = ranks > 1 - extremes / count
    highest = np.flatnonzero(ranks > 1 - min(extremes, _MOST_EXTREMES) / count)
    levels = [each for each in (is_extreme, ranks > 1 - extremes / 4 / count) if each.sum() > 5]
    too_few = not_made("too few samples stand out")
    rate = _centred({"rate of slow samples": is_extreme.astype(np.float64)})
    checks = (
        _stationarity(values, aspects | rate),
        too_few if is_sparse else _independence(count, aspects),
        _clustering(highest, count) if 5 < len(highest) < count else too_few,
        _extremogram(levels) if levels else too_few,
    )
    return dict(zip(names, checks, strict=True))
