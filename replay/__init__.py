"""Record a run of a Linux program, and replay it exactly while plugins watch.

PYTEST_DONT_REWRITE, which pytest would try because a plugin of its own comes with this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pinballs import PinballError
from replay._api import record, run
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
    from replay._events import (
        Access,
        Call,
        Event,
        ImageEvent,
        Process,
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
    "Code",
    "DivergenceError",
    "Event",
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
    "RecordingError",
    "Registers",
    "Return",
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
    "record",
    "run",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A recording needs none of the plugin interface, and starts sooner without it."""
        for module in (
            ("_plugin", "_events", "_batches", "_code", "_images") if name in __all__ else ()
        ):
            if found := getattr(import_module(f"replay.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'replay' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
