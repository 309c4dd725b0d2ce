"""Record a run of a Linux program, and replay it exactly while plugins watch.

PYTEST_DONT_REWRITE, which pytest would try because a plugin of its own comes with this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pinballs import PinballError
from replay._api import batch, record, run
from replay._errors import DivergenceError, RecordingError, UnreadableError, UsageError

if TYPE_CHECKING:
    from replay._batches import (
        Batch,
        BlockBatch,
        BlockCounts,
        BranchBatch,
        BranchKind,
        CallBatch,
        CallKind,
        InstructionBatch,
        MemoryBatch,
    )
    from replay._code import Code, Instruction
    from replay._costs._processor import Processor
    from replay._costs._tables import CallTree, Costs, FetchBatch, SampleBatch
    from replay._events import (
        Access,
        Call,
        Event,
        ImageEvent,
        Process,
        Region,
        Registers,
        Return,
        Signal,
        Slice,
        Stop,
        Switch,
        Syscall,
        Thread,
    )
    from replay._images import Frame, Image, LineTable, Location, Source, Symbol, Symbols
    from replay._plugin import Plugin, Scope, Trigger

__all__ = [
    "Access",
    "Batch",
    "BlockBatch",
    "BlockCounts",
    "BranchBatch",
    "BranchKind",
    "Call",
    "CallBatch",
    "CallKind",
    "CallTree",
    "Code",
    "Costs",
    "DivergenceError",
    "Event",
    "FetchBatch",
    "Frame",
    "Image",
    "ImageEvent",
    "Instruction",
    "InstructionBatch",
    "LineTable",
    "Location",
    "MemoryBatch",
    "PinballError",
    "Plugin",
    "Process",
    "Processor",
    "RecordingError",
    "Region",
    "Registers",
    "Return",
    "SampleBatch",
    "Scope",
    "Signal",
    "Slice",
    "Source",
    "Stop",
    "Switch",
    "Symbol",
    "Symbols",
    "Syscall",
    "Thread",
    "Trigger",
    "UnreadableError",
    "UsageError",
    "batch",
    "record",
    "run",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A recording needs none of the plugin interface, and starts sooner without it."""
        modules = "_plugin", "_events", "_batches", "_code", "_costs._tables", "_images"
        for module in modules if name in __all__ else ():
            if found := getattr(import_module(f"replay.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'replay' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
