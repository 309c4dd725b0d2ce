"""Block counts for each interval."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._batches import BlockCounts
from replay._state import Process, Space

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._stream import Decoder

_COUNTER_REACH = 2**31  # instructions that cannot overflow a machine's counter
_MOST_PARTS = 8


class _Tally:
    """One plugin's present interval in one process."""

    def __init__(self, owner: Subscription, start: int) -> None:
        self.owner = owner
        self.edges: Edges | None = None
        self.parts: list[NDArray[Any]] = []
        self.begin(start)

    def begin(self, start: int) -> None:
        self.start = start
        self.end = start + self.owner.interval - (start - self.owner.start) % self.owner.interval


class Counts:
    def __init__(self, stage: Stage, decoders: "WeakKeyDictionary[Space, Decoder]") -> None:
        self._stage, self._decoders = stage, decoders
        self._tallies: dict[Process, dict[Subscription, _Tally]] = {}
        # Whom the counters of a machine are running for.
        self._receivers: WeakKeyDictionary[Space, list[_Tally]] = WeakKeyDictionary()
        self._next_reading: WeakKeyDictionary[Process, int] = WeakKeyDictionary()
        self._ended: list[
            tuple[Subscription, Callable[..., BlockCounts], Decoder, list[NDArray[Any]]]
        ] = []

    def collect(self, space: Space) -> None:
        """Needed before the machine's probes change."""
        if space not in self._receivers:
            return
        counts, decoder = space.machine.take_counts(), self._decoders[space]
        for tally in self._receivers[space] if len(counts) else ():
            limited = tally.edges is not None
            tally.parts.append(decoder.sum_counts([counts], tally.edges) if limited else counts)
            if len(tally.parts) > _MOST_PARTS:
                tally.parts = [decoder.sum_counts(tally.parts, None)]

    def direct(self, process: Process, present: Audience, audience: Audience) -> None:
        """Intervals run for the plugins in `present`; what runs next counts for `audience`."""
        space, tallies = process.space, self._tallies.setdefault(process, {})
        for owner in present:
            if "on_block_counts" in owner.hooks and owner not in tallies:
                tallies[owner] = _Tally(owner, process.position)
        receivers = [tally for owner, tally in tallies.items() if owner in audience]
        is_unchanged = receivers == self._receivers.get(space) and all(
            tally.edges == audience[tally.owner] for tally in receivers
        )
        if not is_unchanged and (tallies or space in self._receivers):
            self.collect(space)
            self._receivers[space] = receivers
            for tally in receivers:
                tally.edges = audience[tally.owner]

    def catch_up(self, process: Process) -> float:
        """Ends the intervals that are over, and returns the position at which to be called next."""
        tallies = self._tallies.get(process)
        if not tallies:
            return math.inf
        self._end(process, [each for each in tallies.values() if each.end <= process.position])
        if self._next_reading.get(process, 0) <= process.position:
            self.collect(process.space)
            self._next_reading[process] = process.position + _COUNTER_REACH
        return min(self._next_reading[process], *(tally.end for tally in tallies.values()))

    def close(self, process: Process, owners: Iterable[Subscription]) -> None:
        tallies = self._tallies.get(process, {})
        self._end(process, [tallies.pop(owner) for owner in owners if owner in tallies])
        self.deliver()
        if not tallies:
            self._tallies.pop(process, None)

    def _end(self, process: Process, tallies: list[_Tally]) -> None:
        if tallies:
            self.collect(process.space)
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

    def freeze(self) -> None:
        """The replay ends at the last `collect`, though the machine has run further."""
        self._receivers.clear()
