"""Lets the sandboxes of processes that share no writable memory run at the same time."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import cast
from weakref import WeakKeyDictionary

from pinballs import PinballError, records
from replay._native_machine import NativeMachine
from replay._state import Process, Space

Echo = Callable[[int, bytes], None]

_MOST_BATCHES, _MOST_HELD_BYTES = 64, 16 << 20
_ONLY_QUEUED = (records.Steps, records.Map, records.Unmap, records.Protect, records.Move)
_OF_AN_OBJECT = (records.ObjectWrite, records.ObjectZero, records.ObjectResize, records.ObjectEnd)


class _Sharing:
    """The objects that an address space has ever had. It errs on the side of waiting."""

    def __init__(self, parent: "_Sharing | None" = None) -> None:
        self.mapped: set[int] = set(parent.mapped if parent else ())
        self.shared: set[int] = set(parent.shared if parent else ())
        self.written: set[int] = set(parent.written if parent else ())

    def note(self, change: records.Map | records.Protect) -> None:
        is_shared = change.access & records.SHARED
        if isinstance(change, records.Map) and change.object_id:
            self.mapped.add(change.object_id)
            self.shared.update([change.object_id] if is_shared else ())
            stored_to = {change.object_id}
        else:
            stored_to = self.shared
        if is_shared and change.access & records.WRITE:
            self.written |= stored_to

    def overlaps(self, other: "_Sharing") -> bool:
        return self is other or bool(self.written & other.mapped or other.written & self.mapped)


class _Batch:
    """A machine's queue, from its start until all that it printed has been passed on."""

    def __init__(self, process: Process, sharing: _Sharing, echo: Echo, is_put_off: bool) -> None:
        self.process, self.sharing, self.echo = process, sharing, echo
        self.is_running, self.is_put_off, self.is_long = True, is_put_off, not is_put_off
        self.held: list[tuple[int, bytes]] = []
        self.held_bytes = 0


class Overlap:
    """Output and errors come in the order of the records all the same."""

    def __init__(
        self, processes: Mapping[int, Process], finish: Callable[[Process, Echo], None]
    ) -> None:
        """`finish` runs a process's machine to the end of its queue."""
        self._processes, self._finish_queue = processes, finish
        self._batches: deque[_Batch] = deque()
        self._sharing: WeakKeyDictionary[Space, _Sharing] = WeakKeyDictionary()

    def _sharing_of(self, process: Process) -> _Sharing:
        if process.space not in self._sharing:
            self._sharing[process.space] = _Sharing()
        return self._sharing[process.space]

    def start(self, process: Process, echo: Echo) -> None:
        sharing = self._sharing_of(process)
        self._finish_where(sharing.overlaps)
        if len(self._batches) >= _MOST_BATCHES:
            self._finish(self._batches[0])
        machine = cast(NativeMachine, process.space.machine)
        batch = _Batch(process, sharing, echo, is_put_off=machine.can_wait)
        self._batches.append(batch)
        if not batch.is_put_off:
            machine.set_going()

    def _take_up(self, process: Process) -> bool:
        """Lets a queue that was put off grow. Processes that answer each other switch often."""
        for batch in self._batches:
            if batch.process is process and batch.is_running and batch.is_put_off:
                self._batches.remove(batch)
                self._pass_on()
                return True
        return False

    def make_way(self, record: records.Record) -> None:
        """Waits for whatever must be over before the record is applied."""
        if not self._batches or isinstance(record, records.Object):
            return
        if isinstance(record, _OF_AN_OBJECT):
            self._finish_where(lambda sharing: record.object_id in sharing.mapped)
            return
        pid = (
            record.parent_pid if isinstance(record, records.Process) else getattr(record, "pid", 0)
        )
        process = self._processes.get(pid)
        if isinstance(record, records.Output) or not process or not process.own_space:
            self.finish_all()
        elif not (isinstance(record, _ONLY_QUEUED) and self._take_up(process)):
            own = self._sharing_of(process)
            self._finish_where(lambda sharing: sharing is own)

    def note(self, record: records.Record) -> None:
        """It has just been applied."""
        if isinstance(record, records.Map | records.Protect):
            self._sharing_of(self._processes[record.pid]).note(record)
        elif isinstance(record, records.Process) and record.parent_pid and not record.shares_memory:
            inherited = _Sharing(self._sharing_of(self._processes[record.parent_pid]))
            self._sharing[self._processes[record.pid].space] = inherited

    def finish_all(self) -> None:
        self._finish_where(lambda _: True)

    def _finish_where(self, matters: Callable[[_Sharing], bool]) -> None:
        for batch in [each for each in self._batches if each.is_running and matters(each.sharing)]:
            self._finish(batch)

    def _set_all_going(self) -> None:
        """Before a long wait, in which the queues that were put off can run at no cost."""
        for batch in self._batches:
            if batch.is_running and batch.is_put_off:
                batch.is_put_off = False
                cast(NativeMachine, batch.process.space.machine).set_going()

    def _come_first(self, batch: _Batch) -> None:
        while self._batches[0] is not batch:
            self._finish(self._batches[0])
        self._pass_on()

    def _finish(self, batch: _Batch) -> None:
        def hold(stream: int, data: bytes) -> None:
            batch.held.append((stream, data))
            batch.held_bytes += len(data)
            if self._batches[0] is batch or batch.held_bytes > _MOST_HELD_BYTES:
                self._come_first(batch)

        if not batch.is_running:
            return
        if batch.is_long:
            self._set_all_going()
        try:
            self._finish_queue(batch.process, hold)
        except PinballError:
            if batch in self._batches:
                self._come_first(batch)
            self._batches.clear()
            raise
        batch.is_running = False
        self._pass_on()

    def _pass_on(self) -> None:
        while self._batches:
            first = self._batches[0]
            held, first.held, first.held_bytes = first.held, [], 0
            for stream, data in held:
                first.echo(stream, data)
            if first.is_running:
                return
            self._batches.popleft()
