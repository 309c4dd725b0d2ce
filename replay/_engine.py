"""The replay engine: reads a pinball, and hands its effects to machines."""

import contextlib
import errno
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pinballs import DamagedError, PinballError, Reader, records
from pinballs._summary import text
from replay import _programs, _selection
from replay._analysis import Dispatcher, HookError, ReplayEnded
from replay._diagnosis import check_features, divergence
from replay._errors import IncompleteError
from replay._machine import MemoryChange, Mismatch
from replay._native_machine import NativeMachine, Undertaker
from replay._objects import MemoryObject
from replay._plugin import Plugin
from replay._state import Process, Space
from replay._text import printable

if TYPE_CHECKING:
    from replay._stream import Stretch

# These only add to a machine's queue; before any other record the queue must be run.
_QUEUED = {
    *(records.Steps, records.Thread, records.ThreadEnd, records.Map),
    *(records.Unmap, records.Protect, records.Move, records.Discard),
}


class _Listener(NamedTuple):
    process: Process
    dispatcher: Dispatcher
    printed: Callable[[int, bytes], None]

    def meanwhile(self) -> None:
        self.dispatcher.meanwhile()

    def ran(self, stretch: "Stretch") -> None:
        self.dispatcher.ran(self.process, stretch)


def _discard(stream: int, data: bytes) -> None:
    pass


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
        echo: Callable[[int, bytes], None] = _discard,
        progress: Callable[[int, int], None] | None = None,
        debug_folders: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        """`progress` is called with the instructions replayed so far and those in all."""
        _programs.find("sandbox")
        plugins = list(plugins)
        self._dispatcher = Dispatcher(plugins, process)
        self._only, self._echo, self._progress = process, echo, progress
        self._debug_folders = [os.fspath(folder) for folder in debug_folders]
        self._processes: dict[int, Process] = {}
        self._objects: dict[int, MemoryObject] = {}
        self._undertaker = Undertaker()
        self._busy: Process | None = None  # the one whose machine has work queued
        self._record_number = self._instructions = self._xcr0 = 0
        self.main_pid = process
        self._exit_status: int | None = None
        self._ending = "it has no end"
        self._reader = Reader(path)
        try:
            _selection.check_scopes(self._reader, [plugin.scope for plugin in plugins])
            self._needed = (
                None if process is None else _selection.needed_until(self._reader, process)
            )
            self._total = self._reader.info()["instructions"] if progress else 0
        except BaseException:
            self._reader.close()
            raise
        _allow_many_descriptors()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.detach()
        while self._processes:
            self._processes.popitem()[1].leave_space()
        while self._objects:
            self._objects.popitem()[1].close()
        self._undertaker.reap()
        self._reader.close()

    def run_all_records(self) -> bool:
        """False if a plugin ended the replay. A plugin's exception comes out as it was raised."""
        try:
            return self._run_with_plugins()
        except HookError as failure:
            error = failure.error
        raise error

    def run(self) -> int | None:
        """Returns the program's exit status, or None if a plugin ended the replay."""
        if not self.run_all_records():
            return None
        if self._exit_status is None or self._ending:
            raise IncompleteError(
                f"{self._reader.name} is incomplete: {self._ending or 'it is empty'}"
            )
        return self._exit_status

    def _run_with_plugins(self) -> bool:
        self._dispatcher.attach()
        try:
            self._replay()
        except ReplayEnded:
            self._finish(is_whole=False)
            return False
        except PinballError:
            with contextlib.suppress(PinballError):
                self._finish(is_whole=False)
            raise
        self._finish(is_whole=True)
        return True

    def _finish(self, *, is_whole: bool) -> None:
        self._dispatcher.finish([p for p in self._processes.values() if p.own_space], is_whole)

    def _replay(self) -> None:
        pending = self._reader.records()
        while True:
            try:
                record = next(pending, None)
            except DamagedError:
                self._run_queue()
                raise
            if record is None:
                break
            pid = getattr(record, "pid", None)
            if pid is None or self._is_needed(record, pid):
                busy = self._busy
                if busy and (
                    pid != busy.pid or type(record) not in _QUEUED or busy.space.machine.is_full
                ):
                    self._run_queue()
                self._apply(record)
            if self._only and self._exit_status is not None:
                self._ending = ""
                break
            self._record_number += 1
        self._run_queue()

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
            _HANDLERS[type(record)](self, record)
        except (KeyError, OverflowError, DamagedError) as error:
            problem = error if isinstance(error, DamagedError) else "a record makes no sense"
            place = f"at byte {self._reader.offset:,}"
            raise DamagedError(f"{name} is damaged {place}: {problem}") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise PinballError(f"cannot replay {name}: {error.strerror}") from None

    def _echo_of(self, pid: int) -> Callable[[int, bytes], None]:
        return self._echo if self._only in (None, pid) else _discard

    def _run_machine(self, process: Process, turn: int | None = None) -> None:
        """`turn` is the thread that the plugins are watching."""
        dispatcher, machine = self._dispatcher, process.space.machine
        listener = _Listener(process, dispatcher, self._echo_of(process.pid))
        self._busy = None
        while outcome := machine.run(listener, dispatcher.prepare(process, turn) if turn else None):
            if isinstance(outcome, Mismatch):
                raise divergence(self._reader, process, outcome)
            if turn:
                process.position = outcome.position
                dispatcher.halted(process, outcome)

    def _run_queue(self) -> None:
        if self._busy is None:
            return
        try:
            self._run_machine(self._busy)
        except DamagedError as error:
            raise DamagedError(f"{self._reader.name} is damaged: {error}") from None
        self._after_running()

    def _after_running(self) -> None:
        self._dispatcher.queue_ran()
        if self._progress:
            self._progress(self._instructions, self._total)

    def _queue_for(self, pid: int) -> Process:
        process = self._processes[pid]
        self._busy = process if process.space else None
        return process

    def _start(self, record: records.Start) -> None:
        self._xcr0 = record.xcr0
        check_features(self._reader, record)
        self._dispatcher.start(record)

    def _end(self, _: records.End) -> None:
        self._ending = ""

    def _failure(self, record: records.Failure) -> None:
        self._ending = "its recording stopped: " + printable(text(record.text).partition("\n")[0])

    def _process(self, record: records.Process) -> None:
        if record.pid in self._processes:
            raise KeyError(record.pid)
        horizon = math.inf if self._needed is None else self._needed[self._record_number]
        parent = self._processes[record.parent_pid] if record.parent_pid else None
        self._processes[record.pid] = process = Process(record, parent, horizon)
        self.main_pid = self.main_pid or record.pid
        if parent is None:
            return
        space = parent.space
        if record.shares_memory:
            space.machine.add_thread(record.pid, record.parent_tid)
        else:
            space = Space(space.machine.fork(record.parent_tid, record.pid), space)
        process.enter(space)
        self._busy = process
        self._dispatcher.process_started(process, parent)

    def _exec(self, record: records.Exec) -> None:
        process = self._processes[record.pid]
        is_first, has_new_thread = process.own_space is None, record.pid not in process.threads
        if not is_first:
            self._dispatcher.before_exec(process)
        process.leave_space()
        machine = NativeMachine(self._undertaker)
        process.enter(Space(machine))
        machine.start(record, self._xcr0)
        machine.add_thread(record.pid, None)
        process.replace_program(record)
        if is_first:
            self._dispatcher.process_started(process, None)
        else:
            self._dispatcher.after_exec(process, has_new_thread)

    def _process_end(self, record: records.ProcessEnd) -> None:
        process = self._processes[record.pid]
        status = 128 + record.signal if record.signal else record.exit_code
        if process.own_space:
            self._dispatcher.process_ending(process, status, record.signal or None)
        self._processes.pop(record.pid).leave_space()
        if record.pid == self.main_pid and self._exit_status is None:
            self._exit_status = status

    def _thread(self, record: records.Thread) -> None:
        process = self._queue_for(record.pid)
        process.space.machine.add_thread(record.tid, record.creator_tid)
        process.threads[record.tid] = record.creator_tid
        process.unstarted.add(record.tid)
        self._dispatcher.thread_started(process, record.tid)

    def _thread_end(self, record: records.ThreadEnd) -> None:
        process = self._processes[record.pid]
        self._dispatcher.thread_ending(process, record.tid)
        del process.threads[record.tid]
        process.unstarted.discard(record.tid)
        process.space.machine.remove_thread(record.tid)

    def _steps(self, record: records.Steps) -> None:
        process, dispatcher = self._queue_for(record.pid), self._dispatcher
        start, process.last_tid = process.position, record.tid
        process.space.machine.add_steps(record, start)
        self._instructions += record.instructions
        if not dispatcher.in_lockstep:
            process.position += record.instructions
            dispatcher.note_slice(process, record.tid, start)
            return
        try:
            dispatcher.begin_turn(process, record.tid)
            self._run_machine(process, record.tid)
            process.position = start + record.instructions
            dispatcher.end_turn(process)
            if record.instructions:
                process.unstarted.discard(record.tid)
        finally:
            dispatcher.note_slice(process, record.tid, start)
        self._after_running()

    def _signal(self, record: records.Signal) -> None:
        process = self._processes[record.pid]
        is_wanted = self._dispatcher.wants_signals or self._dispatcher.in_lockstep
        if is_wanted and record.tid in process.threads:
            nothing = records.Steps(record.pid, record.tid, 0, b"")
            process.space.machine.add_steps(nothing, process.position)
            self._run_machine(process)
            self._dispatcher.signal(process, record)

    def _change(self, record: MemoryChange) -> None:
        process = self._queue_for(record.pid)
        space = process.space
        backed = isinstance(record, records.Map) and record.object_id
        backing = self._objects[backed] if backed else None
        space.machine.add_change(record, backing)
        image = space.image_of(record, backing) if backing and type(record) is records.Map else None
        if image or type(record) in (records.Unmap, records.Move):
            for old in space.images_in(record.address, record.size):
                self._dispatcher.image_unloading(process, old)
                space.unload(old)
        if image:
            space.load(image, record.address)
            self._dispatcher.image_loaded(process, image)

    def _object(self, record: records.Object) -> None:
        if record.object_id in self._objects:
            raise KeyError(record.object_id)
        name = text(record.name)
        self._objects[record.object_id] = MemoryObject(name, record.size, self._debug_folders)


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
    records.Signal: Engine._signal,
    records.Output: lambda engine, r: engine._echo_of(r.pid)(r.stream, r.data),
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
