"""Thread ids on the wire, and the threads that gdb has chosen with `H`."""

from replay.debug._gdb._framing import Refusal, number
from replay.debug._timeline import Timeline


class Threads:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._selected: int | None = None
        self.resumed: int | None = None
        self.names_processes = False

    def name(self, tid: int) -> bytes:
        return b"p%x.%x" % (self._timeline.pid, tid) if self.names_processes else b"%x" % tid

    def parse(self, word: bytes) -> int | None:
        """None for any thread, or all."""
        if word.startswith(b"p"):
            word = word.partition(b".")[2] or b"-1"
        return None if word == b"-1" else number(word) or None

    def live(self, word: bytes) -> int:
        tid = self.parse(word) or self.selected
        if tid not in self._timeline.tids():
            raise Refusal
        return tid

    @property
    def selected(self) -> int:
        """After `monitor goto`, gdb may still be looking at a thread that does not exist there."""
        if self._selected and self._selected in self._timeline.tids():
            return self._selected
        return self._timeline.tid

    def select(self, tid: int | None) -> None:
        self._selected = tid

    def choose(self, arguments: bytes) -> bytes:
        tid = self.parse(arguments[1:])
        if arguments.startswith(b"c"):
            self.resumed = tid
        elif tid:
            self.select(tid)
        return b"OK"

    def listing(self) -> bytes:
        return b"m" + b",".join(map(self.name, self._timeline.tids()))
