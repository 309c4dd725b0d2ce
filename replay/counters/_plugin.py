"""The built-in plugin `counters`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from replay._costs._processor import parse_processor
from replay._errors import UsageError
from replay.counters._metrics import Selection
from replay.counters._replay_set import ReplayEventSet, report_of
from replay.counters._values import Values

_USUAL = "CPI", "L1_MPKI", "L2_MPKI", "L3_MPKI", "TLB_MPKI", "BRANCH_MPKI"
_INSTRUCTIONS = "PAPI_TOT_INS"
_DECIMALS = 6  # beyond them, a mean of counts has only rounding errors

_Report = dict[str, Any]


def _numbers(report: _Report) -> dict[str, Any]:
    return {row["name"]: row["value"] for row in report["events"]}


def _counts(reports: Sequence[_Report]) -> list[str]:
    numbers = list(map(_numbers, reports))
    return [name for name in numbers[0] if all(isinstance(each[name], int) for each in numbers)]


class Counters(ReplayEventSet):
    """Count exact and modelled events. A region's warm-up only warms the model.

    events: as for `pinball counters -e`; by default CPI and the misses for 1000 instructions
    model: as for `pinball counters --model`, such as model=l1d=48K:12
    """

    def __init__(self, events: list[str] | None = None, model: list[str] | None = None) -> None:
        # A metric can be merged only from the events that it is made of.
        asked = events or _USUAL
        names = [*asked, _INSTRUCTIONS, *Selection(asked).events]
        super().__init__(names, processor=parse_processor(model or ()))
        for name, value in self._absent.items():
            raise UsageError(f"cannot count {name}: {value.reason}")
        self.start()

    def _sum(self, reports: Sequence[_Report], factors: Sequence[float]) -> Values:
        pairs = list(zip(map(_numbers, reports), factors, strict=True))
        sums: Any = (math.fsum(n[each.name] * f for n, f in pairs) for each in self._catalogue)
        return self._selection.evaluate(self._values(sums))

    def merge_reports(self, reports: Sequence[_Report], weights: Sequence[float]) -> _Report:
        """Counts are means. Ratios are of the mean rates, as if all had the same length."""
        lengths = [_numbers(each)[_INSTRUCTIONS] or 1 for each in reports]
        pairs = list(zip(lengths, weights, strict=True))
        usual = math.fsum(length * weight for length, weight in pairs)
        merged = self._sum(reports, [weight * usual / length for length, weight in pairs])
        means = self._sum(reports, weights)
        for name in _counts(reports):
            mean = round(means[name].value or 0, _DECIMALS)
            merged[name] = replace(means[name], value=int(mean) if mean == int(mean) else mean)
        return report_of(merged)

    def estimate_run(self, reports: Sequence[_Report], factors: Sequence[float]) -> _Report:
        estimate, counts = report_of(self._sum(reports, factors)), _counts(reports)
        for row in estimate["events"]:
            row["value"] = round(row["value"]) if row["name"] in counts else row["value"]
            row["kind"] = "estimated" if row["kind"] == "exact" else row["kind"]
        return estimate
