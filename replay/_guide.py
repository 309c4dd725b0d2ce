"""A plugin that steers the probes, and has their notes read elsewhere. It is for Pin tools."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from replay._plugin import Plugin

if TYPE_CHECKING:
    from replay._state import Process


class Guide(Plugin, ABC):
    """It needs the native machine to itself. tracer/runtime/guide.h has the rest."""

    @abstractmethod
    def before_run(self, process: "Process", tid: int) -> bool:
        """The thread is about to run in the scope. Returns whether system calls are wanted."""

    @abstractmethod
    def renumbered(self) -> None:
        """The sandbox's numbers for pieces start again."""

    @abstractmethod
    def noted(self, offset: int, count: int, position: int, new_code: int | None) -> None:
        """The exchange has `count` words of notes at `offset`.

        With `new_code`, the sandbox waits at that address. Otherwise it may be running on.
        """
