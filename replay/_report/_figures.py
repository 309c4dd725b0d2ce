"""What the report counts, and what it calls those figures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from replay._costs._catalogue import replay_events
from replay.counters._metrics import Selection
from replay.counters._values import Value

Data = dict[str, Any]

INSTRUCTIONS = "PAPI_TOT_INS"
CHOICES = {
    INSTRUCTIONS: "Instructions",
    "PAPI_TOT_CYC": "Cycles",
    "PAPI_L1_DCM": "L1 data misses",
    "PAPI_L3_TCM": "L3 misses",
    "PAPI_TLB_DM": "Data TLB misses",
    "PAPI_BR_MSP": "Mispredictions",
    "PAPI_FP_OPS": "Floating-point operations",
    "replay:::SYSCALLS": "System calls",
}
"""The events by which call paths, functions and lines can be ranked."""


class Figure(NamedTuple):
    label: str
    expression: str
    """As `pinball counters -e` takes it."""
    unit: str = ""


_READ = "appio:::READ_BYTES + appio:::RECV_BYTES"
_WRITTEN = "appio:::WRITE_BYTES + appio:::SEND_BYTES"
_IPC = Figure("Instructions per cycle", "IPC")
_L1 = Figure("L1 data miss rate", "L1_MISS_RATE", "%")
_L2 = Figure("L2 misses / 1k instructions", "L2_MPKI")
_L3 = Figure("L3 misses / 1k instructions", "L3_MPKI")
_TLB = Figure("Data TLB miss rate", "TLB_MISS_RATE", "%")
_BRANCHES = Figure("Misprediction rate", "MISPREDICT_RATE", "%")
_OUTSIDE = (
    Figure("System calls", "replay:::SYSCALLS"),
    Figure("Bytes read", _READ, "B"),
    Figure("Bytes written", _WRITTEN, "B"),
)


class Figures:
    def __init__(self, *figures: Figure) -> None:
        self._figures = figures
        self._selection = Selection(f"f{n}={each.expression}" for n, each in enumerate(figures))
        self.events = self._selection.events

    def _values(self, counts: Mapping[str, int]) -> list[Value]:
        events = replay_events()
        known = {name: Value(counts[name], "", events[name].kind) for name in self.events}
        return list(self._selection.evaluate(known).values())

    def of(self, counts: Mapping[str, int]) -> list[Data]:
        """A ratio of nothing has the value None."""
        return [
            {**figure._asdict(), "kind": value.kind, "value": rounded(value.value)}
            for figure, value in zip(self._figures, self._values(counts), strict=True)
        ]

    def over(self, intervals: list[dict[str, int]]) -> list[Data]:
        """Without those that are never more than zero."""
        series = []
        for steps in zip(*map(self.of, intervals), strict=True):
            values = [step.pop("value") for step in steps]
            if any(values):
                series.append({**steps[0], "values": values})
        return series


def rounded(value: int | float | None) -> int | float | None:
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _share(label: str, event: str) -> Figure:
    return Figure(label, f"100 * {event} / {INSTRUCTIONS}", "%")


HEADLINES = Figures(
    *(Figure("Instructions", INSTRUCTIONS), Figure("Cycles", "PAPI_TOT_CYC"), _IPC),
    *(_L1, _L3, _BRANCHES, _TLB, _share("Loads and stores", "PAPI_LST_INS")),
    *(Figure("Floating-point operations", "PAPI_FP_OPS"), *_OUTSIDE),
)
CURVES = Figures(_IPC, _L1, _L2, _L3, _TLB, _BRANCHES, *_OUTSIDE)
MIX = Figures(
    _share("Loads", "PAPI_LD_INS"),
    _share("Stores", "PAPI_SR_INS"),
    _share("Branches", "PAPI_BR_INS"),
    _share("Floating point", "PAPI_FP_INS"),
    _share("Vector", "PAPI_VEC_INS"),
)
EVENTS = list(dict.fromkeys([*CHOICES, *HEADLINES.events, *CURVES.events, *MIX.events]))


def describe_events() -> dict[str, Data]:
    return {
        name: {
            "label": CHOICES.get(name, event.description),
            "description": event.description,
            "unit": event.unit,
            "kind": event.kind,
        }
        for name, event in ((name, replay_events()[name]) for name in EVENTS)
    }
