"""The triggers that plugins have set, by process."""

import heapq
import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from replay._analysis._subscription import Subscription
from replay._errors import UsageError
from replay._plugin import Trigger
from replay._state import Process


class Request(NamedTuple):
    owner: Subscription
    trigger: Trigger
    process: Process | None
    """A number that is given inside a hook is meant for that hook's process."""


_Appointment = tuple[int, int, Request]


class Triggers:
    def __init__(self) -> None:
        self.doubtful: dict[Trigger, None] = {}
        """Those that are not yet known to name something."""
        self._standing: dict[Trigger, Request] = {}
        self._order = count()
        self._common_positions: list[_Appointment] = []
        self._positions: WeakKeyDictionary[Process, list[_Appointment]] = WeakKeyDictionary()

    def add(self, owner: Subscription, trigger: Trigger, process: Process | None) -> None:
        target = trigger._target
        is_guess = isinstance(target, str) or (
            process is None and trigger._kind in ("entry", "return")
        )
        if is_guess and not trigger._missing_ok:
            self.doubtful[trigger] = None
        if isinstance(target, str):
            self._standing[trigger] = Request(owner, trigger, None)
        elif trigger._kind != "position":
            self._standing[trigger] = Request(owner, trigger, process)
        elif process and target < process.position:
            raise UsageError(f"the replay is past position {target:,}, at {process.position:,}")
        else:
            queue = self._queue(process) if process else self._common_positions
            heapq.heappush(queue, (target, next(self._order), Request(owner, trigger, process)))

    def remove(self, trigger: Trigger) -> None:
        self._standing.pop(trigger, None)
        self.doubtful.pop(trigger, None)

    def end_process(self, process: Process) -> None:
        self._positions.pop(process, None)
        self._standing = {t: r for t, r in self._standing.items() if r.process is not process}

    def standing(self, process: Process) -> list[Request]:
        """All but those for positions."""
        return [
            request
            for request in self._standing.values()
            if request.process in (None, process) and request.owner.sees_process(process.pid)
        ]

    def _queue(self, process: Process) -> list[_Appointment]:
        queue = self._positions.get(process)
        if queue is None:
            common = self._common_positions
            queue = sorted(each for each in common if each[2].owner.sees_process(process.pid))
            self._positions[process] = queue
        return queue

    def next_position(self, process: Process) -> float:
        queue = self._queue(process)
        while queue and queue[0][2].trigger._cancelled:
            heapq.heappop(queue)
        return queue[0][0] if queue else math.inf

    def take_due(self, process: Process) -> Iterator[Request]:
        queue = self._queue(process)
        while queue and queue[0][0] <= process.position:
            request = heapq.heappop(queue)[2]
            if not request.trigger._cancelled:
                yield request
