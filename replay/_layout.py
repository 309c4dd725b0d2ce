"""Which object lies where in an address space. Anonymous memory is left out."""

from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

from pinballs import records


class Placement(NamedTuple):
    start: int
    end: int
    object_id: int
    offset: int

    def cut(self, start: int, end: int) -> "Placement":
        start, end = max(start, self.start), min(end, self.end)
        return Placement(start, end, self.object_id, self.offset + start - self.start)


class Layout:
    def __init__(self, original: "Layout | None" = None) -> None:
        self.placements: list[Placement] = list(original.placements) if original else []

    def find(self, address: int) -> Placement | None:
        index = bisect_right(self.placements, address, key=attrgetter("start")) - 1
        found = index >= 0 and address < self.placements[index].end
        return self.placements[index] if found else None

    def apply(self, record: records.Map | records.Unmap | records.Move) -> None:
        start, end = record.address, record.address + record.size
        if isinstance(record, records.Map) and record.object_id:
            self._replace(start, end, [Placement(start, end, record.object_id, record.offset)])
            return
        removed = self._replace(start, end, [])
        if isinstance(record, records.Move):
            shift = record.new_address - start
            moved = [p._replace(start=p.start + shift, end=p.end + shift) for p in removed]
            self._replace(start + shift, end + shift, moved)

    def _replace(self, start: int, end: int, new: list[Placement]) -> list[Placement]:
        first = bisect_right(self.placements, start, key=attrgetter("end"))
        last = bisect_left(self.placements, end, key=attrgetter("start"))
        old = self.placements[first:last]
        if old and old[0].start < start:
            new = [old[0].cut(0, start), *new]
        if old and old[-1].end > end:
            new = [*new, old[-1].cut(end, old[-1].end)]
        self.placements[first:last] = new
        return [placement.cut(start, end) for placement in old]
