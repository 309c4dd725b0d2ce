"""The probes of one machine: takes the rows that generated code has filled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay._emulator import _layout as at
from replay._emulator._block_counts import Counters
from replay._emulator._calls import VALUE_COLUMNS
from replay._emulator._numbering import Numbering
from replay._emulator._refusals import broken_into
from replay._emulator._rows import Rows, Stepped
from replay._emulator._translator import Style
from replay._machine import Probe
from replay._stream import Decoder

_STREAMED = Probe.RUNS | Probe.CALLS | Probe.WRITES
_STYLES = {
    "rows": _STREAMED | Probe.COUNTS,
    "addresses": Probe.ADDRESSES,
    "outcomes": Probe.OUTCOMES | Probe.CALLS,
    "values": Probe.CALL_VALUES,
    "returns": Probe.RETURNS,
    "writes": Probe.WRITES,
    "reads": Probe.READS,
}
_COLUMNS = {
    "addresses": {"address": at.ADDRESS, "second_address": at.SECOND_ADDRESS},
    "outcomes": {"outcome": at.OUTCOME, "stack_pointer": at.STACK_POINTER},
    "values": dict(zip(VALUE_COLUMNS, at.VALUES, strict=True)),
}


class Probing:
    """Zones are no help here: all code is probed, and the engine selects."""

    def __init__(
        self, data: memoryview, program: Numbering, kinds: int = 0, decoder: Decoder | None = None
    ) -> None:
        self._data, self._program = np.asarray(data), program
        self._decoder = decoder if kinds & _STREAMED else None
        self._is_counting, self.counters = bool(kinds & Probe.COUNTS), Counters()
        self.style = Style(**{name: bool(kinds & bits) for name, bits in _STYLES.items()})
        wanted = (columns for name, columns in _COLUMNS.items() if getattr(self.style, name))
        self._columns = {name: offset for columns in wanted for name, offset in columns.items()}

    def take(self, start: int, end: int, limit: int, stepped: Stepped) -> Rows | None:
        """Of the positions from `start` to `end`, in a run towards `limit`."""
        if not self.style.rows or (start == end and not stepped):
            return None

        def column(offset: int) -> NDArray[Any]:
            return self._data[offset // 8 + start - limit : offset // 8 + end - limit]

        if start < end and column(at.NUMBER).max() >= len(self._program.instructions):
            raise broken_into()
        numbers = column(at.NUMBER).astype(np.uint32)
        if self._is_counting:
            self.counters.add(numbers)
        if self._decoder is None:
            return None
        noted = {name: column(offset).copy() for name, offset in self._columns.items()}
        noted |= {"position": np.arange(start, end, dtype=np.int64), "instruction": numbers}
        return Rows(self._program, self._decoder.code, noted, stepped, end)
