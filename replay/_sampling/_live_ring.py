"""The buffers through which perf_event sends records: one for each processor."""

import contextlib
import errno
import mmap
import os
import struct
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.counters._live import _perf_call
from replay.counters._live._perf_call import Attributes, Flag

Words = NDArray[np.uint64]
"""A row for each sample, with its header."""
Columns = dict[str, NDArray[Any]]
"""Fields of `Samples`."""
IP, TASK, TIME, REST = range(1, 5)
"""Places among a sample's words."""

_PAGES = 128  # what the default perf_event_mlock_kb allows for each processor
_HEAD, _TAIL = 128, 129  # among the words of the control page
_HEADER, _WORD = struct.Struct("<IHH"), struct.Struct("<Q")
_WITH_LOST = 16  # PERF_FORMAT_LOST, from Linux 6.0
_FOLLOWING = (
    Flag.DISABLED
    | Flag.ENABLE_ON_EXEC
    | Flag.INHERIT
    | Flag.TASK
    | Flag.COMM
    | Flag.COMM_EXEC
    | Flag.MMAP
    | Flag.MMAP2
    | Flag.SAMPLE_ID_ALL
    | Flag.USE_CLOCKID
)


class SampleField(IntFlag):
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    RAW = 1 << 10
    WEIGHT = 1 << 14
    DATA_SRC = 1 << 15


class Kind(IntEnum):
    LOST = 2
    COMM = 3
    THROTTLE = 5
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10


class Record(NamedTuple):
    time: int
    """By CLOCK_MONOTONIC, in ns."""
    kind: int
    misc: int
    data: bytes
    """With the header."""


def records_in(data: bytes) -> Iterator[Record]:
    start = 0
    while start < len(data):
        kind, misc, size = _HEADER.unpack_from(data, start)
        record = data[start : start + size]
        place = TIME * _WORD.size if kind == Kind.SAMPLE else size - _WORD.size
        yield Record(_WORD.unpack_from(record, place)[0], kind, misc, record)
        start += size


class Ring:
    """Samples a held process and its descendants, while they are on one processor."""

    def __init__(self, attributes: Attributes, pid: int, cpu: int, pages: int = _PAGES) -> None:
        attributes = attributes.plus(_FOLLOWING)
        try:
            counting = attributes._replace(read_format=_WITH_LOST)
            self.descriptor = _perf_call.open_event(counting, pid, cpu)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            self.descriptor = _perf_call.open_event(attributes, pid, cpu)
        self._reported_lost = 0
        # The allowance of locked memory is shared with the user's other profilers.
        while pages:
            with contextlib.suppress(OSError):
                self._memory = mmap.mmap(self.descriptor, (1 + pages) * mmap.PAGESIZE)
                break
            pages //= 2
        else:
            os.close(self.descriptor)
            raise OSError(errno.ENOBUFS, "no locked memory is left for its buffer")
        self._size = pages * mmap.PAGESIZE
        self._words = memoryview(self._memory).cast("Q")

    def drain(self) -> list[Record]:
        head, tail = self._words[_HEAD], self._words[_TAIL]
        start = mmap.PAGESIZE + tail % self._size
        data = self._memory[start : start + head - tail]
        data += self._memory[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)]
        self._words[_TAIL] = head
        records = list(records_in(data))
        for record in (each for each in records if each.kind == Kind.LOST):
            self._reported_lost += _WORD.unpack_from(record.data, 2 * _WORD.size)[0]
        return records

    def lost(self) -> int:
        """A loss gets its record only when another record follows, so ask the event too."""
        counted = os.read(self.descriptor, 2 * _WORD.size)[_WORD.size :]
        return max(self._reported_lost, int.from_bytes(counted, "little"))

    def close(self) -> None:
        self._words.release()
        self._memory.close()
        os.close(self.descriptor)
