"""The last things that a process did: its system calls, thread switches and output."""

import struct
from collections import deque
from contextlib import suppress
from functools import partial

from replay._errors import UnreadableError
from replay._events import Signal, Stop, Syscall
from replay._plugin import Plugin, Scope
from replay.debug._explain._facts import CallFacts, Switch
from replay.debug._explain._stacks import stack_of
from replay.debug._explain._survey import Handover, Life
from replay.tracers._strace import DecodedCall, describe_signal

_BUFFERS = {"read": 1, "pread64": 1, "recvfrom": 1, "getrandom": 0}
_BUFFERS |= {"write": 1, "pwrite64": 1, "sendto": 1}
_VECTORS = {"readv", "preadv", "preadv2", "writev", "pwritev", "pwritev2"}
_CALLS, _CALLS_FOR_OUTPUT, _STRING_LIMIT = 8, 64, 40
_KEPT_BYTES, _LINES = 4096, 6


def data_of(call: Syscall) -> bytes:
    """What a call has read or written."""
    size = call.result or 0
    with suppress(UnreadableError):
        if size > 0 and call.name in _BUFFERS:
            return call.read(call.args[_BUFFERS[call.name]], size)
        if size > 0 and call.name in _VECTORS:
            data = b""
            for address, length in struct.iter_unpack(
                "QQ", call.read(call.args[1], 16 * call.args[2])
            ):
                data += call.read(address, min(length, size - len(data))) if length else b""
            return data
    return b""


class Tails:
    """The ends of standard output and standard error."""

    def __init__(self) -> None:
        self._data = {1: b"", 2: b""}

    def add(self, stream: int, data: bytes) -> None:
        if stream in self._data:
            self._data[stream] = (self._data[stream] + data[-_KEPT_BYTES:])[-_KEPT_BYTES:]

    def lines(self, stream: int) -> list[str]:
        lines = self._data[stream].decode(errors="backslashreplace").expandtabs().splitlines()
        return [line.rstrip() for line in lines if line.strip()][-_LINES:]


class Calls(Plugin):
    def __init__(self, life: Life) -> None:
        self.scope = Scope(process=life.pid, start=life.calls_start(_CALLS_FOR_OUTPUT))
        self.calls: deque[CallFacts] = deque(maxlen=_CALLS)
        self.tails = Tails()
        """A pinball knows as output only what reached the streams of the recorded command."""
        self._pending: dict[int, tuple[DecodedCall, CallFacts]] = {}

    def on_syscall_entry(self, call: Syscall) -> None:
        decoded = DecodedCall(call, _STRING_LIMIT)
        self.calls.append(CallFacts(call.tid, call.position, f"{decoded.head} <unfinished ...>"))
        self._pending[call.tid] = decoded, self.calls[-1]

    def on_syscall(self, call: Syscall) -> None:
        decoded, facts = self._pending.pop(call.tid)
        finished = decoded.finish(call)
        facts.text = f"{decoded.head}{finished.tail} = {finished.result}"
        if call.name in ("write", "writev") and call.args[0] in (1, 2):
            self.tails.add(call.args[0], data_of(call))

    def on_signal(self, signal: Signal) -> None:
        if not signal.fatal:
            text = f"--- {describe_signal(signal)} ---"
            self.calls.append(CallFacts(signal.tid, signal.position, text))


class Switches(Plugin):
    def __init__(self, life: Life) -> None:
        self.scope = Scope(process=life.pid)
        self.switches: list[Switch] = []
        for handover in life.switches():
            self.at_position(handover.position, partial(self._note, handover))

    def _note(self, handover: Handover, stop: Stop) -> None:
        stacks = [stack_of(each, 64) for each in stop.threads() if each.tid == handover.previous]
        self.switches.append(Switch(*handover, stacks[0] if stacks else []))
