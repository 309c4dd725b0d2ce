"""Takes frames of records from the recorder's pipe, while earlier ones are being compressed."""

import collections
import struct
import threading
import time
from collections.abc import Iterator

_FRAME_SIZE = struct.Struct("<I")
# Frames are about 1 MiB; this many let a large program be mapped without waiting for zstd.
_MOST_FRAMES = 48
# What waits here is lost if this process is killed. So a slow disk holds the program back.
_LONGEST_WAIT = 0.15


class _Backlog:
    def __init__(self) -> None:
        self._frames: collections.deque[tuple[float, bytes | None]] = collections.deque()
        self._changed = threading.Condition()

    def _has_room(self) -> bool:
        frames = self._frames
        return not frames or (
            len(frames) < _MOST_FRAMES and time.monotonic() - frames[0][0] < _LONGEST_WAIT
        )

    def put(self, frame: bytes | None) -> None:
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._frames.append((time.monotonic(), frame))
            self._changed.notify()

    def take(self) -> bytes | None:
        with self._changed:
            # Python handles a signal that another thread has taken only once this one wakes.
            while not self._frames:
                self._changed.wait(_LONGEST_WAIT)
            self._changed.notify()
            # The end stays, for whoever asks again.
            return self._frames.popleft()[1] if self._frames[0][1] else None


def _fill(descriptor: int, backlog: _Backlog) -> None:
    with open(descriptor, "rb") as pipe:
        while len(head := pipe.read(_FRAME_SIZE.size)) == _FRAME_SIZE.size:
            (size,) = _FRAME_SIZE.unpack(head)
            if size and len(frame := pipe.read(size)) == size:
                backlog.put(frame)
    backlog.put(None)


def read_frames(descriptor: int) -> Iterator[bytes]:
    """Closes the descriptor at its end."""
    backlog = _Backlog()
    threading.Thread(target=_fill, args=(descriptor, backlog), daemon=True).start()
    return iter(backlog.take, None)
