"""Finds room in the program's code for a jump to a trampoline.

A patch may cover the instructions that move to its trampoline, if none but the first is jumped
to, and any bytes that are neither run nor read while it is in place. A short instruction gets a
short jump to a long one in such idle bytes nearby. Where even that does not fit, it gets a trap.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from replay._elfie._survey import Usage, Use
from replay._elfie._x86 import (
    JUMP_BYTES,
    SHORT_JUMP_BYTES,
    falls_through,
    is_movable,
    is_plain,
    sets_flags_first,
    shows_host,
)
from replay._regions._pages import PAGE

_SHORT_REACH, _LONGEST_INSTRUCTION = 128, 15
_NEARBY = _SHORT_REACH + 2 * _LONGEST_INSTRUCTION


class Site(NamedTuple):
    address: int
    moved: tuple[Use, ...]
    """The instructions that run in the trampoline instead."""
    room: int
    """How many bytes the patch may take there."""
    springboard: int | None = None
    keeps_flags: bool = True

    @property
    def is_trap(self) -> bool:
        return self.room < JUMP_BYTES and self.springboard is None


class Surroundings:
    """The code near `pc`, as it is used from the position `since` on."""

    def __init__(self, usage: Usage, pc: int, since: int, reserved: Container[int]) -> None:
        self._usage, self._pc, self._since, self._reserved = usage, pc, since, reserved
        self._uses = usage.between(pc - _NEARBY, pc + _NEARBY, since)
        self._users: dict[int, list[Use]] = {}
        for use in self._uses:
            for address in range(use.pc, use.end):
                self._users.setdefault(address, []).append(use)

    def _is_data(self, address: int) -> bool:
        return self._usage.last_access(address) >= self._since

    def _is_idle(self, address: int) -> bool:
        """Only the page of `pc` is sure to be mapped."""
        is_taken = address in self._users or address in self._reserved
        return address // PAGE == self._pc // PAGE and not is_taken and not self._is_data(address)

    def _idle_bytes(self, address: int) -> int:
        return next((n for n in range(JUMP_BYTES) if not self._is_idle(address + n)), JUMP_BYTES)

    def steady(self, address: int) -> Use | None:
        """The instruction with that byte, if its bytes serve nothing else."""
        use = self._users.get(address, [None])[0]
        every = range(use.pc, use.end) if use else ()
        return None if any(len(self._users[n]) > 1 or self._is_data(n) for n in every) else use

    def _straight_on(self, use: Use | None) -> Iterator[Use]:
        while use:
            yield use
            following = self.steady(use.end) if falls_through(use) else None
            use = following if following and following.pc == use.end else None

    def _site(self, moved: tuple[Use, ...], room: int) -> Site:
        site = Site(self._pc, moved, room)
        if not SHORT_JUMP_BYTES <= room < JUMP_BYTES:
            return site
        origin = self._pc + SHORT_JUMP_BYTES
        for at in range(origin - _SHORT_REACH, origin + _SHORT_REACH):
            if not self._pc - JUMP_BYTES < at < origin and self._idle_bytes(at) == JUMP_BYTES:
                return site._replace(springboard=at)
        return site

    def for_first_arrival(self) -> Site | None:
        """At an address that does not run before the thread is to stop there."""
        is_free = self._pc not in self._users and not self._is_data(self._pc)
        return self._site((), max(self._idle_bytes(self._pc), 1)) if is_free else None

    def for_replacement(self) -> Site | None:
        """At a system call or an input instruction, which never runs."""
        if (use := self.steady(self._pc)) is None:
            return None
        site = self._site((), len(use.code))
        moved: tuple[Use, ...] = ()
        first, end = use, use.end
        while end - first.pc < JUMP_BYTES:
            before = self.steady(first.pc - 1) if first.entered < self._since else None
            if before is None or not is_plain(before) or shows_host(before):
                return site
            first, moved = before, (before, *moved)
        return Site(first.pc, moved, end - first.pc)

    def for_rewriting(self) -> Site | None:
        use = self.steady(self._pc)
        return self._site((use,), len(use.code)) if use and is_movable(use) else None

    def for_counter(self, start_pc: int | None) -> Site | None:
        """The thread starts at `start_pc`, if that is no entry by itself."""
        first = self.steady(self._pc)
        if first is None or first.pc != self._pc or not is_movable(first):
            return None
        moved = [first]
        for use in list(self._straight_on(first))[1:]:
            is_entry = use.entered >= self._since or use.pc == start_pc
            if moved[-1].end - first.pc >= JUMP_BYTES or is_entry or not is_movable(use):
                break
            moved.append(use)
        end = moved[-1].end
        site = self._site(tuple(moved), end - first.pc + self._idle_bytes(end))
        return site._replace(keeps_flags=not sets_flags_first(self._straight_on(first)))
