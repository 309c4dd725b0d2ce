"""Writes the plots of one or more analyses as SVG or PNG."""

import html
import importlib.util
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

from pinballs import PinballError
from replay._errors import UsageError
from replay._text import printable, shortened
from replay.wcet._charts import HEIGHT, WIDTH, Paint, Shape, charts
from replay.wcet._results import Analysis
from replay.wcet._words import Scale, overview, verdict

_COLOURS = {
    "grid": "#dde1e7",
    "text": "#1a1f27",
    "faint": "#59626f",
    "observed": "#3f86dc",
    "fitted": "#e8833a",
    "band": "#fadfcc",
    "slowest": "#bb2124",
}
_HEADING, _FONT, _DOT = 56, 11.5, 4.4
_PIXELS = 2  # of a PNG, to a unit
_SIDES = {"start": "left", "middle": "center", "end": "right"}


def _placed(analyses: Sequence[Analysis]) -> Iterator[Shape]:
    for row, analysis in enumerate(analyses):
        top = row * (HEIGHT + _HEADING)
        title = f"{shortened(analysis.samples.name)}: {overview(analysis, Scale(analysis))}"
        yield Shape("text", "text", [[20, top + 22]], printable(title.removeprefix(": ")))
        paint: Paint = "faint" if analysis.trustworthy else "slowest"
        yield Shape("text", paint, [[20, top + 40]], verdict(analysis))
        for column, shapes in enumerate(charts(analysis)):
            for shape in shapes:
                points = [[x + column * WIDTH, y + top + _HEADING] for x, y in shape.points]
                yield shape._replace(points=points)


def _svg(shapes: list[Shape], width: int, height: int) -> Iterator[str]:
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        f' height="{height}" font-family="sans-serif" font-size="{_FONT}" stroke-linecap="round"'
        ' stroke-linejoin="round">\n<rect width="100%" height="100%" fill="#fff"/>\n'
    )
    for kind, paint, points, text, anchor in shapes:
        colour, places = _COLOURS[paint], [f"{x:.1f},{y:.1f}" for x, y in points]
        if kind == "text":
            where = f'x="{points[0][0]:.1f}" y="{points[0][1]:.1f}" text-anchor="{anchor}"'
            yield f'<text {where} fill="{colour}">{html.escape(text)}</text>\n'
        elif kind == "area":
            yield f'<path d="M{" ".join(places)}z" fill="{colour}"/>\n'
        elif places:
            path = "".join(f"M{p}h0" for p in places) if kind == "dots" else "M" + " ".join(places)
            stroke = f'stroke="{colour}" stroke-width="{_thickness(kind, paint)}"'
            yield f'<path d="{path}" fill="none" {stroke}/>\n'
    yield "</svg>\n"


def _thickness(kind: str, paint: str) -> float:
    if kind == "dots":
        return _DOT if paint == "observed" else 7
    return 2 if paint == "fitted" else 1


def _png(shapes: list[Shape], width: int, height: int, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width / 72, height / 72), dpi=72 * _PIXELS)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for order, (kind, paint, points, text, anchor) in enumerate(shapes):
        xs, ys = [x for x, _ in points], [y for _, y in points]
        style: dict[str, Any] = {"color": _COLOURS[paint], "zorder": order}
        size = _thickness(kind, paint)
        if kind == "text":
            axes.text(xs[0], ys[0], text, size=_FONT, ha=_SIDES[anchor], parse_math=False, **style)
        elif kind == "area":
            axes.fill(xs, ys, linewidth=0, **style)
        else:
            axes.plot(xs, ys, "o" if kind == "dots" else "-", ms=size, mew=0, lw=size, **style)
    figure.savefig(path, format="png")


def is_png(path: str) -> bool:
    """Raises an error if the plot could not be written in the format that its name asks for."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".svg", ".png"):
        raise UsageError(f"cannot tell the format of {path}\nend its name with .svg or .png")
    if suffix == ".png" and not importlib.util.find_spec("matplotlib"):
        raise PinballError("PNG needs Matplotlib\ninstall pinball-replay[png], or ask for SVG")
    return suffix == ".png"


def plot(analyses: Analysis | Sequence[Analysis], path: str | os.PathLike[str]) -> None:
    """Draws the exceedance plot, the QQ plot and the series of each, as a .svg or .png file."""
    analyses, path = [analyses] if isinstance(analyses, Analysis) else analyses, os.fspath(path)
    if not analyses:
        raise UsageError("there is no analysis to plot")
    shapes = list(_placed(analyses))
    width = WIDTH * math.ceil(max(x for shape in shapes for x, _ in shape.points) / WIDTH)
    height = len(analyses) * (HEIGHT + _HEADING)
    try:
        if is_png(path):
            _png(shapes, width, height, path)
        else:
            with open(path, "w", encoding="utf-8") as file:
                file.writelines(_svg(shapes, width, height))
    except OSError as error:
        raise PinballError(f"cannot write {path}: {error.strerror}") from None
