"""Block counts for each interval."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from replay._analysis._counters import Counters
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._batches import BlockCounts
from replay._state import Process, Space

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._stream import Decoder

_MOST_PARTS = 8


class _Tally:
    """One plugin's present interval in one process."""

    def __init__(self, owner: Subscription, start: int) -> None:
        self.owner = owner
        self.edges: Edges | None = None
        self.parts: list[NDArray[Any]] = []
        self.begin(start)

    def begin(self, start: int) -> None:
        self.start, self.end = start, self.owner.interval_end(start)

    def receive(self, counts: "NDArray[Any]", decoder: "Decoder") -> None:
        limited = self.edges is not None
        self.parts.append(decoder.sum_counts([counts], self.edges) if limited else counts)
        if len(self.parts) > _MOST_PARTS:
            self.parts = [decoder.sum_counts(self.parts, None)]


class Counts:
    def __init__(
        self, stage: Stage, decoders: "WeakKeyDictionary[Space, Decoder]", counters: Counters
    ) -> None:
        self._stage, self._decoders, self._counters = stage, decoders, counters
        self._tallies: dict[Process, dict[Subscription, _Tally]] = {}
        self._ended: list[
            tuple[Subscription, Callable[..., BlockCounts], Decoder, list[NDArray[Any]]]
        ] = []

    def receivers(self, process: Process, present: Audience, audience: Audience) -> list[_Tally]:
        """Intervals run for the plugins in `present`; what runs next counts for `audience`."""
        tallies = self._tallies.setdefault(process, {})
        for owner in present:
            if "on_block_counts" in owner.hooks and owner not in tallies:
                tallies[owner] = _Tally(owner, process.position)
        receivers = [tally for owner, tally in tallies.items() if owner in audience]
        for tally in receivers:
            if tally.edges != audience[tally.owner]:
                self._counters.collect(process.space)
                tally.edges = audience[tally.owner]
        return receivers

    def catch_up(self, process: Process) -> None:
        """Ends the intervals that are over."""
        if tallies := self._tallies.get(process):
            self._end(process, [each for each in tallies.values() if each.end <= process.position])

    def next_end(self, process: Process) -> float:
        return min((each.end for each in self._tallies[process].values()), default=math.inf)

    def close(self, process: Process, owners: Iterable[Subscription]) -> None:
        tallies = self._tallies.get(process, {})
        self._end(process, [tallies.pop(owner) for owner in owners if owner in tallies])
        self.deliver()
        if not tallies:
            self._tallies.pop(process, None)

    def _end(self, process: Process, tallies: list[_Tally]) -> None:
        if tallies:
            self._counters.collect(process.space)
        for tally in tallies:
            if length := process.position - tally.start:
                make = partial(
                    BlockCounts,
                    pid=process.pid,
                    position=tally.start,
                    length=length,
                    symbols=process.space.symbols,
                )
                self._ended.append((tally.owner, make, self._decoders[process.space], tally.parts))
            tally.parts = []
            tally.begin(process.position)

    def deliver(self) -> None:
        """Hands over the intervals that have ended. The machine can run on during that."""
        while self._ended:
            owner, make, decoder, parts = self._ended.pop(0)
            counts = make(**decoder.count_blocks(parts))
            self._stage.call(owner, owner.hooks["on_block_counts"], counts, None)
