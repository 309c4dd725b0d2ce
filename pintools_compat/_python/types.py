"""The types of pin.H."""

import ctypes
from collections.abc import Callable
from typing import Any, NewType, Self, TypeAlias, TypeVar

__all__ = [
    "INS", "BBL", "TRACE", "RTN", "SEC", "IMG", "SYM", "AFUNPTR", "IARGLIST", "REGSET", "BOOL",
    "TRUE", "FALSE", "INT32", "INT64", "UINT32", "UINT64", "ADDRINT", "USIZE", "FLT64", "THREADID",
    "CONTEXT", "PIN_LOCK", "PIN_MUTEX", "PIN_RWMUTEX", "PIN_SEMAPHORE", "PIN_MEM_ACCESS_INFO",
    "PIN_MULTI_MEM_ACCESS_INFO", "VOID", "CHAR", "TLS_KEY", "BUFFER_ID", "OPCODE",
    "PIN_FAST_ANALYSIS_CALL",
]  # fmt: skip

INS = NewType("INS", int)
BBL = NewType("BBL", int)
TRACE = NewType("TRACE", int)
RTN = NewType("RTN", int)
SEC = NewType("SEC", int)
IMG = NewType("IMG", int)
SYM = NewType("SYM", int)
AFUNPTR = Callable[..., object]
IARGLIST = list[Any]
REGSET = set[int]

BOOL = bool
TRUE, FALSE = True, False
INT32 = int
INT64 = int
UINT32 = int
UINT64 = int
ADDRINT = int
USIZE = int
THREADID = int
TLS_KEY = int
BUFFER_ID = int
OPCODE = int
FLT64 = float
CHAR = str
VOID: TypeAlias = None

_F = TypeVar("_F")


def PIN_FAST_ANALYSIS_CALL(function: _F) -> _F:
    """A decorator that changes nothing, like the macro."""
    return function


class _Structure(int):
    """The address of zeroed memory, which lives as long as the object."""

    _WORDS = 2
    _memory: object

    def __new__(cls) -> Self:
        memory = (ctypes.c_uint64 * cls._WORDS)()
        self = super().__new__(cls, ctypes.addressof(memory))
        self._memory = memory
        return self


class CONTEXT(_Structure):
    """`CONTEXT()` makes room for `PIN_SaveContext`. One that a callback gets ends with it."""

    _WORDS = 32


class PIN_LOCK(_Structure):
    """It starts out free."""


class PIN_MUTEX(_Structure):
    """It starts out free."""


class PIN_RWMUTEX(_Structure):
    """It starts out free."""


class PIN_SEMAPHORE(_Structure):
    """It starts out clear."""


class PIN_MEM_ACCESS_INFO(ctypes.Structure):
    _fields_ = (
        ("memoryAddress", ctypes.c_uint64),
        ("memopType", ctypes.c_uint32),
        ("bytesAccessed", ctypes.c_uint32),
        ("maskOn", ctypes.c_bool),
    )


class PIN_MULTI_MEM_ACCESS_INFO(ctypes.Structure):
    _fields_ = (("numberOfMemops", ctypes.c_uint32), ("memop", PIN_MEM_ACCESS_INFO * 16))
