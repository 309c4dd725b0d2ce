"""What the batched hooks are given: tables with NumPy columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from replay._code import Code
    from replay._images import Symbols

_Scalar = TypeVar("_Scalar", bound="np.generic")


class _Column(Generic[_Scalar]):
    """Computed when it is first read, so that a plugin pays only for what it uses."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, batch: None, owner: type) -> Self: ...

    @overload
    def __get__(self, batch: "Batch", owner: type) -> "NDArray[_Scalar]": ...

    def __get__(self, batch: "Batch | None", owner: type) -> "Self | NDArray[_Scalar]":
        if batch is None:
            return self
        if self._name in batch._absent:
            raise AttributeError(f"{self._name} needs `call_values = True` in the plugin's class")
        column = batch.__dict__[self._name] = batch._compute(self._name)
        column.flags.writeable = False  # other plugins get the same array
        return column


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch:
    """Rows in program order, all from one thread. It is never empty, and can be kept."""

    pid: int
    tid: int
    symbols: "Symbols" = field(repr=False)
    """The images that were loaded."""
    code: "Code" = field(repr=False)
    """The instructions, as they were when they ran."""
    _rows: int = field(repr=False)
    _absent: frozenset[str] = field(default=frozenset(), repr=False)
    _compute: "Callable[[str], NDArray[Any]]" = field(repr=False)

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def columns(self) -> "dict[str, NDArray[Any]]":
        """All of them by name, as `pandas.DataFrame` takes them."""
        names = [name for name, value in vars(type(self)).items() if isinstance(value, _Column)]
        return {name: getattr(self, name) for name in names if name not in self._absent}


class BlockBatch(Batch):
    """A block runs from where control arrives to the next branch, call, return or system call.

    The end of a slice or of the plugin's scope cuts it short.
    """

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    instructions: "_Column[np.uint32]" = _Column()
    size: "_Column[np.uint32]" = _Column()
    """In bytes."""


class InstructionBatch(Batch):
    """A row for each retired instruction."""

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    size: "_Column[np.uint8]" = _Column()
    instruction: "_Column[np.uint32]" = _Column()
    """An index into `code`."""


class MemoryBatch(Batch):
    """A row for each load and store. An instruction's loads come before its stores."""

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    address: "_Column[np.uint64]" = _Column()
    size: "_Column[np.uint32]" = _Column()
    is_write: "_Column[np.bool_]" = _Column()
    is_atomic: "_Column[np.bool_]" = _Column()
    """By an instruction with a lock prefix, or an `xchg`."""


class BranchKind(IntEnum):
    CONDITIONAL = 0
    JUMP = 1
    INDIRECT_JUMP = 2
    CALL = 3
    INDIRECT_CALL = 4
    RETURN = 5


class BranchBatch(Batch):
    """A row for each jump, conditional branch, call and return instruction."""

    position: "_Column[np.int64]" = _Column()
    pc: "_Column[np.uint64]" = _Column()
    target: "_Column[np.uint64]" = _Column()
    """Where it leads if it is taken."""
    taken: "_Column[np.bool_]" = _Column()
    kind: "_Column[np.uint8]" = _Column()
    """A BranchKind."""


class CallKind(IntEnum):
    CALL = 0
    """A `call`, or a `ret`."""
    TAIL_CALL = 1
    """A jump to the start of a function, which takes the place of the one that it leaves."""
    SIGNAL = 2
    """The entry of a signal's handler."""
    UNWIND = 3
    """A function is left by longjmp or an exception."""
    CUT = 4
    """It was already running when the thread or the window began, or still is when that ends."""


class CallBatch(Batch):
    """A row each time that a function is entered or left. The two always pair up, and nest."""

    position: "_Column[np.int64]" = _Column()
    """Of the first instruction after the change."""
    pc: "_Column[np.uint64]" = _Column()
    """Of the instruction that made the change."""
    function: "_Column[np.uint64]" = _Column()
    """The address at which the function was entered."""
    is_return: "_Column[np.bool_]" = _Column()
    depth: "_Column[np.uint32]" = _Column()
    """How many calls enclose this one; the same when it is entered and when it is left."""
    kind: "_Column[np.uint8]" = _Column()
    """A CallKind."""

    # Only with `Plugin.call_values`, and 0 in the rows that they do not belong to.
    arg0: "_Column[np.uint64]" = _Column()
    arg1: "_Column[np.uint64]" = _Column()
    arg2: "_Column[np.uint64]" = _Column()
    arg3: "_Column[np.uint64]" = _Column()
    arg4: "_Column[np.uint64]" = _Column()
    arg5: "_Column[np.uint64]" = _Column()
    result: "_Column[np.uint64]" = _Column()


@dataclass(frozen=True, kw_only=True, eq=False)
class BlockCounts:
    """How often each block ran in one interval of one process, by ascending `pc`.

    `(count * instructions).sum()` is exactly the number of instructions in the scope.
    """

    pid: int
    position: int
    """Where the interval starts."""
    length: int
    """The plugin's `interval`, or less where the scope ends or an image is unloaded."""
    symbols: "Symbols" = field(repr=False)
    pc: "NDArray[np.uint64]" = field(repr=False)
    instructions: "NDArray[np.uint32]" = field(repr=False)
    size: "NDArray[np.uint32]" = field(repr=False)
    count: "NDArray[np.uint64]" = field(repr=False)

    def __len__(self) -> int:
        return len(self.pc)

    @property
    def columns(self) -> "dict[str, NDArray[Any]]":
        return {name: getattr(self, name) for name in ("pc", "instructions", "size", "count")}
