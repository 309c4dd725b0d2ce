"""The events that can sample a live run, the best first."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from replay._sampling import _live_ibs
from replay._sampling._live_ring import IP, Columns, SampleField, Words
from replay.counters._live import _perf_names
from replay.counters._live._files import text_of
from replay.counters._live._perf_call import USER_ONLY, Attributes, Flag

_IN_EVERY_SAMPLE = SampleField.IP | SampleField.TID | SampleField.TIME
_CLOCK_PERIOD, _SHORTEST_CLOCK_PERIOD = 250_000, 10_000
_CYCLES_PERIOD = 1_000_003  # a prime, so that it keeps in step with no loop
_IBS_PERIOD, _SHORTEST_IBS_PERIOD, _IBS_STEP = 500_000, 144, 16


def _only_pc(words: Words) -> Columns:
    return {"pc": words[:, IP]}


class Source(NamedTuple):
    name: str
    description: str
    variants: tuple[Attributes, ...]
    """One for each kind of core."""
    period: int
    period_unit: str
    is_precise: bool
    decode: Callable[[Words], Columns] = _only_pc
    """It leaves out the samples that are not valid."""
    note: str | None = None


def _variants(name: str, units: Path, flags: Flag, fields: int = 0) -> tuple[Attributes, ...]:
    encoding = _perf_names.encode(name, units)
    return tuple(
        variant.plus(flags)._replace(sample_type=_IN_EVERY_SAMPLE | fields)
        for variant in (encoding.variants if encoding else ())
    )


def _ibs(period: int | None, of_fetches: bool, units: Path) -> Iterator[Source]:
    name = "ibs_fetch" if of_fetches else "ibs_op"

    def known(*terms: str) -> list[str]:
        return [term for term in terms if text_of(units / name / "format" / term)]

    period = max((period or _IBS_PERIOD) // _IBS_STEP * _IBS_STEP, _SHORTEST_IBS_PERIOD)
    if of_fetches:
        terms, fields, note = known("rand_en"), SampleField.RAW, None
        tagged, unit, decode = "fetches", "fetches", _live_ibs.decode_fetches
    else:
        terms, fields, note = known("cnt_ctl"), _live_ibs.OP_FIELDS, _live_ibs.OP_NOTE
        tagged, unit, decode = "micro-ops", "micro-ops" if terms else "cycles", _live_ibs.decode_ops
    # The unit cannot leave the kernel out. From Linux 6.14 its driver can, and needs no privilege.
    attempts = [([*terms, "swfilt"], USER_ONLY)] if known("swfilt") else []
    for chosen, flags in (*attempts, (terms, Flag.NONE)):
        if variants := _variants(f"{name}/{','.join(chosen)}/", units, flags, fields):
            description = f"AMD's instruction-based sampling of {tagged}"
            yield Source(name, description, variants, period, unit, True, decode, note)


def sources(period: int | None, of_fetches: bool, units: Path) -> Iterator[Source]:
    yield from _ibs(period, of_fetches, units)
    if of_fetches:
        return
    for name, description, flags in (
        ("cycles:pp", "the processor's precise cycle counter", Flag.NO_SKID),
        ("cycles", "the processor's cycle counter", Flag.NONE),
    ):
        variants = _variants("cycles", units, USER_ONLY | flags)
        yield Source(name, description, variants, period or _CYCLES_PERIOD, "cycles", bool(flags))
    period = max(period or _CLOCK_PERIOD, _SHORTEST_CLOCK_PERIOD)
    variants = _variants("cpu-clock", units, USER_ONLY)
    yield Source("cpu-clock", "the kernel's timer", variants, period, "ns", False)
