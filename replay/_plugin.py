from typing import NamedTuple


class Slice(NamedTuple):
    """Instructions that one thread ran, with no other thread of its process in between."""

    pid: int
    tid: int
    position: int
    """Of the first."""
    instructions: int


class Signal(NamedTuple):
    """A signal that ran a handler or killed its process."""

    pid: int
    tid: int
    position: int
    number: int
    name: str
    fatal: bool
    pc: int
    address: int | None
    """That the kernel reported, if an instruction faulted."""


class Plugin:
    """The base of all analyses. Defining a hook subscribes to it; an absent hook costs nothing.

    Hooks are called in program order, in the process that called `replay.run`.
    """

    def on_slice(self, piece: Slice) -> None:
        """A thread has run. A long stretch comes as several slices."""

    def on_signal(self, signal: Signal) -> None:
        """A thread has been given a signal."""

    def report(self) -> object:
        """The result, as plain data, for the command line to format."""
        return None
