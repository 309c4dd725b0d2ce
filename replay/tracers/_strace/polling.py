"""Calls that wait until descriptors are ready."""

import struct
from collections.abc import Callable

from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import (
    FD,
    INT,
    LONG,
    SIZE,
    UINT,
    address,
    int_in,
    number,
    out,
    returned,
    signed,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row, explained
from replay.tracers._strace.shapes import Shape, array, brackets, show_bit_set, structure
from replay.tracers._strace.siginfo import SIGSET, sigset
from replay.tracers._strace.structures import TIMESPEC, TIMEVAL

_POLL = Flags("POLL", "IN PRI OUT ERR HUP NVAL RDNORM RDBAND WRNORM WRBAND MSG REMOVE=0x1000 RDHUP")
_EPOLL = Flags(
    "EPOLL",
    """IN PRI OUT ERR HUP NVAL RDNORM RDBAND WRNORM WRBAND MSG RDHUP=0x2000 EXCLUSIVE=0x10000000
    WAKEUP ONESHOT ET""",
)
_EPOLL_FLAGS = Flags("EPOLL_", "CLOEXEC=0x80000")
_EPOLL_CHANGES = Names("EPOLL_CTL_", "ADD=1 DEL MOD")
_EVENTFD = Flags("EFD_", "SEMAPHORE CLOEXEC=0x80000 NONBLOCK=0x800")
# The default of fs.nr_open.
_MOST_DESCRIPTORS = 1 << 20


def _request(context: Context, data: bytes) -> str:
    fd, events = struct.unpack("<iH2x", data)
    return f"{{fd={fd}}}" if fd < 0 else f"{{fd={fd}, events={_POLL.show(events)}}}"


def _polled(context: Context) -> list[str]:
    count = min(context.args[1] & 0xFFFFFFFF, _MOST_DESCRIPTORS)
    entries = struct.iter_unpack("<i2xH", context.read(context.args[0], 8 * count) or b"")
    ready = [(fd, events) for fd, events in entries if events]
    texts = [f"{{fd={fd}, revents={_POLL.show(events)}}}" for fd, events in ready[: context.limit]]
    return [brackets(texts + ["..."] * (len(ready) > context.limit))]


def _fd_set(context: Context, pointer: int) -> str:
    count = min(signed(context.args[0]), _MOST_DESCRIPTORS)
    return show_bit_set(context, pointer, count) if count > 0 else address(pointer)


def _selected(context: Context) -> list[str]:
    sets = zip(("in", "out", "except"), context.args[1:4], strict=True)
    texts = {name: _fd_set(context, pointer) for name, pointer in sets if pointer}
    return [f"{name} {text}" for name, text in texts.items() if text != "[]"]


def _outcome(
    ready: Callable[[Context], list[str]], time_index: int | None = None, time: Kind = TIMESPEC
) -> Kind:
    def explain(context: Context, result: int) -> str:
        if not result:
            return "Timeout"
        remarks = ready(context)
        if time_index is not None and context.args[time_index]:
            remarks.append(f"left {time(context, context.args[time_index])}")
        return ", ".join(remarks)

    return explained(LONG, explain)


def _mask_and_size(context: Context, data: bytes) -> str:
    pointer, size = struct.unpack("<QQ", data)
    mask = SIGSET(context, pointer) if size == SIGSET.size else address(pointer)
    return f"{{sigmask={mask}, sigsetsize={size}}}"


def _event_unless_deleted(context: Context, pointer: int) -> str:
    deleted = _EPOLL_CHANGES.get(context.args[1]) == "EPOLL_CTL_DEL"
    return address(pointer) if deleted else _EVENT(context, pointer)


_REQUESTS = array(Shape(8, _request), int_in(1))
_SETS = INT, _fd_set, _fd_set, _fd_set
_EVENT = structure(
    "IQ", events=_EPOLL, data=number(lambda value: f"{{u32={value & 0xFFFFFFFF}, u64={value}}}")
)
_EVENTS = out(array(_EVENT, returned))

ROWS = {
    "poll": Row(_REQUESTS, UINT, INT, result=_outcome(_polled)),
    "ppoll": Row(_REQUESTS, UINT, TIMESPEC, sigset(4), SIZE, result=_outcome(_polled, 2)),
    "select": Row(*_SETS, TIMEVAL, result=_outcome(_selected, 4, TIMEVAL)),
    "pselect6": Row(*_SETS, TIMESPEC, Shape(16, _mask_and_size), result=_outcome(_selected, 4)),
    "epoll_create": Row(INT),
    "epoll_create1": Row(_EPOLL_FLAGS),
    "epoll_ctl": Row(FD, _EPOLL_CHANGES, FD, _event_unless_deleted),
    "epoll_wait": Row(FD, _EVENTS, INT, INT),
    "epoll_pwait": Row(FD, _EVENTS, INT, INT, sigset(5), SIZE),
    "epoll_pwait2": Row(FD, _EVENTS, INT, TIMESPEC, sigset(5), SIZE),
    "eventfd": Row(UINT),
    "eventfd2": Row(UINT, _EVENTFD),
}
