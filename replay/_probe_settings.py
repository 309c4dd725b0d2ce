"""Writes a sandbox's `struct probe_settings` (tracer/runtime/probes.h)."""

import mmap
import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from replay._errors import UsageError
from replay._exchange import PROBES_OFFSET
from replay._machine import Probe, Probes, Watch

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_ZONES, MAX_BREAKPOINTS, MAX_WATCHES = 1 << 12, 1 << 14, 1 << 12
FILTER_SIZE, FILTER_MARGIN, ANY_RETURN = 1 << 16, 64, 1
START_FILTER_ORDER, START_FILTER_HASHES = 19, 3

_WORD = 8
_WATCH_COUNT = PROBES_OFFSET + 4 * _WORD
_ZONES = _WATCH_COUNT + _WORD
_BREAKPOINTS = _ZONES + MAX_ZONES * 2 * _WORD
_WATCHES = _BREAKPOINTS + MAX_BREAKPOINTS * _WORD
_FINE_FILTER = _WATCHES + MAX_WATCHES * 3 * _WORD
_COARSE_FILTER = _FINE_FILTER + FILTER_SIZE
_RETURNS = _COARSE_FILTER + FILTER_SIZE
_START_FILTER = _RETURNS + FILTER_SIZE * _WORD


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UsageError(f"the plugins ask for {count:,} {what} at once; the limit is {limit:,}")


class ProbeSettings:
    def __init__(self, memory: mmap.mmap) -> None:
        self._memory = memory
        self._returns: defaultdict[int, set[int]] = defaultdict(set)

    def _write(self, offset: int, *words: int) -> None:
        struct.pack_into(f"<{len(words)}Q", self._memory, offset, *words)

    def set_probes(self, probes: Probes) -> None:
        _check_count(len(probes.zones) // 2, MAX_ZONES // 2 - 1, "ranges of code")
        _check_count(len(probes.breakpoints), MAX_BREAKPOINTS, "addresses to stop at")
        if probes.kinds & Probe.RUNS:
            has_gaps = not all(is_probed for _, is_probed in probes.zones)
        else:
            has_gaps = bool(probes.kinds & Probe.CALLS)
        self._write(
            PROBES_OFFSET, probes.kinds, has_gaps, len(probes.zones), len(probes.breakpoints)
        )
        self._write(_ZONES, *chain.from_iterable(probes.zones))
        self._write(_BREAKPOINTS, *probes.breakpoints)

    def set_watches(self, watches: Sequence[Watch]) -> None:
        _check_count(len(watches), MAX_WATCHES, "watched ranges")
        self._write(_WATCH_COUNT, len(watches))
        self._write(_WATCHES, *chain.from_iterable(watches))
        fine, coarse = bytearray(FILTER_SIZE), bytearray(FILTER_SIZE)
        for start, end, _ in watches:
            start -= FILTER_MARGIN
            first, size = start % FILTER_SIZE, min(end - start, FILTER_SIZE)
            before_wrap = min(size, FILTER_SIZE - first)
            fine[first : first + before_wrap] = b"\1" * before_wrap
            fine[: size - before_wrap] = b"\1" * (size - before_wrap)
            for high in range(start >> 16, (end - 1 >> 16) + 1)[:FILTER_SIZE]:
                coarse[(high & 0xFF) << 8 | high >> 8 & 0xFF] = 1
        self._memory[_FINE_FILTER:_RETURNS] = fine + coarse

    def set_function_starts(self, starts: "NDArray[np.uint64]") -> None:
        import numpy as np

        bits = np.zeros(1 << START_FILTER_ORDER, np.bool_)
        hashes = starts * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(START_FILTER_HASHES):
            bits[hashes >> np.uint64(64 - START_FILTER_ORDER)] = True
            hashes <<= np.uint64(START_FILTER_ORDER)
        packed = np.packbits(bits, bitorder="little").tobytes()
        self._memory[_START_FILTER : _START_FILTER + len(packed)] = packed

    def watch_return(self, rsp: int, wanted: bool) -> None:
        sharing = self._returns[rsp % FILTER_SIZE]
        (sharing.add if wanted else sharing.discard)(rsp)
        value = ANY_RETURN if len(sharing) > 1 else sum(sharing)
        self._write(_RETURNS + rsp % FILTER_SIZE * _WORD, value)
