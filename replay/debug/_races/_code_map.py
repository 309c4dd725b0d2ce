"""Which code is the program's, and where the functions that have rules start."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from replay._images import ElfFile, Image, Symbols
from replay._images._elf import ADDRESS_MASK
from replay._images._table import Definition
from replay.debug._races._rules import FOR_ITS_CALLER, RULES, STRING_METHODS, Action, Rule


class Zone(IntEnum):
    PROGRAM = 0
    LANGUAGE = 1
    SYSTEM = 2


_LIBRARIES = {
    Zone.LANGUAGE: re.compile(r"lib(stdc\+\+|c\+\+|c\+\+abi)\.so"),
    Zone.SYSTEM: re.compile(
        r"(lib(c|m|dl|rt|pthread|resolv|anl|nss_\w+|gomp|gcc_s|unwind)|ld|ld-linux-x86-64)"
        r"(-[\d.]+|-[0-9a-f]{8})?\.so|\[vdso\]|linux-vdso"
    ),
}
# A linker lays out a static program's libraries after its own code, one after the other.
_STATIC_LANDMARKS = {
    Zone.LANGUAGE: re.compile(r"_ZN10__cxxabiv1|__gxx_personality|__cxa_(guard|begin|throw)"),
    Zone.SYSTEM: re.compile(r"(GOMP|gomp)_|_Unwind_|__libc_start_(call_)?main$"),
}
_LEA_RELATIVE = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....)", re.DOTALL)


class Known(NamedTuple):
    name: str
    rule: Rule


class _Layout(NamedTuple):
    """In the addresses of a file."""

    zones: list[tuple[int, Zone]]
    functions: dict[int, Known]


_layouts: WeakKeyDictionary[ElfFile, _Layout] = WeakKeyDictionary()


def _versions(file: ElfFile, definition: Definition) -> Iterator[int]:
    """The versions of memcpy and its kin have no names, but their resolver loads each address."""
    if definition.kind != "ifunc":
        yield definition.address
        return
    code = file.elf.read_at(definition.address, min(definition.size, 4096))
    for match in _LEA_RELATIVE.finditer(code):
        yield definition.address + match.end() + int.from_bytes(match[1], "little", signed=True)


def _static_zones(code: list[Definition]) -> list[tuple[int, Zone]]:
    starts = {name: each.address for each in code for name in each.names}
    if "__libc_start_main" not in starts:
        return []
    # Before this lie `main`, constructors and the rarely run pieces of all functions.
    first = starts.get("_start", 0)
    zones: list[tuple[int, Zone]] = []
    for name, address in starts.items():
        for zone, landmark in _STATIC_LANDMARKS.items():
            if address > first and landmark.match(name) and (not zones or zones[-1][1] != zone):
                zones.append((address, zone))
    return zones


def _read_layout(image: Image) -> _Layout:
    file = image._file
    code = [each for each in file.table.definitions if each.kind in ("function", "ifunc")]
    zone = next((zone for zone, name in _LIBRARIES.items() if name.match(image.name)), None)
    zones = _static_zones(code) if zone is None else [(image.start - image.bias, zone)]
    first_library = zones[0][0] if zones else ADDRESS_MASK
    functions: dict[int, Known] = {}
    for each in code:
        is_library = each.address >= first_library
        name = next((name for name in each.names if name in RULES), None)
        # A program's own `read` or `strlen` is checked as any other of its functions is.
        if name and (is_library or RULES[name].action != Action.MEMORY):
            for address in _versions(file, each):
                functions.setdefault(address, Known(name, RULES[name]))
        elif is_library and each.names[0].startswith(STRING_METHODS):
            functions[each.address] = Known(each.names[0], FOR_ITS_CALLER)
    return _Layout(zones, functions)


def _layout_of(image: Image) -> _Layout:
    if image._file not in _layouts:
        _layouts[image._file] = _read_layout(image)
    return _layouts[image._file]


def known_functions(image: Image) -> dict[int, Known]:
    functions = _layout_of(image).functions
    return {start + image.bias & ADDRESS_MASK: known for start, known in functions.items()}


class CodeMap:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.functions: dict[int, Known] = {}
        zones = {0: Zone.PROGRAM}
        for image in sorted(symbols.images, key=lambda image: image.start):
            for start, zone in _layout_of(image).zones:
                zones[start + image.bias & ADDRESS_MASK] = zone
            zones[image.end] = Zone.PROGRAM
            self.functions |= known_functions(image)
        self.zones = sorted(zones.items())

    def zone_at(self, pc: int) -> Zone:
        return next(zone for start, zone in reversed(self.zones) if start <= pc)
