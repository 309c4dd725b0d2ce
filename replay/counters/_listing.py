"""All the events that there are, and why some cannot be had."""

import re
from typing import NamedTuple

from replay._costs._catalogue import replay_events
from replay._errors import UsageError
from replay._text import suggestion
from replay.counters._component import EventInfo
from replay.counters._live import find_event, live_events
from replay.counters._live._perf import PRESETS
from replay.counters._metrics import BUILT_IN, Metric, weakest
from replay.counters._values import Kind

_NOT_MODELLED = {
    "the modelled core has no pipeline; PAPI_RES_STL gives the cycles that it waits": {
        "TOT_IIS": "Instructions issued",
        "STL_ICY": "Cycles with no instruction issued",
        "FUL_ICY": "Cycles with the most instructions issued",
        "STL_CCY": "Cycles with no instruction completed",
        "FUL_CCY": "Cycles with the most instructions completed",
        "MEM_SCY": "Cycles stalled on memory",
        "MEM_RCY": "Cycles stalled on reads",
        "MEM_WCY": "Cycles stalled on writes",
        "FP_STAL": "Cycles with the floating-point unit stalled",
        "BRU_IDL": "Cycles with the branch unit idle",
        "FXU_IDL": "Cycles with the integer unit idle",
        "FPU_IDL": "Cycles with the floating-point unit idle",
        "LSU_IDL": "Cycles with the load and store unit idle",
    },
    "the model has one core for each process, so no coherence; `pinball races` finds sharing": {
        "CA_SNP": "Snoops",
        "CA_SHR": "Requests to own a shared line",
        "CA_CLN": "Requests to own a clean line",
        "CA_INV": "Requests to invalidate a line",
        "CA_ITV": "Requests for an intervention",
        "TLB_SD": "TLB shootdowns",
    },
    "x86-64 has no conditional store; PAPI_SYC_INS counts atomic instructions": {
        "CSR_FAL": "Conditional stores that failed",
        "CSR_SUC": "Conditional stores that succeeded",
        "CSR_TOT": "Conditional stores",
    },
    "nothing writes to an instruction cache": {
        f"L{level}_ICW": f"Level {level} instruction cache writes" for level in (1, 2, 3)
    },
    "the model does not prefetch": {"PRF_DM": "Data prefetches that missed"},
    "the model knows the targets of direct branches; see model:::INDIRECT_MSP": {
        "BTAC_M": "Misses of the cache of branch targets"
    },
    "a replay has no interrupts; a live run has perf::context-switches": {
        "HW_INT": "Hardware interrupts"
    },
    "the modelled clock has only one speed; use PAPI_TOT_CYC": {"REF_CYC": "Reference cycles"},
    "reciprocals are not told apart; PAPI_FP_INS includes them": {
        "FNV_INS": "Floating-point reciprocals"
    },
}
NOT_OFFERED = {
    f"PAPI_{name}": EventInfo(f"PAPI_{name}", "", description, reason)
    for reason, presets in _NOT_MODELLED.items()
    for name, description in presets.items()
}
"""The presets of PAPI that no replay counts."""
_PRESET_OF = {name: preset for preset, name in PRESETS.items()}
_NOT_MAPPED = "no event of perf_event stands for it; name this processor's own, as perf::rNNNN"


class ListedEvent(NamedTuple):
    name: str
    unit: str
    kind: Kind
    """In a replay if that counts it. On a live run, everything is measured."""
    description: str
    reason: str | None
    """Why neither a replay nor a live run on this machine has it."""
    live_reason: str | None
    """Why a live run does not."""


def _unknown(name: str, error: UsageError) -> UsageError:
    """With the metrics and the presets that are not offered among the suggestions."""
    others = [*BUILT_IN, *replay_events()]
    if "::" not in name and re.search(r"[A-Z)]\s*[-+*/]", name):
        return UsageError(f"unknown event {name}\nan expression needs a name, as in 'X={name}'")
    if preset := _PRESET_OF.get(name):
        return UsageError(f"unknown event {name}\ndid you mean {preset}, or perf::{name} if live?")
    for candidate in name.upper(), f"PAPI_{name.upper()}":
        if candidate in others:
            return UsageError(f"unknown event {name}\n{suggestion(candidate, others)}")
    if "did you mean" not in str(error) and "did" in (
        hint := suggestion(name.upper(), others, "-")
    ):
        return UsageError(f"unknown event {name}\n{hint}")
    return error


def live_event(name: str) -> EventInfo:
    """Raises UsageError, with the nearest name, if nothing has this name."""
    try:
        return find_event(name)
    except UsageError as error:
        if name in NOT_OFFERED:
            return NOT_OFFERED[name]._replace(unavailable=_NOT_MAPPED)
        raise _unknown(name, error) from None


def list_events() -> list[ListedEvent]:
    """The events of a replay, the built-in metrics, the measured events, and the other presets."""
    found: dict[str, ListedEvent] = {}
    for name, event in replay_events().items():
        live_reason = live_event(name).unavailable
        found[name] = ListedEvent(
            name, event.unit, event.kind, event.description, None, live_reason
        )
    for name, (expression, unit, description) in BUILT_IN.items():
        parts = [found[part] for part in Metric(name, expression).parts]
        live_reason = next((part.live_reason for part in parts if part.live_reason), None)
        kind = weakest(part.kind for part in parts)
        found[name] = ListedEvent(name, unit, kind, description, None, live_reason)
    for live in live_events():
        if live.name not in found:
            reason = live.unavailable
            found[live.name] = ListedEvent(*live[:2], "measured", live.description, reason, reason)
    for name, preset in NOT_OFFERED.items():
        if name not in found:
            reasons = preset.unavailable, _NOT_MAPPED
            found[name] = ListedEvent(name, "", "measured", preset.description, *reasons)
    return list(found.values())
