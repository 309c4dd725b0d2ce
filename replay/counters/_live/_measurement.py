"""Turns the readings of several components into figures for a stretch of time."""

import contextlib
import operator
import os
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from pinballs import PinballError
from replay._errors import UsageError
from replay._text import printable
from replay.counters._component import Component, EventInfo, Meter, Reading, Target
from replay.counters._live import _registry

_LEVEL_POLL_SECONDS = 0.1
_NEVER_SCHEDULED = (
    "it never got a hardware counter; count fewer events at once, or for a longer time"
)


class Measured(NamedTuple):
    name: str
    unit: str
    value: int | float | None
    """A count, scaled up if it was multiplexed, or the mean of a level. None if unavailable."""
    unavailable: str | None = None
    coverage: float = 1.0
    """The share of the time for which it was counted."""
    is_level: bool = False
    minimum: int | None = None
    maximum: int | None = None
    note: str | None = None


class _Count:
    def __init__(self, event: EventInfo) -> None:
        self.event = event
        self._first: Reading | None = None
        self._last: Reading | None = None
        self._has_begun = False

    def add(self, reading: Reading | None) -> None:
        # To start from a later reading would leave part of the run out.
        self._first, self._last = self._first if self._has_begun else reading, reading
        self._has_begun = True

    def restart(self) -> None:
        self._first = self._last

    def so_far(self) -> Measured:
        if not (self._first and self._last):
            return _missing(self.event, self.event.unavailable or "its reading failed")
        count, enabled, running = map(operator.sub, self._last, self._first)
        if running >= enabled:
            return Measured(self.event.name, self.event.unit, count, note=self.event.note)
        if not running:
            return _missing(self.event, _NEVER_SCHEDULED)._replace(coverage=0.0)
        estimate, coverage = count * enabled // running, running / enabled
        return Measured(*self.event[:2], estimate, coverage=coverage, note=self.event.note)

    def now(self) -> int | None:
        value = self.so_far().value
        return None if value is None else int(value)


class _Level:
    """The mean is weighted by time, since readings on demand come between the regular ones."""

    def __init__(self, event: EventInfo) -> None:
        self.event = event
        self._now: int | None = None
        self._latest: tuple[int, float] | None = None
        self._range = 0, 0
        self._area = self._seconds = 0.0

    def add(self, reading: Reading | None) -> None:
        self._now = reading[0] if reading else None
        if self._now is None:
            return
        value, moment = self._now, time.monotonic()
        if self._latest:
            before, then = self._latest
            self._area += (before + value) / 2 * (moment - then)
            self._seconds += moment - then
            self._range = min(self._range[0], value), max(self._range[1], value)
        else:
            self._range = value, value
        self._latest = value, moment

    def restart(self) -> None:
        self._latest = None
        self._area = self._seconds = 0.0
        self.add(None if self._now is None else Reading(self._now, 0, 0))

    def so_far(self) -> Measured:
        if not self._latest:
            return _missing(self.event, self.event.unavailable or "its reading failed")
        mean = round(self._area / self._seconds, 3) if self._seconds else self._latest[0]
        return Measured(*self.event[:2], mean, None, 1.0, True, *self._range, self.event.note)

    def now(self) -> int | None:
        return self._now


def _missing(event: EventInfo, reason: str) -> Measured:
    return Measured(event.name, event.unit, None, reason, is_level=event.is_level)


def _as_reading(value: int | Reading | None) -> Reading | None:
    return value if value is None or isinstance(value, Reading) else Reading(round(value), 0, 0)


class Measurement:
    """Measures from its making until `close`; the default target is the calling process.

    An unknown name raises UsageError. An unavailable event has no value, and says why.
    """

    def __init__(self, names: Sequence[str], target: Target | None = None) -> None:
        self._figures: dict[str, _Count | _Level] = {}
        self._meters: list[tuple[str, Meter, list[str]]] = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        wanted: dict[Component, list[str]] = {}
        for name in dict.fromkeys(names):
            component, event = _registry.resolve(name)
            self._figures[name] = _Level(event) if event.is_level else _Count(event)
            if component and not event.unavailable:
                wanted.setdefault(component, []).append(name)
        for component, its_names in wanted.items():
            with self._excusing(component.name, its_names):
                meter = component.open(its_names, target or Target(os.getpid()))
                self._meters.append((component.name, meter, its_names))
        self._start_polling()
        self._poll()

    @property
    def events(self) -> list[EventInfo]:
        return [figure.event for figure in self._figures.values()]

    def read(self, *, reset: bool = False) -> dict[str, Measured]:
        """The figures since the start or the last reset, which loses no count."""
        with self._lock:
            self._poll()
            result = {name: figure.so_far() for name, figure in self._figures.items()}
            for figure in self._figures.values() if reset else ():
                figure.restart()
        return result

    def instant(self) -> list[int | None]:
        """The counts so far, and the levels as they are now."""
        with self._lock:
            self._poll()
            return [figure.now() for figure in self._figures.values()]

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            for _, meter, _ in self._meters:
                with contextlib.suppress(Exception):  # the figures are in, and the rest must close
                    meter.close()
            self._meters.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _excusing(self, component: str, names: list[str]) -> Iterator[None]:
        """A component that fails takes only its own events with it."""
        try:
            yield
        except Exception as error:
            is_explained = isinstance(error, PinballError)
            reason = str(error) if is_explained else _registry.failure(component, error)
            for figure in map(self._figures.__getitem__, names):
                figure.event = figure.event._replace(unavailable=reason)
                figure.add(None)

    def _poll(self) -> None:
        for component, meter, names in self._meters:
            with self._excusing(component, names):
                for name, value in zip(names, meter.read(), strict=True):
                    self._figures[name].add(_as_reading(value))

    def _start_polling(self) -> None:
        pauses = [meter.poll_seconds for _, meter, _ in self._meters if meter.poll_seconds]
        if any(event.is_level and not event.unavailable for event in self.events):
            pauses.append(_LEVEL_POLL_SECONDS)
        if pauses:
            threading.Thread(target=self._keep_polling, args=(min(pauses),), daemon=True).start()

    def _keep_polling(self, pause: float) -> None:
        while not self._closing.wait(pause):
            with self._lock:
                self._poll()


class Sensors:
    """The timeline of `record --sensors`. Without names, the machine's sensors that work.

    Raises UsageError for a name that is unknown or unavailable.
    """

    def __init__(self, names: Sequence[str] | None, pid: int) -> None:
        chosen = list(_registry.machine_sensors()) if names is None else names
        self._measurement = Measurement(chosen, Target(pid))
        self.events = self._measurement.events
        for event in (each for each in self.events if each.unavailable and names is not None):
            self.close()
            raise UsageError(f"{printable(event.name)} is unavailable\n{event.unavailable}")

    def read(self) -> list[int | None]:
        return self._measurement.instant()

    def close(self) -> None:
        self._measurement.close()
