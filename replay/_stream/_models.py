"""The library that is built from tracer/models, whose headers are the twin of this file."""

import ctypes
import mmap
import weakref
from collections import defaultdict
from ctypes import c_bool, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pinballs import PinballError
from replay import _programs

SPARE_ROWS = 4
MAX_NOTE_WORDS = 255

RUN = np.dtype([("piece", "u4"), ("offset", "u4"), ("position", "i8")])
INSTRUCTION = np.dtype([("pc", "u8"), ("bytes", "u1", 15), ("length", "u1")])
"""The high half of `length` holds flags."""
INSTRUCTION_COUNT = np.dtype([("instruction", "u8"), ("count", "u8")])
BLOCK_COUNT = np.dtype([("pc", "u8"), ("count", "u8"), ("instructions", "u4"), ("size", "u4")])
CALL_ROW = np.dtype(
    [
        *(("position", "i8"), ("pc", "u8"), ("function", "u8")),
        *(("depth", "u4"), ("is_return", "?"), ("kind", "u1")),
    ],
    align=True,
)
CALL_VALUES = np.dtype([(name, "u8") for name in (*(f"arg{n}" for n in range(6)), "result")])

# In the order of their enums, or of their fields.
ACCESS_COLUMNS = {
    "position": "i8",
    "pc": "u8",
    "address": "u8",
    "size": "u4",
    "is_write": "?",
    "is_atomic": "?",
}
INSTRUCTION_COLUMNS = {"position": "i8", "pc": "u8", "size": "u1", "instruction": "u4"}
BLOCK_COLUMNS = {"position": "i8", "pc": "u8", "instructions": "u4", "size": "u4"}
BRANCH_COLUMNS = {"position": "i8", "pc": "u8", "target": "u8", "taken": "?", "kind": "u1"}


class Outcome(IntEnum):
    DONE = 0
    NEEDS_FORM = 1
    MALFORMED = 2


class Reading(ctypes.Structure):
    _fields_ = [
        *(("words", c_void_p), ("word_count", c_uint64), ("runs", c_void_p)),
        *(("offset", c_uint64), ("run_count", c_uint64)),
        *(("instruction_count", c_uint64), ("access_count", c_uint64), ("position", c_int64)),
        *(("first_position", c_int64), ("last_position", c_int64)),
    ]


class Block(ctypes.Structure):
    _fields_ = [
        *(("position", c_int64), ("pc", c_uint64)),
        *(("instructions", c_uint32), ("size", c_uint32)),
    ]


_POINTER = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "forms_create": (_POINTER, c_uint64),
    "forms_destroy": (None, _POINTER),
    "forms_wanted": (c_size_t, _POINTER, _POINTER),
    "forms_add": (None, _POINTER, _POINTER, c_size_t),
    "code_create": (_POINTER, _POINTER),
    "code_destroy": (None, _POINTER),
    "code_restart": (None, _POINTER),
    "code_instruction_count": (c_size_t, _POINTER),
    "code_instruction": (c_size_t, _POINTER, c_size_t, _POINTER, _POINTER),
    "code_instructions": (_POINTER, _POINTER),
    "code_syscall": (c_uint32, _POINTER, c_uint64),
    "stream_read": (c_int, _POINTER, _POINTER),
    "stream_select": (None, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "accesses_fill": (None, _POINTER, _POINTER, _POINTER),
    "flow_instruction_column": (None, _POINTER, _POINTER, c_int, _POINTER),
    "flow_blocks": (c_size_t, _POINTER, _POINTER, _POINTER, _POINTER),
    "flow_branches": (c_size_t, _POINTER, _POINTER, _POINTER),
    "counts_add_counters": (c_int, _POINTER, _POINTER),
    "counts_add": (None, _POINTER, _POINTER, c_size_t, _POINTER, c_size_t),
    "counts_bound": (c_size_t, _POINTER),
    "counts_take": (c_size_t, _POINTER, _POINTER),
    "counts_take_blocks": (c_size_t, _POINTER, _POINTER),
    "pages_sift": (c_size_t, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "functions_create": (_POINTER, _POINTER, _POINTER, c_size_t),
    "functions_destroy": (None, _POINTER),
    "calls_create": (_POINTER, c_bool, _POINTER),
    "calls_destroy": (None, _POINTER),
    "calls_follow": (None, _POINTER, _POINTER, _POINTER, _POINTER),
    "calls_read": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "calls_enter": (None, _POINTER, _POINTER, c_int64, c_uint64, c_uint64, c_uint64, c_int),
    "calls_cut": (None, _POINTER, c_int64),
    "calls_take": (c_size_t, _POINTER, _POINTER, _POINTER),
    "stopwatch_create": (_POINTER, _POINTER, c_size_t),
    "stopwatch_destroy": (None, _POINTER),
    "stopwatch_aim": (None, _POINTER, _POINTER, c_size_t, _POINTER, c_size_t),
    "stopwatch_take": (c_size_t, _POINTER, _POINTER),
    "tree_create": (_POINTER, c_size_t, c_size_t),
    "tree_destroy": (None, _POINTER),
    "tree_set_stopwatch": (None, _POINTER, _POINTER),
    "tree_set_running": (None, _POINTER, c_int64, c_bool),
    "tree_function_count": (c_size_t, _POINTER),
    "tree_retire": (None, _POINTER, c_uint64, c_uint64),
    "tree_finish": (None, _POINTER, _POINTER),
    "meter_create": (_POINTER, _POINTER),
    "meter_destroy": (None, _POINTER),
    "meter_describe": (None, _POINTER, _POINTER, c_size_t),
    "meter_set_tree": (None, _POINTER, _POINTER, _POINTER),
    "meter_run": (None, _POINTER, _POINTER, _POINTER, _POINTER),
    "meter_read": (c_int, _POINTER, _POINTER, _POINTER),
    "meter_add_counts": (None, _POINTER, _POINTER, c_size_t),
    "meter_charge": (None, _POINTER, c_uint32, c_size_t, c_int64),
    "meter_take_costs": (c_size_t, _POINTER, _POINTER, _POINTER),
    "meter_take_samples": (c_size_t, _POINTER, c_bool, _POINTER),
}


class _Absent:
    """The emulator does without the library, so only its use is an error."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __getattr__(self, name: str) -> Any:
        raise PinballError(
            "costs, samples, call trees and races need pinball's C models\n" + self._reason
        )


def _load() -> Any:
    try:
        path = _programs.find("models.so")
    except PinballError as error:
        return _Absent(str(error))
    # PyDLL keeps the GIL, for a plugin may read a batch on a thread of its own.
    loaded = ctypes.PyDLL(path)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def create(owner: object, kind: str, *arguments: object) -> int:
    """One of the library's objects, which lasts as long as `owner`."""
    pointer: int = getattr(library, f"{kind}_create")(*arguments)
    weakref.finalize(owner, getattr(library, f"{kind}_destroy"), pointer).atexit = False
    return pointer


def address_of(array: NDArray[Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def view_of(address: int | None, rows: int, dtype: DTypeLike) -> NDArray[Any]:
    """The library's own memory, which is valid only until the library changes it."""
    memory = (ctypes.c_char * (rows * np.dtype(dtype).itemsize)).from_address(address or 0)
    return np.frombuffer(memoryview(memory).cast("B") if rows else b"", np.dtype(dtype))


_POOLED_FROM, _POOL_SIZE = 1 << 16, 8
_pools: defaultdict[int, list[mmap.mmap]] = defaultdict(list)


def _recycle(memory: mmap.mmap) -> None:
    if len(pool := _pools[len(memory)]) < _POOL_SIZE:
        pool.append(memory)


def new_column(rows: int, dtype: DTypeLike) -> NDArray[Any]:
    """With SPARE_ROWS beyond its end.

    malloc gives large blocks back to the kernel, and fresh pages cost more than filling them.
    """
    size = (rows + SPARE_ROWS) * np.dtype(dtype).itemsize
    if size < _POOLED_FROM:
        return np.empty(rows + SPARE_ROWS, dtype)[:rows]
    pool = _pools[size := 1 << (size - 1).bit_length()]
    memory = pool.pop() if pool else mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    whole = np.frombuffer(memory, dtype, rows + SPARE_ROWS)
    weakref.finalize(whole, _recycle, memory).atexit = False
    return whole[:rows]
