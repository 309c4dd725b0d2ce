"""The result of a batch as text."""

import math
from collections.abc import Iterator
from typing import Any

from replay._batch._batch import Summary
from replay._batch._members import Member, common_run, mixes_points, succeeded
from replay._text import counted, printable
from replay.cli._reports import format_value

_SIGNIFICANT, _WEIGHT_TOLERANCE = 4, 0.005


class _Figure(float):
    def __str__(self) -> str:
        if abs(self) < 1e-4 or abs(self) >= 1e18:
            return f"{self:.{_SIGNIFICANT}g}"
        decimals = max(_SIGNIFICANT - 1 - math.floor(math.log10(abs(self))), 0)
        return f"{self:,.{decimals}f}"


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return _Figure(value) if isinstance(value, float) else "n/a" if value is None else value


def _section(title: str, report: object) -> Iterator[str]:
    if report is not None:
        yield from ("", printable(title))
        yield from (f"  {line}" for line in format_value(_rounded(report)))


def _row(member: Member) -> dict[str, object]:
    return {
        "pinball": member["path"],
        "weight": member["weight"],
        "instructions": member["instructions"],
        "result": "failed" if member["error"] else "cached" if member["cached"] else "done",
    }


def _notes(summary: Summary) -> Iterator[str]:
    members = summary["pinballs"]
    good = succeeded(members)
    if failures := len(members) - len(good):
        yield (
            f"{failures:,} of {counted(len(members), 'pinball')} failed, with"
            f" {summary['missing_weight']:.1%} of the weight."
            + " The figures are of the others, with their weights scaled up."
            * bool(good)
        )
    regions = [each["region"] for each in good if each["region"]]
    if len({each["length"] for each in regions}) > 1:
        yield "The regions differ in length, which the mean of a count does not make up for."
    if mixes_points(regions):
        yield "There is no estimate for the run, since other slices are among the points."
    has_estimate = any(each is not None for each in (summary["estimate"] or {}).values())
    if has_estimate and (run := common_run(members)):
        seen = sum(each["length"] for each in regions) / run["whole"]
        yield printable(
            f"The estimate scales counts up from {100 * seen:.3g}% of the {run['whole']:,}"
            f" instructions of {run['origin']}."
        )
        total = math.fsum(each["weight"] for each in regions)
        if not failures and total < 1 - _WEIGHT_TOLERANCE:
            yield f"The weights sum to {total:.3g}; it takes the rest of the run to be alike."
        if total > 1 + _WEIGHT_TOLERANCE:
            yield f"The weights sum to {total:.3g}, and are scaled down to 1."


def describe(summary: Summary) -> Iterator[str]:
    yield from format_value(_rounded(list(map(_row, summary["pinballs"]))))
    count = counted(len(succeeded(summary["pinballs"])), "pinball")
    for label, report in summary["merged"].items():
        yield from _section(f"{label}: merged by weight, over {count}", report)
        estimate = (summary["estimate"] or {}).get(label)
        yield from _section(f"{label}: estimated for the whole run", estimate)
    if notes := list(_notes(summary)):
        yield from ("", *notes)
