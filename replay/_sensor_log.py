"""The readings of `record --sensors`, lined up with what the program had done by then."""

import contextlib
from array import array
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinballs import DamagedError, Reader, records
from pinballs._summary import text

INCLUDES_RECORDER = "measured while recording, so they include the recorder's own cost"


class Series(NamedTuple):
    name: str
    unit: str
    is_level: bool
    values: NDArray[np.float64]
    """One for each reading, NaN where that failed. A count is the total since the first."""


@dataclass(frozen=True)
class SensorLog:
    series: list[Series]
    seconds: NDArray[np.float64]
    """Of each reading, since the first."""
    instructions: NDArray[np.int64]
    """What all processes together had run by then. It stands still while they sleep."""
    _courses: "dict[int, tuple[array[int], array[int]]]"

    def positions(self, pid: int) -> NDArray[np.int64]:
        """The position of one process at each reading."""
        totals, own = self._courses.get(pid, ([0], [0]))
        return np.interp(self.instructions, totals, own).round().astype(np.int64)


class _Course:
    """The position of each process against the instructions of all."""

    def __init__(self) -> None:
        self.total = 0
        self.corners: dict[int, tuple[array[int], array[int]]] = {}
        self._positions: dict[int, int] = {}
        self._moved: set[int] = set()
        self._marked = 0

    def add(self, steps: records.Steps) -> None:
        self.total += steps.instructions
        self._positions[steps.pid] = self._positions.get(steps.pid, 0) + steps.instructions
        self._moved.add(steps.pid)

    def mark(self) -> None:
        for pid in self._moved:
            totals, own = self.corners.setdefault(pid, (array("Q"), array("Q")))
            if not totals or totals[-1] != self._marked:
                totals.append(self._marked)
                own.append(own[-1] if own else 0)
            totals.append(self.total)
            own.append(self._positions[pid])
        self._moved.clear()
        self._marked = self.total


def read_sensor_log(reader: Reader) -> SensorLog | None:
    """None if the pinball has none. Of a damaged one, it gives what comes before the damage."""
    if not reader.info()["sensors"]:
        return None
    sensors, course = records.Sensors([], [], []), _Course()
    marks, totals, times, values = array("Q"), array("Q"), array("Q"), bytearray()
    with contextlib.suppress(DamagedError, OverflowError):
        for record in reader.records():
            if isinstance(record, records.Steps):
                course.add(record)
            elif isinstance(record, records.Time):
                course.mark()
                totals.append(course.total)
                marks.append(record.nanoseconds)
            elif isinstance(record, records.Sensors) and not times:
                sensors = record
            elif type(record) is records.Readings and len(record.values) == 8 * len(sensors.names):
                times.append(record.nanoseconds)
                values += record.values
    if not (times and marks and values):
        return None
    raw = np.frombuffer(values, "<i8").reshape(len(times), -1)
    table = np.where(raw == records.NO_READING, np.nan, raw)
    return SensorLog(
        [
            Series(text(name), text(unit), kind == b"level", column)
            for name, unit, kind, column in zip(*sensors, table.T, strict=False)
        ],
        (np.array(times, np.float64) - times[0]) / 1e9,
        np.interp(times, marks, totals, left=0).round().astype(np.int64),
        course.corners,
    )
