"""The line to the debugger.

A thread listens all the time, so that an interrupt or a hang-up is noticed during a long run.
"""

import contextlib
import os
import queue
import select
import threading
import time
from collections.abc import Callable
from typing import Self

from replay.debug._gdb._framing import Control, Parser, frame

# gdb gives up on a reply after two seconds of silence, and ignores notifications it does not know.
_KEEP_ALIVE = frame(b"pinball:busy", b"%")
_KEEP_ALIVE_SECONDS = 0.5
_MAX_WAITING = 1024
_OUTPUT_PIECE = 4096


def _read_input(size: int) -> bytes:
    while True:
        try:
            return os.read(0, size)
        except BlockingIOError:
            select.select([0], [], [])


def _write_output(data: memoryview) -> int:
    while True:
        try:
            return os.write(1, data)
        except BlockingIOError:
            select.select([], [1], [])


class Connection:
    def __init__(self, read: Callable[[int], bytes], write: Callable[[memoryview], int]) -> None:
        """Both block: Windows can neither poll a pipe nor treat a socket as a file."""
        self._read_some, self._write_some = read, write
        self._packets: queue.SimpleQueue[bytes | Control | None] = queue.SimpleQueue()
        self._writing = threading.Lock()
        self._acknowledges = True
        self._last_sent = b""
        self._asked_at, self._owes_reply = 0.0, False
        self.is_interrupted = False
        self.is_gone = False
        self.listener = threading.Thread(target=self._listen, name="gdb", daemon=True)
        self._has_ended = threading.Event()
        self.listener.start()
        threading.Thread(target=self._keep_alive, name="gdb-keep-alive", daemon=True).start()

    @classmethod
    def on_standard_streams(cls) -> Self:
        return cls(_read_input, _write_output)

    def wants_stop(self) -> bool:
        return self.is_interrupted or self.is_gone

    def receive(self) -> bytes | None:
        """The next sound packet, or None when the debugger has gone."""
        while isinstance(packet := self._packets.get(), Control):
            self.reply(b"E01")
        return packet

    def reply(self, data: bytes | None) -> None:
        """None is for the packets that have no reply."""
        self._owes_reply = False
        if data is not None:
            self._send(data)

    def show(self, text: bytes) -> None:
        """Prints on gdb's console. It listens only while it waits for a stop or for `monitor`."""
        for at in range(0, len(text), _OUTPUT_PIECE):
            self._send(b"O" + text[at : at + _OUTPUT_PIECE].hex().encode())

    def _send(self, data: bytes) -> None:
        self._last_sent = frame(data)
        self._write(self._last_sent)

    def _write(self, data: bytes) -> None:
        view = memoryview(data)
        with self._writing:
            while view:
                try:
                    view = view[self._write_some(view) :]
                except OSError:
                    self.is_gone = True
                    self._packets.put(None)
                    return

    def _keep_alive(self) -> None:
        while not self._has_ended.wait(_KEEP_ALIVE_SECONDS / 2):
            if self._owes_reply and time.monotonic() - self._asked_at > _KEEP_ALIVE_SECONDS:
                self._write(_KEEP_ALIVE)

    def _listen(self) -> None:
        parser = Parser()
        # gdb waits for each reply, so whoever runs far ahead is no debugger.
        with contextlib.suppress(OSError):
            while self._packets.qsize() < _MAX_WAITING:
                data = self._read_some(1 << 16)
                if not data:
                    break
                for item in parser.feed(data):
                    self._take(item)
        self._has_ended.set()
        self.is_gone = True
        self._packets.put(None)

    def _take(self, item: bytes | Control) -> None:
        if item is Control.INTERRUPT:
            self.is_interrupted = True
        elif item is Control.RESEND:
            if self._acknowledges:
                self._write(self._last_sent)
        elif item is Control.DAMAGED and self._acknowledges:
            self._write(b"-")
        else:
            if self._acknowledges:
                self._write(b"+")
                self._acknowledges = item != b"QStartNoAckMode"
            self._asked_at, self._owes_reply = time.monotonic(), True
            self._packets.put(item)
