"""The meter of tracer/models/costs/meter.h."""

import ctypes
import random
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from replay._stream._calls import CallStack, Functions
from replay._stream._decoder import Columns, Decoder, Stretch
from replay._stream._models import address_of, create, library, view_of

if TYPE_CHECKING:
    from replay._costs._demand import Demand

_SAMPLE = np.dtype(
    [
        *(("position", "i8"), ("latency", "i8"), ("pc", "u8"), ("address", "u8"), ("target", "u8")),
        *(("instruction", "u4"), ("size", "u4")),
        *(("cache_level", "u1"), ("tlb_level", "u1"), ("kind", "u1")),
        *((name, "?") for name in ("is_load", "is_store", "is_branch", "taken", "mispredicted")),
    ]
)


def _settings(demand: "Demand", number: int) -> list[int]:
    from replay._costs._catalogue import METER_TALLIES, stalls

    model, tallies = demand.processor, demand.tallies
    caches = model.l1i, model.l1d, model.l2, model.l3
    delays = stalls(model)
    return [
        *(demand.parts, model.line_size.bit_length() - 1, model.page_size.bit_length() - 1),
        *(word for size, ways in caches for word in (size // model.line_size, ways)),
        *(*model.itlb, *model.dtlb, *model.stlb),
        *(model.branch_counters, model.branch_history, model.branch_targets, model.return_stack),
        # Processes that run alike must not all be sampled at the same places.
        *(demand.period, random.Random(f"{demand.seed} {number}").getrandbits(64), len(tallies)),
        *(tallies.index(name) if name in tallies else 0 for name in METER_TALLIES),
        *(delays.get(name, 0) for name in METER_TALLIES),
    ]


class Meter:
    def __init__(self, demand: "Demand", decoder: Decoder, number: int) -> None:
        """`number` tells it apart from the plugin's other meters."""
        words = _settings(demand, number)
        self._pointer = create(self, "meter", (ctypes.c_uint64 * len(words))(*words))
        self._demand, self._decoder = demand, decoder
        self._described = 0
        self._stack: CallStack | None = None

    def _describe(self) -> None:
        if self._demand.has_traits and self._described < len(self._decoder.code):
            rows = self._demand.fixed_costs(self._decoder.instructions()[self._described :])
            library.meter_describe(self._pointer, address_of(rows), len(rows))
            self._described += len(rows)

    def set_stack(self, stack: CallStack | None, position: int) -> None:
        """What runs from here on goes to its tree."""
        if stack is self._stack:
            return
        for each, is_running in (self._stack, False), (stack, True):
            if each and each.tree:
                each.tree.set_running(position, is_running)
        self._stack = stack
        pointers = (stack.tree.pointer, stack.pointer) if stack and stack.tree else (None, None)
        library.meter_set_tree(self._pointer, *pointers)

    def run(self, stretch: Stretch, functions: Functions | None, is_only_reader: bool) -> None:
        if is_only_reader and self._demand.has_memory_only and not functions:
            stretch.feed(partial(library.meter_read, self._pointer))
            self._describe()
        else:
            arguments = stretch.arguments()
            self._describe()
            library.meter_run(self._pointer, *arguments, functions and functions.pointer)

    def add_counts(self, counts: NDArray[Any]) -> None:
        self._describe()
        library.meter_add_counts(self._pointer, address_of(counts), len(counts))

    def charge(self, pc: int, amounts: Mapping[str, int]) -> None:
        """For the system call at `pc`."""
        for tally in amounts.keys() & self._demand.transfers.keys():
            instruction = library.code_syscall(self._decoder.pointer, pc)
            column = self._demand.transfers[tally]
            library.meter_charge(self._pointer, instruction, column, amounts[tally])

    def take_costs(self) -> Columns:
        """`pc`, `instruction`, and `tallies`, which has a row for each."""
        address, width = ctypes.c_void_p(), len(self._demand.tallies)
        count = library.meter_take_costs(
            self._pointer, self._decoder.pointer, ctypes.byref(address)
        )
        rows = view_of(address.value, count, ("i8", (1 + width,)))
        pcs = self._decoder.instructions()["pc"][rows[:, 0]]
        order = np.argsort(pcs, kind="stable")
        rows = rows[order]
        return {
            "pc": pcs[order],
            "instruction": rows[:, 0].astype(np.uint32),
            "tallies": rows[:, 1:],
        }

    def take_samples(self, of_fetches: bool) -> Columns:
        address = ctypes.c_void_p()
        count = library.meter_take_samples(self._pointer, of_fetches, ctypes.byref(address))
        rows = view_of(address.value, count, _SAMPLE)
        return {name: rows[name].copy() for name in (_SAMPLE.names or () if count else ["pc"])}
