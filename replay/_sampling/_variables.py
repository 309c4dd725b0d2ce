"""What the images say about data: global, thread-local and local variables."""

import re
from bisect import bisect_right
from functools import cached_property, lru_cache

import numpy as np

from replay._code import Instruction
from replay._images import Image, Location, Symbols, function_name, is_system_image
from replay._images._elf import SHF_ALLOC, Elf
from replay._images._entries import dynamic_entries, static_entries
from replay._images._names import demangle
from replay._images._rules import RBP, RSP
from replay._images._unwind import _look_up
from replay._images._variables import local_at
from replay._sampling._samples import DataObject, Owners, Samples

Place = tuple[DataObject, int]
"""With the offset in the object, or -1."""

UNKNOWN = DataObject("unknown", "(unknown)"), -1

_PT_TLS, _STT_TLS, _SHF_TLS = 7, 6, 0x400
_COMPILER_SUFFIX = re.compile(r"(?<=.)(\.(\d+|lto_priv|llvm))+$")
# They have no size, so in a stripped image they would seem to hold a whole section.
_LINKER_MARKS = {"data_start", "__data_start", "__bss_start", "_edata", "_end"}
_ANY_FRAME = 1 << 40
_KEPT = 1 << 16


@lru_cache(_KEPT)
def _bare(raw_name: str) -> str:
    """A function's static variable has a number appended."""
    return demangle(_COMPILER_SUFFIX.sub("", raw_name))


def in_image(symbols: Symbols, address: int) -> Place | None:
    image = symbols._image_at(address)
    if image is None:
        return None
    address -= image.bias
    found = image._file.table.at(address)
    if found and found.kind == "variable" and found.names[0] not in _LINKER_MARKS:
        name = _bare(found.names[0])
        return DataObject("global", name, name, image.path), address - found.address
    for section in image._file.elf.sections:
        is_loaded = section.flags & (SHF_ALLOC | _SHF_TLS) == SHF_ALLOC
        if is_loaded and 0 <= address - section.address < section.size:
            name = f"{section.name} of {image.name}"
            return DataObject("section", name, None, image.path), address - section.address
    return DataObject("section", image.name, None, image.path), address


def _tls_size(elf: Elf) -> int:
    segment = elf.segment(_PT_TLS)
    if segment is None:
        return 0
    return segment.memory_size + -(segment.address + segment.memory_size) % (segment.alignment or 1)


class ThreadStorage:
    """The blocks below the thread pointer. The executable's is the nearest, by the ABI."""

    def __init__(self, symbols: Symbols) -> None:
        self._images = symbols.images
        self.size = sum(_tls_size(image._file.elf) for image in self._images)

    @cached_property
    def _variables(self) -> list[tuple[int, int, str]]:
        elf = self._images[0]._file.elf
        return sorted(
            (entry.address - _tls_size(elf), entry.size, _bare(entry.name))
            for entry in static_entries(elf) or dynamic_entries(elf)
            if entry.type == _STT_TLS and entry.section and entry.size
        )

    def at(self, distance: int) -> Place | None:
        """By the distance from the thread pointer."""
        after = bisect_right(self._variables, distance, key=lambda each: each[0])
        for start, size, name in self._variables[max(after - 1, 0) : after]:
            if distance < start + size:
                owner = DataObject("tls", f"{name} (thread-local)", name, self._images[0].path)
                return owner, distance - start
        return None


def _local(image: Image, pc: int, distance: int) -> str | None:
    found = local_at(image, pc, _ANY_FRAME, _ANY_FRAME + distance)
    return found and re.split(r"[.\[]", found)[0]


class Frames:
    """An access through the register that a function's frame is based on goes to that frame."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._by_instruction: dict[Instruction, DataObject | None] = {}
        self._locals: dict[tuple[int, int], str | None] = {}

    def accessed_by(self, instruction: Instruction) -> DataObject | None:
        if instruction not in self._by_instruction:
            self._by_instruction[instruction] = self._find(instruction)
        return self._by_instruction[instruction]

    def _find(self, instruction: Instruction) -> DataObject | None:
        import iced_x86 as iced

        decoded = iced.Decoder(64, instruction.bytes).decode()
        base = {iced.Register.RSP: RSP, iced.Register.RBP: RBP}.get(decoded.memory_base)
        rule = _look_up(self._symbols, instruction.pc)
        is_framed = rule and rule.cfa.register == base and rule.cfa.expression is None
        if not (is_framed or base == RSP or decoded.is_stack_instruction):
            return None
        location = self._symbols.locate(instruction.pc)
        function, image = function_name(location), location.image.path if location.image else None
        if rule and is_framed:
            displacement = (decoded.memory_displacement + 2**63) % 2**64 - 2**63
            distance = displacement - rule.cfa.offset
            name = self._name(location, distance)
            # With an index, only a displacement that leads to the very start is sure.
            if name and not (decoded.memory_index and name == self._name(location, distance - 1)):
                return DataObject("stack", f"{name} (local of {function})", name, image, function)
        return DataObject("stack", f"frame of {function}", None, image, function)

    def _name(self, location: Location, distance: int) -> str | None:
        if not location.image or not location.symbol or is_system_image(location.image.path):
            return None
        key = location.symbol.address, distance
        if key not in self._locals:
            self._locals[key] = _local(location.image, location.address, distance)
        return self._locals[key]


def owners_of(places: list[Place | None]) -> Owners:
    numbers: dict[DataObject, int] = {}
    index = [numbers.setdefault(place[0], len(numbers)) if place else -1 for place in places]
    offsets = [place[1] if place else -1 for place in places]
    return Owners(list(numbers), np.array(index, np.int64), np.array(offsets, np.int64))


def owners_in_images(samples: Samples) -> Owners | None:
    """For a source that knows nothing of the rest of memory."""
    if samples.address is None:
        return None
    return owners_of(
        [
            in_image(samples.symbols, address) or UNKNOWN if address else None
            for address in samples.address.tolist()
        ]
    )
