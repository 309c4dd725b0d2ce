"""The machine that runs the program on the processor itself, in a sandbox."""

import contextlib
import io
import os
import weakref
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import msgpack

from pinballs import DamagedError, PinballError, records, steps
from replay import _exchange
from replay._diagnosis import STOPS, wrong_address, wrong_output, wrong_registers, wrong_stop
from replay._exchange import Command, Hit, Operation, Option, Reply, Status
from replay._machine import (
    Halt,
    Listener,
    MemoryChange,
    MemoryUse,
    Mismatch,
    Probe,
    Probes,
    Reason,
    ThreadState,
    Watch,
)
from replay._objects import MemoryObject
from replay._registers import Registers
from replay._sandbox import Sandbox
from replay._text import signal_name

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from replay._guide import Guide
    from replay._stream import Decoder

_BATCH_BYTES = 1 << 20
_BATCH_INSTRUCTIONS = 1 << 28  # so that output and progress come promptly
_MAX_POSITION = 1 << 56
_OVERRUN = 1 << 17  # a run that diverges can pass its end: twice OVERRUN in tracer/sandbox/apply.c
_SHORT_INSTRUCTIONS = 1 << 22
_START_OF_PRINT = steps.encode([steps.Print(1, 0, 0, 0)])[:2]

_OPERATIONS = {
    records.Unmap: Operation.UNMAP,
    records.Protect: Operation.PROTECT,
    records.Move: Operation.MOVE,
    records.Discard: Operation.DISCARD,
}
_STATUS_REASONS = {
    Status.PAUSED: Reason.PAUSE,
    Status.BEFORE_WRITE: Reason.BEFORE_WRITE,
    Status.AFTER_WRITE: Reason.AFTER_WRITE,
    Status.SYSCALL_ENTRY: Reason.SYSCALL_ENTRY,
    Status.SYSCALL_EXIT: Reason.SYSCALL_EXIT,
}
_HIT_REASONS = {
    Hit.EXHAUSTED: Reason.OUT_OF_PIECES,
    Hit.BREAKPOINT: Reason.BREAKPOINT,
    Hit.RETURN: Reason.RETURN,
    Hit.CALL: Reason.CALL,
    Hit.REACH: Reason.BEFORE_ACCESS,
    Hit.REACHED: Reason.AFTER_ACCESS,
}


@lru_cache
def _reasons(status: int, hits: int) -> tuple[Reason, ...]:
    return (
        *(reason for key, reason in _STATUS_REASONS.items() if key == status),
        *(reason for hit, reason in _HIT_REASONS.items() if hit & hits),
    )


class Undertaker:
    """Reaps killed sandboxes later, for tearing down a large one takes a while."""

    def __init__(self) -> None:
        self._pids: list[int] = []

    def add(self, pid: int) -> None:
        if pid:
            self._pids.append(pid)
        if len(self._pids) > 16:
            self.reap(keep=8)

    def reap(self, keep: int = 0) -> None:
        while len(self._pids) > keep:
            pid = self._pids.pop(0)
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(pid, 0)[0] != pid:  # a negative one is a whole group
                    pass


class NativeMachine:
    def __init__(self, undertaker: Undertaker) -> None:
        self._undertaker = undertaker
        self._sandbox = Sandbox()
        self._slots: dict[int, int] = {}
        self._free_slots: list[int] = []
        self._started = self._is_loaded = self._is_going = False
        self._last_tid = 0
        self.stops_at_syscalls = self._must_restart = False
        self._probes = Probes()
        self._decoder: Decoder | None = None
        self._stream = self._xcr0 = 0
        self._guide: Guide | None = None
        self._clear()

    def start(self, record: records.Exec, xcr0: int) -> None:
        base, size = record.hole_address, _exchange.RUNTIME_SIZE
        if record.hole_size < size or base % 4096 or not 0 < base <= 2**31 - size or xcr0 >> 32:
            raise DamagedError("it leaves no room for the code cache")
        self._xcr0 = xcr0
        self._sandbox.spawn(base, xcr0)

    def follow(self, guide: "Guide") -> tuple[int, int]:
        """The guide gets all notes from now on. Returns the exchange's descriptor, and xcr0."""
        self._guide = guide
        return self._sandbox.memory_file, self._xcr0

    def _clear(self) -> None:
        self._pieces: list[bytes] = []
        self._size = self._instructions = 0
        self._may_print = False
        self._descriptors: list[int] = []
        self._marks: list[tuple[int, int]] = []  # where each thread's steps begin
        self._positions = range(0)  # that the queued steps can yet reach

    def _queue(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._size += len(piece)
        if self._size > _exchange.INPUT_SIZE:
            raise DamagedError("a record is larger than the limit")

    def _queue_operation(self, operation: Operation, *fields: int | None) -> None:
        self._queue(msgpack.packb((int(operation), *fields)))

    def add_thread(self, tid: int, creator: int | None) -> None:
        slot = self._free_slots.pop() if self._free_slots else len(self._slots)
        if slot >= _exchange.MAX_THREADS:
            raise PinballError(f"a replay is limited to {slot:,} threads at once in a process")
        if creator is not None:
            self._queue_operation(Operation.COPY_THREAD, self._slots[creator], slot)
        self._slots[tid] = slot

    def remove_thread(self, tid: int) -> None:
        self._free_slots.append(self._slots.pop(tid))

    def add_steps(self, record: records.Steps, position: int) -> None:
        end = position + record.instructions
        if end > _MAX_POSITION:
            raise DamagedError("a process runs more instructions than the limit")
        self._positions = range(self._positions.start if self._marks else position, end + _OVERRUN)
        self._marks.append((self._size, record.tid))
        self._queue_operation(Operation.SWITCH, self._slots[record.tid], position)
        self._queue(record.steps)
        self._may_print = self._may_print or _START_OF_PRINT in record.steps
        self._queue_operation(Operation.EXPECT, end)
        self._instructions += record.instructions

    def add_change(self, change: MemoryChange, backing: MemoryObject | None) -> None:
        if not isinstance(change, records.Map):
            self._queue_operation(_OPERATIONS[type(change)], *change[1:])
            return
        if backing and backing.descriptor not in self._descriptors:
            self._descriptors.append(backing.descriptor)
        number = self._descriptors.index(backing.descriptor) if backing else None
        self._queue_operation(
            Operation.MAP, change.address, change.size, change.access, number, change.offset
        )

    @property
    def is_full(self) -> bool:
        return (
            self._size >= _BATCH_BYTES
            or self._instructions >= _BATCH_INSTRUCTIONS
            or len(self._descriptors) == _exchange.MAX_DESCRIPTORS
        )

    def _resume(self, pause: int | None) -> None:
        self._stream ^= 1
        options = (
            self.stops_at_syscalls * Option.STOP_AT_SYSCALLS
            + self._must_restart * Option.RESTART_PROBES
            + self._stream * Option.SECOND_STREAM
        )
        self._must_restart = False
        limit = _exchange.NEVER if pause is None else pause
        if not (self._started and self._is_loaded):
            self._sandbox.load(self._pieces)
            self._is_loaded = True
        if self._started:
            self._sandbox.send(Command.CONTINUE, pause=limit, options=options)
            return
        self._sandbox.send(
            Command.APPLY, self._size, pause=limit, options=options, descriptors=self._descriptors
        )

    @property
    def can_wait(self) -> bool:
        """Whether the queue is short, and surely prints nothing."""
        is_short = self._size < _BATCH_BYTES // 4 and self._instructions < _SHORT_INSTRUCTIONS
        return is_short and not self._may_print and not self.is_full

    def set_going(self) -> None:
        """Starts on the queue. Nothing but `run` may follow, which waits for it."""
        if self._pieces:
            self._resume(None)
            self._is_going = True

    def run(self, listener: Listener, pause: int | None = None) -> Halt | Mismatch | None:
        is_running, self._is_going = self._is_going, False
        while self._pieces:
            if not is_running:
                self._resume(pause)
                listener.meanwhile()
            reply, stream = self._sandbox.receive(is_soon=self._started), self._stream
            self._started = reply.status != Status.DONE
            self._note_thread(reply.step_offset if self._started else self._size)
            if reply.output_size:
                for number, data in self._sandbox.printed(reply):
                    listener.printed(number, data)
            if reply.status >= Status.MALFORMED:
                return self._mismatch(reply)
            passed = self._advance(reply) if self._started or reply.stream_words else range(0)
            # Counters would move while a plugin that ends the replay has them read.
            is_full = reply.status == Status.PROBE and reply.detail == Hit.FULL
            is_running = is_full and not self._probes.kinds & Probe.COUNTS.value
            if is_running:
                self._resume(pause)
            is_new = reply.status == Status.PROBE and reply.detail == Hit.NEW_CODE
            offset = _exchange.STREAMS_OFFSET + stream * 8 * _exchange.STREAM_WORDS
            count = min(reply.stream_words, _exchange.STREAM_WORDS)
            if self._guide and (count or is_new):
                pc = self.registers().rip if is_new else None
                self._guide.noted(offset, count, reply.position, pc)
            elif count:
                self._read_stream(offset, count, passed, listener)
            if reply.status == Status.DONE:
                self._clear()
            elif not (is_full or is_new) and reply.status != Status.OUTPUT_FULL:
                reasons = _reasons(
                    reply.status, reply.detail if reply.status == Status.PROBE else 0
                )
                reach = range(reply.reach_start, reply.reach_end)
                return Halt(reasons, reply.position, reply.detail, reach, reply.top_of_stack)
        return None

    def _advance(self, reply: Reply) -> range:
        """Returns the positions since the last reply. Plugins size their tables by positions."""
        first = self._positions.start
        if reply.position not in self._positions:
            raise DamagedError("its replay has come to a position that its steps do not lead to")
        self._positions = range(reply.position, self._positions.stop)
        return range(first, reply.position + 1)

    def _read_stream(self, offset: int, count: int, passed: range, listener: Listener) -> None:
        from replay._stream import Words

        if self._decoder is None:
            return
        words = Words(self._sandbox.address + offset, count)
        survivor = weakref.ref(words)
        try:
            listener.ran(self._decoder.read(words, passed))
        finally:
            # If a plugin holds on to a batch, it may yet ask for its columns.
            del words
            if kept := survivor():
                kept.keep()

    def set_probes(self, probes: Probes, decoder: "Decoder | None") -> None:
        self._sandbox.probe_settings.set_probes(probes)
        self._probes, self._decoder, self._must_restart = probes, decoder, True
        if decoder:
            decoder.restart()
        if self._guide:
            self._guide.renumbered()

    def set_watches(self, watches: Sequence[Watch]) -> None:
        self._sandbox.probe_settings.set_watches(watches)

    def set_function_starts(self, starts: "NDArray[Any]") -> None:
        self._sandbox.probe_settings.set_function_starts(starts)

    def watch_return(self, rsp: int, wanted: bool) -> None:
        self._sandbox.probe_settings.watch_return(rsp, wanted)

    def take_counts(self) -> "NDArray[Any]":
        assert self._decoder
        return self._decoder.take_counters(self._sandbox.address + _exchange.COUNTERS_OFFSET)

    def _note_thread(self, offset: int) -> None:
        index = bisect_right(self._marks, (offset, _exchange.NEVER))
        if index:
            self._last_tid = self._marks[index - 1][1]

    def _mismatch(self, reply: Reply) -> Mismatch:
        if reply.status == Status.REFUSED:
            raise PinballError(
                f"cannot make one of the program's mappings: {os.strerror(reply.detail % 4096)}\n"
                "check ulimit -v, vm.overcommit_memory, vm.max_map_count and vm.mmap_min_addr"
            )
        if reply.status == Status.MISSING_STATE:
            raise PinballError(
                "the program uses AVX or AVX-512 registers, which this processor lacks\n"
                "replay it on a processor that has them"
            )
        try:
            step = next(steps.decode(b"".join(self._pieces)[reply.step_offset :]))
            expected, found = _describe(step, reply)
        except (ValueError, TypeError, KeyError, StopIteration):
            raise DamagedError("it holds a step that makes no sense") from None
        registers = self.registers()._asdict()
        return Mismatch(self._last_tid, reply.position, expected, found, registers)

    def _twin(self) -> Self:
        child = type(self)(self._undertaker)
        try:
            self._sandbox.fork(child._sandbox)
        except BaseException:
            child.close()
            raise
        child._xcr0 = self._xcr0
        child._must_restart = self._must_restart or bool(self._probes.kinds)
        return child

    def fork(self, creator: int, tid: int) -> Self:
        child = self._twin()
        child._slots[tid] = 0
        child._queue_operation(Operation.COPY_THREAD, self._slots[creator], 0)
        return child

    def copy(self) -> Self:
        twin = self._twin()
        for name in "_slots", "_free_slots", "_pieces", "_marks", "_descriptors":
            setattr(twin, name, getattr(self, name).copy())
        twin._size, twin._started, twin._last_tid = self._size, self._started, self._last_tid
        twin._positions = self._positions
        return twin

    def registers(self) -> Registers:
        return Registers._make(self._sandbox.registers())

    def thread_state(self, tid: int) -> ThreadState:
        self._sandbox.ask(Command.THREAD, self._slots[tid])
        layout, sizes = _exchange.REPLY_REGISTERS, _exchange.VECTOR_COMPONENTS
        data = io.BytesIO(self._sandbox.output(layout.size + sum(sizes.values())))
        registers = layout.unpack(data.read(layout.size))
        return ThreadState(registers, {number: data.read(size) for number, size in sizes.items()})

    def memory_use(self) -> MemoryUse:
        return self._sandbox.memory_use()

    def read(self, address: int, size: int) -> bytes | None:
        parts = []
        for at in range(address, address + size, _exchange.OUTPUT_SIZE):
            count = min(address + size - at, _exchange.OUTPUT_SIZE)
            if at >> 64 or self._sandbox.ask(Command.READ, at, count).status != Status.DONE:
                return None
            parts.append(self._sandbox.output(count))
        return b"".join(parts)

    def close(self) -> None:
        self._undertaker.add(self._sandbox.close())


def _describe(step: steps.Step, reply: Reply) -> tuple[str, str]:
    """What was expected and what was found."""
    match reply.status, step:
        case Status.WRONG_STOP, steps.Run(_, stop):
            found = STOPS[reply.detail]
            if reply.detail == steps.Stop.FAULT:
                found += f" ({signal_name(reply.last_signal)})"
            return wrong_stop(stop, reply.expected_position, found, reply.position)
        case Status.WRONG_REGISTERS, steps.Run(_, _, int(checksum)):
            return wrong_registers(checksum, reply.detail)
        case Status.WRONG_OUTPUT, steps.Print(_, address, size, checksum):
            return wrong_output(address, size, checksum, reply.detail)
        case Status.BAD_ADDRESS, steps.Write(address) | steps.Print(_, address):
            return wrong_address(address)
    raise ValueError
