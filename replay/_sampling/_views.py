"""A tally as plain data: lists of rows, the most sampled first.

A row has what names it, and then the figures: the counts of samples in `FIGURES`, `share` of all
samples, and `error`, the half width of the share's 95% confidence interval. `latency` is a sum of
cycles. A figure that the source cannot tell is None.
"""

import math
from collections.abc import Iterable
from typing import Any

from replay._sampling._tally import Figures, Spot, Tally

Row = dict[str, Any]

_Z = 1.96


def margin(hits: int, total: int) -> float:
    """By Agresti and Coull's interval, which does not shrink to nothing at the ends."""
    share = (hits + _Z**2 / 2) / (total + _Z**2)
    return _Z * math.sqrt(share * (1 - share) / (total + _Z**2))


def with_share(figures: Figures, total: int) -> Row:
    hits = figures["samples"] or 0
    return {**figures, "share": hits / max(total, 1), "error": margin(hits, total)}


def _ranked(tally: Tally, rows: Iterable[tuple[Row, Figures]]) -> list[Row]:
    total = tally.total()["samples"] or 0
    found = [{**names, **with_share(figures, total)} for names, figures in rows]
    return sorted(found, key=lambda row: -row["samples"])


def line_of(spot: Spot) -> tuple[str | None, int | None]:
    """The file and the line. For inlined code, those of the inlined function."""
    sources = spot.location.sources
    return (sources[0].file, sources[0].line) if sources and sources[0].line else (None, None)


def by_function(tally: Tally) -> list[Row]:
    """`function` and `image`."""
    groups = tally.grouped(lambda spot, _: (spot.function, spot.image))
    return _ranked(
        tally, (({"function": name, "image": image}, f) for (name, image), f in groups.items())
    )


def by_line(tally: Tally) -> list[Row]:
    """`file`, `line`, `function` and `image`. A function's code without lines makes one row."""
    groups = tally.grouped(lambda spot, _: (*line_of(spot), spot.function, spot.image))
    names = "file", "line", "function", "image"
    return _ranked(tally, ((dict(zip(names, key, strict=True)), f) for key, f in groups.items()))


def by_data(tally: Tally) -> list[Row]:
    """The fields of `DataObject`, and `accessor`: the function with most of its samples."""
    pairs = tally.grouped(lambda spot, owner: owner and (owner, spot.function))
    accessors = dict(sorted(pairs, key=lambda pair: pairs[pair]["samples"] or 0))
    groups = tally.grouped(lambda _, owner: owner)
    return _ranked(
        tally,
        (({**owner._asdict(), "accessor": accessors[owner]}, f) for owner, f in groups.items()),
    )
