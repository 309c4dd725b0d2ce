"""Traces for the ChampSim simulator: a record of eight 64-bit words for each instruction."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

import replay
from replay.tracers._champsim_registers import IS_TAKEN, template
from replay.tracers._output import Output
from replay.tracers._tracer import Options, Tracer

_PC, _TEMPLATE, _STORES, _LOADS, _WORDS = 0, 1, 2, 4, 8
_UNKNOWN = np.uint64(2**64 - 1)


def _rows(batch: replay.InstructionBatch, positions: NDArray[np.int64]) -> NDArray[Any]:
    """The row that has each position, or a near one if none has."""
    first, count = batch.position[0], len(batch)
    has_gaps = batch.position[-1] - first >= count
    rows = np.searchsorted(batch.position, positions) if has_gaps else positions - first
    return np.clip(rows, 0, count - 1)


def _ranks(keys: NDArray[Any]) -> NDArray[np.intp]:
    """For each key, how many equal ones come just before it."""
    ranks = np.zeros(len(keys), np.intp)
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    while len(repeats):
        ranks[repeats] += 1
        repeats = repeats[1:][repeats[1:] == repeats[:-1] + 1]
    return ranks


class ChampSim(Tracer):
    def __init__(self, options: Options, output: Output) -> None:
        self.scope = options.scope
        self._output = output
        self._templates: WeakKeyDictionary[replay.Code, NDArray[np.uint64]] = WeakKeyDictionary()
        self._accesses: list[replay.MemoryBatch] = []
        self._branches: list[replay.BranchBatch] = []
        self._records = self._warmup_records = 0

    def remark(self) -> str | None:
        return self.region and (
            f"give ChampSim --warmup-instructions {self._warmup_records}"
            f" --simulation-instructions {self._records - self._warmup_records}"
        )

    def on_memory(self, batch: replay.MemoryBatch) -> None:
        self._accesses.append(batch)

    def on_branches(self, batch: replay.BranchBatch) -> None:
        self._branches.append(batch)

    def on_instructions(self, batch: replay.InstructionBatch) -> None:
        templates = self._templates_of(batch)
        for branches in self._branches:
            templates[_rows(batch, branches.position.compress(branches.taken))] |= IS_TAKEN
        records = np.zeros((len(batch), _WORDS), "<u8")
        records[:, _PC] = batch.pc
        records[:, _TEMPLATE] = templates
        for accesses in self._accesses:
            _add_addresses(records, batch, accesses)
        self._accesses.clear()
        self._branches.clear()
        self.is_empty = False
        self._records += len(batch)
        if self.region and batch.position[0] < self.region.warmup:
            self._warmup_records = self._records
        self._output.write(records.data.cast("B"))

    def _templates_of(self, batch: replay.InstructionBatch) -> NDArray[np.uint64]:
        code = batch.code
        known = self._templates.get(code, np.empty(0, np.uint64))
        if len(known) < len(code):
            room = np.full(2 * len(code) - len(known), _UNKNOWN)
            known = self._templates[code] = np.concatenate([known, room])
        templates = known.take(batch.instruction)
        missing = np.flatnonzero(templates == _UNKNOWN)
        if len(missing):
            numbers = batch.instruction.take(missing)
            new = np.unique(numbers)
            known[new] = np.array([template(code[n].bytes) for n in new.tolist()], np.uint64)
            templates[missing] = known.take(numbers)
        return templates


def _add_addresses(
    records: NDArray[Any], batch: replay.InstructionBatch, accesses: replay.MemoryBatch
) -> None:
    rows = _rows(batch, accesses.position)
    # An instruction that faults midway has accesses but no row; its position goes to the next.
    fits = (batch.position.take(rows) == accesses.position) & (batch.pc.take(rows) == accesses.pc)
    first_words = _WORDS * rows + _LOADS - (_LOADS - _STORES) * accesses.is_write
    addresses, is_write = accesses.address, accesses.is_write
    if not fits.all():
        first_words, addresses, is_write = first_words[fits], addresses[fits], is_write[fits]
    ranks = _ranks(first_words)
    words = first_words + ranks
    if ranks.max(initial=0) >= _LOADS - _STORES:
        fits = ranks < np.where(is_write, _LOADS - _STORES, _WORDS - _LOADS)
        words, addresses = words[fits], addresses[fits]
    records.ravel()[words] = addresses
