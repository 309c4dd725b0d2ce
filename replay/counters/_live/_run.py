"""Runs a command under a set of events."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from replay.counters._component import Target
from replay.counters._live._child import Child
from replay.counters._live._measurement import Measured, Measurement


class LiveRun(NamedTuple):
    exit_status: int
    """128+N after signal N."""
    seconds: float
    events: dict[str, Measured]


def run_command(
    argv: Sequence[str],
    names: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    stdout: int | None = None,
) -> LiveRun:
    """Counts from the exec to the exit. `stdout` is a descriptor for the program's output.

    Before anything runs, an unknown name raises UsageError. A program that cannot be run raises
    RecordingError, whose exit status is 126 or 127.
    """
    with (
        Child(argv, env, stdout) as child,
        Measurement(names, Target(child.pid, is_held=True)) as measurement,
    ):
        child.release()
        status = child.wait()
        return LiveRun(status, child.seconds, measurement.read())
