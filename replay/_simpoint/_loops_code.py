"""Finds the blocks and the loops among the instructions that have run.

A loop entry is the target of a backward jump within a function.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import iced_x86
import numpy as np

from replay._code import Instruction
from replay._costs._tables import Costs
from replay._images import Image, Symbols
from replay._simpoint._loops_spinning import names_image
from replay._simpoint._profile import Numbers
from replay._simpoint._profile_keys import Numbering, Places

_JUMPS = iced_x86.FlowControl.CONDITIONAL_BRANCH, iced_x86.FlowControl.UNCONDITIONAL_BRANCH


class Rank(IntEnum):
    """How good a boundary an instruction makes; the least is the best."""

    CHOSEN_LOOP = 0
    OTHER_LOOP = 1
    INSTRUCTION = 2


class Entry(NamedTuple):
    pc: int
    rank: Rank


def image_at(symbols: Symbols, pc: int) -> Image | None:
    return next((image for image in symbols.images if image.start <= pc < image.end), None)


class Loops:
    def __init__(self, images: Sequence[str]) -> None:
        """The loops of `images` are preferred, or if there are none, those of the executable."""
        self.places = Places()
        self.entries: dict[int, Entry] = {}
        self._images = images
        self.unmatched = dict.fromkeys(images)
        self._met, self._placed = Numbering(), Numbering()
        self._before: dict[int, int] = {}
        self._leader_of: dict[int, int] = {}
        self._leaders = np.zeros(0, np.int64)

    def _rank(self, symbols: Symbols, image: Image | None) -> Rank:
        if image is None:
            return Rank.OTHER_LOOP
        names = [name for name in self._images if names_image(name, image)]
        for name in names:
            self.unmatched.pop(name, None)
        is_chosen = bool(names) if self._images else image is symbols.images[0]
        return Rank.CHOSEN_LOOP if is_chosen else Rank.OTHER_LOOP

    def _study(self, symbols: Symbols, key: int, instruction: Instruction) -> None:
        pc, code = instruction
        decoded = iced_x86.Decoder(64, code, ip=pc).decode()
        if decoded.flow_control == iced_x86.FlowControl.NEXT:
            self._before[key + len(code)] = key
        elif decoded.flow_control in _JUMPS and (target := decoded.near_branch_target) <= pc:
            image = image_at(symbols, pc)
            function = image._extent_at(pc) if image else None
            if image is image_at(symbols, target) and (not function or function[0] <= target):
                self.entries[key + target - pc] = Entry(target, self._rank(symbols, image))

    def meet(self, costs: Costs, rows: Numbers) -> Numbers:
        """Returns the keys of these rows."""
        keys = self.places.keys(costs.symbols, costs.pc[rows])
        known = len(self._met)
        for new in np.flatnonzero(self._met.numbers(keys) >= known).tolist():
            self._study(costs.symbols, int(keys[new]), costs.code[costs.instruction[rows[new]]])
        return keys

    def blocks(self, keys: Numbers) -> Numbers:
        """For each instruction, the first of its block, as that was when it was first asked for."""
        known = len(self._placed)
        numbers = self._placed.numbers(keys)
        new = np.unique(keys[numbers >= known]).tolist()
        for key in new:
            before = -1 if key in self.entries else self._before.pop(key, -1)
            self._leader_of[key] = self._leader_of.get(before, key)
        leaders = np.array([self._leader_of[key] for key in new], np.int64)
        self._leaders = np.append(self._leaders, leaders)
        return self._leaders[numbers]

    def loaded_entries(self, symbols: Symbols, worst: Rank) -> list[int]:
        """The addresses of those that are still where they were."""
        chosen = {key: entry.pc for key, entry in self.entries.items() if entry.rank <= worst}
        pcs = np.array(list(chosen.values()), np.uint64)
        addresses: list[int] = pcs[self.places.keys(symbols, pcs) == list(chosen)].tolist()
        return addresses
