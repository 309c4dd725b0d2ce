"""The batched hooks."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._batches import (
    Batch,
    BlockBatch,
    BranchBatch,
    InstructionBatch,
    MemoryBatch,
)
from replay._state import Process, Space
from replay._stream import (
    BLOCK_COLUMNS,
    Block,
    Columns,
    Decoder,
    Stretch,
)

if TYPE_CHECKING:
    from replay._analysis._following import Following


def lie_within(addresses: NDArray[np.uint64], edges: Edges) -> NDArray[np.bool_]:
    inside: NDArray[np.bool_] = (
        np.searchsorted(np.array(edges, np.uint64), addresses, "right") % 2 == 1
    )
    return inside


def rows_within(columns: Columns, key: str, edges: Edges | None) -> Columns:
    if edges is None:
        return columns
    inside = lie_within(columns[key], edges)
    return {name: column[inside] for name, column in columns.items()}


class Batching:
    def __init__(self, stage: Stage, decoders: WeakKeyDictionary[Space, Decoder]) -> None:
        self._stage, self._decoders = stage, decoders
        self._unfinished: dict[Subscription, Block] = {}

    def _batch(
        self,
        cls: type[Batch],
        process: Process,
        tid: int,
        rows: int,
        compute: Callable[[str], NDArray[Any]],
    ) -> Batch:
        symbols, code = process.space.symbols, self._decoders[process.space].code
        return cls(
            pid=process.pid, tid=tid, symbols=symbols, code=code, _rows=rows, _compute=compute
        )

    def table(self, cls: type[Batch], process: Process, tid: int, columns: Columns) -> Batch:
        return self._batch(cls, process, tid, len(columns["pc"]), columns.__getitem__)

    def deliver(self, owner: Subscription, name: str, batch: Batch) -> None:
        if len(batch):
            self._stage.call(owner, owner.hooks[name], batch, None)

    def _shared_batch(self, name: str, process: Process, tid: int, part: Stretch) -> Batch:
        if name == "on_branches":
            return self.table(BranchBatch, process, tid, part.branches())
        if name == "on_memory":
            return self._batch(MemoryBatch, process, tid, part.access_count, part.access_column)
        rows = part.instruction_count
        return self._batch(InstructionBatch, process, tid, rows, part.instruction_column)

    def ran(
        self, process: Process, tid: int, stretch: Stretch, audience: Audience, calls: "Following"
    ) -> None:
        parts: dict[Edges | None, Stretch] = {None: stretch}
        shared: dict[tuple[str, Edges | None], Batch] = {}
        for owner, edges in audience.items():
            for name in owner.batch_hooks:
                if name == "on_calls":
                    calls.follow(owner, name, process, tid, stretch, is_alone=False)
                    continue
                if edges not in parts:
                    parts[edges] = stretch.select(edges or ())
                if name == "on_blocks":
                    columns = parts[edges].blocks(self._unfinished.setdefault(owner, Block()))
                    self.deliver(owner, name, self.table(BlockBatch, process, tid, columns))
                    continue
                if (name, edges) not in shared:
                    shared[name, edges] = self._shared_batch(name, process, tid, parts[edges])
                self.deliver(owner, name, shared[name, edges])

    def cut_blocks(self, process: Process, tid: int, owners: Iterable[Subscription]) -> None:
        for owner in owners:
            block = self._unfinished.pop(owner, None)
            if block and block.instructions:
                row = {
                    name: np.array([getattr(block, name)], t) for name, t in BLOCK_COLUMNS.items()
                }
                self.deliver(owner, "on_blocks", self.table(BlockBatch, process, tid, row))
