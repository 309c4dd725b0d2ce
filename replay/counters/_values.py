"""Figures, and what holds them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["exact", "measured", "modelled"]


@dataclass(frozen=True)
class Value:
    value: int | float | None
    """None if it is unavailable. For a level, such as a temperature, the mean."""
    unit: str
    kind: Kind
    reason: str | None = None
    """Why it is unavailable."""
    note: str | None = None
    """What it leaves out, or takes in besides the program."""
    coverage: float = 1.0
    """The share of the time for which it was counted. Below 1, the value has been scaled up."""
    minimum: int | float | None = None
    """Of a level, as is `maximum`."""
    maximum: int | float | None = None


Values = dict[str, Value]


@dataclass(frozen=True, kw_only=True)
class Row:
    """A part of a run. The fields by which the run was not split are None."""

    pid: int | None = None
    program: str | None = None
    tid: int | None = None
    start: int | None = None
    """The position at which the interval starts."""
    function: str | None = None
    image: str | None = None
    events: Values


@dataclass(frozen=True, kw_only=True)
class Region:
    """The sum over all stays in a named region, with whatever is nested in it."""

    name: str
    pid: int | None = None
    tid: int | None = None
    calls: int
    events: Values


@dataclass(frozen=True, kw_only=True)
class Counts:
    events: Values
    rows: list[Row] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    interval: int | None = None
    exit_status: int | None = None
    seconds: float | None = None
    """Of a live run, by the clock."""
    warnings: list[str] = field(default_factory=list)


class _Total:
    """One event, over several stretches."""

    def __init__(self) -> None:
        self._sum: int | float = 0
        self._seconds = self._known_seconds = self._covered_seconds = 0.0
        self._extremes: list[int | float] = []
        self._known: Value | None = None
        self._failed: Value | None = None

    def add(self, piece: Value, seconds: float) -> None:
        self._seconds += seconds
        if piece.value is None:
            # A stretch in which it merely got no hardware counter can be made up for by scaling.
            self._failed = piece if not self._failed or piece.coverage else self._failed
            return
        self._known = piece
        self._known_seconds += seconds
        self._covered_seconds += seconds * piece.coverage
        if piece.minimum is None or piece.maximum is None:
            self._sum += piece.value
        else:
            self._sum += piece.value * seconds
            extremes = [*self._extremes, piece.minimum, piece.maximum]
            self._extremes = [min(extremes), max(extremes)]

    def value(self) -> Value:
        last = self._known
        if last is None or (self._failed and self._failed.coverage):
            assert self._failed
            return self._failed
        if self._extremes:
            mean = round(self._sum / self._known_seconds, 3)
            return Value(mean, last.unit, last.kind, None, last.note, 1.0, *self._extremes)
        total = self._sum
        if self._failed:
            total = round(total * self._seconds / self._known_seconds)
        coverage = self._covered_seconds / self._seconds
        return Value(total, last.unit, last.kind, None, last.note, coverage)


class Totals:
    """Adds up counts, and averages levels by time."""

    def __init__(self) -> None:
        self._totals: dict[str, _Total] = {}

    def add(self, piece: Mapping[str, Value], seconds: float = 1.0) -> None:
        for name, value in piece.items():
            if name not in self._totals:
                self._totals[name] = _Total()
            self._totals[name].add(value, max(seconds, 1e-9))

    def copy(self) -> "Totals":
        other = Totals()
        other._totals = {name: copy.copy(total) for name, total in self._totals.items()}
        return other

    def values(self) -> Values:
        return {name: total.value() for name, total in self._totals.items()}
