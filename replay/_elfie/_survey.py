"""Which code a region runs and touches, and when: all that decides where a patch is safe."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._batches import InstructionBatch, MemoryBatch
from replay._code import Instruction
from replay._elfie._course import Leg
from replay._plugin import Plugin
from replay._regions._pages import PAGE, Ranges

NEVER = -1
_ROW = np.dtype([(name, np.int64) for name in ("pc", "number", "count", "last", "entered", "hits")])
_FILTER_SIZE = 1 << 16


class Use(NamedTuple):
    """An instruction, and how it ran."""

    pc: int
    code: bytes
    runs: int
    last: int
    """The position of its last run."""
    entered: int
    """That of the last run which did not just follow the instruction before it in memory."""
    hits: int
    """How often the leg had passed its final address before that last run."""

    @property
    def end(self) -> int:
        return self.pc + len(self.code)


@dataclass
class Usage:
    """Of a leg, or of the whole region."""

    rows: NDArray[np.void]
    """By address."""
    instructions: list[Instruction]
    accesses: dict[int, NDArray[np.int64]]
    """For pages of code, the position of the last load or store of each byte."""

    def use(self, index: int) -> Use:
        pc, number, *rest = self.rows[index].tolist()
        return Use(pc, self.instructions[number].bytes, *rest)

    def between(self, start: int, end: int, since: int) -> list[Use]:
        """The instructions that start in the range, and run at that position or later."""
        low, high = np.searchsorted(self.rows["pc"], (start, end)).tolist()
        return [use for index in range(low, high) if (use := self.use(index)).last >= since]

    def last_access(self, address: int) -> int:
        page = self.accesses.get(address // PAGE)
        return NEVER if page is None else int(page[address % PAGE])


class Survey(Plugin):
    def __init__(self, legs: Sequence[Leg], detailed: Collection[Leg], code: Ranges) -> None:
        self.instructions: list[Instruction] = []
        self.usages: dict[Leg, Usage] = {}
        """Of the detailed legs."""
        self.finals: list[Instruction] = []
        """The last instruction of each leg."""
        self._ends = np.array([leg.end for leg in legs])
        self._detailed = sorted(detailed, key=lambda leg: -leg.start)
        self._rows = np.zeros(0, _ROW)
        self._totals = np.zeros(0, np.int64)
        self._hits = self._follower = 0
        self._code, self._is_code = code, np.zeros(_FILTER_SIZE, np.bool_)
        for start, end in code.within(0, 1 << 64):
            self._is_code[np.arange(start // PAGE, end // PAGE) % _FILTER_SIZE] = True
        self._accesses: dict[int, NDArray[np.int64]] = {}
        self._waiting_accesses: list[tuple[int, int, int]] = []

    def whole(self) -> Usage:
        rows = self._rows.copy()
        rows["count"] = self._totals
        return self._usage(rows, 0)

    def _usage(self, rows: NDArray[np.void], since: int) -> Usage:
        rows = rows[rows["last"] >= since]
        pages = {n: page.copy() for n, page in self._accesses.items() if page.max() >= since}
        return Usage(rows[np.argsort(rows["pc"])], self.instructions, pages)

    def on_memory(self, batch: MemoryBatch) -> None:
        address, size = batch.address, batch.size
        is_near = size > PAGE
        for edge in address, address + size - 1:
            is_near |= self._is_code.take((edge // PAGE).astype(np.uint16))
        if is_near.any():
            columns = (each[is_near].tolist() for each in (batch.position, address, size))
            self._waiting_accesses += zip(*columns, strict=True)

    def _note_accesses(self, before: int) -> None:
        waiting = self._waiting_accesses
        self._waiting_accesses = [each for each in waiting if each[0] >= before]
        latest = {(at, size): position for position, at, size in waiting if position < before}
        for (address, size), position in sorted(latest.items(), key=lambda each: each[1]):
            for start, end in self._code.within(address, size):
                for number in range(start // PAGE, (end - 1) // PAGE + 1):
                    if number not in self._accesses:
                        self._accesses[number] = np.full(PAGE, NEVER)
                    base = number * PAGE
                    self._accesses[number][max(start - base, 0) : end - base] = position

    def _meet(self, batch: InstructionBatch) -> None:
        known = len(self.instructions)
        if new := [batch.code[number] for number in range(known, len(batch.code))]:
            self.instructions += new
            rows = [(each.pc, n, 0, NEVER, NEVER, 0) for n, each in enumerate(new, known)]
            self._rows = np.append(self._rows, np.array(rows, _ROW))
            self._totals = np.append(self._totals, np.zeros(len(new), np.int64))

    def _pieces(self, start: int, end: int) -> Iterator[tuple[int, int, Leg | None]]:
        """Each lies in one detailed leg, or in none."""
        while start < end:
            leg = self._detailed[-1] if self._detailed else None
            is_inside = leg is not None and leg.start <= start
            stop = end if leg is None else min(end, leg.end if is_inside else leg.start)
            yield start, stop, leg if is_inside else None
            start = stop

    def on_instructions(self, batch: InstructionBatch) -> None:
        self._meet(batch)
        first, pc = int(batch.position[0]), batch.pc
        numbers = batch.instruction.astype(np.intp)
        followers = pc + batch.size
        is_entry = np.append(int(pc[0]) != self._follower, pc[1:] != followers[:-1])
        self._follower = int(followers[-1])
        stop = np.searchsorted(self._ends, first + len(batch), "right")
        for end in self._ends[len(self.finals) : stop].tolist():
            self.finals.append(self.instructions[numbers[end - 1 - first]])
            if end - first < len(batch):
                is_entry[end - first] = True
            else:
                self._follower = NEVER
        for start, end, leg in self._pieces(first, first + len(batch)):
            part = slice(start - first, end - first)
            self._note_accesses(end)
            self._count(start, numbers[part], pc[part], is_entry[part], leg)
            if leg and leg.end == end:
                self.usages[self._detailed.pop()] = self._usage(self._rows, leg.start)

    def _count(
        self,
        start: int,
        numbers: NDArray[np.intp],
        pc: NDArray[np.uint64],
        is_entry: NDArray[np.bool_],
        leg: Leg | None,
    ) -> None:
        rows, entries = self._rows, np.flatnonzero(is_entry)
        counts = np.bincount(numbers, minlength=len(rows))
        self._totals += counts
        rows["last"][numbers] = np.arange(start, start + len(numbers))
        rows["entered"][numbers[entries]] = entries + start
        if leg is None:
            return
        if start == leg.start:
            rows["count"] = rows["hits"] = self._hits = 0
        rows["count"] += counts
        if leg.next_pc is not None:
            hits, ran = np.flatnonzero(pc == leg.next_pc) + start, np.flatnonzero(counts)
            rows["hits"][ran] = self._hits + np.searchsorted(hits, rows["last"][ran])
            self._hits += len(hits)
