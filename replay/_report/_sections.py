"""The data of the page.

A section is a row of SECTIONS, and a script in `assets/` that is named after its key.
"""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import Any

from pinballs import RegionInfo
from replay._profiling._functions import Functions
from replay._report._calls import Calls
from replay._report._figures import CHOICES, EVENTS, HEADLINES, Data, describe_events
from replay._report._lines import hottest_lines
from replay._report._observation import Observation, Options
from replay._report._sensors import sensors
from replay._sampling._views import by_data
from replay._selection import ends_early
from replay._text import command_line, printable, signal_name

_LONGEST_TEXT = 500
_MOST_WARNINGS = 20
_FRAMES, _ROWS = (500, 8000), (8, 30)
_OBJECT_FIGURES = "samples", "latency", "l1_misses", "l3_misses", "tlb_misses"


def _window(options: Options, region: RegionInfo | None = None) -> str | None:
    scope, parts = options.scope, []
    if region:
        parts.append(f"the region from position {region['start']:,} of {region['origin']}")
        parts += [f"without its warm-up of {region['warmup']:,}"] * bool(region["warmup"])
    if scope.process is not None:
        parts.append(f"process {scope.process}")
    if scope.length is not None:
        parts.append(f"{scope.length:,} instructions from position {scope.start:,}")
    elif scope.start:
        parts.append(f"from position {scope.start:,}")
    return ", ".join(parts) or None


def _warnings(seen: Observation) -> list[str]:
    found = list(dict.fromkeys(seen.info["warnings"]))
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"`pinball info` has {len(found) - _MOST_WARNINGS:,} more"]
    if seen.failure:
        found.insert(0, f"This is only the part that could be replayed: {seen.failure}")
    return [each.replace("\n", "; ") for each in found]


def _summary(seen: Observation) -> Data:
    info, totals, recorded = seen.info, seen.intervals.totals, None
    with contextlib.suppress(OverflowError, OSError, ValueError):
        recorded = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(info["time"]))
    first = seen.processes[0] if seen.processes else None
    return {
        "command": command_line(
            first["argv"] if seen.options.scope.process and first else info["argv"]
        ),
        **({} if ends_early(info) else {"exit_status": first["exit_status"] if first else None}),
        "signal": signal_name(first["signal"]) if first and first["signal"] else None,
        "recorded": recorded,
        "cpu": info["cpu"],
        "processes": len(seen.processes),
        "threads": sum(len(process["threads"]) for process in seen.processes),
        "window": _window(seen.options, seen.info["region"]),
        "warnings": _warnings(seen),
        "totals": totals,
        "figures": HEADLINES.of(totals),
    }


def _data(seen: Observation) -> Data:
    objects, count = by_data(seen.sampling.tally), seen.options.allowance(*_ROWS)
    chosen: set[int] = set()
    for figure in _OBJECT_FIGURES:
        ranked = sorted((-row[figure], n) for n, row in enumerate(objects) if row[figure])
        chosen.update(number for _, number in ranked[:count])
    keys = "name", "kind", "accessor", *_OBJECT_FIGURES
    return {
        "period": seen.period,
        "accesses": sum(row["samples"] for row in objects),
        "latency": sum(row["latency"] for row in objects),
        "objects": [{key: objects[number][key] for key in keys} for number in sorted(chosen)],
    }


SECTIONS: dict[str, Callable[[Observation], object] | None] = {
    "summary": _summary,
    "pinballs": None,
    "wcet": None,
    "flame": lambda seen: seen.calls.flame(seen.options.allowance(*_FRAMES)),
    "functions": lambda seen: seen.calls.hottest(seen.options.allowance(*_ROWS)),
    "threads": lambda seen: seen.timeline.data(),
    "intervals": lambda seen: seen.intervals.data(),
    "phases": lambda seen: seen.phases.data(),
    "sensors": sensors,
    "lines": lambda seen: hottest_lines(seen.intervals.places, seen.options.allowance(*_ROWS)),
    "data": _data,
}
"""In the order of the page. One without a function is not on every page."""


def _readable(value: Any) -> Any:
    """With all text short, and free of what cannot be shown."""
    if isinstance(value, str):
        return printable(value[:_LONGEST_TEXT]) + "…" * (len(value) > _LONGEST_TEXT)
    if isinstance(value, dict):
        return {key: _readable(item) for key, item in value.items()}
    return list(map(_readable, value)) if isinstance(value, list | tuple) else value


class Report:
    """Takes one pinball after another, and keeps little more of each than the page shows."""

    def __init__(self, options: Options) -> None:
        self.functions = Functions()
        self._options = options
        self._calls = Calls(self.functions)
        self._runs: list[Data] = []

    def add(self, seen: Observation, more: Data) -> None:
        """`more` has the sections that were asked for."""
        sections = {key: section(seen) for key, section in SECTIONS.items() if section}
        self._runs.append({"file": seen.path, **sections, **more})
        self._calls.include(seen.calls)

    def _merged(self) -> Data:
        summaries = [run["summary"] for run in self._runs]
        counts = {name: [each["totals"][name] for each in summaries] for name in EVENTS}
        totals = {name: sum(each) for name, each in counts.items()}
        warnings = [
            f"{run['file']}: {text}" for run in self._runs for text in run["summary"]["warnings"]
        ]
        imbalance = {
            name: max(counts[name]) * len(summaries) / totals[name] if totals[name] else None
            for name in CHOICES
        }
        return {
            "summary": {
                "processes": sum(each["processes"] for each in summaries),
                "threads": sum(each["threads"] for each in summaries),
                "window": _window(self._options),
                "warnings": warnings[:_MOST_WARNINGS],
                "totals": totals,
                "figures": HEADLINES.of(totals),
            },
            "pinballs": {"imbalance": imbalance},
            "flame": self._calls.flame(_FRAMES[1]),
            "functions": self._calls.hottest(_ROWS[1]),
        }

    def data(self, more: Data) -> Data:
        """`more` is for the sum of several pinballs."""
        data: Data = _readable(
            {
                "events": describe_events(),
                "model": dataclasses.asdict(self._options.processor),
                "runs": self._runs,
                "merged": self._merged() | more if len(self._runs) > 1 else None,
            }
        )
        return data
