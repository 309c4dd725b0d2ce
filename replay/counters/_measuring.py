"""Measured events, of the calling process or of a command."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

from replay.counters._listing import NOT_OFFERED, live_event
from replay.counters._live import Measured, Measurement, run_command
from replay.counters._metrics import Names, Selection
from replay.counters._sets import BaseEventSet
from replay.counters._values import Counts, Value, Values


def blank_values(selection: Selection) -> Values:
    """What can be known before a run: units, and which events are unavailable."""
    events = {name: live_event(name) for name in selection.events}
    return {
        name: Value(None if each.unavailable else 0, each.unit, "measured", each.unavailable)
        for name, each in events.items()
    }


def _worth_opening(blanks: Values) -> list[str]:
    return [name for name, blank in blanks.items() if name not in NOT_OFFERED or not blank.reason]


def _values(measured: Mapping[str, Measured]) -> Values:
    return {
        name: Value(
            *(each.value, each.unit, "measured", each.unavailable, each.note),
            *(each.coverage, each.minimum, each.maximum),
        )
        for name, each in measured.items()
    }


class EventSet(BaseEventSet):
    """Measures the calling process. An unknown name raises UsageError."""

    def __init__(self, events: Names) -> None:
        super().__init__(events)
        self._blanks = blank_values(self._selection)
        self._last = self._blanks
        self._measurement: Measurement | None = None
        self._lock = threading.RLock()

    def _switch(self, on: bool) -> None:
        if self._measurement:
            self._measurement.close()
        self._measurement = Measurement(_worth_opening(self._blanks)) if on else None
        self._since = time.monotonic()
        super()._switch(on)

    def _collect(self) -> None:
        with self._lock:
            if self._measurement:
                self._last = self._blanks | _values(self._measurement.read(reset=True))
                before, self._since = self._since, time.monotonic()
                self._add(self._last, self._since - before)

    def _nothing(self) -> Values:
        return {
            name: replace(last, value=0) if last.value and last.minimum is None else last
            for name, last in self._last.items()
        }

    def begin(self, name: str) -> None:
        with self._lock:
            super().begin(name)

    def end(self, name: str) -> None:
        with self._lock:
            super().end(name)


@contextlib.contextmanager
def _descriptor(stdout: IO[Any] | int | None) -> Iterator[int | None]:
    if stdout == subprocess.DEVNULL:
        with open(os.devnull, "wb") as nowhere:
            yield nowhere.fileno()
    elif isinstance(stdout, int) and stdout < 0:
        raise ValueError("stdout is a file, a descriptor or subprocess.DEVNULL")
    else:
        yield stdout if stdout is None or isinstance(stdout, int) else stdout.fileno()


def measure(
    argv: Sequence[str | os.PathLike[str]],
    events: Names,
    *,
    env: Mapping[str, str] | None = None,
    stdout: IO[Any] | int | None = None,
) -> Counts:
    """Runs a command, and measures it with its threads and descendants from its exec to its exit.

    `stdout` is a file, a descriptor or `subprocess.DEVNULL`.
    Raises RecordingError if it cannot be run; its own failure is only an `exit_status`.
    """
    if isinstance(argv, str | bytes):
        raise TypeError("argv is a list of words, such as ['ls', '-l']")
    selection = Selection(events)
    blanks = blank_values(selection)
    words = [os.fspath(word) for word in argv]
    for text in (*words, *(env or {}), *(env or {}).values()):
        os.fsencode(text)  # after the fork, a TypeError could not be reported
    with _descriptor(stdout) as descriptor:
        run = run_command(words, _worth_opening(blanks), env=env, stdout=descriptor)
    values = selection.evaluate(blanks | _values(run.events))
    return Counts(events=values, exit_status=run.exit_status, seconds=run.seconds)
