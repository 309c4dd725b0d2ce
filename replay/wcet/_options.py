"""The options of an analysis, which can be checked before there are samples."""

import math
from collections.abc import Sequence
from typing import get_args

from replay._errors import UsageError
from replay._text import suggestion
from replay.wcet._results import Method

PROBABILITIES = 1e-3, 1e-6, 1e-9
EVENTS = {"instructions": "PAPI_TOT_INS", "cycles": "PAPI_TOT_CYC"}
_RAREST = 1e-100


def check_options(
    probabilities: Sequence[float],
    confidence: float,
    method: Method,
    threshold: float | None,
    block_size: int | None,
) -> Method:
    """Returns the method that they imply."""
    if not probabilities:
        raise UsageError("there is no probability of exceedance\ngive one such as 1e-9")
    for each in (each for each in probabilities if not _RAREST <= each < 1):
        raise UsageError(f"{each:g} is no probability of exceedance\ngive one such as 1e-9")
    if not 0.5 <= confidence <= 0.999:
        raise UsageError(
            f"the confidence must be from 0.5 to 0.999, not {confidence:g}\ngive one such as 95%"
        )
    if method not in get_args(Method):
        raise UsageError(f"there is no method {method}\n{suggestion(method, get_args(Method))}")
    if method == "auto":
        method = "gev" if block_size is not None else "auto" if threshold is None else "gpd"
    if threshold is not None and (method in ("gev", "gumbel") or not math.isfinite(threshold)):
        raise UsageError("a threshold is a number for the methods gpd and cv, and not for blocks")
    if block_size is not None and (method not in ("gev", "gumbel") or block_size < 1):
        raise UsageError("a block size is a count above 0, for the methods gev and gumbel")
    return method
