"""The errors of an estimate as text and data, with what to do about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from replay._simpoint._phases import Point
from replay._simpoint._validation import CPI, METRICS, Metric, Trial, Validator
from replay._text import counted

_RARE = 0.01
"""The share of the instructions, or of the cycles, below which a relative error says little."""
_NEGLIGIBLE = 0.01


def _relative(estimate: float, whole: float) -> float | None:
    return estimate / whole - 1 if whole else None


def _percent(share: float) -> str:
    return f"{round(share, 4) + 0.0:+.2%}"  # which has no negative zero


def _scale(metric: Metric) -> tuple[int, str]:
    if metric.is_exact:
        return 100, "% of instructions"
    return (1000, "per 1,000 instructions") if metric.delay else (1, "cycles per instruction")


@dataclass(frozen=True)
class Verdict:
    validator: Validator
    first: Trial
    trial: Trial
    k: int | None = None
    target: float | None = None
    is_warmup_fixed: bool = False

    @property
    def points(self) -> Sequence[Point]:
        return self.trial.points

    @property
    def warmup(self) -> int:
        return self.trial.warmup

    @property
    def is_missed(self) -> bool:
        return self.target is not None and abs(self.trial.error) > self.target

    @property
    def _share(self) -> float:
        return self.trial.used / self.validator.profile.instructions

    def _rounded(self, warmup: int) -> int:
        """To whole slices, if those end at loops."""
        profile = self.validator.profile
        return warmup + -warmup % profile.interval if profile.is_looped else warmup

    def _metric(self, index: int) -> dict[str, Any]:
        metric, trial = METRICS[index], self.trial
        whole, cold, warm = (float(each[index]) for each in (trial.whole, trial.cold, trial.warm))
        factor, unit = _scale(metric)
        impact = 1.0
        if metric.delay:
            impact = getattr(self.validator.processor, metric.delay) / float(trial.whole[CPI])
        return {
            "kind": "exact" if metric.is_exact else "modelled",
            "unit": unit,
            "whole": whole * factor,
            "estimate": cold * factor,
            "error": _relative(cold, whole),
            "warm_estimate": warm * factor,
            "warm_error": _relative(warm, whole),
            "cpi_error": (cold - whole) * impact if metric.delay else None,
            "rare": whole * impact < _RARE,
        }

    def data(self) -> dict[str, Any]:
        return {
            "metrics": {metric.key: self._metric(index) for index, metric in enumerate(METRICS)},
            "instructions_used": self.trial.used,
            "share_used": self._share,
            "target_error": self.target,
            "target_met": None if self.target is None else not self.is_missed,
            "fitted": self.trial is not self.first,
        }

    def _cells(self, index: int) -> list[str]:
        row, cells = self._metric(index), [f"  {METRICS[index].title}"]
        digits = 2 if row["kind"] == "exact" else 3
        cells.append(f"{row['whole']:.{digits}f}")
        for side in "", "warm_":
            error = "rare" if row["rare"] else _percent(row[f"{side}error"])
            cells += f"{row[f'{side}estimate']:.{digits}f}", error
        cells.insert(4, "" if row["cpi_error"] is None else _percent(row["cpi_error"]))
        return cells

    def _table(self) -> list[str]:
        rows = [["", "Whole run", "Estimate", "Error", "In CPI", "If warm", "Error"]]
        rows += map(self._cells, range(len(METRICS)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        table, previous = lines[:1], None
        for metric, line in zip(METRICS, lines[1:], strict=True):
            heading = f"{'Exact' if metric.is_exact else 'Modelled'}, {_scale(metric)[1]}"
            table += [heading, line] if heading != previous else [line]
            previous = heading
        return [
            *table,
            "In CPI: this error's part of the error in CPI. If warm: with a perfect warm-up.",
            f"Rare: under {_RARE:.0%} of the instructions, or for a miss, of the cycles.",
        ]

    def _advice(self) -> str:
        sampling, cold = abs(self.trial.sampling_error), abs(self.trial.warmup_error)
        if max(sampling, cold) < min(_NEGLIGIBLE, (self.target or 1) / 2):
            return "Neither more regions nor more warm-up would gain much."
        if sampling >= cold:
            return "More regions are the cure: raise -k, or give --target-error."
        longer = max(4 * self._rounded(self.warmup), self.validator.profile.interval)
        return f"More warm-up is the cure, not more regions: try --warmup {longer:_}."

    def _why_missed(self) -> str:
        if abs(self.trial.sampling_error) >= abs(self.trial.warmup_error):
            return "More regions did not help enough. Try another --interval or --seed."
        if self.is_warmup_fixed:
            return "More regions cannot mend cold starts. Raise --warmup, or leave it out."
        if self.first.used > self.validator.profile.instructions / 2:
            return "The regions leave no room for warm-up. Lower --max-k, or simulate the whole."
        return "No warm-up that saves work was enough. Try a larger --interval."

    def _outcome(self, target: float) -> list[str]:
        goal, first = f"The target of {target * 100:g}%", self.first
        lines = [
            f"{goal} was NOT met. {self._why_missed()}" if self.is_missed else f"{goal} is met."
        ]
        if self.trial is not first:
            lines += (
                f"The search began at {_percent(first.error)}, with"
                f" {counted(len(first.points), 'region')}"
                f" and a warm-up of {self._rounded(first.warmup):,},"
                f" and took {counted(self.validator.replays - 1, 'more replay')}.",
                "The choice is fitted to this model, so expect a larger error on another.",
            )
        return lines

    def lines(self) -> list[str]:
        trial = self.trial
        warmup = f"a warm-up of {self._rounded(trial.warmup):,}" if trial.warmup else "no warm-up"
        lines = self._table()
        if self.validator.profile.is_looped:
            lines.append("Spinning runs through the model, but is counted on neither side.")
        lines += (
            "",
            f"Modelled CPI is off by {_percent(trial.error)}, from {self._share:.1%} of the"
            f" instructions: {counted(len(trial.points), 'region')} with {warmup}.",
            f"The choice of regions gives {_percent(trial.sampling_error)},"
            f" and their cold starts {_percent(trial.warmup_error)}.",
        )
        return lines + (self._outcome(self.target) if self.target else [self._advice()])
