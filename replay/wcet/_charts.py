"""Lays out the three plots as shapes, which SVG, PNG and the report's page then draw alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from replay._text import printable
from replay.wcet._analysis import bound_at
from replay.wcet._results import Analysis, Floats
from replay.wcet._words import Scale, bound_headings, chance

WIDTH, HEIGHT = 440, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 420, 48, 296
_MOST_DOTS, _COLUMNS, _CURVE_POINTS = 120, 174, 60
_ROOM = 3.0  # for the band, in distances from the least sample to the highest bound
_HEAVY = 10  # a bound so many times the slowest sample would squeeze the samples into a line

Paint = Literal["grid", "text", "faint", "observed", "fitted", "band", "slowest"]
Numbers = Floats | Sequence[float]


class Shape(NamedTuple):
    kind: Literal["line", "area", "dots", "text"]
    paint: Paint
    points: list[list[float]]
    text: str = ""
    anchor: Literal["start", "middle", "end"] = "start"


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    label: str
    is_logarithmic: bool = False


def _linear(values: Numbers, label: str, factor: float = 1) -> Axis:
    low, high = float(np.min(values)), float(np.max(values))
    margin = (high - low) / 25 or abs(high) / 10 or 1
    low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10(rough := (high - low) * factor / 6))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    marks = np.arange(math.ceil(low * factor / step), high * factor / step) * step
    size = max(abs(low), abs(high)) * factor
    unit, suffix = next(
        ((u, s) for u, s in ((1e9, "G"), (1e6, "M")) if size >= u <= 100 * step), (1, "")
    )

    def text(mark: float) -> str:
        if suffix or size > 1e12 or decimals > 7:
            return f"{mark / unit:.6g}{suffix}" if mark and size < 1e12 else f"{mark:.3g}"
        return f"{mark:,.{decimals}f}"

    return Axis(low, high, {mark / factor: text(mark + 0.0) for mark in marks.tolist()}, label)


def _logarithmic(low: float, high: float, label: str, factor: float) -> Axis:
    low, high = low / 1.5, high * 1.5
    first, last = math.ceil(math.log10(low * factor)), math.floor(math.log10(high * factor))
    powers = range(first, last + 1, 1 + (last - first) // 7)
    return Axis(low, high, {10.0**each / factor: f"1e{each}" for each in powers}, label, True)


class _Chart:
    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        self._x, self._y, self.shapes = x, y, list[Shape]()
        for at, text in x.ticks.items():
            self.add("line", "grid", [at, at], [y.low, y.high])
            self._write("faint", self.shapes[-1].points[0][0], _BOTTOM + 16, text, "middle")
        for at, text in y.ticks.items():
            self.add("line", "grid", [x.low, x.high], [at, at])
            self._write("faint", _LEFT - 6, self.shapes[-1].points[0][1] + 4, text, "end")
        self.add("line", "faint", [x.low, x.low, x.high], [y.high, y.low, y.low])
        self._write("text", _LEFT, 16, title)
        self._write("faint", _LEFT, _TOP - 10, f"↑ {y.label}")
        self._write("faint", _RIGHT, _BOTTOM + 35, f"{x.label} →", "end")
        self._keys = 0

    def _write(self, paint: Paint, x: float, y: float, text: str, anchor: Any = "start") -> None:
        self.shapes.append(Shape("text", paint, [[x, y]], printable(text), anchor))

    def add(self, kind: Any, paint: Paint, xs: Numbers, ys: Numbers) -> None:
        places, ends = np.clip(xs, self._x.low, self._x.high), np.array(self._x[:2])
        if self._x.is_logarithmic:
            places, ends = np.log(places), np.log(ends)
        across = np.interp(places, ends, (_LEFT, _RIGHT))
        down = np.interp(ys, self._y[:2], (_BOTTOM, _TOP))
        self.shapes.append(Shape(kind, paint, np.column_stack([across, down]).round(1).tolist()))

    def key(self, paint: Paint, text: str, corner: tuple[float, float]) -> None:
        x, y = corner[0], corner[1] + 15 * self._keys
        self._keys += 1
        box = [[x, y - 8], [x + 9, y - 8], [x + 9, y + 1], [x, y + 1]]
        self.shapes.append(Shape("area", paint, box))
        self._write("faint", x + 14, y, text)


def _ranks_from_top(count: int) -> Any:
    """All of the highest, and ever fewer of the others."""
    spread = np.append(np.geomspace(1, count, _MOST_DOTS), np.linspace(1, count, _MOST_DOTS // 3))
    return np.unique(spread.round().astype(np.int64))


def _exceedance(analysis: Analysis, ascending: Floats, axis: Callable[..., Axis]) -> _Chart:
    tail, count = analysis._tail, len(ascending)
    wanted = [bound.probability for bound in analysis.bounds] if tail else []
    floor = math.floor(math.log10(min([0.5 / count, *wanted])))
    powers = range(0, floor - 1, -max(1, -floor // 5))
    ticks = {float(power): chance(10.0**power) for power in powers}
    y = Axis(floor * 1.03, -floor * 0.03, ticks, "probability of taking at least so long")
    highest = math.log10(min(tail.reach if tail else 1, 0.9)) - 1e-9
    depths = np.linspace(highest, floor, _CURVE_POINTS if tail else 0)
    curve = [bound_at(ascending, tail, 10**each, analysis.confidence) for each in depths]
    values, uppers = [each.value for each in curve], [each.upper or 0 for each in curve]
    least, most = float(ascending[0]), max([analysis.observed_max, *values])
    x = axis([least, min(max([most, *uppers]), least + _ROOM * (most - least))])
    if least > 0 and most > _HEAVY * ascending[-1]:
        x = _logarithmic(
            least, min(max(uppers), most * (most / least)), x.label, Scale(analysis).factor
        )
    chart = _Chart("Exceedance", x, y)
    corner = (_RIGHT - 100, _TOP + 14)
    chart.key("observed", "observed", corner)
    if tail:
        level = [1 - analysis.confidence]
        lowers = [min(b.value, *tail.limits(b.probability, level)) for b in curve]
        chart.add("area", "band", [*uppers, *lowers[::-1]], [*depths, *depths[::-1]])
        chart.add("line", "fitted", values, depths)
        chart.add("dots", "fitted", [each.value for each in analysis.bounds], np.log10(wanted))
        chart.key("fitted", "bound", corner)
        chart.key("band", bound_headings(analysis)[2] + "s", corner)
    seen = np.unique(ascending[-_ranks_from_top(count)])
    shares = np.log10(1 - np.searchsorted(ascending, seen) / count)
    chart.add("dots", "observed", seen, shares)
    chart.add("dots", "slowest", seen[-1:], shares[-1:])
    return chart


def _quantiles(analysis: Analysis, axis: Callable[..., Axis]) -> list[_Chart]:
    if not (tail := analysis._tail):
        return []
    ranks = _ranks_from_top(len(tail.points))
    seen, expected = tail.points[-ranks], tail.point_at(1 - ranks / (len(tail.points) + 1))
    both = np.append(seen, expected)
    what = "maxima" if tail.fit.block_size else "peaks"
    chart = _Chart(f"QQ plot of the {what}", axis(both, "fitted"), axis(both, "observed"))
    chart.add("line", "fitted", [both.min(), both.max()], [both.min(), both.max()])
    chart.add("dots", "observed", expected, seen)
    chart.add("dots", "slowest", expected[:1], seen[:1])
    return [chart]


def _series(analysis: Analysis, axis: Callable[..., Axis]) -> _Chart:
    values, fit = analysis.samples.values, analysis.fit
    places = _linear([0, max(len(values), 5)], "sample")
    has_threshold = fit is not None and not fit.block_size
    chart = _Chart("Series", places, axis(values))
    if len(values) <= 8 * _COLUMNS:
        chart.add("dots", "observed", np.arange(1.0, len(values) + 1), values)
    else:
        parts = np.array_split(values, _COLUMNS)
        lows, middles, highs = np.array([np.quantile(part, [0, 0.5, 1]) for part in parts]).T
        at = (np.arange(_COLUMNS) + 0.5) * len(values) / _COLUMNS
        edges = np.repeat(np.linspace(0, len(values), _COLUMNS + 1), 2)[1:-1]
        outline = np.repeat(np.append(highs, lows[::-1]), 2)
        chart.add("area", "grid", np.append(edges, edges[::-1]), outline)
        chart.add("dots", "observed", at, highs)
        chart.add("line", "text", at, middles)
        chart.shapes.append(
            Shape("text", "faint", [[_RIGHT, 16]], "range, median and maxima", "end")
        )
    if fit and has_threshold:
        chart.add("line", "fitted", [0, len(values)], [fit.location] * 2)
        chart.key("fitted", "threshold", (_RIGHT - 70, _TOP - 10))
    chart.add("dots", "slowest", [float(values.argmax() + 1)], [values.max()])
    return chart


def charts(analysis: Analysis) -> list[list[Shape]]:
    scale = Scale(analysis)

    def axis(values: Numbers, label: str = "") -> Axis:
        return _linear(
            values, ", ".join(filter(None, (label, scale.unit))) or "value", scale.factor
        )

    exceedance = _exceedance(analysis, np.sort(analysis.samples.values), axis)
    return [c.shapes for c in (exceedance, *_quantiles(analysis, axis), _series(analysis, axis))]
