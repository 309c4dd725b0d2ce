"""gdb numbers signals in its own way, the same on every system."""

_UNKNOWN = 143
_DIFFERENT = {
    **{7: 10, 10: 30, 12: 31, 16: _UNKNOWN, 17: 20, 18: 19, 19: 17, 20: 18, 23: 16},
    **{29: 23, 30: 32, 31: 12, 32: 77, 64: 78},
    **{real_time: real_time + 12 for real_time in range(33, 64)},
}

NONE, INTERRUPT, TRAP = 0, 2, 5


def to_gdb(linux_number: int) -> int:
    return _DIFFERENT.get(linux_number, linux_number if linux_number < 32 else _UNKNOWN)
