"""Follows the descriptors of all processes, to find who has the other end of a pipe."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from replay._errors import UnreadableError
from replay._events import Process, Syscall
from replay._plugin import Plugin
from replay.debug._explain._facts import ThreadFacts

_CLOSE_ON_EXEC, _RANGE_CLOSE_ON_EXEC = 0o2000000, 4
_DUPLICATE, _SET_FLAGS, _DUPLICATE_CLOSING = 0, 2, 1030
# The arguments with the two descriptors, and with the flags.
_MAKERS = {"pipe": (0, None), "pipe2": (0, 1), "socketpair": (3, 1)}


class _End(NamedTuple):
    channel: tuple[int, int]
    side: int
    closes_on_exec: bool


class Pipes(Plugin):
    def __init__(self) -> None:
        self._tables: dict[int, dict[int, _End]] = {}

    def on_process_start(self, process: Process) -> None:
        self._tables[process.pid] = dict(self._tables.get(process.parent or 0, {}))

    def on_exec(self, process: Process) -> None:
        table = self._tables[process.pid]
        self._tables[process.pid] = {n: end for n, end in table.items() if not end.closes_on_exec}

    def on_syscall(self, call: Syscall) -> None:
        if call.result is None or call.errno:
            return
        table, name = self._tables[call.pid], call.name
        first, second, third = (each & 0xFFFFFFFF for each in call.args[:3])
        if name in _MAKERS:
            self._make(call, *_MAKERS[name])
        elif name == "close":
            table.pop(first, None)
        elif name == "close_range":
            for number in [each for each in table if first <= each <= second]:
                end = table.pop(number)
                if third & _RANGE_CLOSE_ON_EXEC:
                    table[number] = end._replace(closes_on_exec=True)
        elif name == "fcntl" and second == _SET_FLAGS and first in table:
            table[first] = table[first]._replace(closes_on_exec=bool(third & 1))
        elif name.startswith("dup") or (
            name == "fcntl" and second in (_DUPLICATE, _DUPLICATE_CLOSING)
        ):
            closes = second == _DUPLICATE_CLOSING if name == "fcntl" else name == "dup3" and third
            original = table.get(first)
            table.pop(call.result, None)
            if original:
                table[call.result] = original._replace(closes_on_exec=bool(closes))

    def _make(self, call: Syscall, pair: int, flags: int | None) -> None:
        closes = flags is not None and bool(call.args[flags] & _CLOSE_ON_EXEC)
        with suppress(UnreadableError):
            for side, number in enumerate(struct.unpack("ii", call.read(call.args[pair], 8))):
                self._tables[call.pid][number] = _End((call.pid, call.position), side, closes)

    def resolve(self, thread: ThreadFacts, programs: Mapping[int, str]) -> list[int]:
        """Words a wait for a pipe, and gives those of the processes that have its other end."""
        wait = thread.wait
        assert wait and wait.descriptor is not None
        end = self._tables.get(thread.pid, {}).get(wait.descriptor)
        if end is None:
            return []
        holders = [
            pid
            for pid in programs
            for table in [self._tables.get(pid, {})]
            if any(e.channel == end.channel and e.side != end.side for e in table.values())
        ]
        names = ["itself" if p == thread.pid else f"{programs[p]} (process {p})" for p in holders]
        wait.text = f"waits to {wait.kind} a pipe (descriptor {wait.descriptor})"
        wait.text += f", whose other end is held by {' and '.join(names[:4])}" * bool(names)
        return holders
