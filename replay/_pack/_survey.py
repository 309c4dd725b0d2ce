"""Replays a run, and finds the stored pages that it can do without."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pinballs import records, steps
from replay._errors import UnreadableError
from replay._events import Signal, Syscall
from replay._images import ElfFile
from replay._images._elf import PF_X
from replay._objects import MemoryObject
from replay._pack._layout import Layout
from replay._player import Player
from replay._regions._context import code_pages
from replay._regions._pages import PAGE, Ranges, pages_of
from replay._regions._symbols import code_for_tools, excerpt_of
from replay._regions._toucher import Toucher

_MOST_GAPS = 1 << 13  # each splits a mapping in three, and Linux allows a process 65,530
_OPENINGS_PER_PAGE = 32  # the records that hide a gap so often are as large as a page of it

_PAIR = struct.Struct("<QQ")
_VECTOR_IN_MESSAGE, _MOST_BUFFERS = 16, 1024
_SENDS_BUFFER = {"write", "pwrite64", "sendto"}
_SENDS_VECTOR = {"writev", "pwritev", "pwritev2", "vmsplice"}


def _sent(call: Syscall) -> Iterable[tuple[int, ...]]:
    """The addresses and sizes of the buffers."""
    address, count = call.args[1:3]
    if call.name in _SENDS_BUFFER:
        return [(address, count)]
    try:
        if call.name == "sendmsg":
            address, count = _PAIR.unpack(call.read(address + _VECTOR_IN_MESSAGE, _PAIR.size))
        elif call.name not in _SENDS_VECTOR:
            return []
        vector = call.read(address, _PAIR.size * min(count, _MOST_BUFFERS))
    except UnreadableError:
        return []
    return [(address, len(vector)), *_PAIR.iter_unpack(vector)]


class WholeToucher(Toucher):
    """Of all processes, and with what only the kernel or a fault has reached."""

    def __init__(self) -> None:
        super().__init__(None)
        self.spans: list[tuple[int, ...]] = []
        """Addresses and sizes, which can be too large to list their pages."""

    def on_syscall_entry(self, call: Syscall) -> None:
        super().on_syscall_entry(call)
        self.spans += _sent(call)

    def on_signal(self, signal: Signal) -> None:
        self.touched.update(code_pages(signal.pc))
        self.touched.update(each // PAGE for each in (*signal.registers, signal.address or 0))


@dataclass
class _Use:
    """Pages of one object."""

    stored: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    openings: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How often each offset and size was given some access."""
    is_image: bool = False


def _for_readers(image: ElfFile, touched: set[int], keeps_code: bool) -> Iterator[range]:
    """What gives an image its names, lines and backtraces, and the whole of each function."""
    elf = image.elf
    runs = list(Ranges(touched).within(0, elf.size))
    spans = excerpt_of(elf, keeps_debug=True).ranges
    spans += ((start, end - start) for start, end in code_for_tools(image, runs))
    for segment in (each for each in elf.loads if each.flags & PF_X):
        if keeps_code:
            spans.append((segment.offset, segment.file_size))
            continue
        shift = segment.address - segment.offset
        edges = (edge + shift for start, end in runs for edge in (start, end - 1))
        functions = filter(None, map(image.table.at, filter(elf.is_code, edges)))
        spans += ((each.address - shift, each.size) for each in functions)
    return (pages_of(max(start, 0), min(size, elf.size - start)) for start, size in spans)


class Survey:
    def __init__(self, changing: Iterable[int], keeps_code: bool) -> None:
        self.toucher = WholeToucher()
        self._changing, self._keeps_code = set(changing), keeps_code
        self._layout = Layout()
        self._uses: dict[int, _Use] = {}
        self._gaps: list[tuple[int, range]] = []

    def run(self, player: Player, every: Iterable[records.Record]) -> dict[int, Ranges]:
        """Returns what each object can lose."""
        objects = player.world.objects
        for record in every:
            if isinstance(record, records.ObjectEnd) and record.object_id in objects:
                player.run_queue()
                self._conclude(record.object_id, objects[record.object_id])
            player.apply(record)
            self._note(record)
        player.run_queue()
        for key, backing in objects.items():
            self._conclude(key, backing)
        dropped: dict[int, list[int]] = {}
        for key, gap in sorted(self._gaps, key=lambda each: -len(each[1]))[:_MOST_GAPS]:
            dropped.setdefault(key, []).extend(gap)
        return {key: Ranges(pages) for key, pages in dropped.items()}

    def _note(self, record: records.Record) -> None:
        if isinstance(record, records.Steps):
            self.toucher.spans += _reached_by_kernel(record)
        if self.toucher.touched or self.toucher.spans:
            self._touch(getattr(record, "pid", 0))
        self._layout.apply(record)
        if isinstance(record, records.Object):
            self._uses[record.object_id] = _Use()
        elif isinstance(record, records.ObjectWrite):
            self._uses[record.object_id].stored.update(pages_of(record.offset, len(record.data)))
        for mapping in self._layout.opened_by(record):
            if use := self._uses.get(mapping.object_id):
                use.openings[mapping.offset, mapping.size] += 1
                if isinstance(record, records.Map) and record.access & records.EXECUTE:
                    use.is_image = True
                    use.touched.add(record.offset // PAGE)  # which makes its image known

    def _touch(self, pid: int) -> None:
        spans, self.toucher.spans = self.toucher.spans, []
        spans += Ranges(self.toucher.take_touched()).spans()
        if space := self._layout.spaces.get(pid):
            for part in (part for span in spans for part in space.within(*span)):
                if use := self._uses.get(part.object_id):
                    use.touched.update(pages_of(part.offset, part.size))

    def _conclude(self, key: int, backing: MemoryObject) -> None:
        use = self._uses.pop(key)
        unused = use.stored - use.touched
        if use.is_image and (image := backing.elf()):
            # It may have been another image earlier; and gdb reads the vDSO from memory.
            if key in self._changing or backing.name == "[vdso]":
                return
            unused.difference_update(*_for_readers(image, use.touched, self._keeps_code))
        gaps = Ranges(unused)
        openings: Counter[int] = Counter()
        for span, count in use.openings.items():
            for start, _ in gaps.overlapping(*span):
                openings[start] += count
        for start, size in gaps.spans():
            if openings[start] <= _OPENINGS_PER_PAGE * size // PAGE:
                self._gaps.append((key, pages_of(start, size)))


def _reached_by_kernel(record: records.Steps) -> Iterator[tuple[int, int]]:
    for step in steps.decode(record.steps):
        if isinstance(step, steps.Write):
            yield step.address, len(step.data)
        elif isinstance(step, steps.Print):
            yield step.address, step.size
