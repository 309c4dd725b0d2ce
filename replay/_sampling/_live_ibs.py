"""Decodes the samples of AMD's IBS. The registers are in the kernel's amd-ibs.h.

A sample's raw part is a word with its size and the unit's capabilities, and then the registers.
"""

import numpy as np
from numpy.typing import NDArray

from replay._sampling._live_ring import IP, REST, Columns, SampleField, Words

OP_FIELDS = SampleField.ADDR | SampleField.RAW | SampleField.WEIGHT | SampleField.DATA_SRC
OP_NOTE = "IBS tells where only loads found their data, so no store counts as a level 3 miss"

_HAS_BRANCH_TARGET, _HAS_ZEN4_FIELDS = 32 + 5, 32 + 11  # capabilities
_DATA, _DATA3, _BRANCH_TARGET = 2, 4, 7  # registers of an op

# In DATA; the pairs are a lowest bit and a width.
_COMPLETION_TO_RETIRE, _TAG_TO_RETIRE = (0, 16), (16, 16)
_TAKEN, _MISPREDICTED, _BRANCH, _RIP_INVALID = 35, 36, 37, 38
# In DATA3.
_LOAD, _STORE, _L1_TLB_MISS, _L2_TLB_MISS, _L1_MISS = 0, 1, 2, 3, 7
_ADDRESS_VALID, _L2_MISS, _WIDTH = 17, 20, (22, 4)
# In a fetch's CTL.
_FETCH_LATENCY, _FETCH_COMPLETED = (32, 16), 50
_FETCH_CACHE_MISSES, _FETCH_TLB_MISSES = (51, 58, 61), (55, 56)
# In `union perf_mem_data_src`, where the kernel has evened out the generations and their errata.
_FROM_L3, _FROM_AFAR, _LEVEL_NUMBER = 11, (12, 6), (33, 4)
_MEMORIES = 0x9, 0xD, 0xE  # CXL, RAM and persistent


def _bit(words: Words, number: int) -> NDArray[np.bool_]:
    return _field(words, number, 1).astype(np.bool_)


def _field(words: Words, low: int, width: int) -> NDArray[np.int64]:
    return (words >> np.uint64(low) & np.uint64((1 << width) - 1)).astype(np.int64)


def _level(*misses: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The first that did not miss, from 1."""
    level: NDArray[np.uint8] = 1 + np.logical_and.accumulate(misses).sum(axis=0, dtype=np.uint8)
    return level


def decode_ops(words: Words) -> Columns:
    raw = REST + 1
    words = words[~_bit(words[:, raw + 1 + _DATA], _RIP_INVALID)]
    address, registers = words[:, REST], words[:, raw + 1 : -2]
    weight, origin = words[:, -2].astype(np.int64), words[:, -1]
    data, data3 = registers[:, _DATA], registers[:, _DATA3]

    is_load, is_store, is_branch = _bit(data3, _LOAD), _bit(data3, _STORE), _bit(data, _BRANCH)
    has_access = (is_load | is_store) & _bit(data3, _ADDRESS_VALID)
    is_in_memory = np.isin(_field(origin, *_LEVEL_NUMBER), _MEMORIES)
    l3_miss = is_in_memory | ((_field(origin, *_FROM_AFAR) > 0) & ~_bit(origin, _FROM_L3))
    l2_miss = _bit(data3, _L2_MISS) | _bit(origin, _FROM_L3) | l3_miss
    until_complete = _field(data, *_TAG_TO_RETIRE) - _field(data, *_COMPLETION_TO_RETIRE)
    columns: Columns = {
        "pc": words[:, IP],
        "is_load": is_load,
        "is_store": is_store,
        "address": address * has_access,
        "size": ((1 << _field(data3, *_WIDTH)) // 2 * has_access).astype(np.uint32),
        "cache_level": _level(_bit(data3, _L1_MISS), l2_miss, l3_miss) * has_access,
        "tlb_level": _level(_bit(data3, _L1_TLB_MISS), _bit(data3, _L2_TLB_MISS)) * has_access,
        "latency": np.where(weight > 0, weight, np.maximum(until_complete, 0)),
        "is_branch": is_branch,
        "taken": is_branch & _bit(data, _TAKEN),
        "mispredicted": is_branch & _bit(data, _MISPREDICTED),
    }
    if registers.shape[1] > _BRANCH_TARGET and _bit(words[:, raw], _HAS_BRANCH_TARGET).all():
        columns["target"] = registers[:, _BRANCH_TARGET] * is_branch
    return columns


def decode_fetches(words: Words) -> Columns:
    words = words[_bit(words[:, REST + 1], _FETCH_COMPLETED)]
    control = words[:, REST + 1]
    columns: Columns = {
        "pc": words[:, IP],
        "address": words[:, REST + 2],
        "tlb_level": _level(*(_bit(control, miss) for miss in _FETCH_TLB_MISSES)),
        "latency": _field(control, *_FETCH_LATENCY),
    }
    # Earlier processors do not tell level 3 from memory.
    if _bit(words[:, REST], _HAS_ZEN4_FIELDS).all():
        columns["cache_level"] = _level(*(_bit(control, miss) for miss in _FETCH_CACHE_MISSES))
    return columns
