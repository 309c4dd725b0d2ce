"""The line to the debugger.

A thread listens all the time, so that an interrupt or a hang-up is noticed during a long run.
"""

import contextlib
import os
import queue
import select
import threading

from replay.debug._gdb._framing import Control, Parser, frame

# gdb gives up on a reply after two seconds of silence, and ignores notifications it does not know.
_KEEP_ALIVE = frame(b"pinball:busy", b"%")
_KEEP_ALIVE_MILLISECONDS = 500
_MAX_WAITING = 1024
_OUTPUT_PIECE = 4096


class Connection:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._packets: queue.SimpleQueue[bytes | Control | None] = queue.SimpleQueue()
        self._writing = threading.Lock()
        self._acknowledges = True
        self._last_sent = b""
        self._owes_reply = False
        self.is_interrupted = False
        self.is_gone = False
        self.listener = threading.Thread(target=self._listen, name="gdb", daemon=True)
        self.listener.start()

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
                    view = view[os.write(self._outgoing, view) :]
                except BlockingIOError:
                    select.select([], [self._outgoing], [])
                except OSError:
                    self.is_gone = True
                    self._packets.put(None)
                    return

    def _listen(self) -> None:
        parser, poll = Parser(), select.poll()
        poll.register(self._incoming, select.POLLIN)
        # gdb waits for each reply, so whoever runs far ahead is no debugger.
        with contextlib.suppress(OSError):
            while self._packets.qsize() < _MAX_WAITING:
                if not poll.poll(_KEEP_ALIVE_MILLISECONDS):
                    if self._owes_reply:
                        self._write(_KEEP_ALIVE)
                    continue
                data = os.read(self._incoming, 1 << 16)
                if not data:
                    break
                for item in parser.feed(data):
                    self._take(item)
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
            self._owes_reply = True
            self._packets.put(item)
