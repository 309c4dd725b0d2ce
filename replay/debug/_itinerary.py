"""What one program of one process does when, read from the pinball without replaying it."""

from array import array
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from pinballs import DamagedError, Reader, records
from replay._errors import UsageError
from replay._selection import changing_objects

READY = 1 << 62
"""The `order` of the moment just before an instruction runs."""


class Moment(NamedTuple):
    """A position can have several: one before each signal that comes there, and then READY."""

    position: int
    order: int = READY


class Itinerary:
    """A debugger cannot follow an exec, so this covers the program that runs at `position`.

    By default that is the process's last.
    """

    def __init__(self, reader: Reader, pid: int, position: int | None) -> None:
        self.changing_objects = changing_objects(reader)
        self.xcr0 = 0
        self.first_auxv = b""
        """Of the program that a region starts in."""
        self.damage: DamagedError | None = None
        """That which cuts the program's run short."""
        self._start_program(0)
        self._scan(reader, pid, position)
        if not self._starts and not self.signals:
            raise self.damage or UsageError(f"process {pid} runs no instruction in {reader.name}")
        self._signal_moments = list(self.signals)
        self.begin = self.first_from(Moment(self._first, 0))
        self.end = max([Moment(self._total - 1), *self._signal_moments[-1:]])

    def _start_program(self, position: int) -> None:
        self._first = self._total = position
        self._starts, self._tids = array("q"), array("q")  # of the threads' turns
        self.signals: dict[Moment, records.Signal] = {}

    def _scan(self, reader: Reader, pid: int, position: int | None) -> None:
        is_over = False
        try:
            for record in reader.records():
                if isinstance(record, records.Start):
                    self.xcr0 = record.xcr0
                elif isinstance(record, records.Region):
                    self.first_auxv = record.auxv
                elif getattr(record, "pid", None) == pid and not is_over:
                    is_over = self._follow(record, position)
        except DamagedError as error:
            self.damage = None if is_over else error

    def _follow(self, record: records.Record, wanted: int | None) -> bool:
        """Returns whether the program is over."""
        if isinstance(record, records.Steps) and record.instructions:
            if not self._tids or self._tids[-1] != record.tid:
                self._starts.append(self._total)
                self._tids.append(record.tid)
            self._total += record.instructions
        elif isinstance(record, records.Signal):
            last = next(reversed(self.signals), None)
            order = last.order + 1 if last and last.position == self._total else 0
            self.signals[Moment(self._total, order)] = record
        elif isinstance(record, records.Exec):
            if wanted is not None and wanted < self._total:
                return True
            self._start_program(self._total)
        return isinstance(record, records.ProcessEnd)

    def thread_at(self, moment: Moment) -> int:
        if moment.order != READY:
            return self.signals[moment].tid
        return self._tids[bisect_right(self._starts, moment.position) - 1]

    def next_signal(self, after: Moment) -> Moment | None:
        index = bisect_right(self._signal_moments, after)
        return self._signal_moments[index] if index < len(self._signal_moments) else None

    def signals_between(self, first: Moment, limit: Moment) -> list[Moment]:
        moments = self._signal_moments
        return moments[bisect_left(moments, first) : bisect_left(moments, limit)]

    def first_from(self, moment: Moment) -> Moment:
        return moment if moment in self.signals else Moment(moment.position)

    def after(self, moment: Moment) -> Moment:
        """The next moment, which is past `end` if that is the one given."""
        if moment.order == READY:
            return self.first_from(Moment(moment.position + 1, 0))
        return self.first_from(Moment(moment.position, moment.order + 1))

    def next_of_thread(self, tid: int, moment: Moment) -> Moment | None:
        """Its first moment from this one on."""
        found = None
        for turn in range(max(bisect_right(self._starts, moment.position) - 1, 0), len(self._tids)):
            if self._tids[turn] == tid:
                found = Moment(max(self._starts[turn], moment.position))
                break
        found = found if found and found <= self.end else None
        signals = self.signals_between(moment, found or self.after(self.end))
        return next((each for each in signals if self.signals[each].tid == tid), found)

    def previous_of_thread(self, tid: int, moment: Moment) -> Moment | None:
        """Its last moment before this one."""
        found = None
        for turn in reversed(range(bisect_left(self._starts, moment.position))):
            if self._tids[turn] == tid:
                end = self._starts[turn + 1] if turn + 1 < len(self._starts) else self._total
                found = Moment(min(end, moment.position) - 1)
                break
        signals = reversed(self.signals_between(found or self.begin, moment))
        return next((each for each in signals if self.signals[each].tid == tid), found)
