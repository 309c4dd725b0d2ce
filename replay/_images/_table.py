"""The symbols of one file, by address and by name. Addresses are those of the file."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from replay._images import _names
from replay._images._elf import SHF_ALLOC, SHF_EXECINSTR, Elf
from replay._images._entries import Entry, dynamic_entries, static_entries
from replay._images._image import Kind
from replay._images._stubs import find_stubs

_STT_NOTYPE, _STT_GNU_IFUNC, _STB_LOCAL, _STB_WEAK = 0, 10, 0, 2
_KINDS: dict[int, Kind] = {1: "variable", 2: "function", _STT_GNU_IFUNC: "ifunc"}
_SHN_LORESERVE = 0xFF00
_MAX_NESTING = 8


_NAMES_KEPT = 4096


@dataclass(slots=True, eq=False)
class Definition:
    """All that the tables say about one address."""

    address: int
    size: int
    kind: Kind
    names: list[str]
    """Raw, with the best known first."""
    is_label: bool = False
    """It may be the head of a loop, for all that is known."""


def _obscurity(entry: Entry) -> tuple[bool, bool, bool, int, int, int, str]:
    name = entry.name
    underscores = 0 if name.startswith("_Z") else len(name) - len(name.lstrip("_"))
    binding = {_STB_LOCAL: 2, _STB_WEAK: 1}.get(entry.binding, 0)
    # An ifunc has the address of its resolver, but is what the program calls.
    is_plain = entry.type != _STT_GNU_IFUNC
    return is_plain, not entry.size, entry.is_outdated, underscores, binding, len(name), name


class SymbolTable:
    def __init__(self, elf: Elf, companions: Iterable[Elf]) -> None:
        """The companions are files with more symbols for the same addresses."""
        dynamic = dynamic_entries(elf)
        aliases: dict[int, list[Entry]] = {}
        self._limits: dict[int, tuple[int, bool]] = {}
        self._gather(elf, dynamic, aliases)
        for file in elf, *companions:
            self._gather(file, static_entries(file), aliases)
        by_address = {address: self._define(entries) for address, entries in aliases.items()}

        def resolver_name(address: int) -> str | None:
            return by_address[address].names[0] if address in by_address else None

        for name, address, size in find_stubs(elf, dynamic, resolver_name):
            by_address[address] = Definition(address, size, "stub", [name])
        self.definitions = [by_address[address] for address in sorted(by_address)]
        self._outer = self._extend_labels()
        self._starts = [definition.address for definition in self._outer]

    def _gather(self, elf: Elf, entries: list[Entry], aliases: dict[int, list[Entry]]) -> None:
        if not elf.loads:
            return
        low = min(segment.address for segment in elf.loads)
        high = max(segment.address + segment.memory_size for segment in elf.loads)
        for entry in entries:
            name, address, size, type, _, section, _ = entry
            if not name or not 0 < section < _SHN_LORESERVE or not low <= address <= high - size:
                continue
            if type != _STT_NOTYPE and type not in _KINDS:
                continue
            # mold names its stubs itself, in its own way.
            if name.endswith(("$plt", "$pltgot")):
                continue
            if not size or type == _STT_NOTYPE:
                end, is_code = _surroundings(elf, entry)
                if not end:
                    continue
                self._limits[address] = max(self._limits.get(address, (0, False)), (end, is_code))
            aliases.setdefault(address, []).append(entry)

    def _define(self, entries: list[Entry]) -> Definition:
        best = entries[0]
        names, size = [best.name], best.size
        # An exported symbol is in both tables, and that leaves nothing to choose.
        if len(entries) > 2 or entries[-1][:5] != best[:5]:
            best, *_ = entries = sorted(entries, key=_obscurity)
            names = list(dict.fromkeys(entry.name for entry in entries))
            size = max(entry.size for entry in entries)
        if best.type in _KINDS:
            return Definition(best.address, size, _KINDS[best.type], names)
        is_code = self._limits[best.address][1]
        is_label = not size and all(e.binding == _STB_LOCAL and not e.type for e in entries)
        return Definition(
            best.address, size, "function" if is_code else "variable", names, is_label
        )

    def _extend_labels(self) -> list[Definition]:
        """Lets symbols of size 0 reach to the next. Returns all but those inside another."""
        outer = []
        covered = 0
        following = [definition.address for definition in self.definitions[1:]] + [2**64]
        for definition, next_address in zip(self.definitions, following, strict=False):
            address = definition.address
            if not definition.size:
                end = min(next_address, self._limits[address][0])
                definition.size = max(end - address, 0)
                if address < covered:
                    definition.size = min(definition.size, covered - address)
                    definition.is_label = True
                    continue
            covered = max(covered, address + definition.size)
            outer.append(definition)
        return outer

    def at(self, address: int) -> Definition | None:
        after = bisect_right(self._starts, address)
        for definition in reversed(self._outer[max(after - _MAX_NESTING, 0) : after]):
            if address < definition.address + definition.size:
                return definition
        return None

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[str, Definition]]]:
        """By the raw name without the compiler's suffixes."""
        index: dict[str, list[tuple[str, Definition]]] = {}
        for definition in self.definitions:
            for name in definition.names:
                index.setdefault(_names.split_suffixes(name)[0], []).append((name, definition))
        return index

    @cached_property
    def find(self) -> Callable[[str], list[Definition]]:
        """Triggers ask for their names again whenever a thread starts."""
        return lru_cache(_NAMES_KEPT)(self._find)

    @cached_property
    def _all_names(self) -> str:
        """Most images lack most names, and this tells so without an index."""
        return " ".join([name for definition in self.definitions for name in definition.names])

    def _find(self, name: str) -> list[Definition]:
        stem, unmangled = _names.split_suffixes(name)[0], name.partition(" [clone ")[0]
        hint = _names.mangled_hint(unmangled.removesuffix("@plt"))
        if stem not in self._all_names and hint not in self._all_names:
            return []
        found = {definition for raw, definition in self._by_stem.get(stem, ()) if raw == name}
        for stem in name, *self._mangled_stems(unmangled, hint):
            for raw, definition in self._by_stem.get(stem, ()):
                if _names.demangle(raw) == name if " [clone " in name else not _names.is_piece(raw):
                    found.add(definition)
        return sorted(found, key=lambda definition: definition.address)

    def _mangled_stems(self, name: str, hint: str) -> list[str]:
        wants_stub = name.endswith("@plt")
        name = name.removesuffix("@plt")
        return [
            stem
            for stem in self._by_stem
            if hint in stem
            and stem.startswith("_Z")
            and stem.endswith("@plt") == wants_stub
            and _names.is_spelling(name, stem.removesuffix("@plt"))
        ]

    def with_pieces(self, functions: list[Definition]) -> list[Definition]:
        """Adds the code that the compiler has split off from them."""
        found = set(functions)
        for name in {name for function in functions for name in function.names}:
            stem = _names.split_suffixes(name)[0]
            found.update(piece for raw, piece in self._by_stem[stem] if _names.is_piece(raw))
        return sorted(found, key=lambda definition: definition.address)


def _surroundings(elf: Elf, entry: Entry) -> tuple[int, bool]:
    """Where the section around a symbol ends (0 if it is not loaded), and whether it is code."""
    if entry.section < len(elf.sections):
        section = elf.sections[entry.section]
        if not section.flags & SHF_ALLOC:
            return 0, False
        end = section.address + section.size if entry.address >= section.address else entry.address
        is_code = bool(section.flags & SHF_EXECINSTR) and entry.address < end
    else:
        end, is_code = 2**64, elf.is_code(entry.address)
    for segment in elf.loads:
        if 0 <= entry.address - segment.address < segment.memory_size:
            return min(end, segment.address + segment.memory_size), is_code
    return entry.address, False
