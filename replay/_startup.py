"""What the kernel tells a program when it starts."""

from replay._errors import UnreadableError
from replay._events import Process, Stop
from replay._plugin import Plugin

_WORD = 8


class StartupReader(Plugin):
    """Reads each program's auxiliary vector, before the program can change its stack."""

    def __init__(self) -> None:
        self.auxv: dict[int, bytes] = {}
        self._is_reading = True

    def stop(self) -> None:
        self._is_reading = False

    def on_process_start(self, process: Process) -> None:
        if process.parent is not None:
            self.auxv[process.pid] = self.auxv.get(process.parent, b"")
        elif self.region is None:  # a region has it in its record
            self.on_exec(process)

    def on_exec(self, process: Process) -> None:
        if self._is_reading:
            self.at_position(process.position, self._read)

    def _read(self, stop: Stop) -> None:
        try:
            argc = stop.read_int(stop.registers.rsp)
            start = stop.registers.rsp + _WORD * (argc + 2)
            while stop.read_int(start):
                start += _WORD
            end = start = start + _WORD
            while stop.read_int(end):
                end += 2 * _WORD
            self.auxv[stop.pid] = stop.read(start, end + 2 * _WORD - start)
        except UnreadableError:
            self.auxv[stop.pid] = b""
