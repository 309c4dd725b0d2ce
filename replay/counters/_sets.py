"""What event sets do, whatever their figures come from."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from replay._errors import UsageError
from replay.counters._metrics import Names, Selection
from replay.counters._values import Region, Totals, Values


class _Stays:
    def __init__(self) -> None:
        self.totals, self.calls, self.depth = Totals(), 0, 0


class BaseEventSet(ABC):
    """As a context manager, it starts and stops."""

    def __init__(self, events: Names) -> None:
        self._selection = Selection(events)
        self._is_running = False
        self._counts: Totals | None = None
        self._accumulated = Totals()
        self._regions: dict[tuple[str, int | None], _Stays] = {}
        self._open: dict[tuple[str, int | None], _Stays] = {}
        self._pending = Totals()
        """What `_accumulated` would be if it took in `_counts` now."""

    @abstractmethod
    def _collect(self) -> None:
        """Passes all that has happened since the last call to `_add`."""

    @abstractmethod
    def _nothing(self) -> Values:
        """The figures of a stretch that has only begun."""

    def _switch(self, on: bool) -> None:
        self._is_running = on

    def _add(self, piece: Values, seconds: float = 1.0, thread: int | None = None) -> None:
        if self._is_running and self._counts:
            self._counts.add(piece, seconds)
            self._pending.add(piece, seconds)
            for (_, its_thread), stays in self._open.items():
                if its_thread in (None, thread):
                    stays.totals.add(piece, seconds)

    def _evaluate(self, totals: Totals) -> Values:
        return self._selection.evaluate(totals.values() or self._nothing())

    def _require_running(self, action: str) -> None:
        if not self._is_running:
            raise UsageError(f"cannot {action}: the event set is not running\ncall start() first")

    def start(self) -> None:
        """Counts from zero."""
        if self._is_running:
            raise UsageError("the event set is running already\nuse reset() to count from zero")
        self._collect()
        self._counts, self._pending = Totals(), self._accumulated.copy()
        self._switch(True)

    def read(self) -> Values:
        """The figures since the start or the last reset; after `stop`, the final ones."""
        if self._counts is None:
            raise UsageError("the event set was never started\ncall start(), or use it in `with`")
        self._collect()
        return self._evaluate(self._counts)

    def reset(self) -> None:
        self.read()
        self._counts, self._pending = Totals(), self._accumulated.copy()

    def accumulate(self) -> Values:
        """Adds the figures to the set's own sums, resets them, and returns those sums."""
        self.read()
        self._counts, self._accumulated = Totals(), self._pending.copy()
        return self._evaluate(self._accumulated)

    def stop(self) -> Values:
        """Also ends the regions that are open."""
        self._require_running("stop")
        values = self.read()
        self._switch(False)
        for stays in self._open.values():
            stays.depth = 0
        self._open.clear()
        return values

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_running:
            self.stop()

    def _begin(self, name: str, thread: int | None) -> None:
        self._require_running(f"begin the region {name}")
        self._collect()
        stays = self._open[name, thread] = self._regions.setdefault((name, thread), _Stays())
        stays.calls += 1
        stays.depth += 1

    def _end(self, name: str, thread: int | None) -> None:
        stays = self._open.get((name, thread))
        if stays is None:
            raise UsageError(f"the region {name} ends without having begun")
        self._collect()
        stays.depth -= 1
        if not stays.depth:
            del self._open[name, thread]

    def begin(self, name: str) -> None:
        """Enters a region. Regions can nest and overlap; one inside itself counts once."""
        self._begin(name, None)

    def end(self, name: str) -> None:
        self._end(name, None)

    @contextlib.contextmanager
    def region(self, name: str) -> Iterator[None]:
        """`begin` and `end`, around a block or a function."""
        self.begin(name)
        try:
            yield
        finally:
            if self._is_running:
                self.end(name)

    def regions(self) -> list[Region]:
        """In the order in which they first began."""
        self._collect()
        return [
            Region(name=name, tid=thread, calls=stays.calls, events=self._evaluate(stays.totals))
            for (name, thread), stays in self._regions.items()
        ]
