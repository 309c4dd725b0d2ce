"""Applies the table to a call."""

from typing import NamedTuple

import replay
from replay.tracers._strace import (
    administration,
    clocks,
    controls,
    credentials,
    files,
    futexes,
    ipc,
    memory,
    options,
    polling,
    processes,
    scheduling,
    signals,
    sockets,
    transfers,
)
from replay.tracers._strace.context import Context, Later
from replay.tracers._strace.errors import describe_error, error_name
from replay.tracers._strace.kinds import HEX
from replay.tracers._strace.rows import Row
from replay.tracers._strace.siginfo import SIGINFO, signal_name

_FAMILIES = (
    administration,
    clocks,
    controls,
    credentials,
    files,
    futexes,
    ipc,
    memory,
    options,
    polling,
    processes,
    scheduling,
    signals,
    sockets,
    transfers,
)
ROWS = {name: row for family in _FAMILIES for name, row in family.ROWS.items()}
_UNKNOWN = Row(*[HEX] * 6)


class Finished(NamedTuple):
    tail: str
    """What follows the head, up to the closing parenthesis."""
    result: str
    arguments: list[str]
    error: str | None


class DecodedCall:
    """A call whose inputs have been read. `head` is the text that is known before it returns."""

    def __init__(self, entry: replay.Syscall, string_limit: int = 32) -> None:
        name = entry.name if entry.name in ROWS else f"syscall_{entry.number:#x}"
        self._row = ROWS.get(name, _UNKNOWN).resolve(entry.args)
        self._limit = string_limit
        self._args = entry.args
        context = Context(entry.read, string_limit, entry.args, stack_pointer=entry.registers.rsp)
        shown = (
            kind(context, arg) for kind, arg in zip(self._row.arguments, entry.args, strict=False)
        )
        self._parts = [part for part in shown if part is not None]
        known = []
        for part in self._parts:
            known.append(part.start if isinstance(part, Later) else part)
            if isinstance(part, Later):
                break
        self._known = ", ".join(known)
        self.head = f"{name}({self._known}"

    def finish(self, call: replay.Syscall) -> Finished:
        if call.result is None:
            return self._abandon()
        context = Context(call.read, self._limit, self._args, call.result, call.errno)
        arguments = [
            part.start + part.rest(context) if isinstance(part, Later) else part
            for part in self._parts
        ]
        tail = ", ".join(arguments)[len(self._known) :] + ")"
        if call.errno:
            return Finished(tail, describe_error(call.errno), arguments, error_name(call.errno))
        return Finished(tail, self._row.result(context, call.result), arguments, None)

    def _abandon(self) -> Finished:
        waits = any(isinstance(part, Later) for part in self._parts)
        arguments = [part.start or "?" if isinstance(part, Later) else part for part in self._parts]
        return Finished(" <unfinished ...>)" if waits else ")", "?", arguments, None)


def describe_signal(signal: replay.Signal) -> str:
    details = SIGINFO.show(Context(signal.read, 0), signal.info.ljust(SIGINFO.size, b"\0"))
    return f"{signal_name(signal.number)} {details}"
