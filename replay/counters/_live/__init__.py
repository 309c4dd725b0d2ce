"""Measures live processes. Nothing here imports NumPy, so that `record` can use it."""

from replay.counters._live._measurement import Measured, Measurement, Sensors
from replay.counters._live._registry import find_event, live_events, split_names
from replay.counters._live._run import run_command

__all__ = [
    "Measured",
    "Measurement",
    "Sensors",
    "find_event",
    "live_events",
    "run_command",
    "split_names",
]
