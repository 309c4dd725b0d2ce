"""The time for which the hypervisor ran something else, from /proc/stat."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from replay.counters._component import EventInfo, Meter, Target
from replay.counters._live._files import WHOLE_MACHINE, Devices, text_of

_TICK_MICROSECONDS = 1_000_000 // os.sysconf("SC_CLK_TCK")
_BUSY_COLUMNS, _STEAL_COLUMN = (0, 1, 2, 5, 6), 7  # user, nice, system, irq and softirq
_IN_TICKS = f"{WHOLE_MACHINE}; in steps of {_TICK_MICROSECONDS // 1000} ms"
_CORRECTION = "an estimate, from the share of the machine's busy time that was stolen"


def _times(stat: Path) -> dict[str, tuple[int, int]]:
    """The microseconds stolen and worked, for TOTAL and each CPU<N>."""
    times = {}
    for label, *ticks in map(str.split, filter(None, text_of(stat).splitlines())):
        if label.startswith("cpu") and len(ticks) > _STEAL_COLUMN:
            stolen, busy = int(ticks[_STEAL_COLUMN]), sum(int(ticks[n]) for n in _BUSY_COLUMNS)
            name = "TOTAL" if label == "cpu" else label.upper()
            times[name] = stolen * _TICK_MICROSECONDS, busy * _TICK_MICROSECONDS
    return times


class _StealMeter(Meter):
    def __init__(self, stat: Path, names: Sequence[str]) -> None:
        self._stat, self._names = stat, [name.partition(":::")[2] for name in names]
        self._before: tuple[int, int, int] | None = None
        self._lost = 0
        if "CORRECTED" in self._names:
            self.poll_seconds = 0.5  # so that theft is not charged to a time of sleep

    def read(self) -> list[int | None]:
        now, times = time.monotonic_ns() // 1000, _times(self._stat)
        values = {name: stolen for name, (stolen, _) in times.items()} | {"ELAPSED": now}
        if "TOTAL" in times:
            values["CORRECTED"] = self._corrected(now, *times["TOTAL"])
        return [values.get(name) for name in self._names]

    def _corrected(self, now: int, stolen: int, busy: int) -> int:
        then, stolen_then, busy_then = self._before or (now, stolen, busy)
        self._before = now, stolen, busy
        if (theft := stolen - stolen_then) > 0:
            # Processors lose time side by side, and no more is lost than was stolen.
            wanted = theft + max(busy - busy_then, 0)
            self._lost += min(theft, (now - then) * theft // wanted)
        return now - self._lost


class StealTime(Devices):
    name = "stealtime"

    def __init__(self, stat: Path = Path("/proc/stat")) -> None:
        self._stat = stat

    def events(self) -> list[EventInfo]:
        rows: list[tuple[str, str, str | None]] = [
            (name, f"Time stolen from {name.replace('TOTAL', 'all processors')}", _IN_TICKS)
            for name in _times(self._stat)
        ]
        if not rows:
            return self.absence("Stolen time", f"{self._stat} shows no steal time; mount /proc")
        rows[1:1] = [
            ("ELAPSED", "Elapsed time", None),
            ("CORRECTED", "Elapsed time, less what was lost to stealing", _CORRECTION),
        ]
        return [
            EventInfo(f"stealtime:::{name}", "us", text, note=note) for name, text, note in rows
        ]

    def open(self, names: Sequence[str], target: Target) -> Meter:
        return _StealMeter(self._stat, names)
