"""Temperatures, power and the like, as Documentation/hwmon/sysfs-interface.rst describes them."""

from collections.abc import Sequence
from functools import partial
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

_KINDS = {
    "temp": ("Temperature", "m°C"),
    "in": ("Voltage", "mV"),
    "curr": ("Current", "mA"),
    "power": ("Power", "uW"),
    "energy": ("Energy", "uJ"),
    "fan": ("Fan speed", "RPM"),
}
_SENSOR = rf"({'|'.join(_KINDS)})\d+_input|power\d+_average"
_ABSENT = (
    "this machine shows no hwmon sensor; a virtual one seldom does, "
    "and on bare metal `modprobe coretemp` or `modprobe k10temp` adds some"
)


def _describe(name: str, file: Path) -> EventInfo:
    channel = file.name.partition("_")[0]
    kind = channel.rstrip("0123456789")
    quantity, unit = _KINDS[kind]
    label = text_of(file.with_name(f"{channel}_label")) or channel
    description = printable(f"{quantity} of {label} ({text_of(file.with_name('name'))})")
    problem = why_unreadable(file)
    if number_in(file.with_name(f"{channel}_fault")):
        problem = "the chip reports a fault in this sensor; check that it is connected"
    return EventInfo(name, unit, description, problem, kind != "energy", WHOLE_MACHINE)


class Hwmon(Devices):
    name = "coretemp"  # PAPI's name, whatever the chip

    def __init__(self, root: Path = Path("/sys/class/hwmon")) -> None:
        self._root = root

    def _files(self) -> dict[str, Path]:
        return {
            f"{self.name}:::{chip.name}:{file.name}": file
            for chip in in_order(self._root, r"hwmon\d+")
            # Old drivers keep their attributes with the device.
            for file in in_order(chip, _SENSOR) or in_order(chip / "device", _SENSOR)
        }

    def events(self) -> list[EventInfo]:
        found = [_describe(name, file) for name, file in self._files().items()]
        return found or self.absence("Temperatures, power, voltages and fans", _ABSENT)

    def find(self, name: str) -> EventInfo | None:
        # Reading a sensor can take milliseconds, so leave the others alone.
        file = self._files().get(name)
        return _describe(name, file) if file else super().find(name)

    def open(self, names: Sequence[str], target: Target) -> Meter:
        files = self._files()
        return Readers([partial(number_in, files[name]) for name in names])
