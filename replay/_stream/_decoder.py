"""Reads the streams of one sandbox."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinballs import PinballError
from replay._code import Code, Instruction
from replay._stream import _models
from replay._stream._forms import Forms
from replay._stream._models import Block, Outcome, Reading, address_of, library, new_column

Columns = dict[str, NDArray[Any]]

_LONGEST_PIECE = 64


class _Tables:
    """What the library knows of the code. Batches that a plugin keeps keep this alive."""

    def __init__(self, forms: Forms) -> None:
        self.forms = forms
        self.asked_for: set[str] = set()
        self.pointer = _models.create(self, "code", forms.pointer)

    def count(self) -> int:
        count: int = library.code_instruction_count(self.pointer)
        return count

    def fetch(self, number: int) -> Instruction:
        pc, code = ctypes.c_uint64(), ctypes.create_string_buffer(16)
        length = library.code_instruction(self.pointer, number, byref(pc), code)
        return Instruction(pc.value, code.raw[:length])

    def complete(self, step: Callable[[], int]) -> None:
        while (outcome := step()) == Outcome.NEEDS_FORM:
            self.forms.add_wanted()
        if outcome != Outcome.DONE:
            raise PinballError(
                "the replay's probes have noted something that makes no sense\n"
                "this is a bug in pinball, or the pinball is hostile"
            )


class Words:
    """A stream. It lies in the sandbox's memory until `keep` copies it."""

    def __init__(self, address: int, count: int) -> None:
        self.address, self.count = address, count
        self._copy: NDArray[np.uint64] | None = None

    def keep(self) -> None:
        self._copy = np.empty(self.count + _models.MAX_NOTE_WORDS, np.uint64)
        ctypes.memmove(address_of(self._copy), self.address, self.count * self._copy.itemsize)
        self.address = address_of(self._copy)


class Stretch:
    """What one thread has run, as far as the probes noted it."""

    def __init__(self, tables: _Tables, code: Code, words: Words, positions: range) -> None:
        self.code, self.words = code, words
        self._tables = tables
        self._accesses: Columns = {}
        self._runs: NDArray[Any] | None = None
        self._reading = Reading(words.address, words.count)
        self._reading.position = self._reading.first_position = positions.start
        self._reading.last_position = positions.stop + _LONGEST_PIECE

    def _make_room(self, runs: int) -> None:
        self._runs = new_column(runs, _models.RUN)
        self._reading.runs = address_of(self._runs)

    @property
    def is_untouched(self) -> bool:
        return self._runs is None

    def feed(self, read: Callable[[int, Any], int]) -> None:
        """Gives it to its only reader, which needs no table of runs. Then only `end` is left."""
        assert self.is_untouched
        self._make_room(1)
        self._tables.complete(partial(read, self._tables.pointer, byref(self._reading)))

    @property
    def reading(self) -> Reading:
        if self._runs is None:
            self._make_room(self.words.count)
            self._tables.complete(partial(library.stream_read, *self.arguments()))
        return self._reading

    @property
    def end(self) -> int:
        """The position after the last instruction that was noted."""
        return int(self.reading.position)

    @property
    def instruction_count(self) -> int:
        return int(self.reading.instruction_count)

    @property
    def access_count(self) -> int:
        return int(self.reading.access_count)

    def arguments(self) -> tuple[int, Any]:
        """The first two of most functions in the library."""
        self.reading.words = self.words.address
        return self._tables.pointer, byref(self.reading)

    def select(self, edges: Sequence[int]) -> "Stretch":
        """The part in some ranges of code, given by their starts and ends in order."""
        part = Stretch(self._tables, self.code, self.words, range(0))
        part._make_room(self.reading.run_count)
        array = np.array(edges, np.uint64)
        library.stream_select(*self.arguments(), address_of(array), len(array), byref(part.reading))
        return part

    def access_column(self, name: str) -> NDArray[Any]:
        """Makes those too that the last stretch was asked for, since one pass is quicker."""
        tables = self._tables
        if not self._accesses:
            wanted, tables.asked_for = {name, *tables.asked_for}, set()
        else:
            wanted = {name} - self._accesses.keys()
        tables.asked_for.add(name)
        if wanted:
            rows, types = self.reading.access_count, _models.ACCESS_COLUMNS
            new = {each: new_column(rows, types[each]) for each in wanted}
            pointers = (address_of(new[each]) if each in new else None for each in types)
            library.accesses_fill(*self.arguments(), (ctypes.c_void_p * len(types))(*pointers))
            self._accesses |= new
        return self._accesses[name]

    def instruction_column(self, name: str) -> NDArray[Any]:
        types = _models.INSTRUCTION_COLUMNS
        column = new_column(self.reading.instruction_count, types[name])
        library.flow_instruction_column(
            *self.arguments(), list(types).index(name), address_of(column)
        )
        return column

    def _table(self, fill: Callable[[Any], int], types: dict[str, str]) -> Columns:
        capacity = self.reading.run_count + 1
        columns = {name: new_column(capacity, dtype) for name, dtype in types.items()}
        rows = fill((ctypes.c_void_p * len(columns))(*map(address_of, columns.values())))
        return {name: column[:rows] for name, column in columns.items()}

    def blocks(self, unfinished: Block) -> Columns:
        fill = partial(library.flow_blocks, *self.arguments(), byref(unfinished))
        return self._table(fill, _models.BLOCK_COLUMNS)

    def branches(self) -> Columns:
        return self._table(
            partial(library.flow_branches, *self.arguments()), _models.BRANCH_COLUMNS
        )


class Decoder:
    def __init__(self, forms: Forms) -> None:
        self._tables = _Tables(forms)
        self.code = Code(self._tables.count, self._tables.fetch)

    @property
    def pointer(self) -> int:
        return self._tables.pointer

    def instructions(self) -> NDArray[Any]:
        """By their numbers; valid until more have run."""
        address = library.code_instructions(self.pointer)
        return _models.view_of(address, len(self.code), _models.INSTRUCTION)

    def restart(self) -> None:
        library.code_restart(self._tables.pointer)

    def read(self, words: Words, positions: range) -> Stretch:
        """Each run must start at one of `positions`. Ask for its `end` before the next is read."""
        return Stretch(self._tables, self.code, words, positions)

    def _take(self, take: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        rows = new_column(library.counts_bound(self._tables.pointer), dtype)
        return rows[: take(self._tables.pointer, address_of(rows))]

    def _add(self, parts: Iterable[NDArray[Any]], edges: Sequence[int] | None) -> None:
        array = np.array([*(edges or ()), 0], np.uint64)
        limits = (None, 0) if edges is None else (address_of(array), len(edges))
        for part in parts:
            library.counts_add(self._tables.pointer, address_of(part), len(part), *limits)

    def take_counters(self, address: int) -> NDArray[Any]:
        """How often each instruction has run since the last call."""
        self._tables.complete(partial(library.counts_add_counters, self._tables.pointer, address))
        return self._take(library.counts_take, _models.INSTRUCTION_COUNT)

    # The other two are for just after `take_counters`, whose tables they share.

    def sum_counts(
        self, parts: Iterable[NDArray[Any]], edges: Sequence[int] | None
    ) -> NDArray[Any]:
        self._add(parts, edges)
        return self._take(library.counts_take, _models.INSTRUCTION_COUNT)

    def count_blocks(self, parts: Iterable[NDArray[Any]]) -> Columns:
        self._add(parts, None)
        rows = self._take(library.counts_take_blocks, _models.BLOCK_COUNT)
        order = np.argsort(rows["pc"] << np.uint64(16) | rows["size"].astype(np.uint16))
        return {name: rows[name][order] for name in ("pc", "instructions", "size", "count")}
