"""What `pinball simpoint` prints."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from replay._simpoint._folder import TRACES, Folder
from replay._simpoint._phases import Phases, Point
from replay._simpoint._picture import percent
from replay._simpoint._profile import Span
from replay._simpoint._source import Source
from replay._text import counted, printable

if TYPE_CHECKING:
    from replay._simpoint._champsim import Trace


@dataclass
class Choice:
    """Its lists go together; the last two are empty unless those files were written."""

    phases: Phases
    warmup: int
    scores: dict[int, float]
    points: list[Point]
    spans: list[Span]
    pinballs: list[str] = field(default_factory=list)
    traces: list["Trace"] = field(default_factory=list)

    @property
    def coverage(self) -> float:
        if len(self.points) == len(self.phases.points):
            return 1.0
        return sum(self.phases.points[point.cluster].weight for point in self.points)


def _points(choice: Choice) -> Iterator[dict[str, Any]]:
    members = np.bincount(choice.phases.labels + 1)[1:].tolist()
    for number, (point, span) in enumerate(zip(choice.points, choice.spans, strict=True)):
        yield {
            "cluster": point.cluster,
            "weight": point.weight,
            "members": members[point.cluster],
            "interval": point.interval,
            **span._asdict(),
            "pinball": choice.pinballs[number] if choice.pinballs else None,
            "trace": choice.traces[number].path if choice.traces else None,
        }


def summary_data(source: Source, choice: Choice, validation: object) -> dict[str, Any]:
    return {
        "file": source.path,
        "process": source.process["pid"] if source.process else None,
        "instructions": int(source.bounds[-1] - source.bounds[0]),
        "interval": source.interval,
        "intervals": len(source.rows),
        **(source.profile.data() if source.profile else {}),
        "k": len(choice.phases.points),
        "bic": [{"k": k, "score": score} for k, score in choice.scores.items()],
        "coverage": choice.coverage,
        "points": list(_points(choice)),
        "validation": validation,
    }


def _table(choice: Choice) -> Iterator[str]:
    columns = {"cluster": "Cluster", "weight": "Weight", "members": "Members"}
    columns |= {"interval": "Interval", "start": "Start", "length": "Length"}
    columns |= {"warmup": "Warm-up"} if choice.warmup else {}
    cells = [list(columns.values())]
    for row in _points(choice):
        cells.append([percent(row[key]) if key == "weight" else f"{row[key]:,}" for key in columns])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ("  ".join(map(str.rjust, line, widths)) for line in cells)


def _heading(source: Source, choice: Choice) -> Iterator[str]:
    whole, points = int(source.bounds[-1] - source.bounds[0]), len(choice.points)
    intervals = counted(len(source.rows), "interval")
    if source.interval and not source.by_length:
        intervals += f" of {source.interval:,}"
    yield f"{counted(whole, 'instruction')} in {intervals}."
    yield from source.profile.lines() if source.profile else ()
    subject = counted(points, "point stands", "points stand")
    what = "the run"
    if points < len(choice.phases.points):
        what = f"{percent(choice.coverage)} of the run"
    share = percent(sum(span.length for span in choice.spans) / max(whole, 1))
    warm = percent(sum(span.length + span.warmup for span in choice.spans) / max(whole, 1))
    ending = f" ({warm} with warm-up)." if choice.warmup else "."
    yield f"{subject} for {what}, with {share} of its instructions{ending}"


def _next_steps(
    source: Source, choice: Choice, folder: Folder, is_validated: bool
) -> Iterator[tuple[str, str]]:
    def path(name: str) -> str:
        return shlex.quote(folder.path_of(name))

    yield "See the phases", path("phases.svg")
    if source.interval and not source.by_length and not source.bounds[0]:
        settings = path("regions.simpts"), path("regions.weights"), source.interval, choice.warmup
        yield "In gem5", f"--take-simpoint-checkpoints={','.join(map(str, settings))}"
    if choice.traces:
        first = choice.traces[0]
        yield "In ChampSim", shlex.join(first.argv(first.path))
        yield "", f"{path(TRACES)} has the command and the weight of each trace"
    if choice.pinballs:
        yield "Analyse the regions", f"pinball batch --plugin counters {path('region-')}*.pinball"
        yield "Make an executable", f"pinball elfie {shlex.quote(choice.pinballs[0])} -o region"
    elif source.process:
        yield "Cut the regions", "add --regions, or --champsim for traces too"
    if source.process and not is_validated:
        yield "Measure the error", "add --validate"


def summary_lines(
    source: Source, choice: Choice, folder: Folder, validation: list[str]
) -> list[str]:
    lines = [*_heading(source, choice), "", *_table(choice), ""]
    lines += [*validation, ""] if validation else []
    steps = list(_next_steps(source, choice, folder, bool(validation)))
    width = max(len(purpose) for purpose, _ in steps)
    lines += "Next:", *(f"  {purpose:{width}}  {step}" for purpose, step in steps)
    return list(map(printable, lines))
