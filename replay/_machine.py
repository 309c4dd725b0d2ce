"""What the engine needs of whatever runs the program's instructions."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from pinballs import records
from replay._objects import MemoryObject

MemoryChange = records.Map | records.Unmap | records.Protect | records.Move | records.Discard
Echo = Callable[[int, bytes], None]


class Mismatch(NamedTuple):
    """How a machine's run differs from the recording."""

    tid: int
    position: int
    expected: str
    found: str
    registers: dict[str, int]


class Machine(Protocol):
    """One address space and its threads. Work is queued, and `run` does it in bulk."""

    def add_thread(self, tid: int, creator: int | None) -> None:
        """Queues a copy of the thread `creator`, or else makes the machine's first thread."""

    def remove_thread(self, tid: int) -> None: ...

    def add_steps(self, record: records.Steps, position: int) -> None: ...

    def add_change(self, change: MemoryChange, backing: MemoryObject | None) -> None: ...

    @property
    def is_full(self) -> bool:
        """Whether `run` must be called before more is queued."""

    def run(self, echo: Echo, pause: int | None = None) -> bool | Mismatch:
        """True when the queue is done; False if it stopped at the position `pause`."""

    def fork(self, creator: int, tid: int) -> Self:
        """A copy of an idle machine, whose only thread `tid` is a copy of `creator`."""

    def registers(self) -> dict[str, int]:
        """Of the thread that ran last."""

    def read(self, address: int, size: int) -> bytes | None:
        """None if the program could not read all of it."""

    def close(self) -> None: ...
