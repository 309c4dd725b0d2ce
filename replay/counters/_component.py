"""What a source of measured events provides.

A package adds one by naming a subclass of `Component` in the entry point group
`pinball.components`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class EventInfo(NamedTuple):
    name: str
    """In full, as in `net:::eth0:rx:bytes`."""
    unit: str
    description: str
    unavailable: str | None = None
    """Why it cannot be measured here, and the remedy."""
    is_level: bool = False
    """A level, such as a temperature, goes up and down. Anything else is a running count."""
    note: str | None = None
    """What the figure leaves out, or takes in besides the program."""


class Target(NamedTuple):
    """A process, with its threads and the descendants that it starts from now on."""

    pid: int
    is_held: bool = False
    """It waits before its exec, where counting should start. Otherwise it is running."""


class Reading(NamedTuple):
    """A count that shares its hardware with others. The times may be in any one unit."""

    count_so_far: int
    time_enabled: int
    time_running: int


class Meter(ABC):
    """Events that are open."""

    poll_seconds: float | None = None
    """The longest safe pause between readings, for a counter that wraps around."""

    @abstractmethod
    def read(self) -> Sequence[int | Reading | None]:
        """One entry for each event, with None where the reading failed.

        A count may start anywhere, and must not fall. The last reading of a child comes after
        its exit and before it is reaped. Calls may come from any thread, but never overlap.
        """

    def close(self) -> None:  # noqa: B027
        """Lets go of whatever `Component.open` acquired."""


class Component(ABC):
    """It is made without arguments."""

    name: str
    """What its events' names have before the first colon."""

    @abstractmethod
    def events(self) -> Iterable[EventInfo]:
        """All that it offers, available or not."""

    def find(self, name: str) -> EventInfo | None:
        """Override this to accept names that `events` does not list."""
        return next((event for event in self.events() if event.name == name), None)

    @abstractmethod
    def open(self, names: Sequence[str], target: Target) -> Meter:
        """Starts to measure events that `find` gave as available."""
