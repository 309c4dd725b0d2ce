"""The traffic of each network interface, from /proc/net/dev."""

from collections.abc import Sequence
from pathlib import Path

from replay._text import printable
from replay.counters._component import EventInfo, Meter, Target
from replay.counters._live._files import WHOLE_MACHINE, Devices, text_of

_TABLE = Path("/proc/net/dev")
_FIELDS = {
    "bytes": "Bytes {}",
    "packets": "Packets {}",
    "errors": "Errors in packets {}",
    "dropped": "Packets dropped instead of being {}",
}
_DIRECTIONS = {"rx": (0, "received"), "tx": (8, "sent")}  # with the first column of each


def _counts(table: Path) -> dict[str, int]:
    counts = {}
    for line in text_of(table).splitlines()[2:]:
        interface, _, numbers = line.rpartition(":")
        prefix, columns = f"net:::{printable(interface.strip())}", numbers.split()
        for direction, (first, _) in _DIRECTIONS.items():
            for field, number in zip(_FIELDS, columns[first:], strict=False):
                counts[f"{prefix}:{direction}:{field}"] = int(number)
    return counts


def interfaces_in_use() -> set[str]:
    used = (name for name, count in _counts(_TABLE).items() if count)
    return {"lo", *(name.removeprefix("net:::").rsplit(":", 2)[0] for name in used)}


def _describe(name: str) -> EventInfo:
    interface, direction, field = name.removeprefix("net:::").rsplit(":", 2)
    description = f"{_FIELDS[field].format(_DIRECTIONS[direction][1])} on {interface}"
    unit = "bytes" if field == "bytes" else "packets"
    return EventInfo(name, unit, description, note=WHOLE_MACHINE)


class _NetMeter(Meter):
    def __init__(self, table: Path, names: Sequence[str]) -> None:
        self._table, self._names = table, names

    def read(self) -> list[int | None]:
        return list(map(_counts(self._table).get, self._names))


class Net(Devices):
    name = "net"

    def __init__(self, table: Path = _TABLE) -> None:
        self._table = table

    def events(self) -> list[EventInfo]:
        return list(map(_describe, _counts(self._table))) or self.absence(
            "Network traffic", f"{self._table} shows no interface; mount /proc"
        )

    def open(self, names: Sequence[str], target: Target) -> Meter:
        return _NetMeter(self._table, names)
