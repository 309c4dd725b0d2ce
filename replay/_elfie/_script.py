"""The driver that is built from tracer/elfie/, and its script. script.h there is the twin."""

import struct
from enum import IntEnum
from pathlib import Path

from elftools.elf.elffile import ELFFile

from replay import _programs
from replay._elfie._layout import Layout
from replay._images import Symbol
from replay._images._elf import ADDRESS_MASK

NO_CHECKSUM = ADDRESS_MASK
THREAD_BYTES, MOST_COUNTERS = 8192, 128
# Offsets in `struct errand`.
ERRAND_RAX, ERRAND_SPARE, ERRAND_FIRST_RIP, ERRAND_COUNTERS = 0, 8, 48, 96
MARKS = "none", "ssc", "sniper", "gem5"


class Action(IntEnum):
    RUN = 0
    SET = 1
    VECTORS = 2
    COPY = 3
    SWAP = 4
    CALL = 5
    SPAWN = 6
    YIELD = 7
    LEAVE = 8
    ERRANDS = 9
    START = 10
    WARMUP_END = 11
    END = 12


# The driver's instructions for each, as GCC 12 compiles it.
_COSTS = {
    Action.RUN: 185,
    Action.CALL: 33,
    Action.SWAP: 50,
    Action.SPAWN: 105,
    Action.YIELD: 75,
    Action.LEAVE: 65,
}
_USUAL_COST, _COST_OF_BEGINNING = 17, 250


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *(value & ADDRESS_MASK for value in values))


class Driver:
    def __init__(self, address: int) -> None:
        self.address = address
        with Path(_programs.find("elfie")).open("rb") as file:
            elf = ELFFile(file)
            sections = {each.name: each for each in elf.iter_sections()}
            self.code, self.data = sections[".text"].data(), sections[".data"].data()
            self.data_address = address + sections[".data"]["sh_addr"]
            self.end = address + sections[".bss"]["sh_addr"] + sections[".bss"]["sh_size"]
            self.symbols = {
                each.name: Symbol(
                    each.name,
                    each.name,
                    address + each["st_value"],
                    each["st_size"],
                    "function" if each["st_info"]["type"] == "STT_FUNC" else "variable",
                )
                for each in next(elf.iter_sections("SHT_DYNSYM")).iter_symbols()  # type: ignore[attr-defined]
                if each.name
            }

    def address_of(self, name: str) -> int:
        return self.symbols[name].address

    def data_with_plan(self, *fields: int) -> bytes:
        offset, plan = self.address_of("elfie_plan") - self.data_address, words(*fields)
        return bytes(self.data[:offset] + plan + self.data[offset + len(plan) :])


class Script:
    def __init__(self, layout: Layout) -> None:
        self.actions, self.data = bytearray(), bytearray()
        self.cost = _COST_OF_BEGINNING
        """About how many instructions the driver needs for the actions so far."""
        self._data_address = layout.data

    def add(self, action: Action, *operands: int) -> None:
        self.actions += words(action, *operands)
        self.cost += _COSTS.get(action, _USUAL_COST)

    def store(self, data: bytes, alignment: int = 8) -> int:
        """Returns its address."""
        self.data += bytes(-len(self.data) % alignment)
        self.data += data
        return self._data_address + len(self.data) - len(data)
