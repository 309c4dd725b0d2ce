"""Time travel in one process of a pinball.

    with Timeline(path, pid) as timeline:
        timeline.seek(timeline.end)
        arrival = timeline.reverse_continue(Traps(watches=[Watchpoint(address, 8)]))
        timeline.thread(arrival.tid).backtrace()

A replay only runs forwards. Going back restores a checkpoint and runs from there.
"""

import os
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

from pinballs import Reader, records
from replay._engine import Engine
from replay._errors import UsageError
from replay._events import Stop
from replay._images import Symbols
from replay._machine import ThreadState
from replay._plugin import Plugin
from replay._runner import discard_output
from replay._startup import StartupReader
from replay.debug._checkpoints import DEFAULT_MEMORY, Checkpoints
from replay.debug._itinerary import READY, Itinerary, Moment
from replay.debug._pilot import Hit, Pilot, Traps, Watchpoint

__all__ = ["Arrival", "Moment", "Timeline", "Traps", "Watchpoint"]

_NO_TRAPS = Traps()
_MEASURABLE_SECONDS, _LEAST_SPEED = 0.01, 1e4
_FIRST_WINDOW, _WINDOW_GROWTH = 20_000, 8


class Arrival(NamedTuple):
    """Why a move has ended."""

    reason: Literal["breakpoint", "watchpoint", "signal", "step", "interrupt", "begin", "end"]
    tid: int
    watchpoint: Watchpoint | None = None
    address: int = 0
    """The first byte of the watchpoint that was accessed."""
    signal: records.Signal | None = None
    """It has not yet been delivered."""


class Timeline:
    """It always stands at a moment, and starts at `begin`. Moves stop at either end."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        pid: int,
        *,
        position: int | None = None,
        memory: int = DEFAULT_MEMORY,
        debug_folders: Sequence[str] = (),
        echo: Callable[[int, bytes], None] = discard_output,
        is_interrupted: Callable[[], bool] = lambda: False,
    ) -> None:
        """If the process has several programs, it is the one at `position`, or else the last.

        `memory` caps the bytes of checkpoints. `echo` gets the process's output once, when it is
        first passed. `is_interrupted` is asked several times a second during `resume`, `step` and
        their reverses.
        """
        self.pid = pid
        self.progress: Callable[[int, int], None] | None = None
        """Called by `observe` with the position and the end, where it has not been before."""
        self._echo, self._is_interrupted = echo, is_interrupted
        startup = StartupReader()
        self._pilot = Pilot(pid)
        self._engine = Engine(
            path,
            [startup, self._pilot],
            process=pid,
            shows_all=True,
            echo=self._echo_once,
            debug_folders=debug_folders,
        )
        self._checkpoints: Checkpoints | None = None
        try:
            with Reader(path) as reader:
                self.itinerary = itinerary = Itinerary(reader, pid, position)
            self.begin, self.end = itinerary.begin, itinerary.end
            self.now = self._furthest = self.begin
            self._is_repeating = False
            self._pilot.travel_to_begin(self._engine, self.begin)
            startup.stop()
            self.auxv = startup.auxv.get(pid, itinerary.first_auxv)
            """The auxiliary vector that the program was started with."""
            self._checkpoints = Checkpoints(self._engine, itinerary.changing_objects, memory)
            self._checkpoints.add(self.begin)
        except BaseException:
            self.close()
            raise
        self.xcr0 = itinerary.xcr0
        self._last = Arrival("begin", self.tid)
        self._speed = 1e9  # instructions a second

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.close()
        self._engine.close()

    def _echo_once(self, stream: int, data: bytes) -> None:
        if not self._is_repeating:
            self._echo(stream, data)

    # The state at `now`.

    @property
    def tid(self) -> int:
        """The thread that is about to run, or to get a signal."""
        return self.itinerary.thread_at(self.now)

    @property
    def signal(self) -> records.Signal | None:
        """That is about to be delivered."""
        return self.itinerary.signals.get(self.now)

    @property
    def program(self) -> str:
        return self._engine.process(self.pid).program

    @property
    def symbols(self) -> Symbols:
        return self._engine.process(self.pid).space.symbols

    def tids(self) -> list[int]:
        """The live threads, oldest first."""
        return list(self._engine.process(self.pid).threads)

    def thread(self, tid: int) -> Stop:
        """With its registers and `backtrace`. It can be used until the next move."""
        return self._engine.stop_of(self.pid, tid)

    def thread_state(self, tid: int) -> ThreadState:
        """With all vector registers."""
        return self._engine.process(self.pid).space.machine.thread_state(tid)

    def read(self, address: int, size: int) -> bytes | None:
        return self._engine.process(self.pid).space.machine.read(address, size)

    def checkpoints(self) -> tuple[list[int], int]:
        """Their positions, and the bytes that they take."""
        assert self._checkpoints
        return [moment.position for moment in self._checkpoints.moments], self._checkpoints.memory()

    # Moves.

    def moment_at(self, position: int) -> Moment:
        """The first at a position."""
        if not self.begin.position <= position <= self.end.position:
            raise UsageError(
                f"position {position:,} is outside this program,"
                f" which runs from {self.begin.position:,} to {self.end.position:,}"
            )
        return self.itinerary.first_from(Moment(position, 0))

    def seek(self, moment: Moment) -> None:
        """Past any traps and signals."""
        self._seek(moment)
        self._last = Arrival("step", self.tid)

    def observe(self, plugins: Sequence[Plugin], start: int, end: Moment) -> None:
        """The plugins see the run from `start`, or earlier, and it then stands at `end`."""
        self._restore(Moment(start, 0), plugins)
        self._run(end, _NO_TRAPS, self._show_progress)

    def _show_progress(self) -> bool:
        if self.progress and self.now == self._furthest:
            self.progress(self.now.position, self.end.position)
        return False

    def _restore(self, latest: Moment, plugins: Sequence[Plugin]) -> None:
        assert self._checkpoints
        self.now = self._checkpoints.latest_until(latest) or self.begin
        self._pilot = Pilot(self.pid)
        self._checkpoints.restore(self.now, [*plugins, self._pilot])

    def resume(self, traps: Traps) -> Arrival:
        """Stops before a breakpoint's instruction, after a watched access, and before a signal."""
        return self._forward(self.end, traps, "end", None)

    def step(self, tid: int, traps: Traps) -> Arrival:
        """Until the thread has run one instruction, or entered a handler. Others may run first."""
        own = self.itinerary.next_of_thread(tid, self.now)
        if own is None or own == self.end:
            return self._forward(self.end, traps, "end", tid)
        return self._forward(self.itinerary.after(own), traps, "step", tid)

    def reverse_continue(self, traps: Traps) -> Arrival:
        """Stops before a breakpoint's instruction, before a watched access, and before a signal."""
        return self._backward(self.begin, traps, "begin", None)

    def reverse_step(self, tid: int, traps: Traps) -> Arrival:
        own = self.itinerary.previous_of_thread(tid, self.now)
        if own is None:
            return self._arrive(Arrival("begin", tid))
        return self._backward(own, Traps(watches=traps.watches, signals=frozenset()), "step", tid)

    def _arrive(self, arrival: Arrival) -> Arrival:
        self._last = arrival if arrival.tid in self.tids() else arrival._replace(tid=self.tid)
        return self._last

    def _signal_arrival(self, traps: Traps, moment: Moment) -> Arrival | None:
        signal = self.itinerary.signals.get(moment)
        if signal and (traps.signals is None or signal.signal in traps.signals):
            return Arrival("signal", signal.tid, signal=signal)
        return None

    def _forward(
        self, target: Moment, traps: Traps, reason: Literal["step", "end"], stepping: int | None
    ) -> Arrival:
        origin, last = self.now, self._last

        def is_news(hit: Hit) -> bool:
            if hit.watchpoint or (origin.order != READY and hit.tid != stepping):
                return True
            return hit.tid != stepping and (hit.position, hit.tid) != (origin.position, last.tid)

        def should_stop() -> bool:
            return any(map(is_news, self._pilot.hits)) or bool(
                self._signal_arrival(traps, self.now)
            )

        # A breakpoint or a watchpoint that was hit here has kept the signal from being told.
        if last.reason in ("breakpoint", "watchpoint") and (
            arrival := self._signal_arrival(traps, origin)
        ):
            return self._arrive(arrival)
        is_whole = self._run(target, traps, lambda: should_stop() or self._is_interrupted())
        if hit := next(filter(is_news, self._pilot.hits), None):
            return self._arrive(_arrival_of(hit))
        if self.now > origin and (arrival := self._signal_arrival(traps, self.now)):
            return self._arrive(arrival)
        return self._arrive(Arrival(reason if is_whole else "interrupt", stepping or self.tid))

    def _backward(
        self, target: Moment, traps: Traps, reason: Literal["step", "begin"], stepping: int | None
    ) -> Arrival:
        assert self._checkpoints
        found = (
            (moment, arrival)
            for moment in reversed(self.itinerary.signals_between(target, self.now))
            if (arrival := self._signal_arrival(traps, moment))
        )
        target, arrival = next(found, (target, None))
        # Windows grow, so that a trap that is hit all the time is not hit a million times here.
        limit, window = self.now, _FIRST_WINDOW
        while limit > target and (traps.breakpoints or traps.watches):
            earlier = self._checkpoints.latest_until(Moment(limit.position - 1)) or self.begin
            start = max(Moment(limit.position - window), earlier, target)
            hit = self._last_hit(start, limit, traps)
            if self.now < limit:
                self._seek(limit)
                return self._arrive(Arrival("interrupt", self.tid))
            if hit:
                self._seek(hit[0])
                return self._arrive(hit[1])
            limit, window = start, window * _WINDOW_GROWTH
            if limit > target and self._is_interrupted():
                self._seek(limit)
                return self._arrive(Arrival("interrupt", self.tid))
        self._seek(target)
        return self._arrive(arrival or Arrival(reason, stepping or self.tid))

    def _last_hit(
        self, start: Moment, limit: Moment, traps: Traps
    ) -> tuple[Moment, Arrival] | None:
        """Leaves the timeline at `limit`, unless it is interrupted."""
        self._seek(start, is_fresh=True)
        found = None

        def take_hits() -> bool:
            nonlocal found
            for hit in self._pilot.hits:
                moment = self._moment_before(hit)
                found = (moment, _arrival_of(hit)) if moment and moment < limit else found
            self._pilot.hits.clear()
            return self.now < limit and self._is_interrupted()

        self._run(limit, traps, take_hits, stops_at_hits=False)
        return found

    def _moment_before(self, hit: Hit) -> Moment | None:
        here = self.itinerary.first_from(Moment(hit.position, hit.signals_passed))
        if hit.by_kernel:
            return self.itinerary.previous_of_thread(hit.tid, here)
        return here

    def _seek(self, target: Moment, *, is_fresh: bool = False) -> None:
        """`is_fresh` makes sure that a breakpoint at the target is yet to be hit."""
        assert self._checkpoints
        nearest = self._checkpoints.latest_until(target) or self.begin
        if target < self.now or nearest > self.now or (is_fresh and target == self.now):
            self._restore(target, ())
        self._run(target, _NO_TRAPS, lambda: False)

    def _run(
        self,
        target: Moment,
        traps: Traps,
        should_stop: Callable[[], bool],
        *,
        stops_at_hits: bool = True,
    ) -> bool:
        """Goes forwards in legs, with checkpoints between. Returns whether it got there."""
        assert self._checkpoints
        self._pilot.set_traps(traps, stops_at_hits)
        while self.now < target:
            goal = self._checkpoints.next_leg(self.now, target, self._speed)
            self._is_repeating = self.now < self._furthest
            if self._is_repeating:
                goal = min(goal, self._furthest)
            started, origin = time.monotonic(), self.now
            self.now = self._pilot.travel(self._engine, self.itinerary, self.now, goal)
            self._furthest = max(self._furthest, self.now)
            self._note_speed(self.now.position - origin.position, time.monotonic() - started)
            if self.now == goal and goal.order == READY:
                self._checkpoints.offer(self.now, target, self._speed)
            if should_stop():
                break
        return self.now >= target

    def _note_speed(self, instructions: int, seconds: float) -> None:
        """A short leg is mostly overhead, so it can only show that the replay is faster."""
        rate = instructions / max(seconds, 1e-6)
        if seconds > _MEASURABLE_SECONDS or rate > self._speed:
            self._speed = max(min(rate, self._speed * 4), _LEAST_SPEED)


def _arrival_of(hit: Hit) -> Arrival:
    return Arrival(
        "watchpoint" if hit.watchpoint else "breakpoint", hit.tid, hit.watchpoint, hit.address
    )
