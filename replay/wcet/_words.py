"""An analysis as text, and as plain data."""

import dataclasses
import math
import os
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from replay._text import counted, printable, shortened
from replay.wcet._results import Analysis, Bound, Fit, SlowestCall
from replay.wcet._units import POWERS

_WIDTH = 100
_MODELS = {
    "gpd": "generalised Pareto",
    "exponential": "exponential",
    "gev": "GEV",
    "gumbel": "Gumbel",
}
_VERDICTS = {True: "ok", False: "FAILED", None: "not made"}


class Scale:
    """Writes the values of one series alike, in a unit that suits them."""

    def __init__(self, analysis: Analysis) -> None:
        values, self.unit, self.factor = analysis.samples.values, analysis.samples.unit or "", 1.0
        size = float(np.abs(values).max())
        if self.unit in POWERS and size and not 1 <= size < 1e5:
            seconds = size * 10.0 ** POWERS[self.unit]
            unit = next(
                (u for u, power in reversed(POWERS.items()) if seconds >= 10.0**power), "ps"
            )
            self.factor, self.unit = 10.0 ** (POWERS[self.unit] - POWERS[unit]), unit
        spread = min(float(np.ptp(values)) or size, size / 30) * self.factor or 1
        is_whole = self.factor == 1 and bool((values == np.round(values)).all())
        self._huge = min(1e15, max(1e6, 1e4 * size * self.factor))
        self._decimals = 0 if is_whole else max(0, 2 - math.floor(math.log10(spread)))

    def number(self, value: float, rounds_up: bool = False) -> str:
        value *= self.factor
        if abs(value) >= self._huge or self._decimals > 12:
            return f"{value:.3e}"
        if rounds_up:
            value = math.ceil(round(value * 10**self._decimals, 6)) / 10**self._decimals
        return f"{value:,.{self._decimals}f}"

    def __call__(self, value: float, rounds_up: bool = False) -> str:
        return printable(f"{self.number(value, rounds_up)} {self.unit}".strip())


def chance(probability: float) -> str:
    digits, _, power = f"{probability:.3e}".partition("e")
    return f"{probability:g}" if probability > 0.005 else f"{float(digits):g}e{int(power)}"


def commands(call: SlowestCall) -> list[str]:
    file = shlex.quote(os.path.join(".", call.file) if call.file.startswith("-") else call.file)
    place = f"{file} --process {call.pid} --start {call.position}"
    return [
        f"pinball debug {place}",
        f"pinball slice {place} --length {call.length} -o slowest.pinball",
    ]


def describe_fit(fit: Fit, scale: Scale) -> str:
    if fit.block_size:
        text = f"of {fit.points:,} maxima of blocks of {fit.block_size:,}"
        text += f"; location {scale(fit.location)},"
    else:
        text = f"of {fit.points:,} peaks over {scale(fit.location)};"
    text = f"{_MODELS[fit.model]} tail {text} scale {fit.scale * scale.factor:,.5g}"
    if fit.model in ("gpd", "gev"):
        error = fit.standard_errors.get("shape")
        text += f", shape {fit.shape:.3f}" + (f" ± {error:.3f}" if error else "")
    return text


def bound_cells(bound: Bound, scale: Scale) -> list[str]:
    upper = "n/a" if bound.upper is None else scale(bound.upper, True)
    source = "fitted" if bound.fitted == bound.value else "observed"
    return [chance(bound.probability), scale(bound.value, source == "fitted"), upper, source]


def bound_headings(analysis: Analysis) -> list[str]:
    return ["probability", "bound", f"{100 * analysis.confidence:g}% limit", ""]


def verdict(analysis: Analysis) -> str:
    failed = [
        name.replace("_", " ") for name, each in analysis.tests.items() if each.passed is False
    ]
    return f"NOT trustworthy; failed checks: {', '.join(failed)}" if failed else "Trustworthy"


def overview(analysis: Analysis, scale: Scale) -> str:
    samples = analysis.samples
    figures = {"least": samples.values.min(), "median": np.median(samples.values)}
    words = [f"{name} {scale.number(float(value))}" for name, value in figures.items()]
    count = counted(len(samples.values), f"{samples.kind or ''} sample".strip())
    return f"{count}; {', '.join(words)}, most {scale(analysis.observed_max)}"


def slowest(analysis: Analysis) -> str:
    if call := analysis.samples.slowest:
        return f"The slowest call starts at position {call.position:,}, in thread {call.tid}:"
    return f"The slowest is sample {int(analysis.samples.values.argmax()) + 1:,}."


def _aligned(rows: list[list[str]], sides: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{c:{side}{w}}" for c, side, w in zip(row, sides, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()


def _wrapped(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def describe(analysis: Analysis) -> Iterator[str]:
    scale = Scale(analysis)
    yield f"{printable(shortened(analysis.samples.name))}: {overview(analysis, scale)}"
    yield from ("", verdict(analysis))
    rows = [
        [name.replace("_", " "), _VERDICTS[check.passed], check.finding]
        for name, check in analysis.tests.items()
    ]
    advised = set()
    for line, check in zip(_aligned(rows, "<<<"), analysis.tests.values(), strict=True):
        yield line
        if check.advice and check.advice not in advised:
            advised.add(check.advice)
            yield from _wrapped(check.advice, " " * 6)
    fit = (
        describe_fit(analysis.fit, scale) if analysis.fit else "no curve, so only what was observed"
    )
    yield from ("", f"Bounds{'' if analysis.trustworthy else ', not to be relied on'}: {fit}")
    rows = [bound_headings(analysis), *(bound_cells(each, scale) for each in analysis.bounds)]
    yield from _aligned(rows, ">>><")
    yield from ("", slowest(analysis))
    if call := analysis.samples.slowest:
        yield from (f"  {printable(command)}" for command in commands(call))
    for note in analysis.notes:
        yield from _wrapped(note, "")


def describe_all(analyses: Sequence[Analysis]) -> Iterator[str]:
    """A row for each, with its rarest bound."""
    rarest = min(bound.probability for bound in analyses[0].bounds)
    limit = bound_headings(analyses[0])[2]
    rows = [["samples", "most", f"at {chance(rarest)}", limit, "trustworthy", "name"]]
    for each in analyses:
        scale, bound = Scale(each), min(each.bounds, key=lambda bound: bound.probability)
        figures = scale(each.observed_max), *bound_cells(bound, scale)[1:3]
        name, answer = printable(shortened(each.samples.name)), "yes" if each.trustworthy else "NO"
        rows.append([f"{len(each.samples.values):,}", *figures, answer, name])
    return _aligned(rows, ">>>><<")


def as_json(analysis: Analysis) -> dict[str, Any]:
    samples, call = analysis.samples, analysis.samples.slowest
    place = {"sample": int(samples.values.argmax()) + 1}
    opening = dict(zip(("debug", "slice"), commands(call), strict=True)) if call else {}
    return {
        "name": samples.name,
        "samples": len(samples.values),
        "unit": samples.unit,
        "kind": samples.kind,
        "trustworthy": analysis.trustworthy,
        "tests": {name: dataclasses.asdict(check) for name, check in analysis.tests.items()},
        "fit": analysis.fit and dataclasses.asdict(analysis.fit),
        "observed_min": float(samples.values.min()),
        "observed_median": float(np.median(samples.values)),
        "observed_max": analysis.observed_max,
        "confidence": analysis.confidence,
        "bounds": [dataclasses.asdict(bound) for bound in analysis.bounds],
        "slowest": place | (dataclasses.asdict(call) if call else {}) | opening,
        "notes": list(analysis.notes),
    }
