"""What happens in a region, in order: the legs that its threads run, and all between them."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from pinballs import DamagedError, records, steps
from replay._images import Image
from replay._player import Player
from replay._regions._mappings import Mappings, part_of
from replay._regions._pages import PAGE

_ZEROS = bytes(PAGE)
_PIECE = 1 << 20
_SHARED_AND_WRITABLE = records.SHARED | records.WRITE


class UnreproducibleError(Exception):
    def __init__(self, position: int, reason: str) -> None:
        self.position, self.reason = position, reason
        """The instructions before `position` do not depend on it."""


class Leg(NamedTuple):
    """Instructions that one thread runs with no help."""

    tid: int
    start: int
    end: int
    stop: int
    checksum: int | None
    next_pc: int | None
    """Only if nothing but its count ends it."""


class Load(NamedTuple):
    mapping: records.Map
    pages: dict[int, bytes]
    """By address; the others hold zeros."""


class Change(NamedTuple):
    tid: int
    step: steps.Registers | steps.VectorState


class WarmupEnd(NamedTuple):
    pass


MemoryEvent = Load | steps.Write | records.Unmap | records.Protect | records.Move
Event = Leg | Change | WarmupEnd | records.Thread | records.ThreadEnd | MemoryEvent


class AddressSpace(Mappings):
    def parts_in(self, address: int, size: int) -> list[records.Map]:
        end = address + size
        stop = bisect_left(self._sorted, end, key=lambda each: each.address)
        return [
            part_of(each, max(each.address, address), min(each.address + each.size, end))
            for each in self._sorted[self._ending_after(address) : stop]
        ]


def by_page(address: int, data: bytes) -> Iterator[tuple[int, bytes]]:
    done = 0
    while done < len(data):
        size = PAGE - (address + done) % PAGE
        yield address + done, data[done : done + size]
        done += size


def splice(pages: dict[int, bytes], address: int, data: bytes) -> None:
    for at, part in by_page(address, data):
        offset = at % PAGE
        old = pages.get(at - offset, _ZEROS)
        pages[at - offset] = old[:offset] + part + old[offset + len(part) :]


class Course:
    """Follows a replay, because the records alone lack the registers at the end of a turn."""

    def __init__(self, player: Player, warmup: int, cuts: Collection[int] = ()) -> None:
        """A leg ends at each of `cuts` too."""
        self._cuts, self._cuts_ahead = set(cuts), sorted(cuts, reverse=True)
        self.events: list[Event] = []
        self.images: dict[Image, None] = {}
        self.signals = self.xcr0 = 0
        self._player, self._warmup, self._position = player, warmup, 0
        self._shared_objects: set[int] = set()
        self._program: records.Exec | None = None
        for record in player.needed_records():
            if isinstance(record, records.Steps):
                self._steps(record)
                continue
            player.apply(record)
            if handler := _HANDLERS.get(type(record)):
                handler(self, record)
        player.run_queue()
        while self.events and not isinstance(self.events[-1], Leg):
            self.events.pop()
        self.legs = [each for each in self.events if isinstance(each, Leg)]

    @property
    def program(self) -> records.Exec:
        if self._program is None:
            raise DamagedError("the pinball is damaged: it starts no program")
        return self._program

    def _start(self, record: records.Start) -> None:
        self.xcr0 = record.xcr0

    def _exec(self, record: records.Exec) -> None:
        if self._program:
            raise UnreproducibleError(self._position - 1, "it calls execve")
        self._program, self._mappings = record, AddressSpace(record)
        self._space = self._player.world.processes[record.pid].space

    def _signal(self, record: records.Signal) -> None:
        self.signals += not record.fatal

    def _keep(self, record: records.Thread | records.ThreadEnd) -> None:
        self.events.append(record)

    def _steps(self, record: records.Steps) -> None:
        try:
            every = list(steps.decode(record.steps))
        except ValueError as error:
            raise DamagedError(f"the pinball is damaged: {error}") from None
        waiting: list[steps.Step] = []
        for step in self._cut(every):
            waiting.append(step)
            if isinstance(step, steps.Run) and step.instructions and step.stop == steps.Stop.COUNT:
                self._play(record, waiting)
                waiting = []
        self._play(record, waiting)

    def _cut(self, every: list[steps.Step]) -> Iterator[steps.Step]:
        position, ahead = self._position, self._cuts_ahead
        for step in every:
            if isinstance(step, steps.Run):
                end = position + step.instructions
                while ahead and ahead[-1] < end:
                    if (cut := ahead.pop()) > position:
                        yield steps.Run(cut - position, steps.Stop.COUNT, None)
                        position = cut
                step, position = step._replace(instructions=end - position), end
            yield step

    def _play(self, record: records.Steps, part: list[steps.Step]) -> None:
        """Only the last step can be a run that needs the machine's registers."""
        if not part:
            return
        count = sum(each.instructions for each in part if isinstance(each, steps.Run))
        self._player.apply(record._replace(instructions=count, steps=steps.encode(part)))
        for step in part:
            if isinstance(step, steps.Run):
                self._run(record.tid, step)
            elif isinstance(step, steps.Write):
                self.events.append(step)
            elif isinstance(step, steps.Result):
                self.events.append(Change(record.tid, steps.Registers({0: step.value})))
            elif not isinstance(step, steps.Print):
                self.events.append(Change(record.tid, step))

    def _run(self, tid: int, run: steps.Run) -> None:
        start, end = self._position, self._position + run.instructions
        if run.stop == steps.Stop.FAULT:
            reason = "an instruction traps, or faults when it is partly done"
            raise UnreproducibleError(max(end - 1, 0), reason)
        if not run.instructions:
            return
        if start == self._warmup:
            self.events.append(WarmupEnd())
        checksum, next_pc = run.checksum, None
        if run.stop == steps.Stop.COUNT:
            self._player.run_queue()
            registers = self._space.machine.thread_state(tid).registers
            checksum, next_pc = steps.checksum(registers), registers[steps.REGISTERS.index("rip")]
        last = self.events[-1] if self.events and start not in self._cuts else None
        if isinstance(last, Leg) and last.tid == tid and last.stop == steps.Stop.COUNT:
            start = last.start
            self.events.pop()
        self.events.append(Leg(tid, start, end, run.stop, checksum, next_pc))
        self._position = end

    def _object_bytes(self, mapping: records.Map) -> Iterator[tuple[int, bytes]]:
        self._player.run_queue()
        source = self._player.world.objects[mapping.object_id]
        size = min(mapping.size, source.size - mapping.offset)
        for done in range(0, size, _PIECE):
            data = source.read(mapping.offset + done, min(_PIECE, size - done))
            yield from by_page(mapping.address + done, data)

    def _load(self, mapping: records.Map) -> None:
        found = self._object_bytes(mapping) if mapping.object_id else ()
        pages = {at: page for at, data in found if (page := data.ljust(PAGE, b"\0")) != _ZEROS}
        self.events.append(Load(mapping, pages))

    def _check_aliases(self, mapping: records.Map) -> None:
        if mapping.access & records.SHARED and mapping.object_id:
            self._shared_objects.add(mapping.object_id)
        if mapping.object_id not in self._shared_objects:
            return
        for other in self._views_of(mapping.object_id, mapping.offset, mapping.size):
            is_itself = other.address - other.offset == mapping.address - mapping.offset
            accesses = (each.access & _SHARED_AND_WRITABLE for each in (mapping, other))
            if not is_itself and _SHARED_AND_WRITABLE in accesses:
                places = f"{other.address:#x} and {mapping.address:#x}"
                raise UnreproducibleError(
                    max(self._position - 1, 0), f"it has the same writable memory at {places}"
                )

    def _views_of(self, object_id: int, offset: int, size: int) -> Iterator[records.Map]:
        for each in self._mappings if self._program else ():
            start, end = max(each.offset, offset), min(each.offset + each.size, offset + size)
            if each.object_id == object_id and start < end:
                shift = each.address - each.offset
                yield part_of(each, start + shift, end + shift)

    def _map(self, record: records.Map) -> None:
        self._mappings.apply(record)
        self._check_aliases(record)
        self._load(record)
        self.images |= dict.fromkeys(self._space.symbols.images)

    def _remap(self, record: records.Unmap | records.Protect | records.Move) -> None:
        self._mappings.apply(record)
        self.events.append(record)
        if isinstance(record, records.Protect):
            for each in self._mappings.parts_in(record.address, record.size):
                self._check_aliases(each)

    def _discard(self, record: records.Discard) -> None:
        for each in self._mappings.parts_in(record.address, record.size):
            self._load(each)

    def _object_changed(self, record: records.ObjectChange) -> None:
        if isinstance(record, records.ObjectResize):
            start, end = record.size, 1 << 63
        else:
            size = len(record.data) if isinstance(record, records.ObjectWrite) else record.size
            start, end = record.offset, record.offset + size
        for view in self._views_of(record.object_id, start, end - start):
            # A private page may no longer follow its object, so the machine is asked first.
            own = dict(self._object_bytes(view))
            for at, blank in by_page(view.address, bytes(view.size)):
                seen = self._space.machine.read(at, len(blank))
                self.events.append(steps.Write(at, seen or own.get(at, blank)))


_HANDLERS: dict[type, Callable[[Course, Any], None]] = {
    records.Start: Course._start,
    records.Exec: Course._exec,
    records.Signal: Course._signal,
    records.Thread: Course._keep,
    records.ThreadEnd: Course._keep,
    records.Map: Course._map,
    records.Unmap: Course._remap,
    records.Protect: Course._remap,
    records.Move: Course._remap,
    records.Discard: Course._discard,
    records.ObjectWrite: Course._object_changed,
    records.ObjectZero: Course._object_changed,
    records.ObjectResize: Course._object_changed,
}
