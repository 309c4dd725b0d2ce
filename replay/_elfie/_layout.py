"""Finds addresses for the ELFie's own parts, which the region never uses."""

from bisect import insort
from collections.abc import Iterator

from pinballs import records
from replay._elfie._course import Course, Load, UnreproducibleError

_LOWEST, _HIGHEST, _LOW_MEMORY = 1 << 16, 0x7FFF_FFFF_F000, 1 << 31
_FIRST_BASE = 1 << 40  # below all that Linux places at random
_PART_BYTES = 1 << 36
_PARTS = 5


class Layout:
    def __init__(self, course: Course) -> None:
        used = [
            (each.mapping.address, each.mapping.size)
            if isinstance(each, Load)
            else (each.new_address, each.size)
            for each in course.events
            if isinstance(each, Load | records.Move)
        ]
        hole = course.program.hole_address, course.program.hole_size
        self.placeholders = [
            (max(at, sum(hole)), min(at + size, _LOW_MEMORY))
            for at, size in used
            if at < _LOW_MEMORY and at + size > sum(hole)
        ]
        """What pinball's own runtime would take, were it free when the ELFie is recorded."""
        self._taken = sorted(
            [(at, at + size) for at, size in (*used, hole)]
            + [(image.start, image.end) for image in course.images]
        )
        base = self.claim_near(_FIRST_BASE, _PARTS * _PART_BYTES)
        parts = range(base, base + _PARTS * _PART_BYTES, _PART_BYTES)
        self.driver, self.threads, self.code, self.data, self.script = parts

    def _gaps(self) -> Iterator[tuple[int, int]]:
        done = _LOWEST
        for start, end in (*self._taken, (_HIGHEST, _HIGHEST)):
            yield done, min(start, _HIGHEST)
            done = max(done, end)

    def claim_near(self, address: int, size: int) -> int:
        wanted = address - address % _LOWEST
        gaps = ((start, end - size) for start, end in self._gaps() if end - start >= size)
        places = [min(max(wanted, lowest), highest) for lowest, highest in gaps]
        if not places:
            raise UnreproducibleError(0, "it leaves no addresses free")
        best = min(places, key=lambda place: abs(place - address))
        insort(self._taken, (best, best + size))
        return best
