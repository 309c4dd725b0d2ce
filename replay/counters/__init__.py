"""Counters after PAPI: exact and modelled ones from a replay, and measured ones from a live run."""

from importlib import import_module
from typing import TYPE_CHECKING

from replay.counters._component import Component, EventInfo, Meter, Reading, Target

if TYPE_CHECKING:
    from replay.counters._counting import count
    from replay.counters._listing import ListedEvent, list_events
    from replay.counters._measuring import EventSet, measure
    from replay.counters._replay_set import ReplayEventSet
    from replay.counters._values import Counts, Region, Row, Value

__all__ = [
    "Component",
    "Counts",
    "EventInfo",
    "EventSet",
    "ListedEvent",
    "Meter",
    "Reading",
    "Region",
    "ReplayEventSet",
    "Row",
    "Target",
    "Value",
    "count",
    "list_events",
    "measure",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A live run needs neither NumPy nor the engine, and starts sooner without them."""
        modules = "_values", "_listing", "_measuring", "_replay_set", "_counting"
        for module in modules if name in __all__ else ():
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
