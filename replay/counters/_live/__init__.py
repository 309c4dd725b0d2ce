"""Measures live processes. Nothing here imports NumPy, so that `record` can use it."""

from replay.counters._live._measurement import Measured, Measurement, Sensor, Sensors
from replay.counters._live._registry import components, find_event, live_events, split_names
from replay.counters._live._run import LiveRun, run_command

__all__ = [
    "LiveRun",
    "Measured",
    "Measurement",
    "Sensor",
    "Sensors",
    "components",
    "find_event",
    "live_events",
    "run_command",
    "split_names",
]
