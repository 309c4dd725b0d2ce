"""Chooses what runs a replay: the processor itself, or the emulator."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from pinballs import PinballError, records
from replay import _programs
from replay._errors import UsageError
from replay._text import printable

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._machine import Machine
    from replay._objects import MemoryObject
    from replay._stream import CallStack, Decoder, Functions, Tree

ENGINES = "native", "emulator"

_INSTALL_EMULATOR = "pip install 'pinball-replay[emulator]'"
_VARIABLE = "PINBALL_ENGINE"


class UnconfinedWarning(UserWarning):
    """The emulator stands in for a sandbox that cannot start."""


class Backend(Protocol):
    """Makes the parts of one replay that depend on what runs it."""

    is_native: bool

    def machine(self, record: records.Exec) -> "Machine": ...

    def object(self, name: str, size: int, debug_folders: Sequence[str]) -> "MemoryObject": ...

    def decoder(self, machine: "Machine") -> "Decoder": ...

    def functions(self, starts: "NDArray[Any]", is_stub: "NDArray[Any]") -> "Functions": ...

    def call_stack(self, with_values: bool, tree: "Tree | None") -> "CallStack": ...

    def close(self) -> None: ...


def wanted(engine: str | None) -> str | None:
    """None leaves the choice to `choose`."""
    engine = engine or os.environ.get(_VARIABLE) or None
    if engine not in (None, *ENGINES):
        raise UsageError(f"there is no engine {printable(str(engine))}\nuse native or emulator")
    return engine


@contextlib.contextmanager
def preferring(engine: str | None) -> Iterator[None]:
    """For all the replays that this process and its workers start meanwhile."""
    old = os.environ.get(_VARIABLE)
    if engine:
        os.environ[_VARIABLE] = engine
    try:
        yield
    finally:
        if old is not None:
            os.environ[_VARIABLE] = old
        elif engine:
            del os.environ[_VARIABLE]


def has_emulator() -> bool:
    from importlib.util import find_spec

    return find_spec("unicorn") is not None


def check_emulator() -> None:
    if not has_emulator():
        raise PinballError(f"the emulator is not installed\nadd it with: {_INSTALL_EMULATOR}")


def _native(name: str, record: records.Start) -> Backend:
    _programs.find("sandbox")
    from replay._native_backend import NativeBackend

    return NativeBackend(name, record)


def _emulator(name: str, record: records.Start) -> Backend:
    from replay._diagnosis import check_emulated_features

    check_emulated_features(name, record)
    check_emulator()
    try:
        from replay._emulator import Emulator

        return Emulator(record.xcr0)
    except ImportError as error:
        reason = str(error).strip().rpartition("\n")[2]
        raise PinballError(
            f"the emulator cannot be loaded: {reason}\n"
            f"check `ulimit -v`, or install it again with: {_INSTALL_EMULATOR}"
        ) from None


def _suits_emulator(name: str, record: records.Start) -> bool:
    from replay._diagnosis import check_emulated_features

    try:
        check_emulated_features(name, record)
    except PinballError:
        return False
    return True


def _emulator_instead(problem: str, name: str, record: records.Start) -> Backend:
    try:
        return _emulator(name, record)
    except PinballError as error:
        raise PinballError(f"{error}\n{problem}") from None


def choose(engine: str | None, name: str, record: records.Start) -> Backend:
    """`name` is that of the pinball, which has no say in whether the sandbox counts as working."""
    if engine:
        return (_native if engine == "native" else _emulator)(name, record)
    try:
        _programs.find("sandbox")
    except PinballError as error:
        return _emulator_instead(str(error).partition("\n")[0], name, record)
    if not _suits_emulator(name, record):
        return _native(name, record)
    from replay._sandbox import try_sandbox

    try:
        try_sandbox()
        return _native(name, record)
    except PinballError as error:
        reason = str(error).partition("\n")[0]
    except OSError as error:
        reason = f"the sandbox cannot be made: {error.strerror}"
    emulator = _emulator_instead(reason, name, record)
    advice = "using the emulator, which is slower and no sandbox; --engine native forbids that"
    warnings.warn(f"{reason}\n{advice}", UnconfinedWarning, stacklevel=1)
    return emulator
