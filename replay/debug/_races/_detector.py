"""The detector of tracer/models/races/races.h, whose twin this is."""

import ctypes
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_bool,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinballs import PinballError
from replay._batches import CallBatch, MemoryBatch
from replay._stream._models import address_of, create, library
from replay.debug._races._code_map import CodeMap

_NO_THREAD = 2**32 - 1
_ACCESS_COLUMNS = "position", "pc", "address", "size", "is_write", "is_atomic"
_CALL_COLUMNS = (
    *("position", "pc", "function", "is_return", "kind", "result"),
    *(f"arg{number}" for number in range(6)),
)


class Verdict(IntEnum):
    OPEN = 0
    RACE = 1
    ATOMIC = 2


class Party(Structure):
    _fields_ = [
        *(("pc", c_uint64), ("position", c_uint64), ("size", c_uint64)),
        *(("stack", c_uint32), ("thread", c_uint16), ("is_write", c_bool)),
    ]


class Block(Structure):
    _fields_ = [
        *(("start", c_uint64), ("size", c_uint64), ("position", c_uint64)),
        *(("stack", c_uint32), ("thread", c_uint16), ("is_freed", c_bool)),
    ]


class Finding(Structure):
    _fields_ = [
        *(("earlier", Party), ("later", Party), ("address", c_uint64), ("count", c_uint64)),
        *(("block", Block), ("start", c_uint64), ("end", c_uint64), ("verdict", c_uint8)),
    ]


_P = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "races_create": (_P,),
    "races_destroy": (None, _P),
    "races_set_code": (None, _P, _P),
    "races_start_thread": (c_uint32, _P, c_uint32),
    "races_name_thread": (None, _P, c_uint32, c_uint64),
    "races_end_thread": (None, _P, c_uint32),
    "races_is_alone": (c_bool, _P),
    "races_feed": (c_bool, _P, c_uint32, _P, _P),
    "races_finding_count": (c_size_t, _P),
    "races_finding": (POINTER(Finding), _P, c_size_t),
    "races_unwind": (c_uint32, _P, c_uint32, _P),
    "races_send": (None, _P, c_uint32, c_uint64),
    "races_receive": (None, _P, c_uint32, c_uint64),
    "races_futex": (None, _P, c_uint32, c_uint64, c_uint64, c_bool),
    "races_forget": (None, _P, c_uint64, c_uint64),
    "races_allocated": (None, _P, c_uint32, c_uint64, c_uint64),
    "races_note_independent": (None, _P, c_uint64),
}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    getattr(library, _name).restype, getattr(library, _name).argtypes = _result, _arguments

Accesses = list[NDArray[Any]]


def access_columns(batch: MemoryBatch) -> Accesses:
    return [getattr(batch, name) for name in _ACCESS_COLUMNS]


def _words(*values: int) -> "ctypes.Array[c_uint64]":
    """A structure whose fields are all pointers and counts."""
    return (c_uint64 * len(values))(*values)


class Detector:
    """Threads are known here by their ids, and by small numbers in the library."""

    def __init__(self) -> None:
        self._pointer = create(self, "races")
        self._code_arrays: list[NDArray[Any]] = []
        self._numbers: dict[int, int] = {}
        self._holders: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def set_code(self, code: CodeMap) -> None:
        functions = sorted(code.functions)
        self._code_arrays = [
            np.array([start for start, _ in code.zones], np.uint64),
            np.array([zone for _, zone in code.zones], np.uint8),
            np.array(functions, np.uint64),
            np.array([code.functions[start].rule for start in functions], np.uint8),
        ]
        starts, zones, entries, rules = map(address_of, self._code_arrays)
        fields = _words(starts, zones, len(code.zones), entries, rules, len(functions))
        library.races_set_code(self._pointer, fields)

    def start_thread(self, tid: int, position: int, creator: int | None) -> None:
        parent = self._numbers.get(creator or 0, _NO_THREAD)
        number = library.races_start_thread(self._pointer, parent)
        if number == _NO_THREAD:
            raise PinballError("cannot look for races among more than 65,536 live threads")
        self._numbers[tid] = number
        self._holders[number].append((position, tid))

    def name_thread(self, tid: int, handle: int) -> None:
        library.races_name_thread(self._pointer, self._numbers[tid], handle)

    def end_thread(self, tid: int) -> None:
        library.races_end_thread(self._pointer, self._numbers.pop(tid))

    def has_thread(self, tid: int) -> bool:
        return tid in self._numbers

    def tid_of(self, number: int, position: int) -> int:
        holders = self._holders[number]
        return holders[max(bisect_right(holders, position, key=lambda each: each[0]) - 1, 0)][1]

    @property
    def is_alone(self) -> bool:
        return bool(library.races_is_alone(self._pointer))

    def feed(self, tid: int, accesses: Accesses | None, calls: CallBatch | None) -> Iterator[None]:
        """Yields whenever there may be new findings, each of which must then get its verdict."""
        access_rows = _words(0, 0, *[0] * len(_ACCESS_COLUMNS))
        if accesses:
            access_rows = _words(len(accesses[0]), 0, *map(address_of, accesses))
        call_rows = _words(0, 0)
        if calls:
            columns = [getattr(calls, name) for name in _CALL_COLUMNS]
            places = (word for each in columns for word in (address_of(each), each.strides[0]))
            call_rows = _words(len(calls), 0, *places)
        while not library.races_feed(self._pointer, self._numbers[tid], access_rows, call_rows):
            yield
        yield

    @property
    def finding_count(self) -> int:
        return int(library.races_finding_count(self._pointer))

    def finding(self, number: int) -> Finding:
        """It lies in the library's memory, and is valid until the next feed."""
        finding: Finding = library.races_finding(self._pointer, number).contents
        return finding

    def calls(self, stack: int) -> list[int]:
        """The addresses of the call instructions, innermost first."""
        pcs, pc = [], c_uint64()
        while stack:
            stack = library.races_unwind(self._pointer, stack, byref(pc))
            pcs.append(pc.value)
        return pcs

    def send(self, tid: int, channel: int) -> None:
        library.races_send(self._pointer, self._numbers[tid], channel)

    def receive(self, tid: int, channel: int) -> None:
        library.races_receive(self._pointer, self._numbers[tid], channel)

    def futex(self, tid: int, pc: int, address: int, *, wakes: bool) -> None:
        library.races_futex(self._pointer, self._numbers[tid], pc, address, wakes)

    def forget(self, start: int, size: int) -> None:
        library.races_forget(self._pointer, start, size)

    def allocated(self, tid: int, start: int, size: int) -> None:
        library.races_allocated(self._pointer, self._numbers[tid], start, size)

    def note_independent(self, task_function: int) -> None:
        library.races_note_independent(self._pointer, task_function)
