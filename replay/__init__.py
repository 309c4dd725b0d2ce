"""Record a run of a Linux program, and replay it exactly while plugins watch."""

from pinballs import PinballError
from replay._api import record, run
from replay._errors import DivergenceError, RecordingError
from replay._plugin import Plugin, Signal, Slice

__all__ = [
    "DivergenceError",
    "PinballError",
    "Plugin",
    "RecordingError",
    "Signal",
    "Slice",
    "record",
    "run",
]
