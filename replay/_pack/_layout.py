"""Where each process has its objects mapped."""

from collections.abc import Iterator

from pinballs import records
from replay._machine import MemoryChange
from replay._regions._mappings import Mappings


class Layout:
    def __init__(self) -> None:
        self.spaces: dict[int, Mappings] = {}
        """By the ids of the processes. Those that share their memory have the same one."""

    def apply(self, record: records.Record) -> None:
        if isinstance(record, MemoryChange):
            self.spaces[record.pid].apply(record)
        elif isinstance(record, records.Exec):
            self.spaces[record.pid] = Mappings(record)
        elif isinstance(record, records.Process) and record.parent_pid:
            space = self.spaces[record.parent_pid]
            self.spaces[record.pid] = space if record.shares_memory else space.copy()
        elif isinstance(record, records.ProcessEnd):
            self.spaces.pop(record.pid, None)

    def opened_by(self, record: records.Record) -> Iterator[records.Map]:
        """The mappings of objects to which a record that has been applied gives some access."""
        if isinstance(record, records.Map | records.Protect | records.Move) and (
            record.access & (records.READ | records.WRITE | records.EXECUTE)
        ):
            start = record.new_address if isinstance(record, records.Move) else record.address
            parts = self.spaces[record.pid].within(start, record.size)
            yield from (each._replace(pid=record.pid) for each in parts if each.object_id)
