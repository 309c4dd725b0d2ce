"""What a replay on the processor itself is made of."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pinballs import records
from replay._diagnosis import check_features
from replay._machine import Machine
from replay._native_machine import NativeMachine, Undertaker
from replay._objects import MemoryObject

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._stream import CallStack, Decoder, Forms, Functions, Tree


def _allow_many_descriptors() -> None:
    """Each live process and mapped file of the program takes one or two."""
    import resource  # Windows lacks it

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class NativeBackend:
    """It imports the models only when they are needed, for they bring NumPy."""

    is_native = True

    def __init__(self, name: str, record: records.Start) -> None:
        check_features(name, record)
        _allow_many_descriptors()
        self._xcr0, self._undertaker = record.xcr0, Undertaker()

    def machine(self, record: records.Exec) -> Machine:
        machine = NativeMachine(self._undertaker)
        try:
            machine.start(record, self._xcr0)
        except BaseException:
            machine.close()
            raise
        return machine

    def object(self, name: str, size: int, debug_folders: Sequence[str]) -> MemoryObject:
        return MemoryObject(name, size, debug_folders)

    @cached_property
    def _forms(self) -> "Forms":
        from replay._stream import Forms

        return Forms(self._xcr0)

    def decoder(self, machine: Machine) -> "Decoder":
        from replay._stream import Decoder

        return Decoder(self._forms)

    def functions(self, starts: "NDArray[Any]", is_stub: "NDArray[Any]") -> "Functions":
        from replay._stream import Functions

        return Functions(starts, is_stub)

    def call_stack(self, with_values: bool, tree: "Tree | None") -> "CallStack":
        from replay._stream import CallStack

        return CallStack(with_values, tree)

    def close(self) -> None:
        self._undertaker.reap()
