"""The files of SimPoint and PinPoints."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._simpoint._phases import Phases, Point

_LINES_AT_ONCE = 1 << 14


def decimal(weight: float) -> str:
    """Without an exponent, which not every reader takes."""
    return f"{weight:.12f}"


def simpoints(points: Sequence[Point]) -> Iterator[str]:
    return (f"{point.interval} {point.cluster}\n" for point in points)


def weights(points: Sequence[Point]) -> Iterator[str]:
    return (f"{decimal(point.weight)} {point.cluster}\n" for point in points)


def labels(phases: Phases) -> Iterator[str]:
    for at in range(0, len(phases.labels), _LINES_AT_ONCE):
        part = slice(at, at + _LINES_AT_ONCE)
        millionths = np.rint(phases.distances[part] * 10**6).astype(np.int64)  # floats are slow
        numbers = np.column_stack([phases.labels[part], *np.divmod(millionths, 10**6)])
        yield "%d %d.%06d\n" * len(numbers) % tuple(numbers.ravel().tolist())


def pinpoints(points: Sequence[Point], bounds: NDArray[Any], thread: str) -> Iterator[str]:
    yield (
        "# comment,thread-id,region-id,simulation-region-start-icount,"
        "simulation-region-end-icount,region-weight\n"
    )
    for interval, cluster, weight in points:
        start, end = bounds[interval : interval + 2].tolist()
        yield (
            f"cluster {cluster} from slice {interval},{thread},{cluster + 1},"
            f"{start + 1 if start else 0},{end},{decimal(weight)}\n"
        )
