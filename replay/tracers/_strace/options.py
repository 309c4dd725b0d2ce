"""Calls that set options of a process or a thread."""

from replay.tracers._strace.constants import CAPABILITIES
from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import (
    ADDRESS,
    HEX,
    INT,
    LONG,
    SIZE,
    STRING,
    address,
    name_and_flags,
    only_if,
    out,
    quote,
    signed,
    string_of,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import ByCommand, Row, explained
from replay.tracers._strace.shapes import INT_BOX, boxed
from replay.tracers._strace.siginfo import SIGNAL

_PRCTL = Names(
    "PR_",
    """SET_PDEATHSIG=1 GET_PDEATHSIG GET_DUMPABLE SET_DUMPABLE GET_UNALIGN SET_UNALIGN GET_KEEPCAPS
    SET_KEEPCAPS GET_TIMING=13 SET_TIMING SET_NAME GET_NAME GET_SECCOMP=21 SET_SECCOMP CAPBSET_READ
    CAPBSET_DROP GET_TSC SET_TSC GET_SECUREBITS SET_SECUREBITS SET_TIMERSLACK GET_TIMERSLACK
    TASK_PERF_EVENTS_DISABLE TASK_PERF_EVENTS_ENABLE MCE_KILL MCE_KILL_GET SET_MM
    SET_CHILD_SUBREAPER GET_CHILD_SUBREAPER SET_NO_NEW_PRIVS GET_NO_NEW_PRIVS GET_TID_ADDRESS
    SET_THP_DISABLE GET_THP_DISABLE CAP_AMBIENT=47 GET_SPECULATION_CTRL=52 SET_SPECULATION_CTRL
    SET_IO_FLUSHER=57 GET_IO_FLUSHER SET_SYSCALL_USER_DISPATCH SCHED_CORE=62 SET_VMA=0x53564d41
    SET_PTRACER=0x59616d61""",
)
_DUMPABLE = Names("SUID_DUMP_", "DISABLE USER ROOT")
_AMBIENT = Names("PR_CAP_AMBIENT_", "IS_SET=1 RAISE LOWER CLEAR_ALL")
_SECCOMP_MODES = Names("SECCOMP_MODE_", "DISABLED STRICT FILTER")
_VMA = Names("PR_SET_VMA_", "ANON_NAME")
_ARCH_PRCTL = Names(
    "ARCH_",
    """SET_GS=0x1001 SET_FS GET_FS GET_GS GET_CPUID=0x1011 SET_CPUID GET_XCOMP_SUPP=0x1021
    GET_XCOMP_PERM REQ_XCOMP_PERM MAP_VDSO_X32=0x2001 MAP_VDSO_32 MAP_VDSO_64""",
)
_PERSONALITIES = Names("PER_", "LINUX LINUX32=8")
_PERSONALITY_BITS = Flags(
    "",
    """UNAME26=0x20000 ADDR_NO_RANDOMIZE FDPIC_FUNCPTRS MMAP_PAGE_ZERO ADDR_COMPAT_LAYOUT
    READ_IMPLIES_EXEC ADDR_LIMIT_32BIT SHORT_INODE WHOLE_SECONDS STICKY_TIMEOUTS ADDR_LIMIT_3GB""",
)
_PERSONALITY = name_and_flags(_PERSONALITIES, 0xFF, _PERSONALITY_BITS)


def _personality_or_query(context: Context, value: int) -> str:
    return "0xffffffff" if signed(value) == -1 else _PERSONALITY(context, value)


def _thread_name(context: Context, pointer: int) -> str:
    """The kernel reads 15 bytes, and does not look for more."""
    data = context.read_terminated(pointer, 15)
    return address(pointer) if data is None else quote(data) + "..." * (len(data) == 15)


ROWS = {
    "prctl": ByCommand(
        Row(_PRCTL),
        0,
        _PRCTL,
        {
            "PR_SET_NAME": Row(_thread_name),
            "PR_GET_NAME": Row(out(string_of(16))),
            "PR_SET_PDEATHSIG": Row(SIGNAL),
            "PR_GET_PDEATHSIG": Row(out(boxed(4, SIGNAL))),
            "PR_SET_DUMPABLE": Row(_DUMPABLE),
            "PR_GET_DUMPABLE": Row(result=explained(LONG, _DUMPABLE)),
            "PR_CAPBSET_READ PR_CAPBSET_DROP": Row(CAPABILITIES),
            "PR_CAP_AMBIENT": Row(_AMBIENT, CAPABILITIES, HEX, HEX),
            "PR_SET_SECCOMP": Row(_SECCOMP_MODES, only_if(1, 2, ADDRESS)),
            "PR_SET_VMA": Row(_VMA, ADDRESS, SIZE, STRING),
            "PR_SET_KEEPCAPS PR_SET_TIMERSLACK PR_SET_CHILD_SUBREAPER PR_SET_PTRACER": Row(LONG),
            "PR_GET_KEEPCAPS PR_GET_TIMERSLACK PR_GET_SECCOMP PR_GET_SECUREBITS": Row(),
            "PR_GET_CHILD_SUBREAPER": Row(out(INT_BOX)),
            "PR_GET_TID_ADDRESS": Row(out(boxed(8, ADDRESS))),
            "PR_SET_NO_NEW_PRIVS PR_SET_THP_DISABLE": Row(SIZE, HEX, HEX, HEX),
        },
        Row(HEX, HEX, HEX, HEX),
    ),
    "arch_prctl": ByCommand(
        Row(_ARCH_PRCTL),
        0,
        _ARCH_PRCTL,
        {
            "ARCH_GET_FS ARCH_GET_GS": Row(out(boxed(8, ADDRESS))),
            "ARCH_GET_XCOMP_SUPP ARCH_GET_XCOMP_PERM": Row(out(boxed(8, HEX))),
            "ARCH_GET_CPUID": Row(),
        },
        Row(HEX),
    ),
    "personality": Row(_personality_or_query, result=explained(HEX, _PERSONALITY)),
    "modify_ldt": Row(INT, ADDRESS, SIZE),
    "set_thread_area": Row(ADDRESS),
    "get_thread_area": Row(ADDRESS),
}
