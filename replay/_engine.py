"""The replay engine: reads a pinball, hands its effects to machines, and calls the plugins."""

import contextlib
import errno
import math
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from pinballs import DamagedError, PinballError, Reader, records
from pinballs._summary import text
from replay import _programs, _selection, _symbols
from replay._errors import DivergenceError, UsageError
from replay._layout import Layout
from replay._machine import Echo, Machine, MemoryChange, Mismatch
from replay._native_machine import NativeMachine, Undertaker
from replay._objects import MemoryObject
from replay._plugin import Plugin, Signal, Slice
from replay._text import printable, signal_name

# These only add to a machine's queue; before any other record the queue must be run.
_QUEUED = {
    *(records.Steps, records.Thread, records.ThreadEnd, records.Map),
    *(records.Unmap, records.Protect, records.Move, records.Discard),
}


class _Space:
    def __init__(self, machine: Machine, layout: Layout) -> None:
        self.machine, self.layout = machine, layout
        self.users = 0


class _Process:
    def __init__(self, pid: int, needed_until: float) -> None:
        self.pid, self.needed_until = pid, needed_until
        self.position = 0
        self.threads = {pid}
        self.own_space: _Space | None = None  # the first process has none before its exec

    @property
    def space(self) -> _Space:
        if self.own_space is None:
            raise KeyError(self.pid)
        return self.own_space


def _hooks(plugins: list[Plugin], name: str) -> list[Callable[[Any], None]]:
    return [
        getattr(p, name) for p in plugins if getattr(type(p), name) is not getattr(Plugin, name)
    ]


def _check_hooks(plugins: list[Plugin]) -> None:
    """A hook with a wrong name would silently never be called."""
    known = [name for name in dir(Plugin) if name.startswith("on_")]
    for cls in map(type, plugins):
        if not issubclass(cls, Plugin):
            raise UsageError("plugins must be instances of subclasses of replay.Plugin")
        for name in dir(cls):
            if name.startswith("on_") and name not in known:
                raise UsageError(
                    f"{cls.__name__} defines {name}, which is no hook\n"
                    f"the hooks are {', '.join(known)}"
                )


def _allow_many_descriptors() -> None:
    """Each live process and mapped file of the program takes one or two."""
    import resource  # Windows lacks it

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class Engine:
    def __init__(
        self,
        path: str | os.PathLike[str],
        plugins: Iterable[Plugin] = (),
        *,
        process: int | None = None,
        echo: Echo = lambda stream, data: None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """`progress` is called with the instructions replayed so far and those in all."""
        _programs.find("sandbox")
        plugins = list(plugins)
        _check_hooks(plugins)
        self._on_slice, self._on_signal = _hooks(plugins, "on_slice"), _hooks(plugins, "on_signal")
        self._only, self._echo, self._progress = process, echo, progress
        self._processes: dict[int, _Process] = {}
        self._objects: dict[int, MemoryObject] = {}
        self._undertaker = Undertaker()
        self._busy: _Process | None = None  # the one whose machine has work queued
        self._slices: list[Slice] = []
        self._pause: int | None = None
        self._record_number = self._instructions = self._xcr0 = 0
        self.main_pid = process
        self._exit_status: int | None = None
        self._ending = "it has no end"
        self._reader = Reader(path)
        try:
            self._needed = (
                None if process is None else _selection.needed_until(self._reader, process)
            )
            self._total = self._reader.info()["instructions"] if progress else 0
        except BaseException:
            self._reader.close()
            raise
        self._work = self._replay()
        _allow_many_descriptors()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in list(self._processes.values()):
            self._leave_space(process)
        for backing in self._objects.values():
            backing.close()
        self._objects.clear()
        self._undertaker.reap()
        self._reader.close()

    def run_all_records(self) -> None:
        self._pause = None
        for _ in self._work:
            pass

    def run(self) -> int:
        """Replays to the end of the program, and returns its exit status."""
        self.run_all_records()
        if self._exit_status is None or self._ending:
            raise PinballError(
                f"{self._reader.name} is incomplete: {self._ending or 'it is empty'}"
            )
        return self._exit_status

    def advance_to(self, position: int) -> None:
        """Stops before the instruction at this position of the first, or the chosen, process."""
        self._pause = position
        if not next(self._work, False):
            raise PinballError(f"the run ends before position {position:,}")

    def registers(self) -> dict[str, int]:
        return self._processes[self.main_pid or 0].space.machine.registers()

    def read_memory(self, address: int, size: int) -> bytes:
        data = self._processes[self.main_pid or 0].space.machine.read(address, size)
        if data is None:
            raise PinballError(f"the program cannot read {size:,} bytes at {address:#x}")
        return data

    def describe_address(self, pid: int, pc: int) -> str:
        placement = self._processes[pid].space.layout.find(pc)
        image = self._objects.get(placement.object_id) if placement else None
        return _symbols.describe_address(pc, placement, image)

    def _replay(self) -> Iterator[bool]:
        """Yields at each pause."""
        pending = self._reader.records()
        while True:
            try:
                record = next(pending, None)
            except DamagedError:
                yield from self._run_queue()
                raise
            if record is None:
                break
            pid = getattr(record, "pid", None)
            if pid is None or self._is_needed(record, pid):
                busy = self._busy
                if busy and (
                    pid != busy.pid or type(record) not in _QUEUED or busy.space.machine.is_full
                ):
                    yield from self._run_queue()
                self._apply(record)
            if self._only and self._exit_status is not None:
                self._ending = ""
                break
            self._record_number += 1
        yield from self._run_queue()

    def _is_needed(self, record: records.Record, pid: int) -> bool:
        if self._needed is None:
            return True
        if isinstance(record, records.Process):
            return self._record_number in self._needed
        process = self._processes.get(pid)
        if process is None:
            return False
        return self._record_number <= process.needed_until or isinstance(record, records.ProcessEnd)

    def _apply(self, record: records.Record) -> None:
        name = self._reader.name
        try:
            if isinstance(record, records.Signal):
                signal = self._signal(record)
            else:
                _HANDLERS[type(record)](self, record)
                return
        except (KeyError, OverflowError, DamagedError) as error:
            problem = error if isinstance(error, DamagedError) else "a record makes no sense"
            place = f"at byte {self._reader.offset:,}"
            raise DamagedError(f"{name} is damaged {place}: {problem}") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise PinballError(f"cannot replay {name}: {error.strerror}") from None
        for hook in self._on_signal if self._is_shown(record.pid) else ():
            hook(signal)

    def _is_shown(self, pid: int) -> bool:
        return self._only in (None, pid)

    def _run_queue(self) -> Iterator[bool]:
        process = self._busy
        if process is None:
            return
        echo = self._echo if self._is_shown(process.pid) else lambda stream, data: None
        while True:
            pause = self._pause if process.pid == self.main_pid else None
            try:
                outcome = process.space.machine.run(echo, pause)
            except DamagedError as error:
                raise DamagedError(f"{self._reader.name} is damaged: {error}") from None
            if isinstance(outcome, Mismatch):
                raise self._divergence(process, outcome)
            if outcome:
                break
            yield True
        self._busy = None
        slices, self._slices = self._slices, []
        for piece in slices:
            for hook in self._on_slice:
                hook(piece)
        if self._progress:
            self._progress(self._instructions, self._total)

    def _divergence(self, process: _Process, mismatch: Mismatch) -> DivergenceError:
        pc = mismatch.registers["rip"]
        values = [f"{name} {value:#x}" for name, value in mismatch.registers.items()][:16]
        lines = [
            f"the replay of {self._reader.name} diverges in thread {mismatch.tid}"
            f" of process {process.pid}, at position {mismatch.position:,}",
            f"place:       {self.describe_address(process.pid, pc)}",
            f"instruction: {_symbols.disassemble(pc, process.space.machine.read)}",
            f"expected:    {mismatch.expected}",
            f"found:       {mismatch.found}",
            *(f"             {'  '.join(values[at : at + 4])}" for at in range(0, 16, 4)),
        ]
        if "SIGILL" in mismatch.found:
            lines.append("this processor lacks that instruction; replay it on one that has it")
        warnings = self._reader.info()["warnings"]
        lines += [f"the recording warned: {printable(w.splitlines()[0])}" for w in warnings if w]
        return DivergenceError("\n".join(lines))

    def _queue_for(self, pid: int) -> _Process:
        process = self._processes[pid]
        self._busy = process if process.space else None
        return process

    def _enter_space(self, process: _Process, space: _Space) -> None:
        process.own_space = space
        space.users += 1

    def _leave_space(self, process: _Process) -> None:
        space, process.own_space = process.own_space, None
        if space is None:
            return
        space.users -= 1
        if not space.users:
            space.machine.close()
            return
        for tid in process.threads:
            space.machine.remove_thread(tid)

    def _start(self, record: records.Start) -> None:
        self._xcr0 = record.xcr0
        missing = set(map(text, record.features)) - set(_programs.ask_recorder("--features"))
        if missing:
            simpler = "x86-64-v3" if record.cpu == b"native" else "x86-64-v2"
            raise PinballError(
                f"cannot replay {self._reader.name}: it was recorded with"
                f" {printable(', '.join(sorted(missing)))}, which this processor lacks\n"
                f"replay it on a processor that has that, or record again with --cpu {simpler}"
            )

    def _end(self, _: records.End) -> None:
        self._ending = ""

    def _failure(self, record: records.Failure) -> None:
        self._ending = "its recording stopped: " + printable(text(record.text).partition("\n")[0])

    def _process(self, record: records.Process) -> None:
        if record.pid in self._processes:
            raise KeyError(record.pid)
        horizon = math.inf if self._needed is None else self._needed[self._record_number]
        self._processes[record.pid] = process = _Process(record.pid, horizon)
        self.main_pid = self.main_pid or record.pid
        if not record.parent_pid:
            return
        space = self._processes[record.parent_pid].space
        if record.shares_memory:
            space.machine.add_thread(record.pid, record.parent_tid)
        else:
            space = _Space(space.machine.fork(record.parent_tid, record.pid), Layout(space.layout))
        self._enter_space(process, space)
        self._busy = process

    def _exec(self, record: records.Exec) -> None:
        process = self._processes[record.pid]
        self._leave_space(process)
        machine = NativeMachine(self._undertaker)
        self._enter_space(process, _Space(machine, Layout()))
        machine.start(record, self._xcr0)
        machine.add_thread(record.pid, None)
        process.threads = {record.pid}

    def _process_end(self, record: records.ProcessEnd) -> None:
        self._leave_space(self._processes.pop(record.pid))
        if record.pid == self.main_pid and self._exit_status is None:
            self._exit_status = 128 + record.signal if record.signal else record.exit_code

    def _thread(self, record: records.Thread) -> None:
        process = self._queue_for(record.pid)
        process.space.machine.add_thread(record.tid, record.creator_tid)
        process.threads.add(record.tid)

    def _thread_end(self, record: records.ThreadEnd) -> None:
        process = self._processes[record.pid]
        process.threads.remove(record.tid)
        process.space.machine.remove_thread(record.tid)

    def _steps(self, record: records.Steps) -> None:
        process = self._queue_for(record.pid)
        process.space.machine.add_steps(record, process.position)
        if self._on_slice and record.instructions and self._is_shown(record.pid):
            self._slices.append(
                Slice(record.pid, record.tid, process.position, record.instructions)
            )
        process.position += record.instructions
        self._instructions += record.instructions

    def _signal(self, record: records.Signal) -> Signal:
        return Signal(
            pid=record.pid,
            tid=record.tid,
            position=self._processes[record.pid].position,
            number=record.signal,
            name=signal_name(record.signal),
            fatal=bool(record.fatal),
            pc=record.pc,
            address=record.address if record.is_fault else None,
        )

    def _output(self, record: records.Output) -> None:
        if self._is_shown(record.pid):
            self._echo(record.stream, record.data)

    def _change(self, record: MemoryChange) -> None:
        space = self._queue_for(record.pid).space
        backed = isinstance(record, records.Map) and record.object_id
        space.machine.add_change(record, self._objects[backed] if backed else None)
        if isinstance(record, records.Map | records.Unmap | records.Move):
            space.layout.apply(record)

    def _object(self, record: records.Object) -> None:
        if record.object_id in self._objects:
            raise KeyError(record.object_id)
        self._objects[record.object_id] = MemoryObject(text(record.name), record.size)


_HANDLERS: dict[type, Callable[[Engine, Any], None]] = {
    records.Start: Engine._start,
    records.End: Engine._end,
    records.Notice: lambda engine, record: None,
    records.Failure: Engine._failure,
    records.Process: Engine._process,
    records.Exec: Engine._exec,
    records.ProcessEnd: Engine._process_end,
    records.Thread: Engine._thread,
    records.ThreadEnd: Engine._thread_end,
    records.Steps: Engine._steps,
    records.Output: Engine._output,
    records.Map: Engine._change,
    records.Unmap: Engine._change,
    records.Protect: Engine._change,
    records.Move: Engine._change,
    records.Discard: Engine._change,
    records.Object: Engine._object,
    records.ObjectWrite: lambda engine, r: engine._objects[r.object_id].write(r.offset, r.data),
    records.ObjectZero: lambda engine, r: engine._objects[r.object_id].zero(r.offset, r.size),
    records.ObjectResize: lambda engine, r: engine._objects[r.object_id].resize(r.size),
    records.ObjectEnd: lambda engine, r: engine._objects.pop(r.object_id).close(),
}
