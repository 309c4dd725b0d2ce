"""Breakpoints, watchpoints and resuming: from gdb's packets to moves, and back to stop replies."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from replay._errors import UnreadableError
from replay._events import Stop
from replay.debug._gdb import _conditions, _signals
from replay.debug._gdb._connection import Connection
from replay.debug._gdb._framing import Refusal, number, numbers, unhex
from replay.debug._gdb._registers import GENERAL
from replay.debug._gdb._target import Target
from replay.debug._gdb._threads import Threads
from replay.debug._timeline import Arrival, Moment, Traps, Watchpoint

_SOFTWARE, _HARDWARE = 0, 1
_WATCH_KINDS: dict[int, Literal["write", "read", "access"]] = {2: "write", 3: "read", 4: "access"}
_WATCH_WORDS = {"write": b"watch", "read": b"rwatch", "access": b"awatch"}
_BREAK_WORDS = {_SOFTWARE: b"swbreak", _HARDWARE: b"hwbreak"}
_CONDITION = re.compile(rb"X[0-9a-fA-F]+,([0-9a-fA-F]*)")
_ACTION = re.compile(rb"(?:([cs])|([CS])([0-9a-fA-F]{2})|r(\w+,\w+))(?::(.+))?")
_CONDITION_REGISTERS = *GENERAL, "rip", "rflags"
_PC = 16
_EXPEDITED = {6: "rbp", 7: "rsp", _PC: "rip"}  # with these gdb seldom needs to ask for the rest
_LINUX_SIGNALS = range(1, 65)
_USER_SPACE = 1 << 56


class Request(NamedTuple):
    is_reverse: bool = False
    stepping: int | None = None
    only: int | None = None
    """gdb holds the other threads. They run all the same, but it must hear nothing of them."""
    within: range = range(0)
    """Stepping goes on while the thread is at these addresses."""

    @property
    def is_guess(self) -> bool:
        """See `Motion.reverse`."""
        return self.is_reverse and bool(self.stepping) and not self.only


class _StateAt(NamedTuple):
    stop: Stop

    def register(self, number: int) -> int:
        value: int = getattr(self.stop.registers, _CONDITION_REGISTERS[number])
        return value

    def read(self, address: int, size: int) -> bytes:
        with contextlib.suppress(UnreadableError):
            return self.stop.read(address, size)
        return b""


def _any_holds(conditions: Sequence[bytes]) -> Callable[[Stop], bool]:
    return lambda stop: any(_conditions.evaluate(code, _StateAt(stop)) != 0 for code in conditions)


class Motion:
    def __init__(self, target: Target, connection: Connection, threads: Threads) -> None:
        self._target, self._timeline = target, target.timeline
        self._connection, self._threads = connection, threads
        self.features: set[bytes] = set()
        """Those that gdb has offered."""
        self.stays = False
        """The next resume only tells gdb where the replay is."""
        self.tracks_libraries = self.has_stale_libraries = False
        self._breakpoints: dict[tuple[int, int], list[bytes]] = {}
        self._watches: list[Watchpoint] = []
        self._stopping_signals = frozenset(_LINUX_SIGNALS)
        self._reported_signals: dict[int, int] = {}
        self._last_step: tuple[Request, Moment] | None = None
        """With where it began, for as long as gdb has not shown its outcome to the user."""

    def forget_traps(self) -> None:
        self._breakpoints.clear()
        self._watches.clear()

    def set_point(self, arguments: bytes, *, wanted: bool) -> bytes:
        place, _, conditions = arguments.partition(b";")
        kind, address, size = numbers(place, 3)
        if kind in _BREAK_WORDS:
            # It need not be mapped: gdb keeps some of a library's, from before it was loaded.
            self._breakpoints.pop((kind, address), None)
            if wanted and address < _USER_SPACE:
                self._breakpoints[kind, address] = list(map(unhex, _CONDITION.findall(conditions)))
        elif kind in _WATCH_KINDS:
            if not size or address + size > _USER_SPACE:
                raise Refusal
            watch = Watchpoint(address, size, _WATCH_KINDS[kind])
            self._watches = [each for each in self._watches if each != watch] + [watch] * wanted
        else:
            return b""
        return b"OK"

    def pass_signals(self, arguments: bytes) -> bytes:
        passed = {number(word) for word in arguments.split(b";") if word}
        self._stopping_signals = frozenset(
            each for each in _LINUX_SIGNALS if _signals.to_gdb(each) not in passed
        )
        return b"OK"

    def _traps(self) -> Traps:
        breakpoints: dict[int, Callable[[Stop], bool] | None] = {}
        for (_, address), conditions in self._breakpoints.items():
            is_simple = not conditions or address in breakpoints
            breakpoints[address] = None if is_simple else _any_holds(conditions)
        return Traps(breakpoints, tuple(self._watches), self._stopping_signals)

    def resume(self, actions: bytes) -> bytes:
        """Takes the actions of `vCont`."""
        stepping, within, named, is_invented = None, range(0), [], False
        for action in actions.split(b";"):
            parts = _ACTION.fullmatch(action)
            if parts is None:
                raise Refusal
            plain, signalling, signal, span, thread = parts.groups()
            named.append(self._threads.parse(thread) if thread else None)
            tid = named[-1] or self._threads.selected
            if signal and number(signal) not in (0, self._reported_signals.get(tid)):
                is_invented = True
            if stepping is None and (plain or signalling) not in (b"c", b"C"):
                stepping, within = tid, range(*numbers(span, 2)) if span else within
        if is_invented:
            return self._stand_still("a replay gets only the signals that the recording got")
        only = named[0] if len(named) == 1 else None
        return self._move(Request(False, stepping, only, within))

    def reverse(self, *, is_step: bool) -> bytes:
        """When gdb resumes all threads, it does not say which one it steps backwards.

        The guess is the one that it has looked at last, and the step is reported as a breakpoint.
        If that was another thread, gdb ignores the stop, asks whether the right one is alive
        (`correct_guess`), and steps again. If it accepts the stop, it lists the threads.
        """
        only = self._threads.resumed
        return self._move(
            Request(True, (only or self._threads.selected) if is_step else None, only)
        )

    def accept_stop(self) -> None:
        self._last_step = None

    def correct_guess(self, tid: int) -> None:
        if self._last_step and self._last_step[0].is_guess and self._last_step[0].stepping != tid:
            self._timeline.seek(self._last_step[1])
            self._threads.select(tid)
            self._last_step = None

    def _recover_skipped(self, request: Request) -> None:
        """gdb steps over a breakpoint with all threads held but one. If others have run in that
        step and gdb now continues, start again from before it, so that their hits are not lost."""
        if self._last_step and not request.stepping and not request.only:
            step, origin = self._last_step
            distance = abs(self._timeline.now.position - origin.position)
            if step.only and step.is_reverse == request.is_reverse and distance > 1:
                self._timeline.seek(origin)
        self._last_step = None

    def _stand_still(self, why: str) -> bytes:
        self._tell(why)
        return self.stop_reply(self._threads.selected, _signals.NONE)

    def _empty_step(self, tid: int) -> bytes:
        """gdb steps over a breakpoint with one thread, and aborts if any other reports a stop.

        The thread is said to be at address 0, where gdb finds no reason to stay.
        """
        self._threads.select(tid)
        return b"T%02x%02x:%s;thread:%s;" % (_signals.TRAP, _PC, b"00" * 8, self._threads.name(tid))

    def _tell(self, text: str) -> None:
        self._connection.show(f"pinball: {text}\n".encode())

    def _move(self, request: Request) -> bytes:
        self._recover_skipped(request)
        live = self._timeline.tids()
        if self.tracks_libraries and self.has_stale_libraries:
            # gdb reads the list anew, and resumes by itself.
            self.has_stale_libraries = False
            tid = request.only or request.stepping or self._threads.selected
            return self.stop_reply(tid, _signals.TRAP, b"library:;")
        if self.stays or any(tid and tid not in live for tid in (request.stepping, request.only)):
            if request.only and request.stepping:
                return self._empty_step(request.only)
            self.stays = False
            return self.stop_reply(request.only or self._timeline.tid, _signals.NONE)
        if request.stepping:
            self._last_step = request, self._timeline.now
        return self._reply_to(request, next(filter(None, self._arrivals(request))))

    def _arrivals(self, request: Request) -> Iterator[Arrival | None]:
        """None for each that gdb is not to hear of."""
        timeline, traps, tid = self._timeline, self._traps(), request.stepping
        if request.only and tid:
            traps = traps._replace(breakpoints={})
        while not self._connection.wants_stop():
            if tid is None:
                arrival = (timeline.reverse_continue if request.is_reverse else timeline.resume)(
                    traps
                )
            else:
                arrival = (timeline.reverse_step if request.is_reverse else timeline.step)(
                    tid, traps
                )
            yield arrival if self._is_wanted(request, arrival) else None
        yield Arrival("interrupt", timeline.tid)

    def _is_wanted(self, request: Request, arrival: Arrival) -> bool:
        if arrival.reason in ("breakpoint", "watchpoint", "signal"):
            return request.only in (None, arrival.tid)
        if arrival.reason == "step" and request.within and arrival.tid == request.stepping:
            pc = self._target.values(arrival.tid).general["rip"]
            return pc not in request.within or bool(self._breakpoint_kinds(pc))
        return True

    def _breakpoint_kinds(self, pc: int) -> list[int]:
        return [kind for kind in _BREAK_WORDS if (kind, pc) in self._breakpoints]

    def _reply_to(self, request: Request, arrival: Arrival) -> bytes:
        tid, live = arrival.tid, self._timeline.tids()
        if arrival.reason in ("begin", "end"):
            if arrival.reason == "end":
                self._tell(f"the recording ends here: {self._target.ending()}")
            return self.stop_reply(tid, _signals.TRAP, b"replaylog:%s;" % arrival.reason.encode())
        if request.only and request.only not in live and request.stepping:
            return self._empty_step(request.only)
        if arrival.reason == "interrupt":
            self._connection.is_interrupted = False
            return self.stop_reply(request.only or tid, _signals.INTERRUPT)
        if arrival.signal:
            self._reported_signals[tid] = _signals.to_gdb(arrival.signal.signal)
            return self.stop_reply(tid, self._reported_signals[tid])
        if arrival.reason == "step" and tid != request.stepping:
            self._tell(f"thread {request.stepping} has ended")
            return self.stop_reply(tid, _signals.NONE)
        return self.stop_reply(tid, _signals.TRAP, self._cause(request, arrival))

    def _cause(self, request: Request, arrival: Arrival) -> bytes:
        if watch := arrival.watchpoint:
            return b"%s:%x;" % (_WATCH_WORDS[watch.kind], max(arrival.address, watch.address))
        if request.is_guess and b"swbreak+" in self.features:
            return b"swbreak:;"
        if arrival.reason == "breakpoint":
            for kind in self._breakpoint_kinds(self._target.values(arrival.tid).general["rip"]):
                if _BREAK_WORDS[kind] + b"+" in self.features:
                    return _BREAK_WORDS[kind] + b":;"
        return b""

    def stop_reply(self, tid: int, signal: int, cause: bytes = b"") -> bytes:
        self._threads.select(tid)  # gdb assumes so
        general = self._target.values(self._threads.selected).general
        registers = b"".join(
            b"%02x:%s;" % (at, general[name].to_bytes(8, "little").hex().encode())
            for at, name in _EXPEDITED.items()
        )
        return b"T%02x%s%sthread:%s;" % (signal, cause, registers, self._threads.name(tid))
