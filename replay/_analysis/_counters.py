"""Hands what the counters in a machine's code have counted to those for whom they ran."""

import math
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakKeyDictionary

from replay._state import Process, Space

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._stream import Decoder

_REACH = 2**31  # instructions that cannot overflow a counter


class Receiver(Protocol):
    def receive(self, counts: "NDArray[Any]", decoder: "Decoder") -> None: ...


class Counters:
    def __init__(self, decoders: "WeakKeyDictionary[Space, Decoder]") -> None:
        self._decoders = decoders
        self._receivers: WeakKeyDictionary[Space, list[Receiver]] = WeakKeyDictionary()
        self._next_reading: WeakKeyDictionary[Process, int] = WeakKeyDictionary()

    def add(self, space: Space) -> None:
        """Its code has counters from now on."""
        self._receivers.setdefault(space, [])

    def collect(self, space: Space) -> None:
        """Needed before the machine's probes change."""
        if space in self._receivers and len(counts := space.machine.take_counts()):
            for receiver in self._receivers[space]:
                receiver.receive(counts, self._decoders[space])

    def direct(self, process: Process, receivers: list[Receiver]) -> float:
        """What runs next counts for these. Returns the position at which to be called again."""
        space = process.space
        if space not in self._receivers:
            return math.inf
        is_due = self._next_reading.get(process, 0) <= process.position
        if is_due or receivers != self._receivers[space]:
            self.collect(space)
            self._receivers[space] = receivers
            self._next_reading[process] = process.position + _REACH
        return self._next_reading[process]

    def freeze(self) -> None:
        """The replay ends at the last `collect`, though the machine has run further."""
        self._receivers.clear()
