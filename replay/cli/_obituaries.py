"""Says where the main process was killed, and where any other crashed."""

from replay._diagnosis import describe_address
from replay._events import Signal
from replay._plugin import Plugin
from replay._text import CRASHES
from replay.cli._console import say


class Obituaries(Plugin):
    def __init__(self, main_pid: int) -> None:
        self._main_pid = main_pid

    def on_signal(self, signal: Signal) -> None:
        if not signal.fatal or (signal.pid != self._main_pid and signal.name not in CRASHES):
            return
        touches_memory = signal.address is not None and signal.name in ("SIGSEGV", "SIGBUS")
        cause = f" on the address {signal.address:#x}" if touches_memory else ""
        say(
            f"process {signal.pid} was killed by {signal.name}{cause}, in thread {signal.tid}"
            f" at position {signal.position:,}\n"
            f"at {describe_address(signal.symbols, signal.pc)}"
        )
