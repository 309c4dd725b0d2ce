"""The events of a replay. Each is a weighted sum of *tallies*.

A tally comes from the encoding of an instruction (`_traits`), from the result of a system call
(`_transfers`), or from the meter in tracer/models/costs.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from replay._costs._processor import Processor
from replay._errors import UsageError
from replay._text import suggestion

Formula = Mapping[str, int]

CACHE_TALLIES = tuple(
    f"{side}_l{level}_misses" for side in ("fetch", "read", "write") for level in (1, 2, 3)
)
TLB_TALLIES = ("itlb_misses", "fetch_walks", "dtlb_misses", "data_walks")
PREDICTOR_TALLIES = ("wrong_directions", "wrong_targets", "wrong_returns")
ACCESS_TALLIES = ("reads", "writes")
METER_TALLIES = (
    *("instructions", "taken"),
    *(*ACCESS_TALLIES, *CACHE_TALLIES, *TLB_TALLIES, *PREDICTOR_TALLIES),
)
"""In the order of `enum tally`."""


class ReplayEvent(NamedTuple):
    name: str
    description: str
    unit: str
    kind: Literal["exact", "modelled"]
    formula: Formula


def _sum(*terms: str) -> Formula:
    return {term.lstrip("-"): -1 if term.startswith("-") else 1 for term in terms}


_INSTRUCTIONS = {
    "PAPI_TOT_INS": ("Instructions retired", "instructions"),
    "PAPI_LD_INS": ("Instructions that load", "loads"),
    "PAPI_SR_INS": ("Instructions that store", "stores"),
    "PAPI_LST_INS": ("Loads plus stores", "loads", "stores"),
    "PAPI_SYC_INS": ("Atomic instructions and fences", "synchronisations"),
    "PAPI_INT_INS": ("Integer arithmetic and logic", "integers"),
    "PAPI_BR_INS": ("Jumps, branches, calls and returns", "conditionals", "unconditionals"),
    "PAPI_BR_UCN": ("Jumps, calls and returns", "unconditionals"),
    "PAPI_BR_CN": ("Conditional branches", "conditionals"),
    "PAPI_BR_TKN": ("Conditional branches taken", "taken"),
    "PAPI_BR_NTK": ("Conditional branches not taken", "conditionals", "-taken"),
    "replay:::CALLS": ("Call instructions", "calls"),
    "replay:::RETURNS": ("Return instructions", "returns"),
    "replay:::INDIRECT_BRANCHES": ("Indirect jumps and calls", "indirects"),
    "PAPI_FP_INS": ("Floating-point arithmetic", "floats"),
    "PAPI_FAD_INS": ("Floating-point additions and subtractions", "float_adds"),
    "PAPI_FML_INS": ("Floating-point multiplications", "float_multiplies"),
    "PAPI_FMA_INS": ("Fused multiply-adds", "float_fused"),
    "PAPI_FDV_INS": ("Floating-point divisions", "float_divides"),
    "PAPI_FSQ_INS": ("Floating-point square roots", "float_roots"),
    "PAPI_VEC_INS": ("Vector instructions", "vectors"),
    "PAPI_VEC_SP": ("Vector arithmetic in single precision", "single_vectors"),
    "PAPI_VEC_DP": ("Vector arithmetic in double precision", "double_vectors"),
}
_OPERATIONS = {
    "PAPI_FP_OPS": ("Floating-point operations", "single_ops", "double_ops", "other_ops"),
    "PAPI_SP_OPS": ("Operations in single precision", "single_ops"),
    "PAPI_DP_OPS": ("Operations in double precision", "double_ops"),
}
_CALLS = {
    "replay:::SYSCALLS": ("System calls", "syscalls"),
    "appio:::OPEN_CALLS": ("Calls of open and its kin", "io_opens"),
    "appio:::SEEK_CALLS": ("Calls of lseek", "io_seeks"),
}
_TRANSFERS = ("read", "write", "recv", "send")
_SIDES = {"D": ("read", "write"), "I": ("fetch",), "T": ("read", "write", "fetch")}
_SIDE_WORDS = {"D": "data", "I": "instruction", "T": "total"}


def _exact() -> Iterator[ReplayEvent]:
    for unit, table in (
        ("instructions", _INSTRUCTIONS),
        ("operations", _OPERATIONS),
        ("calls", _CALLS),
    ):
        for name, (description, *terms) in table.items():
            yield ReplayEvent(name, description, unit, "exact", _sum(*terms))
    for call in _TRANSFERS:
        for suffix, what, unit in (
            ("BYTES", "Bytes moved by", "bytes"),
            ("CALLS", "Calls of", "calls"),
            ("ERR", "Failures of", "calls"),
        ):
            name, formula = f"appio:::{call.upper()}_{suffix}", _sum(f"io_{call}_{suffix.lower()}")
            yield ReplayEvent(name, f"{what} {call} and its kin", unit, "exact", formula)


def _arrivals(side: str, level: int) -> str:
    """What reaches a level of the caches."""
    if level > 1:
        return f"{side}_l{level - 1}_misses"
    return "instructions" if side == "fetch" else f"{side}s"


def _modelled(name: str, description: str, unit: str, *terms: str) -> ReplayEvent:
    return ReplayEvent(name, description, unit, "modelled", _sum(*terms))


def _cache_events(level: int) -> Iterator[ReplayEvent]:
    for letter, sides in _SIDES.items():
        name, cache = f"PAPI_L{level}_{letter}C", f"Level {level} {_SIDE_WORDS[letter]} cache"
        misses = [f"{side}_l{level}_misses" for side in sides]
        arrivals = [_arrivals(side, level) for side in sides]
        reads = [_arrivals(side, level) for side in sides if side != "write"]
        yield _modelled(f"{name}M", f"{cache} misses", "misses", *misses)
        yield _modelled(f"{name}H", f"{cache} hits", "hits", *arrivals, *(f"-{m}" for m in misses))
        yield _modelled(f"{name}A", f"{cache} accesses", "accesses", *arrivals)
        yield _modelled(f"{name}R", f"{cache} reads", "accesses", *reads)
        if "write" in sides:
            yield _modelled(f"{name}W", f"{cache} writes", "accesses", _arrivals("write", level))
    for suffix, word, side in ("LDM", "load", "read"), ("STM", "store", "write"):
        name, misses = f"PAPI_L{level}_{suffix}", [f"{side}_l{level}_misses"]
        yield _modelled(name, f"Level {level} {word} misses", "misses", *misses)


_OTHER_MODELLED = {
    "PAPI_TLB_DM": ("Data TLB misses", "misses", "dtlb_misses"),
    "PAPI_TLB_IM": ("Instruction TLB misses", "misses", "itlb_misses"),
    "PAPI_TLB_TL": ("Data and instruction TLB misses", "misses", "dtlb_misses", "itlb_misses"),
    "model:::PAGE_WALKS": ("Misses of the second TLB too", "misses", "data_walks", "fetch_walks"),
    "PAPI_BR_MSP": ("Conditional branches mispredicted", "branches", "wrong_directions"),
    "PAPI_BR_PRC": (
        *("Conditional branches predicted right", "branches"),
        *("conditionals", "-wrong_directions"),
    ),
    "model:::INDIRECT_MSP": ("Indirect jumps and calls mispredicted", "branches", "wrong_targets"),
    "model:::RETURN_MSP": ("Returns mispredicted", "branches", "wrong_returns"),
}


def stalls(processor: Processor) -> Formula:
    """The cycles that each tally costs."""
    return {
        **{name: getattr(processor, f"{name.split('_')[1]}_miss_cycles") for name in CACHE_TALLIES},
        **dict.fromkeys(("itlb_misses", "dtlb_misses"), processor.tlb_miss_cycles),
        **dict.fromkeys(("fetch_walks", "data_walks"), processor.page_walk_cycles),
        **dict.fromkeys(PREDICTOR_TALLIES, processor.mispredict_cycles),
    }


@lru_cache
def replay_events(processor: Processor = Processor()) -> Mapping[str, ReplayEvent]:  # noqa: B008
    waiting = stalls(processor)
    events = [
        *_exact(),
        ReplayEvent("PAPI_TOT_CYC", "Cycles", "cycles", "modelled", {"instructions": 1, **waiting}),
        ReplayEvent("PAPI_RES_STL", "Cycles spent waiting", "cycles", "modelled", waiting),
        *(event for level in (1, 2, 3) for event in _cache_events(level)),
        *(_modelled(name, *row) for name, row in _OTHER_MODELLED.items()),
    ]
    return {event.name: event for event in events}


def formulas(names: Iterable[str], processor: Processor) -> dict[str, Formula]:
    events = replay_events(processor)
    for name in (each for each in names if each not in events):
        advice = suggestion(name, events, "ratios and measured events are for `pinball counters`")
        raise UsageError(
            f"{name} is no exact or modelled event\n{advice}\n"
            "`pinball counters --list` shows all events"
        )
    return {name: events[name].formula for name in names}
