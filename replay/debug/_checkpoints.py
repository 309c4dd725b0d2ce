"""Saved states of a replay: close together near where it stands, and ever sparser further off."""

import time
from bisect import bisect_right, insort
from collections.abc import Iterable, Mapping

from replay._engine import Engine
from replay._plugin import Plugin
from replay._world import Snapshot
from replay.debug._itinerary import Moment

DEFAULT_MEMORY = 2 << 30

_MOST = 48
_USABLE = 0.95  # of the limit; the rest is for page tables, and for growth between two looks
_LEG_SECONDS = 0.1  # so long does it take to get anywhere from the checkpoint before it
_SHORTEST_SECONDS = 0.01
_APPROACH = 4  # near a target, each leg leaves this part of the distance
_COST_FACTOR = 10  # a leg takes at least this many times as long as its checkpoint


class Checkpoints:
    def __init__(self, engine: Engine, changing_objects: Mapping[int, bool], limit: int) -> None:
        self.moments: list[Moment] = []
        self._engine, self._changing_objects, self._limit = (
            engine,
            changing_objects,
            limit * _USABLE,
        )
        self._snapshots: dict[Moment, Snapshot] = {}
        self._cost = 0.0  # the seconds that the last one took
        self._memory = 0  # no less than they can come to take

    def close(self) -> None:
        while self.moments:
            self._drop(self.moments[-1])

    def _drop(self, moment: Moment) -> None:
        self.moments.remove(moment)
        self._snapshots.pop(moment).close()

    def latest_until(self, moment: Moment) -> Moment | None:
        index = bisect_right(self.moments, moment)
        return self.moments[index - 1] if index else None

    def restore(self, moment: Moment, plugins: Iterable[Plugin]) -> None:
        self._engine.restore(self._snapshots[moment], plugins)

    def add(self, moment: Moment) -> None:
        self._snapshots[moment] = self._engine.snapshot(self._changing_objects)
        insort(self.moments, moment)

    def _spacing(self, speed: float) -> tuple[float, float]:
        """The most and the fewest instructions between two checkpoints."""
        longest = speed * max(_LEG_SECONDS, _COST_FACTOR * self._cost)
        return longest, speed * max(_SHORTEST_SECONDS, self._cost)

    def next_leg(self, now: Moment, target: Moment, speed: float) -> Moment:
        """Where to stop next on the way to a target, from which going back is likely."""
        longest, shortest = self._spacing(speed)
        distance = target.position - now.position
        leg = min(longest, distance - distance / _APPROACH)
        return target if leg < shortest else Moment(now.position + int(leg))

    def offer(self, now: Moment, target: Moment, speed: float) -> None:
        """Takes a checkpoint, unless one is near."""
        longest, shortest = self._spacing(speed)
        wanted = min(longest / 2, max(target.position - now.position, shortest))
        if now.position - (self.latest_until(now) or now).position < wanted:
            return
        started = time.monotonic()
        if len(self.moments) >= _MOST:
            self._drop(self._least_useful(now))
        if self._make_room(now):
            self.add(now)
        self._cost = time.monotonic() - started

    def _least_useful(self, now: Moment) -> Moment:
        """The one whose loss leaves the smallest gap for its distance. The first must stay."""
        positions = [moment.position for moment in self.moments]

        def loss(index: int) -> float:
            is_past = positions[index] <= now.position
            following = positions[index + 1] if index + 1 < len(positions) else positions[index]
            if is_past and (following > now.position or index + 1 == len(positions)):
                following = now.position
            distance = abs(now.position - positions[index])
            return (following - positions[index - 1]) / (distance + 1) / (1 if is_past else 2)

        return self.moments[min(range(1, len(positions)), key=loss)]

    def memory(self) -> int:
        """The bytes that would be freed without the checkpoints."""
        live = self._engine.memory_use()
        saved = [snapshot.memory_use().share for snapshot in self._snapshots.values()]
        objects = {each for snapshot in self._snapshots.values() for each in snapshot.copies()}
        return max(sum(saved) + live.share - live.resident, 0) + sum(
            each.stored() for each in objects
        )

    def _make_room(self, now: Moment) -> bool:
        """A checkpoint is free at first, and grows as the replay changes the pages that it shares.

        At worst they all change, so that much is kept in reserve while the limit allows it.
        """
        live = self._engine.memory_use()
        most = live.resident + self._snapshots[self.moments[-1]].stored_bytes()
        if self._memory + most <= self._limit:
            self._memory += most
            return True
        # What the replay does not share has changed since the last checkpoint, or is new.
        reserve = most if 2 * most <= self._limit else min(most, 2 * live.unshared)
        while (used := self.memory()) + reserve > self._limit and len(self.moments) > 1:
            self._drop(self._least_useful(now))
        self._memory = used + reserve
        return self._memory <= self._limit
