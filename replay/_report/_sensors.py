"""What the sensors read during the recording, on the report's time axis."""

import math

import numpy as np
from numpy.typing import NDArray

from pinballs import Reader
from replay._profiling._paths import Numbers
from replay._report._figures import INSTRUCTIONS, Data, rounded
from replay._report._observation import Observation
from replay._sensor_log import SensorLog, Series, read_sensor_log

MOST_SERIES = 32
_PREFIXES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "M": 1e6, "": 1}
_BASE_UNITS = {
    prefix + base: (base, factor)
    for prefix, factor in _PREFIXES.items()
    for base in ("J", "W", "s", "V", "A", "°C", "Hz")
} | {"bytes": ("B", 1)}
_RATES = {"J": ("W", 1), "s": ("%", 100)}


def _times(log: SensorLog, seen: Observation) -> Numbers:
    """Where each reading lies on the axis."""
    scope = seen.options.scope
    if scope.process is None and not scope.start and scope.length is None:
        return log.instructions
    times = np.full(len(log.seconds), seen.time.start, np.int64)
    for pid in {process["pid"] for process in seen.processes}:
        times += np.clip(log.positions(pid) - scope.start, 0, len(seen.time[: scope.length]))
    return times


def _corners(times: Numbers, axis: range, parts: int) -> Numbers:
    """The first and the last reading in each part of the axis, so that a sleep stays apart."""
    first = max(int(np.searchsorted(times, axis.start, "right")) - 1, 0)
    last = min(int(np.searchsorted(times, axis.stop)), len(times) - 1)
    part = np.floor((times[first : last + 1] - axis.start) / len(axis) * parts)
    changes = first + np.flatnonzero(np.diff(part))
    return np.unique(np.concatenate([[first, last], changes, changes + 1]))


def _steps(series: Series, seconds: NDArray[np.float64], corners: Numbers) -> Data:
    """From each corner to the next: the mean of a level, or the rate of a count."""
    unit, factor = _BASE_UNITS.get(series.unit, (series.unit, 1))
    with np.errstate(all="ignore"):
        if series.is_level:
            is_known = ~np.isnan(series.values)
            sums = np.cumsum(np.where(is_known, series.values, 0))
            values = np.diff(sums[corners]) / np.diff(np.cumsum(is_known)[corners])
        else:
            unit, scale = _RATES.get(unit, (f"{unit}/s", 1))
            values = scale * np.diff(series.values[corners]) / np.diff(seconds[corners])
    return {
        "label": series.name,
        "unit": unit,
        "kind": "measured",
        "is_level": series.is_level,
        "values": [rounded(v) if math.isfinite(v) else None for v in (factor * values).tolist()],
    }


def lined_up(log: SensorLog, times: Numbers, axis: range, parts: int) -> Data:
    corners = _corners(times, axis, parts)
    speed = Series("Speed of the recording", "instructions", False, times.astype(np.float64))
    drawn, zero, unread = [], [], []
    for each in (_steps(series, log.seconds, corners) for series in (speed, *log.series)):
        if any(each["values"]):
            drawn.append(each)
        elif 0 in each["values"]:
            zero.append(each["label"])
        else:
            unread.append(each["label"])
    return {
        "edges": np.clip(times[corners], axis.start, axis.stop).tolist(),
        "seconds": np.round(log.seconds[corners], 3).tolist(),
        "series": drawn[:MOST_SERIES],
        "zero": zero,
        "unread": unread,
        "left_out": [each["label"] for each in drawn[MOST_SERIES:]],
    }


def sensors(seen: Observation) -> Data | None:
    """None without readings."""
    with Reader(seen.path) as reader:
        log = read_sensor_log(reader)
    axis = range(seen.time.start, seen.time.start + seen.intervals.totals[INSTRUCTIONS])
    if log is None or not axis:
        return None
    return lined_up(log, _times(log, seen), axis, seen.options.allowance(40, 200))
