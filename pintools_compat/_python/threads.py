"""Threads, and the data that a tool keeps for each."""

import ctypes
from collections.abc import Callable
from typing import Any

from pintools_compat._python._callbacks import entry_point, keep
from pintools_compat._python._library import library, signed32

__all__ = [
    "PIN_ThreadId", "PIN_GetTid", "PIN_CreateThreadDataKey", "PIN_SetThreadData",
    "PIN_GetThreadData", "PIN_SpawnInternalThread", "PIN_WaitForThreadTermination",
]  # fmt: skip

_data: dict[tuple[int, int], object] = {}
"""Keeps alive what the library has the address of."""


def PIN_ThreadId() -> int:
    return library.thread_id()


def PIN_GetTid() -> int:
    return library.thread_tid()


def PIN_CreateThreadDataKey(destructor: Callable[[Any], object] | None = None) -> int:
    address = entry_point(destructor, [ctypes.py_object]) if destructor else 0
    return signed32(library.PIN_CreateThreadDataKey(address))


def PIN_SetThreadData(key: int, data: Any, thread: int | None = None) -> bool:
    thread = PIN_ThreadId() if thread is None else thread
    _data[key, thread] = data
    return bool(library.PIN_SetThreadData(key, 0 if data is None else id(data), thread))


def PIN_GetThreadData(key: int, thread: int | None = None) -> Any:
    thread = PIN_ThreadId() if thread is None else thread
    return _data[key, thread] if library.PIN_GetThreadData(key, thread) else None


def PIN_SpawnInternalThread(
    function: Callable[[Any], object], value: Any = None, stack_size: int = 0
) -> int:
    address = entry_point(function, [ctypes.py_object])
    return library.PIN_SpawnInternalThread(address, keep(value), stack_size)


def PIN_WaitForThreadTermination(uid: int, milliseconds: int) -> bool:
    return bool(library.PIN_WaitForThreadTermination(uid, milliseconds, None))
