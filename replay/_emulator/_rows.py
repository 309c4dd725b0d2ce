"""From the rows that generated code fills to the columns of batches, without the C models."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._code import Code
from replay._emulator._accesses import Access
from replay._emulator._block_counts import count_blocks
from replay._emulator._instructions import Fetched, Kind, accesses_of
from replay._emulator._numbering import Numbering
from replay._stream import BLOCK_COLUMNS, Block, Columns, Decoder, Stretch
from replay._stream._models import ACCESS_COLUMNS, INSTRUCTION_COUNT

Stepped = dict[int, tuple[Fetched, list[Access]]]


def _lie_within(addresses: NDArray[Any], edges: Sequence[int]) -> NDArray[np.bool_]:
    inside: NDArray[np.bool_] = np.searchsorted(np.array(edges, "u8"), addresses, "right") % 2 == 1
    return inside


class Rows(Stretch):
    def __init__(
        self, program: Numbering, code: Code, noted: Columns, stepped: Stepped, end: int
    ) -> None:
        """`noted` has a row for each instruction: its position, its number, and what was probed."""
        self._program, self.code, self.noted = program, code, noted
        self._stepped, self._end = stepped, end

    @property
    def is_untouched(self) -> bool:
        return False

    @property
    def end(self) -> int:
        return self._end

    @property
    def instruction_count(self) -> int:
        return len(self.noted["position"])

    @property
    def access_count(self) -> int:
        return len(self._access_table["pc"])

    def fact(self, name: str) -> NDArray[Any]:
        return self._program.fact(name, self.noted["instruction"])

    def only(self, chosen: NDArray[Any], stepped: Stepped | None = None) -> "Rows":
        noted = {name: column[chosen] for name, column in self.noted.items()}
        return Rows(self._program, self.code, noted, stepped or {}, self._end)

    def select(self, edges: Sequence[int]) -> "Rows":
        steps = self._stepped.items()
        inside = _lie_within(np.array([item.pc for _, (item, _) in steps], "u8"), edges)
        stepped = dict(step for step, is_inside in zip(steps, inside, strict=True) if is_inside)
        return self.only(_lie_within(self.fact("pc"), edges), stepped)

    def instruction_column(self, name: str) -> NDArray[Any]:
        return self.noted[name] if name in self.noted else self.fact(name)

    def _noted_accesses(self) -> Columns:
        numbers, positions = self.noted["instruction"], self.noted["position"]
        counts = self._program.access_range("count", numbers).astype(np.int64)
        counts[np.isin(positions, list(self._stepped)) if self._stepped else []] = 0
        rows = np.repeat(np.arange(len(counts)), counts)
        shifts = self._program.access_range("first", numbers) - (counts.cumsum() - counts)
        forms = self._program.accesses(np.arange(len(rows)) + shifts[rows])
        first, second = self.noted["address"][rows], self.noted["second_address"][rows]
        return {
            "position": positions[rows],
            "pc": self._program.fact("pc", numbers[rows]),
            "address": np.where(forms["column"], second, first),
            **{name: np.ascontiguousarray(forms[name]) for name in list(ACCESS_COLUMNS)[3:]},
        }

    @cached_property
    def _access_table(self) -> Columns:
        rows = [
            (position, item.pc, *access, accesses_of(item.code).is_atomic)
            for position, (item, accesses) in self._stepped.items()
            for access in accesses
        ]
        extra = np.array(rows, list(ACCESS_COLUMNS.items()))
        if "address" not in self.noted:
            return {name: extra[name] for name in ACCESS_COLUMNS}
        table = self._noted_accesses()
        if not rows:
            return table
        places = np.searchsorted(table["position"], extra["position"])
        return {name: np.insert(column, places, extra[name]) for name, column in table.items()}

    def access_column(self, name: str) -> NDArray[Any]:
        return self._access_table[name]

    def blocks(self, unfinished: Block) -> Columns:
        kinds = self.fact("kind")
        table = {
            "position": self.noted["position"],
            "pc": self.fact("pc"),
            "instructions": np.ones(len(kinds), "u4"),
            "size": self.fact("size").astype("u4"),
        }
        ends = (kinds < Kind.PLAIN) | (kinds == Kind.SYSCALL) | (kinds == Kind.TRAP)
        if unfinished.instructions:
            ends = np.insert(ends, 0, False)
            table = {n: np.insert(c, 0, getattr(unfinished, n)) for n, c in table.items()}
        if not len(ends):
            return table
        position, pc, instructions, size = table.values()
        ends[:-1] |= (position + instructions)[:-1] != position[1:]
        ends[:-1] |= (pc + size)[:-1] != pc[1:]
        starts = np.flatnonzero(np.insert(ends[:-1], 0, True))
        sums = (np.add.reduceat(column, starts, dtype="u4") for column in (instructions, size))
        table = dict(zip(BLOCK_COLUMNS, (position[starts], pc[starts], *sums), strict=True))
        for name, column in table.items():
            setattr(unfinished, name, 0 if ends[-1] else int(column[-1]))
        return table if ends[-1] else {name: column[:-1] for name, column in table.items()}

    def transfers(self) -> "Rows":
        return self.only(self.fact("kind") < Kind.PLAIN)

    def branches(self) -> Columns:
        rows = self.transfers()
        kinds, outcomes = rows.fact("kind"), rows.noted["outcome"]
        is_direct = (kinds <= Kind.JUMP) | (kinds == Kind.CALL)
        return {
            "position": rows.noted["position"],
            "pc": rows.fact("pc"),
            "target": np.where(is_direct, rows.fact("target"), outcomes),
            "taken": (kinds != Kind.CONDITIONAL) | (outcomes != 0),
            "kind": kinds,
        }


class RowDecoder(Decoder):
    def __init__(self, program: Numbering) -> None:
        self._program = program
        self.code = Code(program.instructions.__len__, program.instructions.__getitem__)

    def sum_counts(
        self, parts: Iterable[NDArray[Any]], edges: Sequence[int] | None
    ) -> NDArray[Any]:
        rows = np.concatenate([np.empty(0, INSTRUCTION_COUNT), *parts])
        if edges is not None:
            rows = rows[_lie_within(self._program.fact("pc", rows["instruction"]), edges)]
        numbers, places = np.unique(rows["instruction"], return_inverse=True)
        sums = np.zeros(len(numbers), INSTRUCTION_COUNT)
        sums["instruction"] = numbers
        np.add.at(sums["count"], places, rows["count"])
        return sums

    def count_blocks(self, parts: Iterable[NDArray[Any]]) -> Columns:
        return count_blocks(self._program, self.sum_counts(parts, None))
