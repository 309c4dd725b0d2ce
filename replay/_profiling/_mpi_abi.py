"""What the handles and constants of an MPI library mean. Nothing can be called to ask it."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import replay

_ALL_ONES = 2**64 - 1


def signed(word: int) -> int:
    """The `int` in a register."""
    return (word + 2**31) % 2**32 - 2**31


class Status(NamedTuple):
    source: int
    tag: int
    size: int


class Mpich:
    """Also Intel MPI, MVAPICH and Cray MPI. A handle is an `int`."""

    handle_size = 4
    no_process, in_place, no_status = -1, _ALL_ONES, 1
    world = 0x44000000
    _PREDEFINED = 0x4C  # the top byte; the second lowest is then the size
    _PAIRS = dict(enumerate((8, 12, 12, 6, 20), 0x8C000000))  # from MPI_FLOAT_INT on

    def __init__(self) -> None:
        self.derived: dict[int, int | None] = {}

    def handle(self, word: int) -> int:
        return word % (1 << 8 * self.handle_size)

    def type_size(self, stop: replay.Stop, word: int) -> int | None:
        handle = self.handle(word)
        if handle >> 24 == self._PREDEFINED:
            return handle >> 8 & 0xFF
        return self.derived.get(handle, self._PAIRS.get(handle))

    def status(self, stop: replay.Stop, address: int) -> Status:
        low, high, source, tag = (stop.read_int(address + 4 * n, 4) for n in range(4))
        return Status(signed(source), signed(tag), high >> 1 << 32 | low)


class OpenMpi(Mpich):
    """A handle points to an object, which in the case of a datatype holds its size."""

    handle_size = 8
    no_process, in_place, no_status = -2, 1, 0
    _SIZE_OFFSETS = 24, 48  # a debugging build has a longer header

    def __init__(self, stop: replay.Stop) -> None:
        super().__init__()
        # The first is the executable's copy, if it has one.
        self.world = stop.symbols.find("ompi_mpi_comm_world")[0].address
        known = [(stop.symbols.find(f"ompi_mpi_{n}"), s) for n, s in (("int", 4), ("double", 8))]
        self._offsets = [
            offset
            for offset in self._SIZE_OFFSETS
            if all(found and stop.read_int(found[0].address + offset) == s for found, s in known)
        ]

    def type_size(self, stop: replay.Stop, word: int) -> int | None:
        return stop.read_int(word + self._offsets[0]) if self._offsets else None

    def status(self, stop: replay.Stop, address: int) -> Status:
        source, tag = (stop.read_int(address + 4 * n, 4, signed=True) for n in range(2))
        return Status(source, tag, stop.read_int(address + 16))


def abi_of(stop: replay.Stop) -> Mpich:
    return OpenMpi(stop) if stop.symbols.find("ompi_mpi_comm_world") else Mpich()


def integers(call: replay.Call, argument: int, length: int) -> list[int]:
    return memoryview(call.read(call.argument(argument), 4 * max(length, 0))).cast("i").tolist()


def _count(call: replay.Call, argument: int) -> int:
    return signed(call.argument(argument))


_Members = Callable[[replay.Call], list[tuple[int, int]]]


def _vector(call: replay.Call) -> list[tuple[int, int]]:
    return [(_count(call, 0) * _count(call, 1), call.argument(3))]


def _indexed(call: replay.Call) -> list[tuple[int, int]]:
    return [(sum(integers(call, 1, _count(call, 0))), call.argument(3))]


def _struct(call: replay.Call) -> list[tuple[int, int]]:
    length = _count(call, 0)
    return list(zip(integers(call, 1, length), integers(call, 3, length), strict=True))


def _subarray(call: replay.Call) -> list[tuple[int, int]]:
    return [(math.prod(integers(call, 2, _count(call, 0))), call.argument(5))]


CONSTRUCTORS: Mapping[str, tuple[_Members, int]] = {
    "Type_contiguous": (lambda call: [(_count(call, 0), call.argument(1))], 2),
    **dict.fromkeys(("Type_vector", "Type_hvector", "Type_create_hvector"), (_vector, 4)),
    **dict.fromkeys(("Type_create_indexed_block", "Type_create_hindexed_block"), (_vector, 4)),
    **dict.fromkeys(("Type_indexed", "Type_hindexed", "Type_create_hindexed"), (_indexed, 4)),
    **dict.fromkeys(("Type_struct", "Type_create_struct"), (_struct, 4)),
    "Type_create_subarray": (_subarray, 6),
    "Type_create_resized": (lambda call: [(1, call.argument(0))], 3),
    "Type_dup": (lambda call: [(1, call.argument(0))], 1),
}
"""For each: how many of which older types it is made of, and the argument that takes it."""
