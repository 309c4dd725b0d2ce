"""RAPL's energy counters, as Documentation/ABI/testing/sysfs-class-powercap describes them."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from replay._text import printable
from replay.counters._component import EventInfo, Meter, Target
from replay.counters._live._files import (
    WHOLE_MACHINE,
    Devices,
    Readers,
    in_order,
    number_in,
    text_of,
    why_unreadable,
)

_DOMAINS = {"package": "PACKAGE", "core": "PP0", "uncore": "PP1", "dram": "DRAM", "psys": "PSYS"}
_MOST_MICROWATTS = 2_000_000_000
_ABSENT = (
    "this machine shows no RAPL zone; a virtual one seldom does, "
    "and on bare metal `modprobe intel_rapl_msr` adds them"
)


class _Energy:
    """Counts on where the zone's counter wraps around."""

    def __init__(self, zone: Path, scale: int) -> None:
        self._file, self._scale = zone / "energy_uj", scale
        self._range = number_in(zone / "max_energy_range_uj") or 0
        self._before: int | None = None
        self._wrapped = 0
        # Two wraps between readings would look like one.
        self.poll_seconds = min(max(self._range / _MOST_MICROWATTS, 0.01), 1.0)

    def __call__(self) -> int | None:
        now = number_in(self._file)
        if now is None:
            return None
        if self._before is not None and now < self._before:
            if not self._range:
                return None
            self._wrapped += self._range
        self._before = now
        return (self._wrapped + now) * self._scale


class _Zones(Devices):
    _unit: str
    _per_microjoule: int

    def __init__(self, root: Path = Path("/sys/class/powercap")) -> None:
        self._root = root

    @abstractmethod
    def _event_name(self, zone: Path, numbers: list[int]) -> str: ...

    def _zones(self) -> dict[str, Path]:
        zones: dict[str, Path] = {}
        # AMD's have this name too. Those of intel-rapl-mmio repeat them.
        for zone in in_order(self._root, r"intel-rapl(:[0-9a-f]+){1,2}"):
            numbers = [int(number, 16) for number in zone.name.split(":")[1:]]
            zones.setdefault(f"{self.name}:::{self._event_name(zone, numbers)}", zone)
        return zones

    def events(self) -> list[EventInfo]:
        return [
            EventInfo(
                name,
                self._unit,
                f"Energy used by {printable(text_of(zone / 'name'))}",
                why_unreadable(zone / "energy_uj"),
                note=WHOLE_MACHINE,
            )
            for name, zone in self._zones().items()
        ] or self.absence("Energy", _ABSENT)

    def open(self, names: Sequence[str], target: Target) -> Meter:
        zones = self._zones()
        counters = [_Energy(zones[name], self._per_microjoule) for name in names]
        return Readers(counters, min(counter.poll_seconds for counter in counters))


class Powercap(_Zones):
    name, _unit, _per_microjoule = "powercap", "uJ", 1

    def _event_name(self, zone: Path, numbers: list[int]) -> str:
        return "ENERGY_UJ:ZONE" + "_SUBZONE".join(map(str, numbers))


class Rapl(_Zones):
    name, _unit, _per_microjoule = "rapl", "nJ", 1000

    def _event_name(self, zone: Path, numbers: list[int]) -> str:
        domain = printable(text_of(zone / "name")).partition("-")[0]
        # A zone's number need not be its package's: psys can come between two packages.
        top = text_of(self._root / f"intel-rapl:{numbers[0]:x}" / "name")
        place = re.fullmatch(r"package-(\d+)(?:-die-(\d+))?", top)
        package, die = place.groups() if place else ("0", None)
        suffix = f"_DIE{die}" if die else ""
        return f"{_DOMAINS.get(domain, domain.upper())}_ENERGY:PACKAGE{package}{suffix}"
