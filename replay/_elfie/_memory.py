"""The actions that make and change the region's memory."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pinballs import records, steps
from replay._elfie._course import AddressSpace, Event, Leg, Load, MemoryEvent, splice
from replay._elfie._layout import Layout
from replay._elfie._script import Action, Script
from replay._regions._pages import PAGE, Ranges, pages_of

# Those of Linux on x86-64.
_MMAP, _MPROTECT, _MUNMAP, _MREMAP = 9, 10, 11, 25
_PRIVATE_FIXED_ANONYMOUS_UNRESERVED = 0x2 | 0x10 | 0x20 | 0x4000
_MOVE_TO_FIXED = 0x1 | 0x2
_NO_FILE = -1

_READ_WRITE = records.READ | records.WRITE
_PROTECTION = _READ_WRITE | records.EXECUTE


class CodePiece(NamedTuple):
    """It stays a mapping of the ELFie's file, so that profilers find its names."""

    address: int
    offset: int
    size: int


def fold_beginning(events: Sequence[Event], program: records.Exec) -> list[Event]:
    """The same, with the first changes of memory replaced by a load of each final mapping."""
    mappings, pages, others = AddressSpace(program), dict[int, bytes](), list[Event]()
    for index, event in enumerate(events):
        if isinstance(event, steps.Write):
            splice(pages, *event)
        elif isinstance(event, records.Protect):
            mappings.apply(event)
        elif isinstance(event, Load) and not mappings.parts_in(*event.mapping[1:3]):
            mappings.apply(event.mapping)
            pages |= event.pages
        elif isinstance(event, MemoryEvent | Leg):
            others += events[index:]
            break
        else:
            others.append(event)
    filled = Ranges([address // PAGE for address in pages])
    loads = []
    for each in mappings:
        addresses = (at for run in filled.within(*each[1:3]) for at in range(*run, PAGE))
        loads.append(Load(each, {at: pages[at] for at in addresses}))
    return [*loads, *others]


class Memory:
    def __init__(self, script: Script, layout: Layout, program: records.Exec) -> None:
        self.code = bytearray()
        self.code_pieces: list[CodePiece] = []
        self._script, self._layout, self._mappings = script, layout, AddressSpace(program)

    def _call(self, number: int, *arguments: int) -> None:
        self._script.add(Action.CALL, number, *(*arguments, 0, 0, 0)[:5])

    def _protect(self, address: int, size: int, access: int) -> None:
        self._call(_MPROTECT, address, size, access & _PROTECTION)

    def is_code(self, address: int) -> bool:
        mapping = self._mappings.at(address)
        return bool(mapping and mapping.access & records.EXECUTE)

    def load(self, mapping: records.Map, pages: dict[int, bytes]) -> None:
        _, address, size, access, _, _ = mapping
        self._mappings.apply(mapping)
        if access & records.EXECUTE and 2 * len(pages) * PAGE >= size:
            offset = len(self.code)
            self.code_pieces.append(CodePiece(address, offset, size))
            for at in range(address, address + size, PAGE):
                self.code += pages.get(at, bytes(PAGE))
            self._call(_MREMAP, self._layout.code + offset, size, size, _MOVE_TO_FIXED, address)
            self._protect(address, size, access)
            return
        first_access = _READ_WRITE if pages else access & _PROTECTION
        self._call(
            _MMAP, address, size, first_access, _PRIVATE_FIXED_ANONYMOUS_UNRESERVED, _NO_FILE
        )
        for start, end in Ranges([at // PAGE for at in pages]).within(address, size):
            data = b"".join(pages[at] for at in range(start, end, PAGE))
            self._script.add(Action.COPY, start, self._script.store(data, 64), len(data))
        if first_access != access & _PROTECTION:
            self._protect(address, size, access)

    def change(self, change: records.Unmap | records.Protect | records.Move) -> None:
        """Mapping by mapping, since the ELFie's own parts may lie in the gaps."""
        for _, address, size, *_ in self._mappings.parts_in(change.address, change.size):
            if isinstance(change, records.Unmap):
                self._call(_MUNMAP, address, size)
            elif isinstance(change, records.Protect):
                self._protect(address, size, change.access)
            else:
                target = address + change.new_address - change.address
                self._call(_MREMAP, address, size, size, _MOVE_TO_FIXED, target)
        self._mappings.apply(change)

    @contextlib.contextmanager
    def _writable(self, spans: Sequence[tuple[int, int]]) -> Iterator[None]:
        pages = dict.fromkeys(pages_of(*span) for span in spans)
        closed = [
            part
            for each in pages
            for part in self._mappings.parts_in(each.start * PAGE, len(each) * PAGE)
            if not part.access & records.WRITE
        ]
        for part in closed:
            self._protect(part.address, part.size, _READ_WRITE)
        yield
        for part in closed:
            self._protect(part.address, part.size, part.access)

    def write(self, address: int, data: bytes) -> None:
        with self._writable([(address, len(data))]):
            self._script.add(Action.COPY, address, self._script.store(data), len(data))

    def swap(self, swaps: Sequence[tuple[int, int, int]]) -> None:
        """Each has a target, the address of the other bytes, and their size."""
        with self._writable([(target, size) for target, _, size in swaps]):
            for each in swaps:
                self._script.add(Action.SWAP, *each)
