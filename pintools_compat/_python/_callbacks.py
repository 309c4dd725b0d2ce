"""Makes the tool's functions callable from the library."""

import atexit
import ctypes
import functools
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NoReturn

from pintools_compat import _constants
from pintools_compat._api import constants
from pintools_compat._api.call import level_of, manners_of
from pintools_compat._api.registers import REGISTERS
from pintools_compat._python._library import (
    WORD,
    Word,
    ask,
    close_files,
    library,
    refuse,
    show_exception,
)
from pintools_compat._python.types import PIN_MULTI_MEM_ACCESS_INFO

# These three follow the enumerations of library.h.
_KINDS = (
    *("INS", "TRACE", "RTN", "IMG", "IMG_UNLOAD", "APPLICATION_START", "THREAD_START"),
    *("THREAD_FINI", "SYSCALL_ENTRY", "SYSCALL_EXIT", "CONTEXT_CHANGE", "BEFORE_FORK"),
    *("FORK_IN_PARENT", "FORK_IN_CHILD", "CONTROL", "DETACH", "PREPARE_FOR_FINI", "FINI"),
)
_LEVELS = "INS", "BBL", "TRACE", "RTN"
_MANNERS = {"PREDICATED": 1, "IF": 2, "THEN": 4, "FILL": 8}

_ARGUMENT_NAMES = list(constants.FURTHER_ARGUMENTS)
_ARGUMENT_TYPES: dict[str, Any] = {
    "PTR": ctypes.py_object,
    "UINT32": ctypes.c_uint32,
    "REG_REFERENCE": ctypes.POINTER(Word),
    **dict.fromkeys(
        ("BOOL", "BRANCH_TAKEN", "EXECUTING", "FIRST_REP_ITERATION", "MEMORYOP_MASKED_ON"),
        ctypes.c_bool,
    ),
}
_PARAMETER_TYPES: dict[str, Any] = {"INT32": ctypes.c_int32, "THREADID": ctypes.c_uint32}

_kept: dict[int, object] = {}


def keep(value: object) -> int:
    """A word that comes back as the object, which lives from now on."""
    _kept[id(value)] = value
    return id(value)


@functools.cache
def finish_python_at_exit() -> None:
    """The library ends the process with C's `exit`, which would skip what Python does then."""

    def finish(_: int) -> None:
        atexit._run_exitfuncs()
        close_files()

    if library.shared_object:
        handler = ctypes.c_void_p(entry_point(finish, [Word]))
        ctypes.CDLL(None)["__cxa_atexit"](handler, None, None)


def exit_status(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return request.code or 0
    print(request.code, file=sys.stderr)
    return 1


def fail(error: BaseException) -> NoReturn:
    if isinstance(error, SystemExit):
        status = exit_status(error)
        finish_python_at_exit()
        library.PIN_ExitProcess(status)
    show_exception(error)
    refuse(f"the tool raised {type(error).__name__}; its traceback is above")


def _guarded(function: Callable[..., Any], has_result: bool) -> Callable[..., int | None]:
    """ctypes would print an exception and go on."""

    def call(*arguments: object) -> None:
        try:
            function(*arguments)
        except BaseException as error:
            fail(error)

    def call_for_result(*arguments: object) -> int:
        try:
            return int(function(*arguments) or 0) & WORD
        except BaseException as error:
            fail(error)

    return call_for_result if has_result else call


def entry_point(
    function: Callable[..., Any], types: Sequence[Any], has_result: bool = False
) -> int:
    if not callable(function):
        raise TypeError(f"a callback must be a function, not {function!r}")
    prototype = ctypes.CFUNCTYPE(Word if has_result else None, *types)
    thunk = prototype(_guarded(function, has_result))
    keep(thunk)
    return ctypes.cast(thunk, ctypes.c_void_p).value or 0


def add_callback(kind: str, type: str, function: Callable[..., Any], value: object) -> None:
    types = [_PARAMETER_TYPES.get(each, Word) for each in constants.CALLBACK_TYPES[type]]
    address = entry_point(function, [*types, ctypes.py_object])
    library.add_callback(_KINDS.index(kind), address, keep(value))


def _parsed(
    call: str, arguments: Sequence[Any], has_offsets: bool
) -> Iterator[tuple[str, list[Any]]]:
    """The name of each kind, and the values that follow it."""
    rest = list(arguments)
    while rest and (kind := rest.pop(0)) != _constants.IARG_END:
        if not hasattr(kind, "__index__") or not 0 < kind.__index__() < len(_ARGUMENT_NAMES):
            raise TypeError(f"{call} was given {kind!r} in the place of an IARG kind")
        name = _ARGUMENT_NAMES[kind]
        count = len(constants.FURTHER_ARGUMENTS[name])
        has_value = name not in constants.VALUELESS_ARGUMENTS and kind < _constants.IARG_IARGLIST
        count += has_offsets and has_value
        further, rest = rest[:count], rest[count:]
        if len(further) < count:
            raise TypeError(f"IARG_{name} in {call} lacks a value after it")
        if name == "IARGLIST":
            yield from _parsed(call, further[0], has_offsets)
        elif name == "PARTIAL_CONTEXT":
            yield "CONST_CONTEXT", []
        elif kind < _constants.IARG_END:
            yield name, further


def _size_or_kind(name: str, further: list[Any]) -> str | int:
    return REGISTERS[further[0]].size if name == "REG_CONST_REFERENCE" else name


def _converted(kind: str | int, value: Any) -> object:
    if isinstance(kind, int):
        return ctypes.string_at(value, kind)
    is_list = kind == "MULTI_MEMORYACCESS_EA"
    return PIN_MULTI_MEM_ACCESS_INFO.from_address(value) if is_list else value


def _analysis(function: Callable[..., Any], kinds: tuple[str | int, ...], has_result: bool) -> int:
    """A kind that is a number is a reference to a register of that size."""

    def converting(*values: object) -> object:
        return function(*map(_converted, kinds, values))

    is_plain = not any(isinstance(kind, int) or kind == "MULTI_MEMORYACCESS_EA" for kind in kinds)
    types = [_ARGUMENT_TYPES.get(str(kind), Word) for kind in kinds]
    return entry_point(function if is_plain else converting, types, has_result)


_known_analysis = functools.cache(_analysis)


def insert(call: str, handle: int, point: int, target: Any, arguments: Sequence[Any]) -> None:
    level, manners = level_of(call), manners_of(call)
    parsed = list(_parsed(call, arguments, "FILL" in manners))
    words = []
    for name, further in parsed:
        if name == "PTR" and "FILL" not in manners:
            further = [keep(further[0])]
        words += [_ARGUMENT_NAMES.index(name), *further]
    array = (Word * (len(words) + 1))(*words, _constants.IARG_END)
    if "FILL" not in manners:
        kinds = tuple(
            _size_or_kind(*each) for each in parsed if each[0] not in constants.VALUELESS_ARGUMENTS
        )
        has_result = "IF" in manners or any(name == "RETURN_REGS" for name, _ in parsed)
        target = (_known_analysis if isinstance(target, Hashable) else _analysis)(
            target, kinds, has_result
        )
    manner = sum(_MANNERS[each] for each in manners)
    for each in _targets(level, handle):
        library.insert(_LEVELS.index(level), each, point, manner, target, array, len(array))


def _targets(level: str, handle: int) -> Iterator[int]:
    """Which version of an ifunc the program will choose is not known yet, so all get the call."""
    if level != "RTN" or not ask("ifunc_version", handle):
        yield handle
        return
    library.RTN_Close(handle)
    number = 0
    while version := ask("ifunc_version", handle, number):
        library.RTN_Open(version)
        yield version
        library.RTN_Close(version)
        number += 1
    library.RTN_Open(handle)
