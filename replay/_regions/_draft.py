"""A region that has begun: its starting state, and what has happened since."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pinballs import records, steps
from replay._events import Registers
from replay._machine import Machine
from replay._objects import MemoryObject
from replay._regions._context import code_pages, context_pages
from replay._regions._mappings import Mappings
from replay._regions._pages import PAGE, pages_of
from replay._regions._window import Window
from replay._state import Process


class KeptObject(NamedTuple):
    live: MemoryObject
    first: MemoryObject
    """As it was when the region began, or first mapped it."""


class Draft:
    def __init__(
        self,
        window: Window,
        process: Process,
        mappings: Mappings,
        auxv: bytes,
        changing: Mapping[int, bool],
    ) -> None:
        space, machine = process.space, process.space.machine
        self.window, self.pid, self.auxv = window, process.pid, auxv
        self.mappings = mappings.copy()
        self.threads = {tid: machine.thread_state(tid) for tid in process.threads}
        self.unstarted = set(process.unstarted)
        self.first_code = {image: space.first_code(image) for image in space.symbols.images}
        registers = (Registers._make(each.registers) for each in self.threads.values())
        self.pages = context_pages(space, registers, auxv)
        self.objects: dict[int, KeptObject] = {}
        self.later_changes: list[records.Map | records.Move] = []
        self._changing = changing
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._record_count = 0
        self.frozen: Machine = machine.fork(next(iter(process.threads)), process.pid)

    def close(self) -> None:
        self.frozen.close()
        self._spool.close()
        for kept in self.objects.values():
            kept.live.close()
            kept.first.close()

    def keep(self, object_id: int, live: MemoryObject) -> None:
        if object_id not in self.objects:
            is_writable = self._changing.get(object_id)
            first = live.share() if is_writable is None else live.save(is_writable)
            self.objects[object_id] = KeptObject(live.share(), first)

    def set_aside(self, record: records.Record) -> None:
        """Unlike `add`, it makes no page needed."""
        pickle.dump(record, self._spool)
        self._record_count += 1

    def add(self, record: records.Record) -> None:
        self.set_aside(record)
        if isinstance(record, records.Steps):
            for step in steps.decode(record.steps):
                if isinstance(step, steps.Print):
                    self.pages.update(pages_of(step.address, step.size))
        elif isinstance(record, records.Signal):
            self.pages.update(code_pages(record.pc), pages_of(record.address, record.is_fault))
        elif isinstance(record, records.Map | records.Move):
            self.later_changes.append(record)
            if isinstance(record, records.Map) and record.access & records.EXECUTE:
                self.pages.add(record.address // PAGE)  # which makes its image known

    def later_records(self) -> Iterator[records.Record]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._record_count))
