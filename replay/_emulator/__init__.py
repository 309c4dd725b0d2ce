"""The emulator: machines that need neither Linux nor an x86-64 processor, nor any C of ours.

docs/emulator.md has the design.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pinballs import records
from replay._emulator._calls import FunctionStarts, RowCallStack
from replay._emulator._machine import EmulatedMachine
from replay._emulator._memory import Memory
from replay._emulator._numbering import Numbering
from replay._emulator._object import EmulatedObject
from replay._emulator._rows import RowDecoder
from replay._emulator._workshop import Workshop
from replay._machine import Machine
from replay._objects import MemoryObject
from replay._stream import CallStack, Decoder, Functions, Tree


class Emulator:
    is_native = False

    def __init__(self, xcr0: int) -> None:
        self._workshop, self._xcr0 = Workshop(), xcr0

    def machine(self, record: records.Exec) -> Machine:
        memory = Memory(self._workshop.processor, self._workshop.frames)
        return EmulatedMachine(self._workshop, memory, Numbering(), self._xcr0)

    def object(self, name: str, size: int, debug_folders: Sequence[str]) -> MemoryObject:
        return EmulatedObject(self._workshop.frames, name, size, debug_folders)

    def decoder(self, machine: Machine) -> Decoder:
        assert isinstance(machine, EmulatedMachine)
        return RowDecoder(machine.program)

    def functions(self, starts: NDArray[np.uint64], is_stub: NDArray[np.bool_]) -> Functions:
        return FunctionStarts(starts, is_stub)

    def call_stack(self, with_values: bool, tree: Tree | None) -> CallStack:
        return RowCallStack(with_values)

    def close(self) -> None:
        """Its memory goes when the last image that reads from it does."""
