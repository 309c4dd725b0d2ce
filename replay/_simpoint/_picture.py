"""Draws the phases over time: a lane for each cluster, with a mark at its point."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._report._intervals import round_width
from replay._simpoint._phases import Point
from replay._text import counted, printable

_COLOURS = "#e8833a", "#3f86dc", "#37a877", "#a070d8", "#d9608c", "#2ba7bb", "#a8a02c"
_LEFT, _PLOT, _RIGHT, _TOP, _LANE, _BOTTOM = 130, 900, 130, 84, 20, 56
_SHADES = 4
_LONGEST_TITLE = 110

Stretch = tuple[int, int, float]


def stretches(labels: NDArray[Any], bounds: NDArray[Any], columns: int) -> list[list[Stretch]]:
    """For each cluster, the start and end of each stretch where it runs, and its rough share there.

    If there are more intervals than columns, neighbours are taken together.
    """
    firsts = np.unique(np.linspace(0, len(labels), columns + 1).astype(np.int64))
    sizes, edges = np.diff(firsts), bounds[firsts].tolist()
    lanes = []
    for cluster in range(labels.max() + 1):
        counts = np.add.reduceat(labels == cluster, firsts[:-1], dtype=np.int32)
        shades = np.ceil(counts / sizes * _SHADES) / _SHADES
        changes = np.flatnonzero(np.diff(shades, prepend=-1, append=-1)).tolist()
        runs = zip(changes, changes[1:], strict=False)
        lanes.append([(edges[a], edges[b], float(shades[a])) for a, b in runs if shades[a]])
    return lanes


def brief(count: int) -> str:
    """As a count is given on the command line."""
    for suffix, unit in ("T", 10**12), ("G", 10**9), ("M", 10**6), ("k", 10**3):
        if count >= unit and count % (unit // 10) == 0:
            return f"{count // (unit // 10) / 10:.1f}".removesuffix(".0") + suffix
    return str(count)


def percent(weight: float) -> str:
    return "<0.01%" if weight < 0.00005 else f"{weight:.2%}"


def _text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{html.escape(content)}</text>\n'


def picture(
    title: str, labels: NDArray[Any], bounds: NDArray[Any], points: Sequence[Point]
) -> Iterator[str]:
    lanes = stretches(labels, bounds, _PLOT // 2)
    first, last = int(bounds[0]), int(bounds[-1])
    width, floor = _LEFT + _PLOT + _RIGHT, _TOP + _LANE * len(lanes)
    faint, right, middle = 'fill="#59626f"', 'text-anchor="end"', 'text-anchor="middle"'

    def x(position: float) -> float:
        return _LEFT + _PLOT * (position - first) / max(last - first, 1)

    def box(start: int, end: int, y: int, style: str) -> str:
        size = f'width="{max(x(end) - x(start), 1):.1f}" height="{_LANE - 4}"'
        return f'<rect x="{x(start):.1f}" y="{y + 2}" {size} {style}/>\n'

    title = printable(title[:_LONGEST_TITLE]) + "…" * (len(title) > _LONGEST_TITLE)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{floor + _BOTTOM}"'
        f' viewBox="0 0 {width} {floor + _BOTTOM}" font-family="sans-serif" font-size="12">\n'
        f"<title>Phases of {html.escape(title)}</title>\n"
        '<rect width="100%" height="100%" fill="#fff"/>\n'
    )
    yield _text(16, 28, f"Phases of {title}", 'font-size="15" font-weight="bold"')
    summary = f"{counted(len(labels), 'interval')} in {counted(len(lanes), 'cluster')}."
    yield _text(16, 48, f"{summary} A ring marks the interval that stands for its cluster.", faint)
    columns = 60, _LEFT - 12, width - 16
    for at, heading in zip(columns, ("Cluster", "Weight", "Point starts at"), strict=True):
        yield _text(at, _TOP - 8, heading, f"{right} {faint}")
    by_cluster = {point.cluster: point for point in points}
    for cluster, lane in enumerate(lanes):
        y, colour = _TOP + _LANE * cluster, _COLOURS[cluster % len(_COLOURS)]
        yield box(first, last, y, 'fill="#f1f3f6"')
        for start, end, share in lane:
            yield box(start, end, y, f'fill="{colour}" fill-opacity="{0.2 + 0.8 * share:.2g}"')
        cells = str(cluster), "left out", ""
        if point := by_cluster.get(cluster):
            start, end = bounds[point.interval : point.interval + 2].tolist()
            cells = str(cluster), percent(point.weight), f"{start:,}"
            yield (
                f'<circle cx="{x((start + end) / 2):.1f}" cy="{y + _LANE // 2}" r="4.5" fill="#fff"'
                f' stroke="#1a1f27" stroke-width="2"><title>Interval {point.interval}</title>'
                "</circle>\n"
            )
        yield from (_text(at, y + 14, cell, right) for at, cell in zip(columns, cells, strict=True))
    step = round_width(last - first, 10)
    for tick in range(-(-first // step) * step, last + 1, step):
        yield f'<path d="M{x(tick):.1f} {floor}v6" stroke="#59626f"/>\n'
        yield _text(x(tick), floor + 20, brief(tick), f"{middle} {faint}")
    yield _text(_LEFT + _PLOT / 2, floor + 42, "Instructions so far", f"{middle} {faint}")
    yield "</svg>\n"
