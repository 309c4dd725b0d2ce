"""Turns perf_event's records into `Samples`."""

import os
import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import numpy as np

from replay._images import Symbols
from replay._sampling._live_images import LoadedImages
from replay._sampling._live_ring import IP, TASK, Columns, Kind, Record, Words
from replay._sampling._samples import Samples

_KERNEL_START = 1 << 63
_IS_EXEC = 1 << 13  # PERF_RECORD_MISC_COMM_EXEC
_MOST_WAITING_BYTES = 32 << 20
_PAIR = struct.Struct("<II")
_MAPPING = struct.Struct("<8xI4xQ8xQ32x")  # pid, address and offset; the path follows
_time = attrgetter("time")


class Collector:
    """Samples wait for `deliver`, since reading symbols during the run would disturb it."""

    def __init__(
        self,
        decode: Callable[[Words], Columns],
        take: Callable[[Samples], None],
        debug_folders: Sequence[str] = (),
    ) -> None:
        self._decode, self._take = decode, take
        self.images = LoadedImages(debug_folders)
        self.outside = self.throttles = 0
        self._unordered: list[Record] = []
        self._waiting: dict[tuple[int, int, Symbols, int], bytearray] = defaultdict(bytearray)
        self._waiting_bytes = 0

    def add(self, records: Iterable[Record], complete_until: float) -> None:
        """A sample on one processor needs the mappings made on others, so order goes by time."""
        self._unordered += records
        self._unordered.sort(key=_time)
        ready = bisect_left(self._unordered, complete_until, key=_time)
        for record in self._unordered[:ready]:
            self._follow(record)
        del self._unordered[:ready]
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self.deliver()

    def _follow(self, record: Record) -> None:
        moment, kind, misc, data = record
        if kind == Kind.SAMPLE:
            pid, tid = _PAIR.unpack_from(data, 8 * TASK)
            self._waiting[pid, tid, self.images.of(pid), len(data)] += data
            self._waiting_bytes += len(data)
        elif kind == Kind.MMAP2:
            pid, address, offset = _MAPPING.unpack_from(data)
            path = os.fsdecode(data[_MAPPING.size :].partition(b"\0")[0])
            self.images.mapped(pid, path, address, offset, moment)
        elif kind == Kind.FORK:
            self.images.forked(*_PAIR.unpack_from(data, 8))
        elif kind == Kind.COMM and misc & _IS_EXEC:
            self.images.executed(_PAIR.unpack_from(data, 8)[0])
        elif kind == Kind.THROTTLE:
            self.throttles += 1

    def deliver(self) -> None:
        for (pid, tid, symbols, size), data in self._waiting.items():
            words = np.frombuffer(data, np.uint64).reshape(-1, size // 8)
            columns = self._decode(words[words[:, IP] < np.uint64(_KERNEL_START)])
            samples = Samples(pid=pid, tid=tid, symbols=symbols, **columns)  # type: ignore[arg-type]
            self.outside += len(words) - len(samples)
            if len(samples):
                self._take(samples)
        self._waiting.clear()
        self._waiting_bytes = 0
