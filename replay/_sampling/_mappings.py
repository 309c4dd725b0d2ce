"""The mappings and stacks of an address space, from its system calls."""

import contextlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from replay._errors import UnreadableError
from replay._events import Syscall
from replay._images._image import PAGE
from replay._sampling._samples import DataObject

ALLOCATOR = DataObject("heap", "heap, outside live blocks")

_MAP_ANONYMOUS, _MREMAP_DONTUNMAP = 0x20, 4
_CLONE_SETTLS, _ARCH_SET_FS = 0x80000, 0x1002
_PATH_ARGUMENTS = {"open": 0, "openat": 1, "openat2": 1, "memfd_create": 0}
_FLAGS_AT, _STACK_AT, _STACK_SIZE_AT, _TLS_AT = 0, 40, 48, 56  # in struct clone_args
_LARGEST_STACK = 1 << 27


class Region(NamedTuple):
    start: int
    end: int
    owner: DataObject
    origin: int
    """What offsets count from."""


class Regions:
    """Sorted and disjoint. A new one covers what was there."""

    def __init__(self) -> None:
        self._all: list[Region] = []

    def at(self, address: int) -> Region | None:
        after = bisect_right(self._all, address, key=lambda each: each.start)
        return self._all[after - 1] if after and address < self._all[after - 1].end else None

    def set(self, start: int, end: int, owner: DataObject | None, origin: int = 0) -> None:
        if start >= end:
            return
        first = bisect_right(self._all, start, key=lambda each: each.end)
        last = bisect_left(self._all, end, key=lambda each: each.start)
        covered = self._all[first:last]
        self._all[first:last] = [
            *(each._replace(end=start) for each in covered[:1] if each.start < start),
            *([Region(start, end, owner, origin)] if owner else []),
            *(each._replace(start=end) for each in covered[-1:] if each.end > end),
        ]

    def copy(self) -> "Regions":
        twin = Regions()
        twin._all = list(self._all)
        return twin


def _stack_of(tid: int) -> DataObject:
    return DataObject("stack", f"stack of thread {tid}")


def _whole_pages(size: int) -> int:
    return size + -size % PAGE


class Birth(NamedTuple):
    """What a clone gives a new thread. 0 for what it does not say."""

    stack_bottom: int = 0
    stack_top: int = 0
    thread_pointer: int = 0

    @staticmethod
    def of(call: Syscall) -> "Birth":
        if call.name == "clone":
            flags, top, _, _, pointer, _ = call.args
            return Birth(0, top, pointer * bool(flags & _CLONE_SETTLS))
        with contextlib.suppress(UnreadableError):
            fields = (_FLAGS_AT, _STACK_AT, _STACK_SIZE_AT, _TLS_AT) * (call.name == "clone3")
            if values := [call.read_int(call.args[0] + offset) for offset in fields]:
                flags, bottom, size, pointer = values
                return Birth(bottom, bottom + size, pointer * bool(flags & _CLONE_SETTLS))
        return Birth()


class Mappings:
    def __init__(self) -> None:
        self.regions = Regions()
        self.thread_pointers: dict[int, int] = {}
        self.paths: dict[int, str] = {}
        """By descriptor."""
        self._heap_start = 0

    def copy(self) -> "Mappings":
        twin = Mappings()
        twin.regions, twin.paths = self.regions.copy(), dict(self.paths)
        twin.thread_pointers, twin._heap_start = dict(self.thread_pointers), self._heap_start
        return twin

    def start_program(self, tid: int, rsp: int, arguments_end: int) -> None:
        self.regions.set(rsp - _LARGEST_STACK, arguments_end, _stack_of(tid))

    def start_thread(self, tid: int, birth: Birth) -> None:
        bottom, top, pointer = birth
        if pointer:
            self.thread_pointers[tid] = pointer
        if region := self.regions.at(top - 1):
            self.regions.set(bottom or region.start, top, _stack_of(tid))

    def hand_over(self, creator: int, tid: int) -> None:
        """A forked child goes on with the stack and the storage of the thread that made it."""
        if pointer := self.thread_pointers.get(creator):
            self.thread_pointers = {tid: pointer}
        for region in [each for each in self.regions._all if each.owner == _stack_of(creator)]:
            self.regions.set(region.start, region.end, _stack_of(tid))

    def note(self, call: Syscall, anonymous: Callable[[], DataObject]) -> None:
        name, result, args = call.name, call.result, call.args
        if result is None or call.errno:
            return
        if name in _PATH_ARGUMENTS:
            with contextlib.suppress(UnreadableError):
                self.paths[result] = call.string(_PATH_ARGUMENTS[name])
        elif name == "close":
            self.paths.pop(args[0] & 0xFFFFFFFF, None)
        elif name == "arch_prctl" and args[0] == _ARCH_SET_FS:
            self.thread_pointers[call.tid] = args[1]
        elif name == "brk":
            self._heap_start = self._heap_start or result
            self.regions.set(self._heap_start, result, ALLOCATOR)
        elif name == "munmap":
            self.regions.set(args[0], args[0] + _whole_pages(args[1]), None)
        elif name == "mmap":
            self._map(result, args, anonymous)
        elif name == "mremap" and (old := self.regions.at(args[0])):
            if not args[3] & _MREMAP_DONTUNMAP:
                self.regions.set(args[0], args[0] + _whole_pages(args[1]), None)
            origin = old.origin + result - args[0]
            self.regions.set(result, result + _whole_pages(args[2]), old.owner, origin)

    def _map(self, start: int, args: tuple[int, ...], anonymous: Callable[[], DataObject]) -> None:
        _, size, _, flags, descriptor, offset = args
        path = None if flags & _MAP_ANONYMOUS else self.paths.get(descriptor & 0xFFFFFFFF)
        owner = DataObject("mapping", f"mapping of {path}") if path else anonymous()
        self.regions.set(start, start + _whole_pages(size), owner, start - offset * bool(path))
