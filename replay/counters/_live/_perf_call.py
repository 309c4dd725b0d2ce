"""perf_event_open(2), and what its errors mean."""

import ctypes
import errno
import os
import struct
from enum import IntEnum, IntFlag
from functools import cache
from pathlib import Path
from typing import NamedTuple

from replay.counters._live._files import number_in

ENABLE = 0x2400  # PERF_EVENT_IOC_ENABLE
ANY = -1
"""Process or processor."""

_SYS_PERF_EVENT_OPEN, _CLOSE_ON_EXEC = 298, 8
_ATTRIBUTES = struct.Struct("<IIQQQQQIIQQ20xi")  # PERF_ATTR_SIZE_VER3
_CLOCK_MONOTONIC = 1


class Type(IntEnum):
    HARDWARE = 0
    SOFTWARE = 1
    TRACEPOINT = 2
    CACHE = 3
    RAW = 4


class Flag(IntFlag):
    NONE = 0
    DISABLED = 1 << 0
    INHERIT = 1 << 1
    EXCLUDE_USER = 1 << 4
    EXCLUDE_KERNEL = 1 << 5
    EXCLUDE_HYPERVISOR = 1 << 6
    MMAP = 1 << 8
    COMM = 1 << 9
    ENABLE_ON_EXEC = 1 << 12
    TASK = 1 << 13
    WATERMARK = 1 << 14
    NO_SKID = 2 << 15  # precise_ip
    SAMPLE_ID_ALL = 1 << 18
    MMAP2 = 1 << 23
    COMM_EXEC = 1 << 24
    USE_CLOCKID = 1 << 25


USER_ONLY = Flag.EXCLUDE_KERNEL | Flag.EXCLUDE_HYPERVISOR
KERNEL_ONLY = Flag.EXCLUDE_USER | Flag.EXCLUDE_HYPERVISOR


class Attributes(NamedTuple):
    """In the order of `struct perf_event_attr`."""

    type: int
    config: int = 0
    sample_period: int = 0
    sample_type: int = 0
    read_format: int = 0
    flags: Flag = Flag.NONE
    wakeup_watermark: int = 0
    breakpoint_type: int = 0
    config1: int = 0
    config2: int = 0

    def plus(self, flags: Flag) -> "Attributes":
        return self._replace(flags=self.flags | flags)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def open_event(attributes: Attributes, pid: int, cpu: int = ANY, leader: int = -1) -> int:
    """Returns a descriptor, or raises OSError."""
    packed = _ATTRIBUTES.pack(attributes.type, _ATTRIBUTES.size, *attributes[1:], _CLOCK_MONOTONIC)
    descriptor: int = _libc().syscall(
        ctypes.c_long(_SYS_PERF_EVENT_OPEN),
        ctypes.create_string_buffer(packed),
        *map(ctypes.c_long, (pid, cpu, leader, _CLOSE_ON_EXEC)),
    )
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def why_forbidden(needed: int) -> str:
    """`needed` is the highest perf_event_paranoid that allows what was tried."""
    level = number_in(Path("/proc/sys/kernel/perf_event_paranoid"))
    if level is not None and level > needed and os.geteuid():
        return (
            f"kernel.perf_event_paranoid is {level}; "
            f"run as root, or have root run `sysctl kernel.perf_event_paranoid={needed}`"
        )
    return "the kernel forbids it; it needs CAP_PERFMON (for Docker, `--cap-add PERFMON`)"


def why_refused(error: OSError, needed: int) -> str:
    if isinstance(error, PermissionError):
        return why_forbidden(needed)
    return {
        errno.ENOSYS: "there is no perf_event; use a kernel built with CONFIG_PERF_EVENTS",
        errno.EMFILE: "too many files are open; raise `ulimit -n`",
        errno.EBUSY: "another program has the counters to itself; wait for it to end",
    }.get(
        error.errno or 0,
        f"the kernel cannot count it here ({error.strerror}); "
        "`pinball counters --list` shows what it can",
    )
