"""The plugin that finds the pages which a replay needs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from replay._batches import BlockBatch, MemoryBatch
from replay._events import Stop, Syscall, View
from replay._plugin import Plugin
from replay._regions._pages import PAGE, pages_of
from replay._stream import RecentPages
from replay.tracers._strace import DecodedCall

_PAGE_ORDER = np.uint64(PAGE.bit_length() - 1)


@dataclass
class _Spy:
    """Notes what is read through a view."""

    view: View
    pages: set[int]

    def read(self, address: int, size: int) -> bytes | None:
        data = self.view.read(address, size)
        self.pages.update(pages_of(address, len(data or b"")))
        return data

    def vector(self, tid: int, number: int) -> bytes:
        return self.view.vector(tid, number)

    def threads(self) -> list[Stop]:
        return self.view.threads()


class Toucher(Plugin):
    """Of one process, all that it touches; of the others, what they store to.

    With no `pid`, all that any touches.
    """

    def __init__(self, pid: int | None) -> None:
        self.touched: set[int] = set()
        self.stored_by_others: set[int] = set()
        self._pid = pid
        self._recent = RecentPages()
        self._calls: dict[int, DecodedCall] = {}

    def take_touched(self) -> set[int]:
        taken, self.touched = self.touched, set()
        self._recent.forget()
        return taken

    def _add(self, pages: set[int], address: NDArray[np.uint64], size: NDArray[np.uint32]) -> None:
        if pages is self.touched:
            rows = self._recent.sift(address, size)
            address, size = address[rows], size[rows]
        spanning = np.flatnonzero((address.astype(np.uint32) & (PAGE - 1)) + size > PAGE)
        for start, length in set(
            zip(address[spanning].tolist(), size[spanning].tolist(), strict=True)
        ):
            pages.update(pages_of(start, length))
        pages.update(np.unique(address >> _PAGE_ORDER).tolist())

    def on_blocks(self, batch: BlockBatch) -> None:
        if self._pid in (None, batch.pid):
            self._add(self.touched, batch.pc, batch.size)

    def on_memory(self, batch: MemoryBatch) -> None:
        if self._pid in (None, batch.pid):
            self._add(self.touched, batch.address, batch.size)
        else:
            stores = batch.is_write
            self._add(self.stored_by_others, batch.address[stores], batch.size[stores])

    # A trace of the region's system calls shows the same names and buffers as that of the whole.

    def on_syscall_entry(self, call: Syscall) -> None:
        if self._pid in (None, call.pid):
            self._calls[call.tid] = DecodedCall(replace(call, _view=_Spy(call._view, self.touched)))

    def on_syscall(self, call: Syscall) -> None:
        if decoded := self._calls.pop(call.tid, None):
            decoded.finish(replace(call, _view=_Spy(call._view, self.touched)))
