"""Records a command again and again, several runs at a time."""

import contextlib
import dataclasses
import os
import re
import select
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import IO, Self

from pinballs import PinballError
from replay import _programs
from replay.debug._hunt_run import STOP_SIGNALS, Command, Ending, Run

_TICK_SECONDS = 0.1
_TAIL_BYTES = 1 << 16
_stop_signals: list[int] = []


@dataclasses.dataclass
class TimeLimit:
    """When a run counts as a hang: after `fixed` seconds, or else judging by those that ended."""

    fixed: float | None = None
    first: float = 600
    least: float = 30
    factor: int = 20
    slowest: float | None = None

    def learn(self, seconds: float) -> None:
        self.slowest = max(self.slowest or 0, seconds)

    @property
    def seconds(self) -> float:
        if self.fixed is not None:
            return self.fixed
        return self.first if self.slowest is None else max(self.least, self.factor * self.slowest)

    def __str__(self) -> str:
        if self.fixed is not None:
            return f"{self.fixed:g} s"
        if self.slowest is None:
            return f"{self.first:g} s, as no run had ended"
        return (
            f"{self.seconds:.0f} s: {self.factor} times the slowest run that ended"
            f" ({self.slowest:.2f} s), or {self.least:g} s if that is more"
        )


class Printed:
    """The end of a run's output, and whether any line of it matched."""

    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self.has_matched = False
        self._pattern = pattern
        self._tail = self._unfinished_line = b""

    def add(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_TAIL_BYTES:]
        if self._pattern and not self.has_matched:
            *lines, rest = (self._unfinished_line + data).split(b"\n")
            self._unfinished_line = rest[-_TAIL_BYTES:]
            self._search(lines)

    def finish(self) -> None:
        self._search([self._unfinished_line] if self._unfinished_line else [])

    def _search(self, lines: list[bytes]) -> None:
        if self._pattern and any(self._pattern.search(os.fsdecode(line)) for line in lines):
            self.has_matched = True

    def last_lines(self, count: int) -> list[str]:
        return self._tail.decode(errors="backslashreplace").splitlines()[-count:]


@dataclasses.dataclass
class Result:
    number: int
    """Runs count from 1, in the order of their starts."""
    seed: int
    ending: Ending
    printed: Printed
    limit: str
    pinball: IO[bytes]
    """Open until the next result is asked for, or the hunt is left."""


@dataclasses.dataclass
class _Job:
    number: int
    run: Run
    printed: Printed
    age: float = 0
    passed_limit: str = ""
    has_output: bool = True


@contextlib.contextmanager
def undisturbed() -> Iterator[set[int | signal.Signals]]:
    """Holds back the signals that stop a hunt, and gives the mask that was in force."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield mask
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _exit_if_told() -> None:
    """Python drops an exception that a handler raises inside a finaliser or a hook of fork."""
    if _stop_signals:
        raise SystemExit(128 + _stop_signals[0])


def exit_at_signals() -> None:
    """So that `with Hunt()` cleans up."""

    def leave(number: int, _: object) -> None:
        for each in STOP_SIGNALS:  # a second one must not cut the cleaning short
            signal.signal(each, signal.SIG_IGN)
        _stop_signals.append(number)
        _exit_if_told()

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, leave)


class Hunt:
    """It forks, so the process should have no other threads."""

    def __init__(
        self,
        command: Command,
        limit: TimeLimit,
        *,
        folder: str | None = None,
        pattern: re.Pattern[str] | None = None,
        echo: Callable[[bytes], object] = lambda data: None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Recordings take up room in `folder`. `tick` is called ten times a second or more."""
        _programs.find("recorder")
        self._command, self._limit, self._folder = command, limit, folder
        self._pattern, self._echo, self._tick = pattern, echo, tick
        self._jobs: list[_Job] = []
        self._last: IO[bytes] | None = None
        self._clock = time.monotonic()
        # With a standard stream closed, a pipe would take its number, and the fork overwrite it.
        while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(spare, True)
        os.close(spare)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._drop_last()

    def results(self, runs: int, jobs: int, first_seed: int | None) -> Iterator[Result]:
        """In the order in which the runs end. Seeds count up from the first."""
        seed = int.from_bytes(os.urandom(4)) if first_seed is None else first_seed
        started = 0
        while started < runs or self._jobs:
            self._drop_last()
            while started < runs and len(self._jobs) < jobs:
                self._start(started + 1, (seed + started) % 2**64)
                started += 1
            if job := self._wait():
                yield self._finish(job)

    def cancel(self) -> None:
        """Ends the runs that are under way."""
        with undisturbed():
            for job in self._jobs:
                job.run.cancel()
            while self._jobs:
                run = self._jobs.pop().run
                run.wait()
                run.pinball.close()

    def _drop_last(self) -> None:
        if self._last:
            self._last.close()

    def _start(self, number: int, seed: int) -> None:
        with undisturbed() as mask:
            try:
                pinball = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                run = Run(self._command, seed, pinball, [job.run for job in self._jobs], mask)
            except OSError as error:
                advice = "\ntry fewer jobs" if self._jobs else ""
                raise PinballError(f"cannot start a run: {error.strerror}{advice}") from None
            self._jobs.append(_Job(number, run, Printed(self._pattern)))

    def _wait(self) -> _Job | None:
        """Serves the runs for a moment, and returns one that has ended."""
        _exit_if_told()
        poll = select.poll()
        for job in self._jobs:
            poll.register(job.run.channel, select.POLLIN)
            if job.has_output:
                poll.register(job.run.output, select.POLLIN)
        ready = dict(poll.poll(1000 * _TICK_SECONDS))
        now = time.monotonic()
        # The time in which the hunt was suspended, and read no output, is not the runs' fault.
        elapsed, self._clock = min(now - self._clock, 10 * _TICK_SECONDS), now
        self._tick()
        for job in self._jobs:
            job.age += elapsed
            if job.run.output in ready:
                self._read(job)
            if job.age > self._limit.seconds and not job.passed_limit:
                job.passed_limit = str(self._limit)
                job.run.end_as_hang()
        return next((job for job in self._jobs if job.run.channel.fileno() in ready), None)

    def _read(self, job: _Job) -> bool:
        try:
            data = os.read(job.run.output, _TAIL_BYTES)
        except BlockingIOError:
            return False
        job.printed.add(data)
        self._echo(data)
        job.has_output = bool(data)
        return job.has_output

    def _finish(self, job: _Job) -> Result:
        run = job.run
        ending = run.ending()
        while self._read(job):
            pass
        job.printed.finish()
        with undisturbed():
            run.cancel()
            run.wait()
            self._jobs.remove(job)
            self._last = run.pinball
        if not ending.is_hang:
            self._limit.learn(job.age)
        return Result(job.number, run.seed, ending, job.printed, job.passed_limit, run.pinball)
