"""The geometry and the delays of the modelled processor."""

import contextlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any

from replay._errors import UsageError
from replay._text import suggestion

_KIB, _MIB = 1 << 10, 1 << 20
_MOST_ENTRIES, _MOST_WAYS, _LONGEST_DELAY = 1 << 25, 1 << 10, 10**6
_CACHES, _TLBS = ("l1i", "l1d", "l2", "l3"), ("itlb", "dtlb", "stlb")
_FIRST_LEVELS, _MOST_FIRST_ENTRIES = ("l1i", "l1d", "itlb", "dtlb"), 1 << 16
_POWERS_OF_TWO = {
    "line_size": (16, 4 * _KIB),
    "page_size": (4 * _KIB, 1 << 30),
    "branch_counters": (1, _MOST_ENTRIES),
    "branch_targets": (1, _MOST_ENTRIES),
    "return_stack": (1, _MOST_WAYS),
}
_LONGEST_HISTORY = 32
_BINARY_SUFFIXES = {"K": 10, "M": 20, "G": 30}


@dataclass(frozen=True, kw_only=True)
class Processor:
    """One core that runs an instruction in each cycle, unless it waits for something."""

    line_size: int = 64
    l1i: tuple[int, int] = (32 * _KIB, 8)
    """Bytes and ways, as for the other caches."""
    l1d: tuple[int, int] = (32 * _KIB, 8)
    l2: tuple[int, int] = (512 * _KIB, 8)
    l3: tuple[int, int] = (16 * _MIB, 16)

    page_size: int = 4 * _KIB
    itlb: tuple[int, int] = (64, 8)
    """Entries and ways, as for the other TLBs."""
    dtlb: tuple[int, int] = (64, 8)
    stlb: tuple[int, int] = (2048, 8)

    branch_counters: int = 1 << 16
    branch_history: int = 14
    branch_targets: int = 1 << 12
    return_stack: int = 32

    l1_miss_cycles: int = 10
    """Each delay adds to those of the levels before it."""
    l2_miss_cycles: int = 30
    l3_miss_cycles: int = 200
    tlb_miss_cycles: int = 7
    page_walk_cycles: int = 30
    mispredict_cycles: int = 15

    def __post_init__(self) -> None:
        for name, (least, most) in _POWERS_OF_TWO.items():
            value = getattr(self, name)
            if not _is_within(value, least, most) or value & value - 1:
                raise UsageError(f"{name} must be a power of two from {least:,} to {most:,}")
        for name in (each.name for each in fields(self) if each.name.endswith("_cycles")):
            if not _is_within(getattr(self, name), 0, _LONGEST_DELAY):
                raise UsageError(f"{name} must be a whole number from 0 to {_LONGEST_DELAY:,}")
        if not _is_within(self.branch_history, 0, _LONGEST_HISTORY):
            raise UsageError(f"branch_history must be from 0 to {_LONGEST_HISTORY} branches")
        for name in _CACHES:
            _check_sets(name, getattr(self, name), self.line_size, "bytes")
        for name in _TLBS:
            _check_sets(name, getattr(self, name), 1, "entries")


def _is_within(value: object, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _check_sets(name: str, shape: tuple[int, int], entry_size: int, unit: str) -> None:
    if not (isinstance(shape, tuple) and len(shape) == 2):
        raise UsageError(f"{name} must be a pair: its {unit} and its ways")
    size, ways = shape
    if not _is_within(ways, 1, _MOST_WAYS):
        raise UsageError(f"{name} must have from 1 to {_MOST_WAYS:,} ways")
    step = ways * entry_size
    most = entry_size * (_MOST_FIRST_ENTRIES if name in _FIRST_LEVELS else _MOST_ENTRIES)
    if not _is_within(size, 2 * entry_size, most) or size % step:
        raise UsageError(
            f"with {ways} ways, the {unit} of {name} must be a multiple of {step:,},"
            f" from {max(step, 2 * entry_size):,} to {most:,}"
        )


def _size(key: str, word: str) -> int:
    digits = word.upper().removesuffix("IB").removesuffix("B")
    shift = _BINARY_SUFFIXES.get(digits[-1:], 0)
    with contextlib.suppress(ValueError):
        return int(digits[:-1] if shift else digits) << shift
    raise UsageError(f"--model {key}: {word!r} is not a number such as 64, 32K or 8M")


def parse_processor(words: Iterable[str]) -> Processor:
    """From words such as l1d=48K:12,mispredict_cycles=20."""
    settings: dict[str, Any] = asdict(Processor())
    for item in filter(None, ",".join(words).split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in settings:
            raise UsageError(f"the model has no {key}\n{suggestion(key, settings)}")
        if isinstance(settings[key], tuple):
            size, has_ways, ways = value.partition(":")
            settings[key] = _size(key, size), _size(key, ways) if has_ways else settings[key][1]
        else:
            settings[key] = _size(key, value)
    return Processor(**settings)
