"""The replay engine: reads a pinball, and hands its effects to machines."""

import contextlib
import errno
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from pinballs import DamagedError, PinballError, Reader, records
from pinballs._reader import Cursor
from pinballs._summary import text
from replay import _programs, _selection
from replay._analysis import Dispatcher, HookError, ReplayEnded
from replay._diagnosis import check_features, divergence
from replay._errors import IncompleteError
from replay._events import Stop
from replay._machine import MemoryChange, MemoryUse, Mismatch
from replay._native_machine import NativeMachine, Undertaker
from replay._objects import MemoryObject
from replay._plugin import Plugin
from replay._state import Process, Space
from replay._text import printable
from replay._world import Snapshot, Turn, World

if TYPE_CHECKING:
    from replay._stream import Stretch

_Result = TypeVar("_Result")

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


def discard_output(stream: int, data: bytes) -> None:
    pass


def _allow_many_descriptors() -> None:
    """Each live process and mapped file of the program takes one or two."""
    import resource  # Windows lacks it

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _unwrapping(work: Callable[[], _Result]) -> _Result:
    try:
        return work()
    except HookError as failure:
        error = failure.error
    raise error


class Engine:
    def __init__(
        self,
        path: str | os.PathLike[str],
        plugins: Iterable[Plugin] = (),
        *,
        process: int | None = None,
        shows_all: bool = False,
        echo: Callable[[int, bytes], None] = discard_output,
        progress: Callable[[int, int], None] | None = None,
        debug_folders: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        """`progress` is called with the instructions replayed so far and those in all.

        With `shows_all`, plugins also see the other processes that `process` needs.
        """
        _programs.find("sandbox")
        plugins = [plugins] if isinstance(plugins, Plugin) else list(plugins)
        self._dispatcher = Dispatcher(plugins, None if shows_all else process)
        self._only, self._echo, self._progress = process, echo, progress
        self._debug_folders = [os.fspath(folder) for folder in debug_folders]
        self._undertaker = Undertaker()
        self._xcr0 = 0
        self._first_record: records.Start | None = None
        self.main_pid = process
        self._reader = Reader(path)
        self._world = World(Cursor(self._reader))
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
        self.close()

    def close(self) -> None:
        self._dispatcher.detach()
        self._world.close()
        self._undertaker.reap()
        self._reader.close()

    def run_all_records(self) -> bool:
        """False if a plugin ended the replay. A plugin's exception comes out as it was raised."""
        return _unwrapping(self._run_with_plugins)

    def advance(self) -> bool:
        """For a debugger: `end_replay` only suspends the replay. False if it is really over.

        While it is suspended, triggers can be set for the process that was chosen.
        """
        self._dispatcher.resume()
        try:
            _unwrapping(self._replay)
        except ReplayEnded:
            self._dispatcher.suspend(self.process(self.main_pid or 0))
            return True
        return False

    def process(self, pid: int) -> Process:
        return self._world.processes[pid]

    def stop_of(self, pid: int, tid: int) -> Stop:
        return self._dispatcher.stop_of(self.process(pid), tid)

    def snapshot(self, changing_objects: Mapping[int, bool]) -> Snapshot:
        """Of a replay that a trigger or a signal has suspended."""
        return Snapshot(self._world, changing_objects)

    def restore(self, snapshot: Snapshot, plugins: Iterable[Plugin]) -> None:
        """The new plugins see the replay from there on."""
        self._dispatcher.detach()
        self._world.close()
        self._world = snapshot.revive()
        self._dispatcher = Dispatcher(plugins, self._only)
        if self._first_record:
            self._dispatcher.start(self._first_record)
        self._dispatcher.resume()
        self._dispatcher.suspend(self.process(self.main_pid or 0))

    def memory_use(self) -> MemoryUse:
        return self._world.memory_use()

    def run(self) -> int | None:
        """Returns the program's exit status, or None if a plugin ended the replay."""
        if not self.run_all_records():
            return None
        if self._world.exit_status is None or self._world.ending:
            raise IncompleteError(
                f"{self._reader.name} is incomplete: {self._world.ending or 'it is empty'}"
            )
        return self._world.exit_status

    def _run_with_plugins(self) -> bool:
        self._dispatcher.resume()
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
        processes = self._world.processes
        if turn := self._world.turn:
            self._dispatcher.note_slice(processes[turn.pid], turn.tid, turn.start)
        self._dispatcher.finish([each for each in processes.values() if each.own_space], is_whole)

    def _replay(self) -> None:
        world = self._world
        if world.turn:
            self._run_turn(world.turn)
        while not (self._only and world.exit_status is not None):
            try:
                record = world.cursor.take()
            except DamagedError:
                self._run_queue()
                raise
            if record is None:
                break
            pid = getattr(record, "pid", None)
            is_needed = pid is None or self._is_needed(record, pid)
            world.record_number += 1
            if is_needed:
                busy = world.processes.get(world.busy_pid or 0)
                if busy and (
                    pid != busy.pid or type(record) not in _QUEUED or busy.space.machine.is_full
                ):
                    self._run_queue()
                self._apply(record)
        else:
            world.ending = ""
        self._run_queue()

    def _is_needed(self, record: records.Record, pid: int) -> bool:
        if self._needed is None:
            return True
        if isinstance(record, records.Process):
            return self._world.record_number in self._needed
        process = self._world.processes.get(pid)
        if process is None:
            return False
        return self._world.record_number <= process.needed_until or isinstance(
            record, records.ProcessEnd
        )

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
        return self._echo if self._only in (None, pid) else discard_output

    def _run_machine(self, process: Process, turn: int | None = None) -> None:
        """`turn` is the thread that the plugins are watching."""
        dispatcher, machine = self._dispatcher, process.space.machine
        listener = _Listener(process, dispatcher, self._echo_of(process.pid))
        self._world.busy_pid = None
        while outcome := machine.run(listener, dispatcher.prepare(process, turn) if turn else None):
            if isinstance(outcome, Mismatch):
                raise divergence(self._reader, process, outcome)
            if turn:
                process.position = outcome.position
                dispatcher.halted(process, outcome)

    def _run_queue(self) -> None:
        if self._world.busy_pid is None:
            return
        try:
            self._run_machine(self._world.processes[self._world.busy_pid])
        except DamagedError as error:
            raise DamagedError(f"{self._reader.name} is damaged: {error}") from None
        self._after_running()

    def _after_running(self) -> None:
        self._dispatcher.queue_ran()
        if self._progress:
            self._progress(self._world.instructions, self._total)

    def _queue_for(self, pid: int) -> Process:
        process = self._world.processes[pid]
        self._world.busy_pid = pid if process.space else None
        return process

    def _start(self, record: records.Start) -> None:
        self._xcr0, self._first_record = record.xcr0, record
        check_features(self._reader, record)
        self._dispatcher.start(record)

    def _end(self, _: records.End) -> None:
        self._world.ending = ""

    def _failure(self, record: records.Failure) -> None:
        self._world.ending = "its recording stopped: " + printable(
            text(record.text).partition("\n")[0]
        )

    def _process(self, record: records.Process) -> None:
        if record.pid in self._world.processes:
            raise KeyError(record.pid)
        horizon = math.inf if self._needed is None else self._needed[self._world.record_number - 1]
        parent = self._world.processes[record.parent_pid] if record.parent_pid else None
        self._world.processes[record.pid] = process = Process(record, parent, horizon)
        self.main_pid = self.main_pid or record.pid
        if parent is None:
            return
        space = parent.space
        if record.shares_memory:
            space.machine.add_thread(record.pid, record.parent_tid)
        else:
            space = Space(space.machine.fork(record.parent_tid, record.pid), space)
        process.enter(space)
        self._world.busy_pid = record.pid
        self._dispatcher.process_started(process, parent)

    def _exec(self, record: records.Exec) -> None:
        process = self._world.processes[record.pid]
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
        process = self._world.processes[record.pid]
        status = 128 + record.signal if record.signal else record.exit_code
        if process.own_space:
            self._dispatcher.process_ending(process, status, record.signal or None)
        self._world.processes.pop(record.pid).leave_space()
        if record.pid == self.main_pid and self._world.exit_status is None:
            self._world.exit_status = status

    def _thread(self, record: records.Thread) -> None:
        process = self._queue_for(record.pid)
        process.space.machine.add_thread(record.tid, record.creator_tid)
        process.threads[record.tid] = record.creator_tid
        process.unstarted.add(record.tid)
        self._dispatcher.thread_started(process, record.tid)

    def _thread_end(self, record: records.ThreadEnd) -> None:
        process = self._world.processes[record.pid]
        self._dispatcher.thread_ending(process, record.tid)
        del process.threads[record.tid]
        process.unstarted.discard(record.tid)
        process.space.machine.remove_thread(record.tid)

    def _steps(self, record: records.Steps) -> None:
        process, dispatcher = self._queue_for(record.pid), self._dispatcher
        start, process.last_tid = process.position, record.tid
        process.space.machine.add_steps(record, start)
        self._world.instructions += record.instructions
        if not dispatcher.in_lockstep:
            process.position += record.instructions
            dispatcher.note_slice(process, record.tid, start)
            return
        self._world.turn = Turn(record.pid, record.tid, start, start + record.instructions)
        dispatcher.begin_turn(process, record.tid)
        self._run_turn(self._world.turn)

    def _run_turn(self, turn: Turn) -> None:
        process = self._world.processes[turn.pid]
        self._run_machine(process, turn.tid)
        process.position = turn.end
        if turn.end > turn.start:
            process.unstarted.discard(turn.tid)
        self._dispatcher.end_turn(process)
        self._world.turn = None
        self._dispatcher.note_slice(process, turn.tid, turn.start)
        self._after_running()

    def _signal(self, record: records.Signal) -> None:
        process = self._world.processes[record.pid]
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
        backing = self._world.objects[backed] if backed else None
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
        if record.object_id in self._world.objects:
            raise KeyError(record.object_id)
        name = text(record.name)
        self._world.objects[record.object_id] = MemoryObject(name, record.size, self._debug_folders)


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
    records.ObjectWrite: lambda engine, r: engine._world.objects[r.object_id].write(
        r.offset, r.data
    ),
    records.ObjectZero: lambda engine, r: engine._world.objects[r.object_id].zero(r.offset, r.size),
    records.ObjectResize: lambda engine, r: engine._world.objects[r.object_id].resize(r.size),
    records.ObjectEnd: lambda engine, r: engine._world.objects.pop(r.object_id).close(),
}
