"""The event set of a replay."""

from collections.abc import Iterable
from typing import Any

from replay._costs._catalogue import replay_events
from replay._costs._processor import Processor
from replay._costs._tables import Costs
from replay._plugin import Plugin, Scope
from replay.counters._listing import NOT_OFFERED, live_event
from replay.counters._metrics import Names
from replay.counters._sets import BaseEventSet
from replay.counters._values import Value, Values

_NOT_IN_A_REPLAY = (
    "it is measured, and a replay measures nothing; use `pinball counters -e EVENT -- PROGRAM`,"
    " or record with --sensors or --sensor EVENT"
)


def report_of(values: Values) -> dict[str, Any]:
    rows = [
        {"name": name, "value": each.value, "unit": each.unit, "kind": each.kind}
        for name, each in values.items()
    ]
    return {"events": rows}


class ReplayEventSet(BaseEventSet, Plugin):  # type: ignore[misc]  # its regions are PAPI's
    """A plugin that counts exact and modelled events. An unknown name raises UsageError.

    It can be started before the replay and read after it. During the replay, other plugins can use
    it wherever they can set triggers. The modelled core runs on while it is stopped.
    """

    def __init__(
        self, events: Names, *, scope: Scope | None = None, processor: Processor | None = None
    ) -> None:
        super().__init__(events)
        self.scope, self.processor = scope or Scope(), processor or Processor()
        catalogue, names = replay_events(self.processor), self._selection.events
        self._catalogue = [catalogue[name] for name in names if name in catalogue]
        self._absent = {name: self._unavailable(name) for name in names if name not in catalogue}
        self.counted_events = [event.name for event in self._catalogue] or ["PAPI_TOT_INS"]
        self._waiting: dict[int, list[int]] = {}
        """By thread."""

    def _unavailable(self, name: str) -> Value:
        unit = live_event(name).unit
        reason = NOT_OFFERED[name].unavailable if name in NOT_OFFERED else _NOT_IN_A_REPLAY
        return Value(None, unit, "measured", reason)

    def _values(self, numbers: Iterable[int]) -> Values:
        pairs = zip(self._catalogue, numbers, strict=False)
        return self._absent | {each.name: Value(n, each.unit, each.kind) for each, n in pairs}

    def _nothing(self) -> Values:
        return self._values([0] * len(self._catalogue))

    def _collect(self) -> None:
        self.flush_costs()
        waiting, self._waiting = self._waiting, {}
        for thread, numbers in waiting.items():
            self._add(self._values(numbers), thread=thread)

    def on_costs(self, costs: Costs) -> None:
        sums = self._waiting.setdefault(costs.tid, [0] * len(self.counted_events))
        for number, name in enumerate(self.counted_events):
            sums[number] += int(costs.events[name].sum())

    def begin(self, name: str, thread: int | None = None) -> None:
        """With `thread`, the region counts only that one, and has a row of its own for it."""
        self._begin(name, thread)

    def end(self, name: str, thread: int | None = None) -> None:
        self._end(name, thread)

    def report(self) -> object:
        return report_of(self.read())
