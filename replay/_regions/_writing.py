"""Turns a finished draft into the records of a region pinball."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pinballs import PinballError, records, steps
from replay._machine import MemoryChange, ThreadState
from replay._regions._draft import Draft
from replay._regions._mappings import part_of
from replay._regions._pages import PAGE, Ranges, pages_of
from replay._regions._symbols import code_for_tools, excerpt_of

_PIECE = 1 << 20
_MOST_RANGES = 1 << 14  # Linux allows a process 65,530 mappings by default
_ZEROS = bytes(PAGE)


class _Deaf:
    """The listener of a machine that runs no instruction."""

    def printed(self, stream: int, data: bytes) -> None: ...

    def meanwhile(self) -> None: ...

    def ran(self, stretch: object) -> None: ...


def _pieces(ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """From starts and ends to starts and sizes that fit a record."""
    for start, end in ranges:
        yield from ((at, min(_PIECE, end - at)) for at in range(start, end, _PIECE))


def _differing(data: bytes, base: bytes) -> Iterator[tuple[int, bytes]]:
    """The runs of pages in which they differ, with their offsets. `base` goes on with zeros."""
    pages = [
        at // PAGE
        for at in range(0, len(data), PAGE)
        if (page := data[at : at + PAGE]) != base[at : at + PAGE].ljust(len(page), b"\0")
    ]
    return ((start, data[start:end]) for start, end in Ranges(pages).within(0, len(data)))


def _needed_ranges(draft: Draft) -> Ranges:
    pages = draft.pages
    touched = Ranges(pages)
    for image, address in draft.first_code.items():
        if touched.has_any(image.start, image.end - image.start):
            pages.add(address // PAGE)
    pages.update(*Ranges(pages).smallest_gaps(_MOST_RANGES))
    moves = [each for each in reversed(draft.later_changes) if isinstance(each, records.Move)]
    while True:
        # What is needed where a move ends is needed where it starts.
        count = len(pages)
        for move in moves:
            targets = pages_of(move.new_address, move.size)
            shift = (move.address - move.new_address) // PAGE
            few, many = sorted((targets, pages), key=len)
            pages.update([page + shift for page in few if page in many])
        if len(pages) == count:
            return Ranges(pages)


class RegionWriter:
    def __init__(self, draft: Draft, keeps_debug: bool) -> None:
        self._draft, self._keeps_debug, self._pid = draft, keeps_debug, draft.pid
        self._ranges = _needed_ranges(draft)
        self._first_maps = [part for each in draft.mappings for part in self._parts(each)]
        later = (each for each in draft.later_changes if isinstance(each, records.Map))
        later_maps = [part for each in later for part in self._parts(each)]
        self._images: set[int] = set()
        pages: defaultdict[int, set[int]] = defaultdict(set)
        for each in (each for each in self._first_maps + later_maps if each.object_id):
            pages[each.object_id].update(pages_of(each.offset, each.size))
            if each.access & records.EXECUTE:
                self._images.add(each.object_id)
        self._object_ranges = {key: Ranges(numbers) for key, numbers in pages.items()}
        self._made: set[int] = set()

    def _parts(self, mapping: records.Map) -> list[records.Map]:
        own = mapping._replace(pid=self._pid)
        return [part_of(own, *each) for each in self._ranges.within(own.address, own.size)]

    def _object(self, key: int) -> Iterator[records.Record]:
        if not key or key in self._made:
            return
        self._made.add(key)
        first, mapped = self._draft.objects[key].first, self._object_ranges[key]
        yield records.Object(key, first.size, first.name.encode())
        ranges, patches = list(mapped.within(0, first.size)), list[tuple[int, bytes]]()
        if key in self._images and (image := first.elf()):
            ranges += code_for_tools(image, list(ranges))
            excerpt = excerpt_of(image.elf, self._keeps_debug)
            ranges += ((at, min(at + size, first.size)) for at, size in excerpt.ranges)
            patches = [
                (at, data) for at, data in excerpt.patches if not mapped.has_any(at, len(data))
            ]
        for at, size in _pieces(_without_overlaps(ranges)):
            for offset, data in _differing(first.read(at, size), b""):
                yield records.ObjectWrite(key, at + offset, data)
        yield from (records.ObjectWrite(key, *each) for each in patches)

    def _steps(self, tid: int, *made: steps.Step) -> records.Steps:
        return records.Steps(self._pid, tid, 0, steps.encode(made))

    def _read_frozen(self, address: int, size: int) -> bytes:
        """As much as lies before the end of a mapped file."""
        read = self._draft.frozen.read
        if (whole := read(address, size)) is not None:
            return whole
        return b"".join(read(at, PAGE) or b"" for at in range(address, address + size, PAGE))

    def _private_contents(self, mapping: records.Map) -> Iterator[steps.Write]:
        """A page that the program has not written shows its object, as that is by now."""
        frozen, kept = self._draft.frozen, self._draft.objects.get(mapping.object_id)
        if not mapping.access & (records.READ | records.WRITE | records.EXECUTE):
            frozen.add_change(records.Protect(*mapping[:3], records.READ), None)
            if frozen.run(_Deaf()):
                raise PinballError("cannot read the memory at the start of a region")
        for at, size in _pieces([(mapping.address, mapping.address + mapping.size)]):
            base = kept.live.read(mapping.offset + at - mapping.address, size) if kept else b""
            for offset, data in _differing(self._read_frozen(at, size), base):
                yield steps.Write(at + offset, data)

    def _first_mapping(self, mapping: records.Map) -> Iterator[records.Record]:
        yield from self._object(mapping.object_id)
        writes = iter(()) if mapping.access & records.SHARED else self._private_contents(mapping)
        first = next(writes, None)
        if first is None:
            yield mapping
            return
        yield mapping._replace(access=mapping.access | records.WRITE)
        yield self._steps(self._pid, first)
        yield from (self._steps(self._pid, each) for each in writes)
        if not mapping.access & records.WRITE:
            yield records.Protect(*mapping[:4])

    def _thread(self, tid: int, state: ThreadState, creator: int) -> Iterator[records.Record]:
        if tid != self._pid:
            yield records.Thread(self._pid, tid, creator)
        # The replaying processor may lack a component that the program has never used.
        vectors = {number: data for number, data in state.vectors.items() if data.strip(b"\0")}
        registers = steps.Registers(dict(enumerate(state.registers)))
        yield self._steps(tid, registers, steps.VectorState(vectors))

    def first_records(self, region: records.Region) -> Iterator[records.Record]:
        draft, pid = self._draft, self._pid
        yield records.Process(pid, 0, 0, 0)
        yield draft.mappings.program._replace(pid=pid)
        # Images are known in the order in which their code is first mapped.
        order = list(draft.first_code.values())

        def rank(mapping: records.Map) -> int:
            is_code = mapping.access & records.EXECUTE
            inside = (n for n, at in enumerate(order) if 0 <= at - mapping.address < mapping.size)
            return next(inside, len(order)) if is_code else len(order)

        for mapping in sorted(self._first_maps, key=rank):
            yield from self._first_mapping(mapping)
        for tid, state in draft.threads.items():
            if tid not in draft.unstarted:
                yield from self._thread(tid, state, pid)
        yield region
        for tid in sorted(draft.unstarted):
            yield from self._thread(tid, draft.threads[tid], pid)
        if pid not in draft.threads:
            yield records.ThreadEnd(pid, pid)

    def _clipped_change(self, change: MemoryChange) -> Iterator[records.Record]:
        if isinstance(change, records.Map):
            for part in self._parts(change):
                yield from self._object(part.object_id)
                yield part
            return
        if isinstance(change, records.Move):
            for start, end in self._ranges.within(change.new_address, change.size):
                source = start + change.address - change.new_address
                yield change._replace(address=source, size=end - start, new_address=start)
            change = records.Unmap(*change[:3])
        for start, end in self._ranges.within(change.address, change.size):
            yield change._replace(address=start, size=end - start)

    def _clipped_steps(self, record: records.Steps) -> Iterator[steps.Step]:
        for step in steps.decode(record.steps):
            if not isinstance(step, steps.Write):
                yield step
                continue
            for start, end in self._ranges.within(step.address, len(step.data)):
                yield steps.Write(start, step.data[start - step.address : end - step.address])

    def _clipped_object_record(
        self, record: records.ObjectChange | records.ObjectEnd
    ) -> Iterator[records.Record]:
        if record.object_id not in self._object_ranges:
            return
        yield from self._object(record.object_id)
        if not isinstance(record, records.ObjectWrite):
            yield record
            return
        key, offset, data = record
        for start, end in self._object_ranges[key].within(offset, len(data)):
            yield records.ObjectWrite(key, start, data[start - offset : end - offset])

    def later_records(self) -> Iterator[records.Record]:
        for record in self._draft.later_records():
            if isinstance(record, records.Steps):
                if clipped := steps.encode(self._clipped_steps(record)):
                    yield record._replace(steps=clipped)
            elif isinstance(record, MemoryChange):
                yield from self._clipped_change(record)
            elif isinstance(record, records.ObjectChange | records.ObjectEnd):
                yield from self._clipped_object_record(record)
            else:
                yield record


def _without_overlaps(ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    done = 0
    for start, end in sorted(ranges):
        if end > max(start, done):
            yield max(start, done), end
            done = end
