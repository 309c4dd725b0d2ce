"""What goes into an analysis, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from replay.counters._values import Kind

if TYPE_CHECKING:
    from replay.wcet._tails import Tail

Floats = NDArray[np.float64]
Method = Literal["auto", "gpd", "cv", "gev", "gumbel"]


@dataclass(frozen=True)
class SlowestCall:
    file: str
    pid: int
    tid: int
    position: int
    """Of its first instruction."""
    length: int
    """Up to its end, with what other threads ran meanwhile."""


@dataclass(frozen=True, eq=False)
class Samples:
    values: Floats
    """In the order in which they were measured."""
    name: str = ""
    unit: str | None = None
    kind: Kind | None = None
    """None if the source does not say."""
    notes: Sequence[str] = ()
    slowest: SlowestCall | None = None


@dataclass(frozen=True)
class Check:
    passed: bool | None
    """None if it could not be made."""
    statistic: float | None
    p_value: float | None
    finding: str
    advice: str | None = None
    """If it failed, what that means and what to do."""


@dataclass(frozen=True, kw_only=True)
class Fit:
    model: Literal["gpd", "exponential", "gev", "gumbel"]
    location: float
    """For peaks, the threshold."""
    scale: float
    shape: float
    """ξ: below 0 the tail ends, and above 0 it is heavy."""
    standard_errors: Mapping[str, float]
    negative_log_likelihood: float
    points: int
    """The peaks or maxima that it was fitted to."""
    block_size: int | None


@dataclass(frozen=True)
class Bound:
    probability: float
    """With which one sample exceeds it."""
    value: float
    upper: float | None
    """The one-sided confidence limit, if the samples allow one."""
    fitted: float | None
    """What the curve alone gives. `value` is never below what was observed."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    samples: Samples
    trustworthy: bool
    tests: Mapping[str, Check]
    fit: Fit | None
    observed_max: float
    confidence: float
    bounds: Sequence[Bound]
    notes: Sequence[str]
    _tail: "Tail | None" = field(repr=False)
