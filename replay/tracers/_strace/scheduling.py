"""Calls about the processors, priorities and limits of a process."""

from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import (
    ADDRESS,
    HEX,
    INT,
    LONG,
    PID,
    SIZE,
    UINT,
    Count,
    int_in,
    name_and_flags,
    out,
    returned,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row, explained
from replay.tracers._strace.shapes import INT_BOX, UINT_BOX, show_bit_set, structure
from replay.tracers._strace.structures import RUSAGE, TIMESPEC

_POLICIES = Names("SCHED_", "OTHER FIFO RR BATCH IDLE=5 DEADLINE")
_POLICY_BITS = Flags("SCHED_", "RESET_ON_FORK=0x40000000")
_POLICY = name_and_flags(_POLICIES, 0x3FFFFFFF, _POLICY_BITS)
_PRIORITY_OF = Names("PRIO_", "PROCESS PGRP USER")
_IO_PRIORITY_OF = Names("IOPRIO_WHO_", "PROCESS=1 PGRP USER")
_IO_CLASSES = Names("IOPRIO_CLASS_", "NONE RT BE IDLE")
_USAGE_OF = Names("RUSAGE_", "CHILDREN=-1 SELF THREAD")
_RESOURCES = Names(
    "RLIMIT_",
    """CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE RTPRIO
    RTTIME""",
)
_MOST_PROCESSORS = 8192


def _limit(context: Context, value: int) -> str:
    if value == 2**64 - 1:
        return "RLIM64_INFINITY"
    return f"{value // 1024}*1024" if value > 1024 and value % 1024 == 0 else str(value)


def _io_priority(context: Context, value: int) -> str:
    return f"IOPRIO_PRIO_VALUE({_IO_CLASSES.show(value >> 13)}, {value & 0x1FFF})"


def _processors(size: Count) -> Kind:
    return lambda context, pointer: show_bit_set(
        context, pointer, min(8 * size(context), _MOST_PROCESSORS)
    )


_RLIMIT = structure("QQ", rlim_cur=_limit, rlim_max=_limit)
_ATTRIBUTES = structure(
    "IIQIIQQQ",
    size=UINT,
    sched_policy=_POLICIES,
    sched_flags=HEX,
    sched_nice=INT,
    sched_priority=UINT,
    sched_runtime=SIZE,
    sched_deadline=SIZE,
    sched_period=SIZE,
)

ROWS = {
    "sched_yield": Row(),
    "sched_setparam": Row(PID, INT_BOX),
    "sched_getparam": Row(PID, out(INT_BOX)),
    "sched_setscheduler": Row(PID, _POLICY, INT_BOX),
    "sched_getscheduler": Row(PID, result=explained(LONG, _POLICY)),
    "sched_get_priority_max": Row(_POLICIES),
    "sched_get_priority_min": Row(_POLICIES),
    "sched_rr_get_interval": Row(PID, out(TIMESPEC)),
    "sched_setattr": Row(PID, _ATTRIBUTES, UINT),
    "sched_getattr": Row(PID, out(_ATTRIBUTES), UINT, UINT),
    "sched_setaffinity": Row(PID, UINT, _processors(int_in(1))),
    "sched_getaffinity": Row(PID, UINT, out(_processors(returned))),
    "getcpu": Row(out(UINT_BOX), out(UINT_BOX), ADDRESS),
    "rseq": Row(HEX, HEX, HEX, HEX),
    "rseq_slice_yield": Row(),
    "getpriority": Row(_PRIORITY_OF, INT),
    "setpriority": Row(_PRIORITY_OF, INT, INT),
    "ioprio_get": Row(_IO_PRIORITY_OF, INT, result=explained(LONG, _io_priority)),
    "ioprio_set": Row(_IO_PRIORITY_OF, INT, _io_priority),
    "getrlimit": Row(_RESOURCES, out(_RLIMIT)),
    "setrlimit": Row(_RESOURCES, _RLIMIT),
    "prlimit64": Row(PID, _RESOURCES, _RLIMIT, out(_RLIMIT)),
    "getrusage": Row(_USAGE_OF, out(RUSAGE)),
}
