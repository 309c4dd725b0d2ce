"""Stops after accesses to watched ranges."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from replay._analysis._names import Names
from replay._analysis._triggers import Request
from replay._machine import Machine, Watch
from replay._state import Process, Space

if TYPE_CHECKING:
    from replay._stream import Stretch

_PAGE, _DEFAULT_SIZE, _TOP = 4096, 8, 2**64 - 1


class Watched(NamedTuple):
    request: Request
    watch: Watch


Finding = tuple[Request, dict[str, Any]]
"""With the fields of its Access."""


def place_watches(names: Names, space: Space, requests: Iterable[Request]) -> list[Watched]:
    placed = []
    for request in requests:
        trigger, target = request.trigger, request.trigger._target
        if trigger._kind != "watch":
            continue
        found = names.find(space, target) if isinstance(target, str) else None
        for start, size in (
            [(int(target), 0)] if found is None else [(s.address, s.size) for s in found]
        ):
            end = min(start + (trigger._size or size or _DEFAULT_SIZE), _TOP)
            placed.append(Watched(request, Watch(start, end, trigger._reads)))
    return placed


def _read_what_is_there(machine: Machine, part: range) -> bytes:
    """With zeros for pages that cannot be read."""
    whole = machine.read(part.start, len(part))
    if whole is not None:
        return whole
    pages = range(part.start - part.start % _PAGE, part.stop, _PAGE)
    data = b"".join(machine.read(page, _PAGE) or bytes(_PAGE) for page in pages)
    return data[part.start - pages.start :][: len(part)]


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


class Suspicion:
    """An instruction or a write of the kernel's that may touch watched ranges."""

    def __init__(
        self, process: Process, placed: Iterable[Watched], reach: range, *, by_kernel: bool
    ) -> None:
        machine = process.space.machine
        self._position, self._pc = process.position, machine.registers().rip
        self._by_kernel = by_kernel
        self._accesses = [(reach, True)] if by_kernel else []
        self._before = [
            (watched, part, _read_what_is_there(machine, part))
            for watched in placed
            if (part := _overlap(reach, range(watched.watch.start, watched.watch.end)))
        ]

    def ran(self, stretch: "Stretch") -> None:
        names = "position", "address", "size", "is_write"
        columns = (stretch.access_column(name).tolist() for name in names)
        for position, address, size, is_write in zip(*columns, strict=True):
            if position == self._position:
                self._accesses.append((range(address, address + size), is_write))

    def settle(self, machine: Machine) -> Iterator[Finding]:
        """Just after the instruction or the write."""
        for touched, is_write in self._accesses:
            for (request, watch), part, before in self._before:
                hit = _overlap(touched, part)
                if hit and (is_write or watch.reads):
                    old = before[hit.start - part.start : hit.stop - part.start]
                    new = _read_what_is_there(machine, hit) if is_write else old
                    where = {
                        "position": self._position,
                        "pc": self._pc,
                        "address": hit.start,
                        "size": len(hit),
                    }
                    how = {
                        "is_write": is_write,
                        "by_kernel": self._by_kernel,
                        "old": old,
                        "new": new,
                    }
                    yield request, where | how
