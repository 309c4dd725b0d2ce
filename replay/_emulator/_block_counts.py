"""Blocks, from how often each instruction has run. The twin of tracer/models/counts.c."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._emulator._instructions import Kind
from replay._emulator._numbering import Numbering
from replay._stream import Columns
from replay._stream._models import BLOCK_COUNT, INSTRUCTION_COUNT

_MOST_UNCOUNTED = 1 << 20


class Counters:
    """Counting is in bulk, since it costs as much as there are distinct instructions."""

    def __init__(self) -> None:
        self._counts = np.zeros(0, np.int64)
        self._uncounted: list[NDArray[Any]] = []
        self._size = 0

    def add(self, numbers: NDArray[Any]) -> None:
        self._uncounted.append(numbers)
        self._size += len(numbers)
        if self._size > _MOST_UNCOUNTED:
            self._count()

    def _count(self) -> None:
        if self._uncounted:
            counts = np.bincount(np.concatenate(self._uncounted), minlength=len(self._counts))
            counts[: len(self._counts)] += self._counts
            self._counts, self._uncounted, self._size = counts, [], 0

    def take(self) -> NDArray[Any]:
        self._count()
        numbers = np.flatnonzero(self._counts)
        rows = np.empty(len(numbers), INSTRUCTION_COUNT)
        rows["instruction"], rows["count"] = numbers, self._counts[numbers]
        self._counts = self._counts[:0]
        return rows


@dataclass(slots=True)
class _Counted:
    pc: int
    size: int
    ends_block: bool
    count: int
    follower: "_Counted | None" = None
    is_follower: bool = False


def _linked(program: Numbering, rows: NDArray[Any]) -> list[_Counted]:
    """Versions of rewritten code are told apart only by their lengths, and by ending a block."""
    kinds = program.fact("kind", rows["instruction"]).tolist()
    instructions = (program.instructions[number] for number in rows["instruction"].tolist())
    counted: list[_Counted] = []
    chosen: dict[int, _Counted] = {}
    for (pc, code), kind, count in sorted(
        zip(instructions, kinds, rows["count"].tolist(), strict=True)
    ):
        new = _Counted(pc, len(code), kind < Kind.PLAIN or kind in (Kind.SYSCALL, Kind.TRAP), count)
        first = chosen.setdefault(pc, new)
        if first is not new and (first.size, first.ends_block) == (new.size, new.ends_block):
            first.count += count
        else:
            counted.append(new)
    for each in counted:
        follower = None if each.ends_block else chosen.get(each.pc + each.size)
        if follower and not follower.is_follower:
            each.follower, follower.is_follower = follower, True
    return counted


def _blocks_of(each: _Counted | None) -> Iterator[tuple[int, int, int, int]]:
    """Along straight code, a block begins where the count rises, and ends where it falls."""
    begun: list[tuple[int, int, int]] = []
    level = length = pc = 0
    while each or begun:
        count = each.count if each else 0
        if each and count > level:
            begun.append((each.pc, count - level, length))
        while count < level:
            start, runs, before = begun.pop()
            taken = min(runs, level - count)
            yield start, taken, length - before, pc - start
            begun += [(start, runs - taken, before)] if runs > taken else []
            level -= taken
        if each:
            level, length, pc, each = count, length + 1, each.pc + each.size, each.follower


def count_blocks(program: Numbering, rows: NDArray[Any]) -> Columns:
    firsts = (each for each in _linked(program, rows) if not each.is_follower)
    blocks = np.array([block for each in firsts for block in _blocks_of(each)], BLOCK_COUNT)
    blocks = blocks[np.lexsort((blocks["size"], blocks["pc"]))]
    return {name: blocks[name].copy() for name in ("pc", "instructions", "size", "count")}
