"""An image as Pin divides it: into sections, their routines, and the symbols of those.

Each symbol in code starts a routine. So does each function that only the unwinding information
knows, and whatever else is more than padding; these are named after their section.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import replay
from pintools_compat._inspection.operands import iced
from replay._images import _elf
from replay._images._entries import Entry, dynamic_entries
from replay._images._table import Definition

SHF_WRITE = 1
_PT_INTERP = 3
_VERSIONS = "sse|ssse3|avx|evex|erms|fma|generic"
_LONGEST_PADDING, _LONGEST_IMMEDIATE, _ZERO_INSTRUCTION = 64, 8, 2


@dataclass(eq=False)
class Part:
    """Whatever has a handle."""

    handle: int = field(default=0, init=False)
    next: "Part | None" = field(default=None, init=False, repr=False)
    previous: "Part | None" = field(default=None, init=False, repr=False)


def _link(parts: "list[Section] | list[Routine] | list[Symbol]") -> None:
    for first, second in zip(parts, parts[1:], strict=False):
        first.next, second.previous = second, first


@dataclass(eq=False)
class Section(Part):
    image: "Image"
    header: _elf.Section

    @property
    def is_mapped(self) -> bool:
        return bool(self.header.flags & _elf.SHF_ALLOC)

    @property
    def is_code(self) -> bool:
        return self.is_mapped and bool(self.header.flags & _elf.SHF_EXECINSTR)

    @cached_property
    def routines(self) -> "list[Routine]":
        routines = list(_form_routines(self)) if self.is_code else []
        _link(routines)
        return routines


@dataclass(eq=False)
class Routine(Part):
    section: Section
    address: int
    size: int
    reach: int
    """The bytes up to the next."""
    definition: Definition | None
    resolver: "Routine | None" = None
    """If it stands for the versions of an ifunc."""

    @property
    def names(self) -> list[str]:
        return self.definition.names if self.definition else [self.section.header.name]

    @property
    def is_resolver(self) -> bool:
        return self.definition is not None and self.definition.kind == "ifunc" and not self.resolver

    @property
    def stored_size(self) -> int:
        """A region has zeros for code that it never runs. One instruction stands for all that."""
        stored = len(self.section.image.code(self.address, self.size).rstrip(b"\0"))
        return min(self.size, stored + _LONGEST_IMMEDIATE if stored else _ZERO_INSTRUCTION)

    @cached_property
    def symbols(self) -> "list[Symbol]":
        return [Symbol(self, name) for name in self.names]

    @cached_property
    def implementation(self) -> "Routine":
        if not self.is_resolver:
            return self
        return Routine(self.section, self.address, self.size, self.reach, self.definition, self)

    @cached_property
    def versions(self) -> "list[Routine]":
        """The routines whose addresses the resolver takes."""
        image = self.section.image
        code = image.code(self.address, self.size) if self.resolver else b""
        if self.resolver and not any(code[:_LONGEST_IMMEDIATE]):
            # A region can lack the resolver. glibc names the versions like __strlen_avx2.
            pattern = re.compile(rf"__(?:{'|'.join(map(re.escape, self.names))})_(?:{_VERSIONS})")
            return [each for each in image.routines if any(map(pattern.match, each.names))]
        taken = {
            each.memory_displacement
            for each in iced.Decoder(64, code, ip=self.address)
            if each.mnemonic == iced.Mnemonic.LEA and each.is_ip_rel_memory_operand
        }
        return [routine for routine in image.routines if routine.address in taken] if taken else []


@dataclass(eq=False)
class Symbol(Part):
    routine: Routine
    name: str
    number: int = 0


def _form_routines(section: Section) -> Iterator[Routine]:
    image, low = section.image, section.header.address
    high = low + section.header.size
    starts = image.starts[bisect_left(image.starts, low) : bisect_left(image.starts, high)]
    starts = starts if starts[:1] == [low] or low == high else [low, *starts]
    for start, end in zip(starts, [*starts[1:], high], strict=False):
        definition = image.definitions.get(start)
        size = min(definition.size or end - start, end - start) if definition else end - start
        if end - start - size < _LONGEST_PADDING:
            yield Routine(section, image.bias + start, size, end - start, definition)
        else:
            rest = end - start - size
            yield Routine(section, image.bias + start, size, size, definition)
            yield Routine(section, image.bias + start + size, rest, rest, None)


class Image(Part):
    def __init__(self, image: replay.Image, id: int, is_main: bool) -> None:
        super().__init__()
        self.image, self.id, self.is_main, self.bias = image, id, is_main, image.bias
        self.elf = image._file.elf
        self.needs_loader = self.elf.segment(_PT_INTERP) is not None
        self.is_vdso = image.name.startswith(("[vdso]", "linux-vdso"))
        self.entry = _elf.HEADER.unpack(self.elf.read(0, _elf.HEADER.size))[4]
        self.regions = [
            (self.bias + each.address, self.bias + each.address + each.memory_size - 1)
            for each in self.elf.loads
        ]
        self.high = max(high for _, high in self.regions)

    def code(self, address: int, size: int) -> bytes:
        return self.elf.read_at(address - self.bias, size)

    @cached_property
    def sections(self) -> list[Section]:
        """Without section headers, each executable segment stands for one."""
        flags = _elf.SHF_ALLOC | _elf.SHF_EXECINSTR
        headers = [each for each in self.elf.sections if each.type] or [
            _elf.Section(".text", 1, flags, each.address, each.offset, each.file_size, 0, 0, 1, 0)
            for each in self.elf.loads
            if each.flags & _elf.PF_X
        ]
        sections = [Section(self, header) for header in headers]
        _link(sections)
        return sections

    @cached_property
    def definitions(self) -> dict[int, Definition]:
        """By their address in the file. A label within a function is not one."""
        table = self.image._file.table
        return {
            each.address: each
            for each in table.definitions
            if each.kind != "variable" and (not each.is_label or table.at(each.address) is each)
        }

    @cached_property
    def starts(self) -> list[int]:
        table = self.image._file.table
        unnamed = (at for at in self.image._file.function_starts[0].tolist() if not table.at(at))
        return sorted({*self.definitions, *unnamed})

    @cached_property
    def routines(self) -> list[Routine]:
        routines = [routine for section in self.sections for routine in section.routines]
        return sorted(routines, key=lambda routine: routine.address)

    @cached_property
    def _addresses(self) -> list[int]:
        return [routine.address for routine in self.routines]

    def routine_at(self, address: int) -> tuple[Routine | None, int, int]:
        """With the range for which that is the answer."""
        after = bisect_right(self._addresses, address)
        start = self.image.start
        if after:
            routine = self.routines[after - 1]
            start = routine.address + routine.reach
            if address < start:
                return routine, routine.address, start
        return None, start, self._addresses[after] if after < len(self.routines) else self.image.end

    @cached_property
    def by_name(self) -> dict[str, Routine]:
        """Of several versions of a symbol, the current one wins."""
        current = {each.name: each.address for each in self._exported if not each.is_outdated}
        found: dict[str, Routine] = {}
        for routine in self.routines:
            for name in routine.names:
                if name not in found or current.get(name) == routine.address - self.bias:
                    found[name] = routine
        return found

    @cached_property
    def _exported(self) -> list[Entry]:
        return [each for each in dynamic_entries(self.elf) if each.section]

    @cached_property
    def exported_names(self) -> set[str]:
        return {each.name for each in self._exported}

    @cached_property
    def symbols(self) -> list[Symbol]:
        symbols = [symbol for each in self.routines if each.definition for symbol in each.symbols]
        for number, symbol in enumerate(symbols):
            symbol.number = number
        _link(symbols)
        return symbols
