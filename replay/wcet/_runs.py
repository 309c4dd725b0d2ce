"""Samples from running a command again and again."""

import contextlib
import errno
import fcntl
import os
import signal
import stat
import subprocess
import termios
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pinballs import PinballError
from replay._errors import CANNOT_RUN, RecordingError, UsageError
from replay._text import command_line, counted
from replay.counters._measuring import blank_values, measure
from replay.counters._metrics import Selection
from replay.wcet._options import EVENTS
from replay.wcet._results import Samples

Words = Sequence[str | os.PathLike[str]]
_NOT_FOUND = 127
_STOPPED = [128 + number for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]


def run_once(argv: Sequence[str], env: Mapping[str, str] | None) -> tuple[float, int]:
    """The seconds and the exit status. It uses vfork, whose cost does not grow with our memory."""
    started = time.perf_counter_ns()
    try:
        status = subprocess.call(argv, stdout=subprocess.DEVNULL, env=env)
    except OSError as error:
        is_missing = error.errno in (errno.ENOENT, errno.ENOTDIR) or not argv[0]
        raise RecordingError(
            f"cannot run {argv[0]}: {error.strerror}", _NOT_FOUND if is_missing else CANNOT_RUN
        ) from None
    return (time.perf_counter_ns() - started) / 1e9, status if status >= 0 else 128 - status


class Command(ABC):
    """Runs a command, and minds its input and its failures."""

    def __init__(self, argv: Words, ignore_failure: bool) -> None:
        if isinstance(argv, str | bytes) or not argv:
            raise UsageError("a command is a list of words, such as ['ls', '-l']")
        self.argv = [os.fspath(word) for word in argv]
        self._ignore_failure = ignore_failure
        self._runs = self._failures = 0
        self._input_start: int | None = None
        self._is_piped = False
        with contextlib.suppress(OSError):
            if stat.S_ISREG(mode := os.fstat(0).st_mode):
                self._input_start = os.lseek(0, 0, os.SEEK_CUR)
            elif stat.S_ISFIFO(mode):
                self._is_piped = any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))

    def ended_with(self, status: int) -> None:
        if self._input_start is not None:  # so that the next run has the same work to do
            os.lseek(0, self._input_start, os.SEEK_SET)
        self._runs += 1
        self._failures += bool(status)
        if status and not self._ignore_failure:
            raise PinballError(
                f"run {self._runs:,} of {command_line(self.argv)} exited with {status}\n"
                "if that is as it should be, use --ignore-failure"
            )

    def repeat(self, runs: int) -> list[Samples]:
        if runs < 1:
            raise UsageError(f"there must be at least one run, not {runs}")
        for _ in range(runs):
            self.run()
        return self.samples()

    @abstractmethod
    def run(self) -> None: ...

    @abstractmethod
    def samples(self) -> list[Samples]: ...

    def notes(self) -> Iterator[str]:
        if self._is_piped and self._runs > 1:
            yield "The input is a pipe, which only one run can read. With < FILE, each gets it all."
        if self._failures:
            yield f"{self._failures:,} of {counted(self._runs, 'run')} failed, and count too."


class Runs(Command):
    def __init__(
        self, argv: Words, event: str, env: Mapping[str, str] | None, ignore_failure: bool
    ) -> None:
        super().__init__(argv, ignore_failure)
        self._event, self._env, self._unit = EVENTS.get(event, event), env, "s"
        self._values: list[float] = []
        self._notes: dict[str, None] = {}
        if event != "time":
            selection = Selection([self._event])
            previews = selection.evaluate(blank_values(selection), is_preview=True)
            if len(previews) != 1:
                raise UsageError("a bound is for one event\nname only one with --event")
            [(name, preview)] = previews.items()
            if preview.value is None:
                raise UsageError(f"{name} cannot be measured here: {preview.reason}")
            self._unit = preview.unit

    def _count(self) -> tuple[float, int]:
        counts = measure(self.argv, [self._event], env=self._env, stdout=subprocess.DEVNULL)
        if counts.exit_status in _STOPPED:  # `measure` leaves such signals to the program
            raise KeyboardInterrupt
        [(name, found)] = counts.events.items()
        if found.value is None:
            raise PinballError(f"{name} could not be measured: {found.reason}")
        if found.note:
            self._notes[f"{name}: {found.note}."] = None
        if found.coverage < 1:
            self._notes[f"{name} was counted part of the time, and scaled up."] = None
        return found.value, counts.exit_status or 0

    def run(self) -> None:
        value, status = run_once(self.argv, self._env) if self._event == "time" else self._count()
        self.ended_with(status)
        self._values.append(value)

    def samples(self) -> list[Samples]:
        name = command_line(self.argv) + (f" ({self._event})" if self._event != "time" else "")
        values, notes = np.array(self._values, np.float64), [*self._notes, *self.notes()]
        return [Samples(values, name, self._unit, "measured", notes)]


def time_runs(
    argv: Words,
    runs: int,
    event: str = "time",
    *,
    env: Mapping[str, str] | None = None,
    ignore_failure: bool = False,
) -> Samples:
    """Runs a command so many times, without its standard output.

    `event` is `time`, in seconds, or any measured event or metric. Raises PinballError.
    """
    return Runs(argv, event, env, ignore_failure).repeat(runs)[0]
