"""What `on_costs`, `on_samples`, `on_fetch_samples` and `on_call_tree` are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from replay._batches import Batch, _Column

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from replay._code import Code
    from replay._images import Location, Symbols

EventColumns = Mapping[str, "NDArray[np.int64]"]
"""A column for each of the plugin's `counted_events`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Costs:
    """What each instruction has cost one thread since the last delivery. It is never empty."""

    pid: int
    tid: int
    position: int
    """Where the stretch starts. All of it lies in one `interval`."""
    length: int
    symbols: "Symbols" = field(repr=False)
    code: "Code" = field(repr=False)
    pc: "NDArray[np.uint64]" = field(repr=False)
    instruction: "NDArray[np.uint32]" = field(repr=False)
    """An index into `code`."""
    events: EventColumns = field(repr=False)

    def __len__(self) -> int:
        return len(self.pc)


class SampleBatch(Batch):
    """A row for each tagged instruction. Of several accesses, it shows the slowest."""

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    instruction: "_Column[np.uint32]" = _Column()
    is_load: "_Column[np.bool_]" = _Column()
    is_store: "_Column[np.bool_]" = _Column()
    address: "_Column[np.uint64]" = _Column()
    size: "_Column[np.uint32]" = _Column()
    cache_level: "_Column[np.uint8]" = _Column()
    """Where the data was: 1 to 3, or 4 for memory; 0 without an access."""
    tlb_level: "_Column[np.uint8]" = _Column()
    """Where its page was: 1 or 2, or 3 for a walk; 0 without an access."""
    latency: "_Column[np.int64]" = _Column()
    """Its modelled cycles, without those of fetching it."""
    is_branch: "_Column[np.bool_]" = _Column()
    kind: "_Column[np.uint8]" = _Column()
    """A BranchKind, if it is a branch."""
    taken: "_Column[np.bool_]" = _Column()
    mispredicted: "_Column[np.bool_]" = _Column()
    target: "_Column[np.uint64]" = _Column()


class FetchBatch(Batch):
    """A row for each tagged fetch. There is a fetch whenever control moves to another line."""

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    """Of the instruction that needed it."""
    instruction: "_Column[np.uint32]" = _Column()
    address: "_Column[np.uint64]" = _Column()
    """Of the line."""
    cache_level: "_Column[np.uint8]" = _Column()
    tlb_level: "_Column[np.uint8]" = _Column()
    latency: "_Column[np.int64]" = _Column()
    """The modelled cycles of waiting; 0 for a hit."""


@dataclass(frozen=True, kw_only=True, eq=False)
class CallTree:
    """The calls of one thread in one program, as three tables: functions, edges and paths.

    A function that is entered by a tail call counts as called by the one that jumped. A stub of the
    PLT counts as part of its caller.
    """

    pid: int
    tid: int
    position: int
    """Where it ends."""

    functions: "Sequence[Location]" = field(repr=False)
    """Where each was entered. The columns whose names end in function index this."""
    calls: "NDArray[np.int64]" = field(repr=False)
    """That it was already running when the thread or the window began counts as a call."""
    exclusive: EventColumns = field(repr=False)
    """Each sums to the thread's total."""
    inclusive: EventColumns = field(repr=False)
    """While it was on the stack, once or more often."""

    edge_caller_function: "NDArray[np.int32]" = field(repr=False)
    """Or -1, for the outermost."""
    edge_function: "NDArray[np.int32]" = field(repr=False)
    edge_pc: "NDArray[np.uint64]" = field(repr=False)
    """Of the call, the jump or the interrupted instruction; 0 if it was not seen."""
    edge_calls: "NDArray[np.int64]" = field(repr=False)
    edge_inclusive: EventColumns = field(repr=False)
    """Only of the calls that found the function not yet on the stack, so they sum to its own."""

    path_parent: "NDArray[np.int32]" = field(repr=False)
    """An earlier row, or -1. A function that calls itself stays on its path."""
    path_function: "NDArray[np.int32]" = field(repr=False)
    """Or -1, for the cheap paths below the parent that were merged to bound the memory."""
    path_calls: "NDArray[np.int64]" = field(repr=False)
    path_exclusive: EventColumns = field(repr=False)
    """Each sums to the thread's total."""
