"""The machine that runs the program on Unicorn. The twin of tracer/sandbox/apply.c."""

import zlib
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from pinballs import DamagedError, PinballError, records, steps
from replay._diagnosis import STOPS, wrong_address, wrong_output, wrong_registers, wrong_stop
from replay._emulator import _layout as at
from replay._emulator._accesses import Access
from replay._emulator._checking import checked_steps, senseless
from replay._emulator._layout import MASK, R11, RAX, RCX, RFLAGS, RIP, RSP
from replay._emulator._memory import Memory
from replay._emulator._numbering import Numbering
from replay._emulator._object import EmulatedObject
from replay._emulator._probing import Probing
from replay._emulator._refusals import explain, missing_state
from replay._emulator._runner import Ending, Runner
from replay._emulator._thread import INITIAL_VECTORS, Thread
from replay._emulator._workshop import Workshop
from replay._events import Registers
from replay._exchange import MAX_THREADS, VECTOR_COMPONENTS
from replay._machine import (
    Halt,
    Listener,
    MemoryChange,
    MemoryUse,
    Mismatch,
    Probes,
    Reason,
    ThreadState,
    Watch,
)
from replay._objects import MemoryObject
from replay._stream import Decoder

_BATCH_ITEMS, _BATCH_INSTRUCTIONS = 1 << 12, 1 << 24  # so that progress comes promptly

_Outcome = Halt | Mismatch | None


class _Work(NamedTuple):
    apply: Callable[..., _Outcome]
    """A method of the machine. Work that is not finished puts itself back."""
    arguments: tuple[Any, ...]


class EmulatedMachine:
    def __init__(self, workshop: Workshop, memory: Memory, program: Numbering, xcr0: int) -> None:
        self._workshop, self._memory, self.program, self._xcr0 = workshop, memory, program, xcr0
        self._runner = Runner(workshop, memory, program, xcr0)
        self._threads: dict[int, Thread] = {}
        self._thread, self._tid = Thread(workshop.processor), 0
        self._live: set[int] = set()  # once the queue has run
        self._queue: deque[_Work] = deque()
        self._instructions = 0
        self._probing = Probing(workshop.data, program)
        self.stops_at_syscalls = False

    def _add(self, apply: Callable[..., _Outcome], *arguments: object) -> None:
        self._queue.append(_Work(apply, arguments))

    def _put_back(self, apply: Callable[..., _Outcome], *arguments: object) -> None:
        self._queue.appendleft(_Work(apply, arguments))

    def add_thread(self, tid: int, creator: int | None) -> None:
        if len(self._live) >= MAX_THREADS:
            raise PinballError(
                f"a replay is limited to {MAX_THREADS:,} threads at once in a process"
            )
        if creator is None:
            self._threads[tid], self._tid = self._thread, tid
        elif creator in self._live:
            self._add(EmulatedMachine._copy_thread, creator, tid)
        else:
            raise KeyError(creator)
        self._live.add(tid)

    def remove_thread(self, tid: int) -> None:
        self._live.remove(tid)
        if self._queue:
            self._add(EmulatedMachine._forget_thread, tid)
        else:
            self._forget_thread(tid)

    def add_steps(self, record: records.Steps, position: int) -> None:
        if record.tid not in self._live:
            raise KeyError(record.tid)
        self._add(EmulatedMachine._switch, record.tid, position)
        try:
            for step in checked_steps(record.steps):
                self._add(_APPLIERS[type(step)], *step)
        except DamagedError:
            self._add(EmulatedMachine._expect, None)
        self._add(EmulatedMachine._expect, position + record.instructions)
        self._instructions += record.instructions

    def add_change(self, change: MemoryChange, backing: MemoryObject | None) -> None:
        self._add(EmulatedMachine._change, change, backing)

    @property
    def is_full(self) -> bool:
        return len(self._queue) >= _BATCH_ITEMS or self._instructions >= _BATCH_INSTRUCTIONS

    def run(self, listener: Listener, pause: int | None = None) -> _Outcome:
        if self._queue:
            listener.meanwhile()
        self._listener, self._pause = listener, pause
        try:
            while self._queue:
                apply, arguments = self._queue.popleft()
                if outcome := apply(self, *arguments):
                    return outcome
        finally:
            del self._listener  # it refers to the machine
        self._instructions = 0
        return None

    def _copy_thread(self, creator: int, tid: int) -> None:
        self._threads[tid] = self._threads[creator].copy()

    def _forget_thread(self, tid: int) -> None:
        del self._threads[tid]

    def _switch(self, tid: int, position: int) -> None:
        self._thread, self._tid, self._runner.position = self._threads[tid], tid, position

    def _expect(self, position: int | None) -> None:
        if position != self._runner.position:
            raise senseless()

    def _change(self, change: MemoryChange, backing: EmulatedObject | None) -> None:
        self._memory.change(change, backing)

    def _halt(self, *reasons: Reason, pc: int = 0, reach: range = range(0)) -> Halt:
        top = self.read(self._thread.of[RSP], 8) or b""
        return Halt(reasons, self._runner.position, pc, reach, int.from_bytes(top, "little"))

    def _mismatch(self, expected: str, found: str) -> Mismatch:
        registers = self.registers()._asdict()
        return Mismatch(self._tid, self._runner.position, expected, found, registers)

    def _start_run(self, count: int, stop: int, checksum: int | None) -> _Outcome:
        return self._run(self._runner.position + count, stop, checksum)

    def _run(self, target: int, stop: int, checksum: int | None) -> _Outcome:
        """Takes it as far as there is room for rows."""
        runner, start, pause = self._runner, self._runner.position, self._pause
        end = target + (stop == steps.Stop.FAULT)  # the instruction that faults must be tried
        limit = min(end, start + (at.ROWS if runner.style.rows else at.LONGEST_RUN))
        limit = pause if pause is not None and start <= pause < limit else limit
        ending = runner.run(self._thread, limit)
        outcome: _Outcome = None
        if ending is Ending.PROBE or (ending is Ending.COUNT and limit < end):
            self._put_back(EmulatedMachine._run, target, stop, checksum)
            if ending is Ending.PROBE:
                outcome = self._halt(*runner.hits, reach=runner.reach)
            elif limit == pause:
                outcome = self._halt(Reason.PAUSE)
        else:
            outcome = self._end_run(ending, target, stop, checksum)
        if isinstance(outcome, Mismatch):
            return outcome
        if rows := self._probing.take(start, runner.position, limit, runner.stepped):
            self._listener.ran(rows)
        return outcome

    def _end_run(self, ending: Ending, target: int, stop: int, checksum: int | None) -> _Outcome:
        runner, thread, item = self._runner, self._thread, self._runner.item
        retires = ending in (Ending.SYSCALL, Ending.INPUT)
        if ending in (Ending.INEXACT, Ending.LACKING) and item:
            return self._mismatch("", "")._replace(refusal=explain(item, ending is Ending.INEXACT))
        if ending.value != stop or runner.position + retires != target:
            found = STOPS[ending.value]
            return self._mismatch(*wrong_stop(stop, target, found, runner.position))
        after = list(thread.of)
        if retires and item:
            after[RIP] = item.end
        if ending is Ending.SYSCALL:
            after[RCX], after[R11] = after[RIP], after[RFLAGS] & ~at.ARITHMETIC_FLAGS
        if checksum is not None and (total := steps.checksum(after)) != checksum:
            return self._mismatch(*wrong_registers(checksum, total))
        if not (retires and item):
            return None
        runner.retire(item)
        thread.of[RCX], thread.of[R11] = after[RCX], after[R11]
        is_wanted = ending is Ending.SYSCALL and self.stops_at_syscalls
        return self._halt(Reason.SYSCALL_ENTRY, pc=item.pc) if is_wanted else None

    def _set_registers(self, values: dict[int, int]) -> None:
        for number, value in values.items():
            self._thread.set(number, value & MASK)

    def _write(self, address: int, data: bytes, is_announced: bool = False) -> _Outcome:
        runner = self._runner
        reach = runner.style.writes and runner.traps.reach([Access(address, len(data), True)])
        if reach and not is_announced:
            self._put_back(EmulatedMachine._write, address, data, True)
            return self._halt(Reason.BEFORE_WRITE, reach=reach)
        if not self._memory.write(address, data):
            return self._mismatch(*wrong_address(address))
        return self._halt(Reason.AFTER_WRITE, reach=reach) if reach else None

    def _set_vectors(self, components: dict[int, bytes]) -> None:
        if not components.keys() <= VECTOR_COMPONENTS.keys():
            raise senseless()
        if any(number and any(data) for number, data in components.items()):
            raise missing_state()
        if not self._thread.set_vectors(components.get(0, INITIAL_VECTORS)):
            raise senseless()

    def _set_result(self, _: int, value: int) -> _Outcome:
        self._thread.of[RAX] = value & MASK
        return self._halt(Reason.SYSCALL_EXIT) if self.stops_at_syscalls else None

    def _print(self, stream: int, address: int, size: int, checksum: int) -> _Outcome:
        data = self.read(address, size)
        if data is None:
            return self._mismatch(*wrong_address(address))
        if zlib.crc32(data) != checksum:
            return self._mismatch(*wrong_output(address, size, checksum, zlib.crc32(data)))
        self._listener.printed(stream, data)
        return None

    def _twin(self) -> Self:
        twin = type(self)(self._workshop, self._memory.copy(), self.program, self._xcr0)
        twin._runner.position = self._runner.position
        return twin

    def fork(self, creator: int, tid: int) -> Self:
        thread, child = self._threads[creator].copy(), self._twin()
        child._thread = thread
        child.add_thread(tid, None)
        return child

    def copy(self) -> Self:
        twin = self._twin()
        twin._threads = {tid: thread.copy() for tid, thread in self._threads.items()}
        twin._thread = twin._threads.get(self._tid) or self._thread.copy()
        twin._tid, twin._live, twin._queue = self._tid, self._live.copy(), self._queue.copy()
        return twin

    def memory_use(self) -> MemoryUse:
        return self._memory.use()

    def set_probes(self, probes: Probes, decoder: Decoder | None) -> None:
        self._probing = Probing(self._workshop.data, self.program, probes.kinds, decoder)
        self._runner.style = self._probing.style
        self._runner.traps.breakpoints = frozenset(probes.breakpoints)

    def set_watches(self, watches: Sequence[Watch]) -> None:
        self._runner.traps.set_watches(watches)

    def set_function_starts(self, starts: NDArray[Any]) -> None:
        """All jumps are noted."""

    def watch_return(self, rsp: int, wanted: bool) -> None:
        self._runner.traps.watch_return(rsp, wanted)

    def take_counts(self) -> NDArray[Any]:
        return self._probing.counters.take()

    def registers(self) -> Registers:
        return Registers._make(self._thread.registers())

    def thread_state(self, tid: int) -> ThreadState:
        thread = self._threads[tid]
        vectors = {number: bytes(size) for number, size in VECTOR_COMPONENTS.items()}
        return ThreadState(thread.registers(), vectors | {0: thread.vectors()})

    def read(self, address: int, size: int) -> bytes | None:
        return self._memory.read(address, size)

    def close(self) -> None:
        self._memory.close()
        self._queue.clear()


_APPLIERS: dict[type, Callable[..., _Outcome]] = {
    steps.Run: EmulatedMachine._start_run,
    steps.Registers: EmulatedMachine._set_registers,
    steps.Write: EmulatedMachine._write,
    steps.VectorState: EmulatedMachine._set_vectors,
    steps.Result: EmulatedMachine._set_result,
    steps.Print: EmulatedMachine._print,
}
