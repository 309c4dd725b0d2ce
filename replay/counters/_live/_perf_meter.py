"""Open perf events. Those that fit on the hardware together form a group, so that they cover the
same stretches of time and their ratios hold under multiplexing.
"""

import contextlib
import os
import struct
from collections.abc import Sequence
from typing import NamedTuple

from pinballs import PinballError
from replay.counters._component import Meter, Reading, Target
from replay.counters._live import _perf_call
from replay.counters._live._perf_call import ANY, Attributes, Flag, Type
from replay.counters._live._perf_names import Encoding

_WITH_TIMES = 3  # PERF_FORMAT_TOTAL_TIME_ENABLED and _RUNNING
_READING = struct.Struct("<3Q")
_CORE = Type.HARDWARE, Type.CACHE, Type.RAW


class _Member(NamedTuple):
    event: int
    attributes: Attributes


def _read(descriptor: int) -> Reading:
    return Reading(*_READING.unpack(os.read(descriptor, _READING.size)))


def _open_group(group: Sequence[_Member], pid: int, cpu: int, flags: Flag) -> list[int]:
    descriptors: list[int] = []
    try:
        for _, attributes in group:
            leader = descriptors[0] if descriptors else -1
            own = flags & Flag.INHERIT if descriptors else flags | Flag.DISABLED
            attributes = attributes.plus(own)._replace(read_format=_WITH_TIMES)
            descriptors.append(_perf_call.open_event(attributes, pid, cpu, leader))
        if Flag.ENABLE_ON_EXEC not in flags:
            import fcntl  # Windows lacks it, and imports this module too

            fcntl.ioctl(descriptors[0], _perf_call.ENABLE)
    except OSError:
        _close(descriptors)
        raise
    return descriptors


def _close(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())


def _fits(group: Sequence[_Member]) -> bool:
    """The kernel accepts a group that needs the NMI watchdog's counter, and never runs it."""
    try:
        descriptors = _open_group(group, 0, ANY, Flag.NONE)
    except OSError:
        return False
    try:
        return _read(descriptors[0]).time_running > 0
    finally:
        _close(descriptors)


def _unit_of(attributes: Attributes) -> tuple[int, int]:
    if attributes.type in _CORE:
        return Type.HARDWARE, 0 if attributes.type == Type.RAW else attributes.config >> 32
    return attributes.type, 0


def _grouped(members: Sequence[_Member]) -> list[list[_Member]]:
    by_unit: dict[tuple[int, int], list[list[_Member]]] = {}
    for member in members:
        groups = by_unit.setdefault(_unit_of(member.attributes), [])
        if groups and _fits([*groups[-1], member]):
            groups[-1].append(member)
        else:
            groups.append([member])
    return [group for groups in by_unit.values() for group in groups]


class PerfMeter(Meter):
    def __init__(self, events: Sequence[Encoding], target: Target) -> None:
        self._scales = [event.scale for event in events]
        self._descriptors: list[dict[tuple[int, int], list[int]]] = [{} for _ in events]
        """For each event and each pair of thread and processor, one for each kind of core."""
        try:
            self._open_all(events, target)
        except OSError as error:
            self.close()
            raise PinballError(_perf_call.why_refused(error, needed=2)) from None

    def _open_all(self, events: Sequence[Encoding], target: Target) -> None:
        members = []
        for number, event in enumerate(events):
            its_members = [_Member(number, variant) for variant in event.variants]
            for cpu in event.cpus:
                self._open(its_members, ANY, cpu, Flag.NONE)
            members += [] if event.cpus else its_members
        flags = Flag.INHERIT | (Flag.ENABLE_ON_EXEC if target.is_held else Flag.NONE)
        threads = os.listdir(f"/proc/{target.pid}/task")
        for group in _grouped(members):
            for thread in threads:
                with contextlib.suppress(ProcessLookupError):  # it has just ended
                    self._open(group, int(thread), ANY, flags)

    def _open(self, group: Sequence[_Member], pid: int, cpu: int, flags: Flag) -> None:
        for member, descriptor in zip(group, _open_group(group, pid, cpu, flags), strict=True):
            self._descriptors[member.event].setdefault((pid, cpu), []).append(descriptor)

    def read(self) -> list[Reading | None]:
        readings: list[Reading | None] = []
        for places, scale in zip(self._descriptors, self._scales, strict=True):
            count = enabled = running = 0
            for descriptors in places.values():
                # A thread is on one kind of core at a time, so their times complete each other.
                counts, enableds, runnings = zip(*map(_read, descriptors), strict=True)
                count, running = count + sum(counts), running + sum(runnings)
                enabled += max(enableds)
            scaled = count if scale == 1 else round(count * scale)
            readings.append(Reading(scaled, enabled, running) if places else None)
        return readings

    def close(self) -> None:
        for places in self._descriptors:
            for descriptors in places.values():
                _close(descriptors)
