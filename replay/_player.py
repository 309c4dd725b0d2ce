"""Applies the records of a pinball, in order, to a world of machines."""

import errno
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pinballs import DamagedError, PinballError, Reader, records
from pinballs._summary import text
from replay import _limits, _selection
from replay._backend import choose
from replay._machine import MemoryChange
from replay._runner import Runner
from replay._state import Process, Space
from replay._text import printable
from replay._world import Snapshot, Turn

if TYPE_CHECKING:
    from replay._analysis._dispatcher import Dispatcher

# These only add to a machine's queue; before any other record the queue must be run.
_QUEUED = {
    *(records.Steps, records.Thread, records.ThreadEnd, records.Map),
    *(records.Unmap, records.Protect, records.Move, records.Discard),
}

_LIMITS = {errno.EFBIG: "-f", errno.EMFILE: "-n", errno.EAGAIN: "-u", errno.ENOMEM: "-v"}
_REMARKS = {records.Notice, records.Time, records.Sensors, records.Readings}


class Player(Runner):
    def __init__(
        self,
        reader: Reader,
        dispatcher: "Dispatcher",
        only: int | None,
        echo: Callable[[int, bytes], None],
        progress: Callable[[int, int], None] | None,
        debug_folders: Sequence[str],
        engine: str | None,
    ) -> None:
        info = reader.info()
        super().__init__(reader, dispatcher, only, echo, progress, info["instructions"])
        self.main_pid = only
        self._first_record: records.Start | None = None
        self._debug_folders = debug_folders
        self._needed = None if only is None else _selection.needed_until(reader, only)
        self._region = info["region"]
        self._has_many_processes = len(info["processes"]) > 1
        self._engine = engine
        self._scale = _limits.ObjectScale()

    def close(self) -> None:
        self.dispatcher.detach()
        self.world.close()
        if self._chosen:
            self._chosen.close()

    def restore(self, snapshot: Snapshot, dispatcher: "Dispatcher") -> None:
        self.dispatcher.detach()
        self.world.close()
        self.world, self.dispatcher, self._overlap = snapshot.revive(), dispatcher, None
        if self._first_record:
            dispatcher.start(self._first_record, self._region, self._backend)

    def play(self) -> None:
        """From where the world stands, to the end or until a plugin asks for it."""
        if self.world.turn:
            self._run_turn(self.world.turn)
        for record in self.needed_records():
            self.apply(record)
            self._overlap_from(record)
        self.run_queue()

    def _overlap_from(self, record: records.Record) -> None:
        """Only a replay that is played from its start knows all that its processes share."""
        if type(record) is not records.Start or not self._has_many_processes:
            return
        if self._backend.is_native and not self.dispatcher.minds_order:
            from replay._overlap import Overlap

            self._overlap = Overlap(self.world.processes, self._finish_queue)

    def needed_records(self) -> Iterator[records.Record]:
        """The next that are needed. Each must be applied before another is asked for."""
        world = self.world
        while not (self._only and world.exit_status is not None):
            try:
                record = world.cursor.take()
            except DamagedError:
                self.run_queue()
                raise
            if record is None:
                return
            pid = getattr(record, "pid", None)
            is_needed = pid is None or self._is_needed(record, pid)
            world.record_number += 1
            if is_needed and type(record) not in _REMARKS:
                yield record
        world.ending = ""

    def apply(self, record: records.Record) -> None:
        """It may only be queued."""
        # A hook sees the replay stand still, and may set a trigger.
        is_seen = type(record) is records.Signal and self.dispatcher.wants_signals
        if self._overlap and (is_seen or self.dispatcher.in_lockstep):
            self.run_queue()
        overlap = self._overlap = None if self.dispatcher.in_lockstep else self._overlap
        busy = self.world.processes.get(self.world.busy_pid or 0)
        if busy and (
            getattr(record, "pid", None) != busy.pid
            or type(record) not in _QUEUED
            or busy.space.machine.is_full
        ):
            self._leave(busy)
        if overlap:
            overlap.make_way(record)
        try:
            self._apply(record)
        except PinballError:
            if overlap:
                overlap.finish_all()
            raise
        if overlap:
            overlap.note(record)

    def _is_needed(self, record: records.Record, pid: int) -> bool:
        if self._needed is None:
            return True
        if isinstance(record, records.Process):
            return self.world.record_number in self._needed
        process = self.world.processes.get(pid)
        if process is None:
            return False
        return self.world.record_number <= process.needed_until or isinstance(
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
            flag = _LIMITS.get(error.errno or 0)
            advice = f"\nraise `ulimit {flag}`" if flag else ""
            raise PinballError(f"cannot replay {name}: {error.strerror}{advice}") from None

    def _queue_for(self, pid: int) -> Process:
        process = self.world.processes[pid]
        self.world.busy_pid = pid if process.space else None
        return process

    def _start(self, record: records.Start) -> None:
        self._first_record = record
        self._chosen = self._chosen or choose(self._engine, self._reader.name, record)
        self.world.is_being_made = self._region is not None
        self.dispatcher.start(record, self._region, self._backend)

    def _region_made(self, record: records.Region) -> None:
        self.world.is_being_made, self.world.warmup_end = False, record.warmup
        for process in self.world.processes.values():
            process.unstarted.clear()
            process.program_start = None

    def _end(self, _: records.End) -> None:
        self.world.ending = ""

    def _failure(self, record: records.Failure) -> None:
        self.world.ending = "its recording stopped: " + printable(
            text(record.text).partition("\n")[0]
        )

    def _process(self, record: records.Process) -> None:
        if record.pid in self.world.processes:
            raise KeyError(record.pid)
        _limits.check_room(self.world.processes, _limits.MAX_PROCESSES, "processes")
        horizon = math.inf if self._needed is None else self._needed[self.world.record_number - 1]
        parent = self.world.processes[record.parent_pid] if record.parent_pid else None
        self.world.processes[record.pid] = process = Process(record, parent, horizon)
        self.main_pid = self.main_pid or record.pid
        if parent is None:
            return
        space = parent.space
        if record.shares_memory:
            space.machine.add_thread(record.pid, record.parent_tid)
        else:
            space = Space(space.machine.fork(record.parent_tid, record.pid), space)
        process.enter(space)
        self.world.busy_pid = record.pid
        self.dispatcher.process_started(process, parent)

    def _exec(self, record: records.Exec) -> None:
        process = self.world.processes[record.pid]
        is_first, has_new_thread = process.own_space is None, record.pid not in process.threads
        if not is_first:
            self.dispatcher.before_exec(process)
        process.leave_space()
        machine = self._backend.machine(record)
        process.enter(Space(machine))
        machine.add_thread(record.pid, None)
        process.replace_program(record)
        if is_first:
            self.dispatcher.process_started(process, None)
        else:
            self.dispatcher.after_exec(process, has_new_thread)

    def _process_end(self, record: records.ProcessEnd) -> None:
        process = self.world.processes[record.pid]
        status = 128 + record.signal if record.signal else record.exit_code
        if process.own_space:
            self.dispatcher.process_ending(process, status, record.signal or None)
        self.world.processes.pop(record.pid).leave_space()
        if record.pid == self.main_pid and self.world.exit_status is None:
            self.world.exit_status = status

    def _thread(self, record: records.Thread) -> None:
        process = self._queue_for(record.pid)
        process.space.machine.add_thread(record.tid, record.creator_tid)
        process.threads[record.tid] = record.creator_tid
        process.unstarted.add(record.tid)
        self.dispatcher.thread_started(process, record.tid)

    def _thread_end(self, record: records.ThreadEnd) -> None:
        process = self.world.processes[record.pid]
        self.dispatcher.thread_ending(process, record.tid)
        del process.threads[record.tid]
        process.unstarted.discard(record.tid)
        process.space.machine.remove_thread(record.tid)

    def _steps(self, record: records.Steps) -> None:
        process, dispatcher = self.world.processes[record.pid], self.dispatcher
        if record.instructions and self.world.warmup_end == process.position:
            self.run_queue()
            self.world.warmup_end = None
            dispatcher.warmup_ended(process)
        self._queue_for(record.pid)
        start, process.last_tid = process.position, record.tid
        process.space.machine.add_steps(record, start)
        self.world.instructions += record.instructions
        if not dispatcher.in_lockstep or self.world.is_being_made:
            process.position += record.instructions
            dispatcher.note_slice(process, record.tid, start)
            return
        self.world.turn = Turn(record.pid, record.tid, start, start + record.instructions)
        dispatcher.begin_turn(process, record.tid)
        self._run_turn(self.world.turn)

    def _run_turn(self, turn: Turn) -> None:
        process = self.world.processes[turn.pid]
        self._run_machine(process, turn.tid)
        process.run_to(turn.end, turn.tid)
        self.dispatcher.end_turn(process)
        self.world.turn = None
        self.dispatcher.note_slice(process, turn.tid, turn.start)
        self._after_running()

    def _signal(self, record: records.Signal) -> None:
        process = self.world.processes[record.pid]
        is_wanted = self.dispatcher.wants_signals or self.dispatcher.in_lockstep
        if is_wanted and record.tid in process.threads:
            nothing = records.Steps(record.pid, record.tid, 0, b"")
            process.space.machine.add_steps(nothing, process.position)
            self._run_machine(process)
            self.dispatcher.signal(process, record)

    def _change(self, record: MemoryChange) -> None:
        process = self._queue_for(record.pid)
        space = process.space
        backed = isinstance(record, records.Map) and record.object_id
        backing = self.world.objects[backed] if backed else None
        space.machine.add_change(record, backing)
        image = space.image_of(record, backing) if backing and type(record) is records.Map else None
        if image or type(record) in (records.Unmap, records.Move):
            for old in space.images_in(record.address, record.size):
                self.dispatcher.image_unloading(process, old)
                space.unload(old)
        if image:
            space.load(image, record.address)
            self.dispatcher.image_loaded(process, image)

    def _object(self, record: records.Object) -> None:
        if record.object_id in self.world.objects:
            raise KeyError(record.object_id)
        _limits.check_room(self.world.objects, _limits.MAX_OBJECTS, "mapped files")
        made = self._backend.object(text(record.name), record.size, self._debug_folders)
        self.world.objects[record.object_id] = made

    def _object_write(self, record: records.ObjectWrite) -> None:
        self.world.objects[record.object_id].write(record.offset, record.data)
        # A few bytes can take two new pages.
        self._scale.add(len(record.data) + 8192, self.world.objects.values())


_HANDLERS: dict[type, Callable[[Player, Any], None]] = {
    records.Start: Player._start,
    records.End: Player._end,
    records.Region: Player._region_made,
    records.Failure: Player._failure,
    records.Process: Player._process,
    records.Exec: Player._exec,
    records.ProcessEnd: Player._process_end,
    records.Thread: Player._thread,
    records.ThreadEnd: Player._thread_end,
    records.Steps: Player._steps,
    records.Signal: Player._signal,
    records.Output: lambda player, r: player._echo_of(r.pid)(r.stream, r.data),
    records.Map: Player._change,
    records.Unmap: Player._change,
    records.Protect: Player._change,
    records.Move: Player._change,
    records.Discard: Player._change,
    records.Object: Player._object,
    records.ObjectWrite: Player._object_write,
    records.ObjectZero: lambda player, r: player.world.objects[r.object_id].zero(r.offset, r.size),
    records.ObjectResize: lambda player, r: player.world.objects[r.object_id].resize(r.size),
    records.ObjectEnd: lambda player, r: player.world.objects.pop(r.object_id).close(),
}
