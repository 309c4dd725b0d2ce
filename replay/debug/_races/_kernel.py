"""What system calls and signals mean for the order of threads, and for the reuse of memory."""

import contextlib
import itertools
import mmap
import struct
from collections.abc import Callable
from typing import NamedTuple

from replay._errors import UnreadableError
from replay._events import Syscall, Thread
from replay.debug._races._detector import Detector

_CLONE_THREAD, _CLONE_CHILD_CLEARTID, _MAP_STACK = 0x10000, 0x200000, 0x20000
_F_DUPFD, _F_DUPFD_CLOEXEC = 0, 1030
_DISCARDING_ADVICE = 4, 9  # MADV_DONTNEED, MADV_REMOVE
_FUTEX_WAITS, _FUTEX_WAKES = {0, 6, 8, 9, 11, 13}, {1, 3, 4, 5, 7, 10, 12}
_EAGAIN = 11
_MAX_TLS, _MAIN_STACK = 1 << 26, 1 << 23
# Channels. Below these are those of the signals. Which sockets are connected is not followed.
_SOCKETS, _FIRST_FREE = 256, 257


class Stack(NamedTuple):
    """With the thread-local storage above it."""

    start: int
    top: int
    end: int


class _Clone(NamedTuple):
    stack: Stack
    handle: int
    cleared_at_exit: int


class Kernel:
    def __init__(self, detector: Detector) -> None:
        self.stacks: dict[int, Stack] = {}
        """By thread, with the newest last."""
        self._detector = detector
        self._channels = dict.fromkeys(range(3), 0)
        self._new_channels = itertools.count(_FIRST_FREE)
        self._stack_mappings: dict[int, int] = {}
        self._asked_for: dict[int, _Clone] = {}
        self._clones: dict[int, _Clone] = {}
        self._break = 0

    def enter(self, call: Syscall) -> None:
        if not self.stacks:
            top = call.registers.rsp + mmap.PAGESIZE
            self.stacks[call.tid] = Stack(max(top - _MAIN_STACK, 0), top, top)
        if handler := _ENTRIES.get(call.name):
            with contextlib.suppress(UnreadableError):
                handler(self, call)

    def leave(self, call: Syscall) -> None:
        handler = _EXITS.get(call.name)
        if handler and call.result is not None and (not call.errno or call.name == "futex"):
            with contextlib.suppress(UnreadableError):
                handler(self, call, call.result)

    def start_thread(self, thread: Thread) -> None:
        clone = self._asked_for.pop(thread.creator or 0, None)
        self._detector.start_thread(thread.tid, thread.position, thread.creator)
        if clone:
            self._detector.name_thread(thread.tid, clone.handle)
            # The C library hands on the stacks of ended threads, under a lock of its own.
            start, _, end = clone.stack
            self._detector.forget(start, end - start)
            self.stacks = {tid: each for tid, each in self.stacks.items() if each != clone.stack}
            self.stacks[thread.tid], self._clones[thread.tid] = clone.stack, clone

    def end_thread(self, tid: int) -> None:
        clone = self._clones.pop(tid, None)
        if clone and clone.cleared_at_exit:
            self._detector.futex(tid, 0, clone.cleared_at_exit, wakes=True)
        self._detector.end_thread(tid)

    def _ask(
        self, call: Syscall, flags: int, start: int, top: int, tls: int, child_tid: int
    ) -> None:
        if flags & _CLONE_THREAD:
            stack = Stack(start, top, tls if 0 <= tls - top < _MAX_TLS else top)
            cleared = child_tid if flags & _CLONE_CHILD_CLEARTID else 0
            self._asked_for[call.tid] = _Clone(stack, tls, cleared)
            self._detector.name_thread(
                call.tid, call.registers.fs_base
            )  # the first has no name yet

    def _clone(self, call: Syscall) -> None:
        flags, top, _, child_tid, tls, _ = call.args
        around = (start for start, end in self._stack_mappings.items() if start < top <= end)
        self._ask(call, flags, next(around, top), top, tls, child_tid)

    def _clone3(self, call: Syscall) -> None:
        flags, _, child_tid, _, _, start, size, tls = struct.unpack(
            "8Q", call.read(call.args[0], 64)
        )
        self._ask(call, flags, start, start + size, tls, child_tid)

    def _forget(self, start: int, size: int) -> None:
        self._detector.forget(start, size + -size % mmap.PAGESIZE)

    def _map(self, call: Syscall, start: int) -> None:
        self._forget(start, call.args[1])
        if call.args[3] & _MAP_STACK:
            self._stack_mappings[start] = start + call.args[1]

    def _unmap(self, call: Syscall, _: int) -> None:
        self._forget(*call.args[:2])
        self._stack_mappings.pop(call.args[0], None)

    def _remap(self, call: Syscall, start: int) -> None:
        old_start, old_size, size = call.args[:3]
        kept = min(old_size, size) if start == old_start else 0
        self._forget(old_start + kept, old_size - kept)
        self._forget(start + kept, size - kept)

    def _advise(self, call: Syscall, _: int) -> None:
        if call.args[2] in _DISCARDING_ADVICE:
            self._forget(*call.args[:2])

    def _move_break(self, _: Syscall, end: int) -> None:
        if end < self._break:
            self._detector.forget(end, self._break - end)
        self._break = end

    def _wake(self, call: Syscall) -> None:
        if call.args[1] & 0x7F in _FUTEX_WAKES:
            self._detector.futex(call.tid, call.pc, call.args[0], wakes=True)
        elif call.args[1] & 0x7F in _FUTEX_WAITS:
            self._detector.futex(call.tid, call.pc, call.args[0], wakes=False)

    def _woken(self, call: Syscall, _: int) -> None:
        if call.args[1] & 0x7F in _FUTEX_WAITS and call.errno in (0, _EAGAIN):
            self._detector.futex(call.tid, call.pc, call.args[0], wakes=False)

    def _channel_of(self, call: Syscall) -> int:
        """0 for a file. A descriptor that was inherited or received could be any pipe or socket."""
        return self._channels.get(call.args[0] & 0xFFFFFFFF, _SOCKETS)

    def _send(self, call: Syscall) -> None:
        if channel := self._channel_of(call):
            self._detector.send(call.tid, channel)

    def _receive(self, call: Syscall, _: int) -> None:
        if channel := self._channel_of(call):
            self._detector.receive(call.tid, channel)

    def _close(self, call: Syscall) -> None:
        self._send(call)  # the reader sees the end of the file
        self._channels.pop(call.args[0] & 0xFFFFFFFF, None)

    def _open(self, _: Syscall, descriptor: int) -> None:
        self._channels[descriptor] = next(self._new_channels)

    def _open_file(self, _: Syscall, descriptor: int) -> None:
        self._channels[descriptor] = 0

    def _open_pair(self, call: Syscall, _: int) -> None:
        pair = call.read(call.args[3 if call.name == "socketpair" else 0], 8)
        self._channels |= dict.fromkeys(struct.unpack("2i", pair), next(self._new_channels))

    def _open_socket(self, call: Syscall, descriptor: int) -> None:
        self._channels[descriptor] = _SOCKETS
        if call.name != "socket":
            self._detector.receive(call.tid, _SOCKETS)

    def _duplicate(self, call: Syscall, descriptor: int) -> None:
        if call.name != "fcntl" or call.args[1] in (_F_DUPFD, _F_DUPFD_CLOEXEC):
            self._channels[descriptor] = self._channel_of(call)

    def _send_signal(self, call: Syscall) -> None:
        number = call.args[_SIGNAL_ARGUMENTS[call.name]] & 0xFF
        self._detector.send(call.tid, number)

    def receive_signal(self, tid: int, number: int) -> None:
        self._detector.receive(tid, number)

    def _take_signal(self, call: Syscall, number: int) -> None:
        self.receive_signal(call.tid, number)


_SIGNAL_ARGUMENTS = {
    **{"rt_sigaction": 0, "kill": 1, "tkill": 1, "rt_sigqueueinfo": 1},
    **{"tgkill": 2, "rt_tgsigqueueinfo": 2},
}
_SENDING = "write writev sendto sendmsg sendmmsg connect shutdown epoll_ctl"
_RECEIVING = "read readv recvfrom recvmsg recvmmsg epoll_wait epoll_pwait epoll_pwait2"

_ENTRIES: dict[str, Callable[[Kernel, Syscall], None]] = {
    "clone": Kernel._clone,
    "clone3": Kernel._clone3,
    "futex": Kernel._wake,
    "close": Kernel._close,
    **dict.fromkeys(_SENDING.split(), Kernel._send),
    **dict.fromkeys(_SIGNAL_ARGUMENTS, Kernel._send_signal),
}
_EXITS: dict[str, Callable[[Kernel, Syscall, int], None]] = {
    "mmap": Kernel._map,
    "munmap": Kernel._unmap,
    "mremap": Kernel._remap,
    "madvise": Kernel._advise,
    "brk": Kernel._move_break,
    "futex": Kernel._woken,
    "rt_sigtimedwait": Kernel._take_signal,
    **dict.fromkeys(_RECEIVING.split(), Kernel._receive),
    **dict.fromkeys(("eventfd", "eventfd2", "epoll_create", "epoll_create1"), Kernel._open),
    **dict.fromkeys(("open", "openat", "openat2", "creat", "memfd_create"), Kernel._open_file),
    **dict.fromkeys(("pipe", "pipe2", "socketpair"), Kernel._open_pair),
    **dict.fromkeys(("socket", "accept", "accept4"), Kernel._open_socket),
    **dict.fromkeys(("dup", "dup2", "dup3", "fcntl"), Kernel._duplicate),
}
