"""A timeline that can also run plugins over a stretch, and list the instructions before a place."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from iced_x86 import Decoder, Instruction, Mnemonic

from pinballs import records
from replay._batches import InstructionBatch, MemoryBatch
from replay._events import Stop
from replay._plugin import Plugin, Scope
from replay.debug._explain._stacks import Place, stack_of
from replay.debug._timeline import Moment, Timeline, Traps, Watchpoint

_FIRST_WINDOW, _LARGEST_WINDOW, _MOST_TRACED = 20_000, 100_000, 2_000_000


class Step(NamedTuple):
    position: int
    tid: int
    instruction: Instruction


class Access(NamedTuple):
    position: int
    address: int
    size: int
    is_write: bool


class Write(NamedTuple):
    position: int
    tid: int
    by_kernel: bool


class _Window(Plugin):
    """All that the threads did between two positions."""

    def __init__(self, pid: int, start: int, end: int) -> None:
        self.scope = Scope(process=pid, start=start, length=end - start)
        self.start, self.end = start, end
        self.tids: list[int] = []
        self.instructions: list[Instruction] = []
        self.accesses: list[tuple[int, int, int, bool]] = []
        self._decoded: dict[int, Instruction] = {}

    def on_instructions(self, batch: InstructionBatch) -> None:
        numbers = batch.instruction.tolist()
        for number in set(numbers) - self._decoded.keys():
            pc, code = batch.code[number]
            self._decoded[number] = Decoder(64, code, ip=pc).decode()
        self.tids += [batch.tid] * len(batch)
        self.instructions += map(self._decoded.__getitem__, numbers)

    def on_memory(self, batch: MemoryBatch) -> None:
        self.accesses += zip(*(getattr(batch, c).tolist() for c in Access._fields), strict=True)


class History(Timeline):
    _window: _Window | None = None
    _traced = 0

    def moment_of(self, position: int, signal: records.Signal) -> Moment:
        moments = self.itinerary.signals_between(Moment(position, 0), Moment(position))
        return next((m for m in moments if self.itinerary.signals[m] == signal), self.end)

    def before(self, position: int, tid: int | None = None) -> Stop:
        """A thread, by default the one that runs the instruction at the position."""
        self.seek(min(Moment(position), self.end))
        return self.thread(tid or self.tid)

    def stack_before(self, position: int, tid: int | None = None) -> list[Place]:
        return stack_of(self.before(position, tid))

    def read_int(self, address: int, size: int = 8) -> int | None:
        data = self.read(address, size) if 0 < address < 2**63 else None
        return None if data is None else int.from_bytes(data, "little")

    def _window_with(self, position: int) -> _Window:
        old = self._window
        if old and old.start <= position < old.end:
            return old
        goes_on = old and position == old.start - 1
        size = min(5 * (old.end - old.start), _LARGEST_WINDOW) if old and goes_on else _FIRST_WINDOW
        start = max(position + 1 - size, self.begin.position)
        window = self._window = _Window(self.pid, start, position + 1)
        self.observe([window], start, min(self.itinerary.after(Moment(position)), self.end))
        window.end = start + len(window.tids)  # the very last instruction cannot be run
        self._traced += size
        return window

    def steps_before(self, position: int, tid: int) -> Iterator[Step]:
        """A thread's instructions, backwards, until an allowance for the whole history is spent."""
        while self._traced < _MOST_TRACED:
            own = self.itinerary.previous_of_thread(tid, Moment(position, 0))
            if own is None or (last := min(own.position, position - 1)) < self.begin.position:
                return
            window = self._window_with(last)
            for index in range(min(last, window.end - 1) - window.start, -1, -1):
                if window.tids[index] == tid:
                    yield Step(window.start + index, tid, window.instructions[index])
            position = window.start

    def step_at(self, position: int) -> Step | None:
        window = self._window_with(position)
        index = position - window.start
        if position >= window.end:
            return None
        return Step(position, window.tids[index], window.instructions[index])

    def accesses_at(self, position: int) -> list[Access]:
        rows = self._window_with(position).accesses
        first, end = bisect_left(rows, (position,)), bisect_right(rows, (position + 1,))
        return list(map(Access._make, rows[first:end]))

    def _write_in_window(self, address: int, size: int, position: int) -> Write | None:
        """Saves a search for what was pushed a moment ago. The kernel's writes have no rows."""
        window = self._window
        if window is None or not window.start < position <= window.end:
            return None
        rows = window.accesses
        for index in range(bisect_left(rows, (position,)) - 1, -1, -1):
            at, start, length, is_write = rows[index]
            if is_write and start < address + size and address < start + length:
                since = window.instructions[at - window.start : position - window.start]
                if any(each.mnemonic == Mnemonic.SYSCALL for each in set(since)):
                    break
                return Write(at, window.tids[at - window.start], False)
        return None

    def last_write(self, address: int, size: int, position: int) -> Write | None:
        if write := self._write_in_window(address, size, position):
            return write
        self.seek(min(Moment(position), self.end))
        traps = Traps(watches=[Watchpoint(address, size)], signals=frozenset())
        arrival = self.reverse_continue(traps)
        if arrival.reason != "watchpoint":
            return None
        is_call = self.read(self.thread(arrival.tid).registers.rip, 2) == b"\x0f\x05"
        return Write(self.now.position, arrival.tid, is_call or self.signal is not None)

    def last_run_of(self, pcs: Sequence[int], tid: int, position: int) -> int | None:
        """When the thread last ran one of the instructions."""
        if not pcs:
            return None
        self.seek(Moment(position))
        traps = Traps(dict.fromkeys(pcs, lambda stop: stop.tid == tid), signals=frozenset())
        return self.now.position if self.reverse_continue(traps).reason == "breakpoint" else None

    def written_values(self, write: Write, address: int, size: int) -> list[int | None]:
        """Before and after."""
        self.before(write.position)
        old = self.read_int(address, size)
        # A call that blocks writes when its thread next runs.
        after = self.itinerary.next_of_thread(write.tid, Moment(write.position + 1, 0))
        self.seek(after if write.by_kernel and after else min(Moment(write.position + 1), self.end))
        return [old, self.read_int(address, size)]
