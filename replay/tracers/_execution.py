"""The tracers that have a row for each block, instruction or access to memory."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

import replay
from replay.tracers import _places
from replay.tracers._tables import (
    CACHE_SIZE,
    COMMON,
    Columns,
    Entry,
    Layout,
    Lookup,
    Sink,
    Table,
    look_up,
)
from replay.tracers._tracer import Options, Tracer

_PLACE_WIDTH = 40


def _site(pc: int, place: Entry, rest: str = "") -> bytes:
    """Takes up the same width in most lines."""
    return f"{pc:#14x}  {_places.label(*place[:3]):{_PLACE_WIDTH}}{rest}".encode()


class RowTracer(Tracer):
    COLUMNS: ClassVar[Columns]

    def __init__(self, options: Options, sink: Sink) -> None:
        self.scope = options.scope
        self._lines, self._sink = options.lines, sink

    @staticmethod
    def lay_out(table: Table) -> Layout:
        raise NotImplementedError

    def close(self) -> None:
        self._sink.close()

    def _sites(self, batch: replay.BlockBatch | replay.MemoryBatch) -> Lookup:
        place = _places.describer(batch.symbols, lines=self._lines)
        return look_up(("pc", *_places.NAMES), batch.pc, place)

    def _write(
        self,
        batch: replay.BlockBatch | replay.MemoryBatch | replay.InstructionBatch,
        numbers: dict[str, NDArray[Any]],
        *lookups: Lookup,
    ) -> None:
        self.is_empty = False
        self._sink.write(Table(batch.pid, batch.tid, batch.position, numbers, lookups))


@lru_cache(CACHE_SIZE)
def _site_text(entry: Entry) -> bytes:
    return _site(entry[0], entry[1:])


def _remark(entry: Entry) -> bytes:
    return _places.remark(*entry[-2:]).encode()


class Blocks(RowTracer):
    COLUMNS = COMMON | {"pc": "uint64", "instructions": "uint32", "size": "uint32"} | _places.PLACE

    def on_blocks(self, batch: replay.BlockBatch) -> None:
        numbers = {"instructions": batch.instructions, "size": batch.size}
        self._write(batch, numbers, self._sites(batch))

    @staticmethod
    def lay_out(table: Table) -> Layout:
        (sites,) = table.lookups
        columns = [sites.render(_site_text), *table.numbers.values(), sites.render(_remark)]
        return b"%b %3d instructions %4d bytes%b", columns


_INSTRUCTION: Columns = {
    "pc": "uint64",
    "size": "uint8",
    "bytes": "name",
    "mnemonic": "name",
    "operands": "name",
}


@lru_cache(CACHE_SIZE)
def _instruction_text(entry: Entry) -> bytes:
    pc, _, _, mnemonic, operands, *place = entry
    return _site(pc, (*place,), f" {mnemonic} {operands}".rstrip()) + _remark(entry)


class Instructions(RowTracer):
    COLUMNS = COMMON | _INSTRUCTION | _places.PLACE

    def __init__(self, options: Options, sink: Sink) -> None:
        super().__init__(options, sink)
        self._known: WeakKeyDictionary[replay.Code, tuple[replay.Symbols, dict[int, Entry]]]
        self._known = WeakKeyDictionary()

    def on_instructions(self, batch: replay.InstructionBatch) -> None:
        names = (*_INSTRUCTION, *_places.NAMES)
        self._write(batch, {}, look_up(names, batch.instruction, self._describer(batch)))

    def _describer(self, batch: replay.InstructionBatch) -> Callable[[int], Entry]:
        symbols, known = self._known.get(batch.code, (None, {}))
        if symbols is not batch.symbols or len(known) > CACHE_SIZE:
            known = {}
            self._known[batch.code] = batch.symbols, known
        place = _places.describer(batch.symbols, lines=self._lines)

        def describe(number: int) -> Entry:
            if number not in known:
                instruction = batch.code[number]
                known[number] = (*_disassemble(instruction), *place(instruction.pc)[1:])
            return known[number]

        return describe

    @staticmethod
    def lay_out(table: Table) -> Layout:
        return b"%b", [table.lookups[0].render(_instruction_text)]


@lru_cache(CACHE_SIZE)
def _disassemble(instruction: replay.Instruction) -> Entry:
    code = instruction.bytes
    return instruction.pc, len(code), code.hex(), instruction.mnemonic, instruction.operands


def _variable_text(entry: Entry) -> bytes:
    return f"  {entry[0]}".encode() if entry[0] else b""


def _offset_text(entry: Entry) -> bytes:
    return b"+%#x" % entry[0] if entry[0] else b""


class Memory(RowTracer):
    COLUMNS = (
        COMMON
        | {"pc": "uint64", "address": "uint64", "size": "uint32", "is_write": "bool"}
        | {"variable": "name", "variable_offset": "uint64"}
        | _places.PLACE
    )

    def on_memory(self, batch: replay.MemoryBatch) -> None:
        variables, offsets = _places.variables(batch.symbols, batch.address)
        self._write(
            batch,
            {"address": batch.address, "size": batch.size, "variable_offset": offsets},
            Lookup(("is_write",), batch.is_write.view("u1"), [(False,), (True,)]),
            variables,
            self._sites(batch),
        )

    @staticmethod
    def lay_out(table: Table) -> Layout:
        directions, variables, sites = table.lookups
        addresses, sizes, offsets = table.numbers.values()
        return b"%b %b %#14x %3d%b%b%b", [
            sites.render(_site_text),
            directions.render(lambda entry: b"write" if entry[0] else b"read "),
            addresses,
            sizes,
            variables.render(_variable_text),
            look_up((), offsets, lambda offset: (offset,)).render(_offset_text),
            sites.render(_remark),
        ]
