"""What perf's names for events mean to the kernel."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from replay._errors import UsageError
from replay._text import printable, suggestion
from replay.counters._live._files import in_order, number_in, text_of
from replay.counters._live._perf_call import Attributes, Type

UNITS = Path("/sys/bus/event_source/devices")
TRACEPOINTS = Path("/sys/kernel/tracing/events")


class Encoding(NamedTuple):
    variants: tuple[Attributes, ...]
    """One for each kind of core."""
    unit: str
    description: str
    is_hardware: bool = False
    """Whether it needs the counters of a core."""
    in_kernel: bool = False
    """Whether it happens only there, so that a count in user mode would be a false zero."""
    is_clock: bool = False
    """A clock runs in both modes, whichever is asked for."""
    cpus: tuple[int, ...] = ()
    """Where to count, if it belongs to the machine and not to a process."""
    scale: float = 1


_HARDWARE = {  # in the order of their numbers, with their other names
    "cycles cpu-cycles": ("cycles", "Cycles"),
    "instructions": ("instructions", "Instructions retired"),
    "cache-references": ("accesses", "Accesses of an outer cache, usually the last"),
    "cache-misses": ("misses", "Misses of an outer cache, usually the last"),
    "branches branch-instructions": ("instructions", "Branches retired"),
    "branch-misses": ("branches", "Branches mispredicted"),
    "bus-cycles": ("cycles", "Bus cycles"),
    "stalled-cycles-frontend idle-cycles-frontend": ("cycles", "Cycles stalled in issue"),
    "stalled-cycles-backend idle-cycles-backend": ("cycles", "Cycles stalled in retirement"),
    "ref-cycles": ("cycles", "Cycles of the reference clock"),
}
_SOFTWARE = {
    "cpu-clock": (0, "ns", "Time on a processor, by its clock"),
    "task-clock": (1, "ns", "Time on a processor"),
    "page-faults faults": (2, "faults", "Page faults"),
    "context-switches cs": (3, "switches", "Context switches"),
    "cpu-migrations migrations": (4, "migrations", "Moves to another processor"),
    "minor-faults": (5, "faults", "Page faults that needed no I/O"),
    "major-faults": (6, "faults", "Page faults that needed I/O"),
    "cgroup-switches": (11, "switches", "Context switches to another cgroup"),
}
_CACHES = {  # in the order of their numbers, with the operations that each has
    "L1-dcache": ("Level 1 data cache", 0, 1, 2),
    "L1-icache": ("Level 1 instruction cache", 0, 2),
    "LLC": ("Last level cache", 0, 1, 2),
    "dTLB": ("Data TLB", 0, 1, 2),
    "iTLB": ("Instruction TLB", 0),
    "branch": ("Branch predictor", 0),
    "node": ("Local memory", 0, 1, 2),
}
_OPERATIONS = ("load", "loads"), ("store", "stores"), ("prefetch", "prefetches")
_WHOLE_UNITS = {"Joules": ("nJ", 1e9), "MiB": ("bytes", 1 << 20)}


def hybrid_types(units: Path) -> list[int]:
    """Those of a hybrid processor's kinds of core, which each have their own counters."""
    return [number_in(unit / "type") or 0 for unit in in_order(units, r"cpu_(core|atom|lowpower)")]


def generic_events(units: Path) -> Iterator[tuple[list[str], Encoding]]:
    """Each with its names, the usual one first."""
    kinds = hybrid_types(units) or [0]

    def hardware(type: Type, config: int, unit: str, description: str) -> Encoding:
        variants = tuple(Attributes(type, kind << 32 | config) for kind in kinds)
        return Encoding(variants, unit, description, is_hardware=True)

    for names, (config, unit, description) in _SOFTWARE.items():
        event = Encoding((Attributes(Type.SOFTWARE, config),), unit, description)
        in_kernel = unit in ("switches", "migrations")
        yield names.split(), event._replace(in_kernel=in_kernel, is_clock=unit == "ns")
    for config, (names, row) in enumerate(_HARDWARE.items()):
        yield names.split(), hardware(Type.HARDWARE, config, *row)
    for number, (cache, (title, *operations)) in enumerate(_CACHES.items()):
        for operation in map(int, operations):
            (one, many), config = _OPERATIONS[operation], number | operation << 8
            yield [f"{cache}-{many}"], hardware(Type.CACHE, config, "accesses", f"{title} {many}")
            misses = hardware(Type.CACHE, config | 1 << 16, "misses", f"{title} {one} misses")
            yield [f"{cache}-{one}-misses"], misses


def unit_event_names(units: Path) -> list[str]:
    return [
        f"{unit.name}/{event.name}/"
        for unit in in_order(units, r".*")
        for event in in_order(unit / "events", r"[^.]+")
        if "?" not in text_of(event)  # it needs a parameter
    ]


def numbers_in(ranges: str) -> list[int]:
    """From a list such as `0-7,32`."""
    pairs = re.findall(r"(\d+)(?:-(\d+))?", ranges)
    return [number for low, high in pairs for number in range(int(low), int(high or low) + 1)]


def _set_term(unit: Path, term: str, configs: dict[str, int]) -> None:
    key, _, text = term.strip().partition("=")
    layout = f"{key}:0-63" if key in configs else text_of(unit / "format" / key)
    field, _, ranges = layout.partition(":")
    if field not in configs:
        known = [
            each.name for kind in ("format", "events") for each in in_order(unit / kind, r"[^.]+")
        ]
        raise UsageError(f"{unit.name} has no term {printable(key)}\n{suggestion(key, known)}")
    bits = numbers_in(ranges)
    try:
        value = int(text or "1", 0)
    except ValueError:
        value = -1
    if not 0 <= value < 1 << len(bits):
        raise UsageError(f"{key} of {unit.name} must be a number of at most {len(bits)} bits")
    for place, bit in enumerate(bits):
        configs[field] = configs[field] & ~(1 << bit) | (value >> place & 1) << bit


def unit_event(unit: Path, terms: str) -> Encoding | None:
    """As in `cpu/event=0x3c,umask=1/` or `power/energy-pkg/`."""
    type = number_in(unit / "type")
    if type is None:
        return None
    configs = dict.fromkeys(("config", "config1", "config2"), 0)
    measure, scale = "events", 1.0
    for term in filter(None, terms.split(",")):
        if definition := text_of(unit / "events" / term):
            named = text_of(unit / "events" / f"{term}.unit")
            factor = text_of(unit / "events" / f"{term}.scale") or "1"
            measure, multiple = _WHOLE_UNITS.get(named, (printable(named) or measure, 1))
            scale = float(factor) * multiple
        for each in (definition or term).split(","):
            _set_term(unit, each, configs)
    attributes = Attributes(
        type, configs["config"], config1=configs["config1"], config2=configs["config2"]
    )
    cpus = tuple(numbers_in(text_of(unit / "cpumask")))
    return Encoding((attributes,), measure, f"An event of {unit.name}", cpus=cpus, scale=scale)


def encode(name: str, units: Path) -> Encoding | None:
    """`name` has neither `perf::` nor modifiers."""
    if match := re.fullmatch(r"(\w[\w.-]*)/([^/]*)/", name):
        return unit_event(units / match[1], match[2])
    if re.fullmatch(r"r[0-9a-fA-F]{1,16}", name):
        raw = Attributes(Type.RAW, int(name[1:], 16))
        return Encoding((raw,), "events", "An event by its raw code", is_hardware=True)
    if match := re.fullmatch(r"(\w+):(\w+)", name):
        number = number_in(TRACEPOINTS / match[1] / match[2] / "id")
        tracepoint = Attributes(Type.TRACEPOINT, number or 0)
        return Encoding((tracepoint,), "events", "A tracepoint", in_kernel=True) if number else None
    # PAPI writes them in capitals.
    found = (e for names, e in generic_events(units) if name.lower() in map(str.lower, names))
    return next(found, None)
