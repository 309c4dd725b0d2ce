"""The sensors that `record --sensors` has stored in a pinball."""

from collections.abc import Collection

from pinballs import Reader
from replay._plugin import Scope
from replay.counters._breakdown import Part
from replay.counters._values import Values


class RecordedSensors:
    def __init__(self, reader: Reader, names: Collection[str], scope: Scope, by: set[str]) -> None:
        pass

    def totals(self) -> Values:
        return {}

    def of_part(self, part: Part, interval: int) -> Values:
        return {}

    def too_coarse(self) -> Values:
        return {}
