"""What the engine needs of whatever runs the program's instructions."""

from collections.abc import Sequence
from enum import Enum, IntFlag, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from pinballs import records
from replay._objects import MemoryObject
from replay._registers import Registers

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._stream import Decoder, Stretch

MemoryChange = records.Map | records.Unmap | records.Protect | records.Move | records.Discard


class Probe(IntFlag):
    """`enum probe` in tracer/runtime/notes.h."""

    RUNS = 1
    ADDRESSES = 2
    OUTCOMES = 4
    COUNTS = 8
    CALL_VALUES = 16
    CALLS = 64
    RETURNS = 128
    WRITES = 256
    READS = 512
    BREAKPOINTS = 1024
    BLOCKS = 2048
    PREDICATES = 4096
    GUIDED = 8192


class Probes(NamedTuple):
    """What is compiled into the code, and so is costly to change."""

    kinds: int = 0
    zones: tuple[tuple[int, bool], ...] = ((0, True),)
    """The start of each, and whether runs in it are noted and counted."""
    breakpoints: tuple[int, ...] = ()


class Watch(NamedTuple):
    start: int
    end: int
    reads: bool


class Reason(Enum):
    """Why a machine stands still with work left in its queue."""

    PAUSE = auto()
    BREAKPOINT = auto()
    RETURN = auto()
    CALL = auto()
    """It will put its return address where an awaited one was."""
    BEFORE_ACCESS = auto()
    """The next instruction may touch `reach`."""
    AFTER_ACCESS = auto()
    """The last stretch has its accesses."""
    BEFORE_WRITE = auto()
    """The kernel's write covers `reach`."""
    AFTER_WRITE = auto()
    SYSCALL_ENTRY = auto()
    SYSCALL_EXIT = auto()
    OUT_OF_PIECES = auto()
    """Counts must be taken, and `set_probes` called."""


class Halt(NamedTuple):
    reasons: Sequence[Reason]
    position: int
    pc: int
    """Of the `syscall`, at its entry."""
    reach: range
    top_of_stack: int
    """At a breakpoint or a return."""


class MemoryUse(NamedTuple):
    """Bytes, apart from those of objects."""

    resident: int
    share: int
    """With each page divided among the copies that have it."""
    unshared: int


class Mismatch(NamedTuple):
    """How a machine's run differs from the recording."""

    tid: int
    position: int
    expected: str
    found: str
    registers: dict[str, int]
    refusal: str = ""
    """Why the machine cannot run the next instruction, if the fault is its own."""


class ThreadState(NamedTuple):
    registers: tuple[int, ...]
    vectors: dict[int, bytes]
    """All components of x87, SSE and AVX state, as in a `VectorState` step."""


class Listener(Protocol):
    def printed(self, stream: int, data: bytes) -> None: ...

    def meanwhile(self) -> None:
        """The machine has been started, and runs on another processor."""

    def ran(self, stretch: "Stretch") -> None:
        """The machine may be running on meanwhile, unless it counts."""


class Machine(Protocol):
    """One address space and its threads. Work is queued, and `run` does it in bulk."""

    stops_at_syscalls: bool

    def add_thread(self, tid: int, creator: int | None) -> None:
        """Queues a copy of the thread `creator`, or else makes the machine's first thread."""

    def remove_thread(self, tid: int) -> None: ...

    def add_steps(self, record: records.Steps, position: int) -> None: ...

    def add_change(self, change: MemoryChange, backing: MemoryObject | None) -> None: ...

    @property
    def is_full(self) -> bool:
        """Whether `run` must be called before more is queued."""

    def run(self, listener: Listener, pause: int | None = None) -> Halt | Mismatch | None:
        """None when the queue is done. `pause` is a position to halt before."""

    def fork(self, creator: int, tid: int) -> Self:
        """A copy of an idle machine, with no probes, whose only thread is a copy of `creator`."""

    def copy(self) -> Self:
        """With all its threads and the rest of its queue, but no probes. Objects stay shared."""

    def memory_use(self) -> MemoryUse: ...

    def set_probes(self, probes: Probes, decoder: "Decoder | None") -> None:
        """Loses any counts. Probes that note or count need a decoder, always the same one."""

    def set_watches(self, watches: Sequence[Watch]) -> None: ...

    def set_function_starts(self, starts: "NDArray[Any]") -> None:
        """Probe.CALLS notes the jumps to these, in code that has not run yet."""

    def watch_return(self, rsp: int, wanted: bool) -> None:
        """Asks for a halt at each `ret` with this stack pointer, and each call that gives it.

        Others may halt too.
        """

    def take_counts(self) -> "NDArray[Any]":
        """How often each instruction has run since the last call."""

    def registers(self) -> Registers:
        """Of the thread that ran last."""

    def thread_state(self, tid: int) -> ThreadState: ...

    def read(self, address: int, size: int) -> bytes | None:
        """None if the program could not read all of it."""

    def close(self) -> None: ...
