"""Futexes."""

from replay.tracers._strace.constants import CLOCKS
from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import (
    ADDRESS,
    HEX,
    HEX32,
    INT,
    PID,
    SIZE,
    UINT,
    int_in,
    name_or,
    omitted,
    out,
)
from replay.tracers._strace.names import Names, hexadecimal
from replay.tracers._strace.rows import ByCommand, Row
from replay.tracers._strace.shapes import SIZE_BOX, array, boxed, several, structure
from replay.tracers._strace.structures import TIMESPEC

_COMMANDS = Names(
    "FUTEX_",
    """WAIT WAKE FD REQUEUE CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI TRYLOCK_PI WAIT_BITSET WAKE_BITSET
    WAIT_REQUEUE_PI CMP_REQUEUE_PI LOCK_PI2""",
)
_PRIVATE = 0x80
_REALTIME = 0x100
_COMMAND_MASK = 0xFFFFFFFF & ~(_PRIVATE | _REALTIME)
_ANY = Names("FUTEX_BITSET_", "MATCH_ANY=0xffffffff")
_BITSET = name_or(_ANY, HEX32)
_CHANGES = Names("FUTEX_OP_", "SET ADD OR ANDN XOR")
_COMPARISONS = Names("FUTEX_OP_CMP_", "EQ NE LT LE GT GE")


def _command(context: Context, value: int) -> str:
    name = _COMMANDS.get(value & _COMMAND_MASK)
    if name is None:
        return _COMMANDS.show(value)
    return (
        name
        + "_PRIVATE" * bool(value & _PRIVATE)
        + "|FUTEX_CLOCK_REALTIME" * bool(value & _REALTIME)
    )


def _wake_operation(context: Context, value: int) -> str:
    shift = "FUTEX_OP_OPARG_SHIFT<<28|" * (value >> 31 & 1)
    change = f"{_CHANGES.show(value >> 28 & 7)}<<28|{hexadecimal(value >> 12 & 0xFFF)}<<12"
    return f"{shift}{change}|{_COMPARISONS.show(value >> 24 & 15)}<<24|{hexadecimal(value & 0xFFF)}"


_WAITER = structure("QQI4x", val=HEX, uaddr=ADDRESS, flags=HEX32)

ROWS = {
    "futex": ByCommand(
        Row(ADDRESS, _command),
        1,
        _COMMANDS,
        {
            "FUTEX_WAIT": Row(UINT, TIMESPEC),
            "FUTEX_WAKE FUTEX_FD": Row(UINT),
            "FUTEX_WAIT_BITSET": Row(UINT, TIMESPEC, omitted, _BITSET),
            "FUTEX_WAKE_BITSET": Row(UINT, omitted, omitted, _BITSET),
            "FUTEX_REQUEUE": Row(UINT, UINT, ADDRESS),
            "FUTEX_CMP_REQUEUE FUTEX_CMP_REQUEUE_PI": Row(UINT, UINT, ADDRESS, UINT),
            "FUTEX_WAKE_OP": Row(UINT, UINT, ADDRESS, _wake_operation),
            "FUTEX_LOCK_PI FUTEX_LOCK_PI2": Row(omitted, TIMESPEC),
            "FUTEX_UNLOCK_PI FUTEX_TRYLOCK_PI": Row(),
            "FUTEX_WAIT_REQUEUE_PI": Row(UINT, TIMESPEC, ADDRESS),
        },
        Row(UINT, ADDRESS, ADDRESS, HEX32),
        mask=_COMMAND_MASK,
    ),
    "futex_wait": Row(ADDRESS, SIZE, _BITSET, HEX32, TIMESPEC, CLOCKS),
    "futex_wake": Row(ADDRESS, _BITSET, INT, HEX32),
    "futex_requeue": Row(several(2, _WAITER), HEX32, INT, INT),
    "futex_waitv": Row(array(_WAITER, int_in(1)), UINT, HEX32, TIMESPEC, CLOCKS),
    "set_robust_list": Row(ADDRESS, SIZE),
    "get_robust_list": Row(PID, out(boxed(8, ADDRESS)), out(SIZE_BOX)),
}
