"""The distinct instructions of a program and its forks, and what never changes about each."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._code import Instruction
from replay._emulator._instructions import Fetched, Kind, accesses_of

_INSTRUCTION = np.dtype([("pc", "<u8"), ("target", "<u8"), ("size", "u1"), ("kind", "u1")])
_RANGE = np.dtype([("first", "<u4"), ("count", "u1")])
_ACCESS = np.dtype([("size", "<u4"), ("column", "u1"), ("is_write", "?"), ("is_atomic", "?")])
_DIRECT = Kind.CONDITIONAL, Kind.JUMP, Kind.CALL


class Numbering:
    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self._numbers: dict[tuple[int, bytes], int] = {}
        self._facts, self._ranges, self._accesses = bytearray(), bytearray(), bytearray()

    def number_of(self, item: Fetched) -> int:
        number = self._numbers.setdefault((item.pc, item.code), len(self.instructions))
        if number == len(self.instructions):
            target = item.decoded.near_branch_target if item.kind in _DIRECT else 0
            self._facts += struct.pack("<QQBB", item.pc, target, len(item.code), item.kind)
            self.instructions.append(Instruction(item.pc, item.code))
        return number

    def fact(self, name: str, numbers: NDArray[Any]) -> NDArray[Any]:
        column: NDArray[Any] = np.frombuffer(self._facts, _INSTRUCTION)[name][numbers]
        return column

    def access_range(self, name: str, numbers: NDArray[Any]) -> NDArray[Any]:
        """Of the accesses whose addresses generated code notes."""
        for _, code in self.instructions[len(self._ranges) // _RANGE.itemsize :]:
            forms, places, columns, _, is_atomic = accesses_of(code)
            forms = [] if places is None else forms
            self._ranges += struct.pack("<IB", len(self._accesses) // _ACCESS.itemsize, len(forms))
            for form, place in zip(forms, columns, strict=False):
                self._accesses += struct.pack("<IB??", form.size, place, form.is_write, is_atomic)
        column: NDArray[Any] = np.frombuffer(self._ranges, _RANGE)[name][numbers]
        return column

    def accesses(self, indices: NDArray[Any]) -> NDArray[Any]:
        rows: NDArray[Any] = np.frombuffer(self._accesses, _ACCESS)[indices]
        return rows
