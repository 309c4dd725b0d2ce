"""The sensors that `record --sensors` has stored in a pinball."""

from collections.abc import Iterable

import numpy as np

from pinballs import Reader
from replay._plugin import Scope
from replay._sensor_log import INCLUDES_RECORDER, Series, read_sensor_log
from replay.counters._breakdown import Part
from replay.counters._values import Value, Values

_NOTE = f"{INCLUDES_RECORDER} and all else that the sensor saw"
_TOO_FINE = "sensors are read too seldom to tell threads, images, functions or regions apart"
_WHICH_PROCESS = "each process has its own positions; choose one with --process"

_Span = tuple[float, float]
"""In seconds."""


class RecordedSensors:
    """Between two readings, values and positions are interpolated."""

    def __init__(self, reader: Reader, names: Iterable[str], scope: Scope) -> None:
        info = reader.info()
        wanted = set(names) & set(info["sensors"])
        self._log = read_sensor_log(reader) if wanted else None
        recorded = self._log.series if self._log else ()
        self._series = [series for series in recorded if series.name in wanted]
        self._scope, self._pids = scope, [each["pid"] for each in info["processes"]]
        self._end = None if scope.length is None else scope.start + scope.length

    def _moment(self, pid: int, position: int | None) -> float:
        """When the process first got there. The first one's life spans all readings."""
        assert self._log
        seconds, positions = self._log.seconds, self._log.positions(pid)
        is_first = pid == self._pids[0]
        if position is None or position >= positions[-1]:
            return float(seconds[-1 if is_first else positions.searchsorted(positions[-1])])
        if position <= positions[0]:
            return float(
                seconds[0 if is_first else positions.searchsorted(positions[0], "right") - 1]
            )
        after = int(positions.searchsorted(position))
        around = slice(after - 1, after + 1)
        return float(np.interp(position, positions[around], seconds[around]))

    def _value(self, series: Series, span: _Span) -> Value:
        assert self._log
        is_sound = ~np.isnan(series.values)
        seconds, values = self._log.seconds[is_sound], series.values[is_sound]
        begin, end = span
        if not len(seconds) or begin > seconds[-1] or end < seconds[0]:
            return Value(None, series.unit, "measured", "its readings failed")
        moments = np.array([begin, *seconds[(begin < seconds) & (seconds < end)], end])
        course = np.interp(moments, seconds, values)
        if not series.is_level:
            if begin < seconds[0] or end > seconds[-1]:
                return Value(None, series.unit, "measured", "some of its readings failed")
            return Value(round(course[-1]) - round(course[0]), series.unit, "measured", note=_NOTE)
        area = (np.diff(moments) * (course[1:] + course[:-1]) / 2).sum()
        mean = round(float(area / (end - begin) if end > begin else course[0]), 3)
        extremes = round(course.min()), round(course.max())
        return Value(mean, series.unit, "measured", None, _NOTE, 1.0, *extremes)

    def _refused(self, reason: str) -> Values:
        return {each.name: Value(None, each.unit, "measured", reason) for each in self._series}

    def too_coarse(self) -> Values:
        return self._refused(_TOO_FINE)

    def _between(self, pid: int | None, start: int, end: int | None) -> Values:
        scope = self._scope
        is_narrow = (scope.thread, scope.image, scope.function) != (None,) * 3
        if not self._series or not self._pids or is_narrow:
            return self.too_coarse()
        if pid is None and len(self._pids) > 1 and (start or end is not None):
            return self._refused(_WHICH_PROCESS)
        pid = pid or self._pids[0]
        span = self._moment(pid, start), self._moment(pid, end)
        return {series.name: self._value(series, span) for series in self._series}

    def totals(self) -> Values:
        return self._between(self._scope.process, self._scope.start, self._end)

    def of_part(self, part: Part, interval: int) -> Values:
        if part.tid or part.function:
            return self.too_coarse()
        if part.start is None:
            return self._between(part.pid, self._scope.start, self._end)
        end = part.start + interval
        return self._between(part.pid, part.start, min(end, self._end or end))
