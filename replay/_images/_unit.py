"""The lines, functions and inlined calls of one compilation unit, through pyelftools."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.lineprogram import LineProgram
from elftools.dwarf.ranges import BaseAddressEntry

from replay._images._dwarf_sections import Dwarf, text
from replay._images._image import Source
from replay._images._names import demangle
from replay._images._ranges import Ranges

# pyelftools answers malformed input with exceptions of every kind.
tolerantly = suppress(Exception)

_FUNCTION, _INLINED = "DW_TAG_subprogram", "DW_TAG_inlined_subroutine"
_NAMESPACES = {"DW_TAG_namespace", "DW_TAG_module"}
_BLOCKS = {_INLINED, "DW_TAG_lexical_block", "DW_TAG_try_block", "DW_TAG_catch_block"}
_ORIGINS = "DW_AT_abstract_origin", "DW_AT_specification"
_MAX_ORIGINS = 8
_MAX_INLINED = 256


class _Call(NamedTuple):
    """A function's code, or that of a call which was inlined into it."""

    entry: DIE
    ranges: list[tuple[int, int]]
    inlined: "list[_Call]"


def _value(entry: DIE, name: str, default: Any = None) -> Any:
    attribute = entry.attributes.get(name)
    return default if attribute is None else attribute.value


def _number(entry: DIE, name: str) -> int:
    value = _value(entry, name)
    return value if isinstance(value, int) else 0


class Unit:
    def __init__(self, dwarf: Dwarf, unit: CompileUnit, is_code: Callable[[int], bool]) -> None:
        self._dwarf = dwarf
        self._unit = unit
        self._is_code = is_code
        self._top = unit.get_top_DIE()
        self._calls: dict[int, _Call] = {}
        self._names: dict[int, str | None] = {}

    def sources(self, address: int) -> tuple[Source, ...]:
        file, line = self._lines.at(address) or ("", 0)
        sources = []
        for call in reversed(self._calls_at(address)):
            sources.append(Source(self._name(call.entry), file, line))
            file = self._files.get(_number(call.entry, "DW_AT_call_file"), "")
            line = _number(call.entry, "DW_AT_call_line")
        if not sources and file:
            sources.append(Source(None, file, line))
        return tuple(sources)

    def ranges(self) -> list[tuple[int, int]]:
        return self._ranges(self._top)

    def _ranges(self, entry: DIE) -> list[tuple[int, int]]:
        found = []
        with tolerantly:
            if high := entry.attributes.get("DW_AT_high_pc"):
                low = _number(entry, "DW_AT_low_pc")
                found.append((low, high.value + (0 if "addr" in high.form else low)))
            elif "DW_AT_ranges" in entry.attributes and (lists := self._dwarf.range_lists()):
                base = _number(self._top, "DW_AT_low_pc")
                offset = _number(entry, "DW_AT_ranges")
                for row in lists.get_range_list_at_offset(offset, self._unit):
                    if isinstance(row, BaseAddressEntry):
                        base = row.base_address
                    else:
                        origin = 0 if row.is_absolute else base
                        found.append((origin + row.begin_offset, origin + row.end_offset))
        return [(start, end) for start, end in found if start < end and self._is_code(start)]

    def _line_program(self) -> LineProgram | None:
        offset_size = self._unit.dwarf_format() // 8
        self._dwarf.check_line_header(_value(self._top, "DW_AT_stmt_list"), offset_size)
        return self._dwarf.line_program_for_CU(self._unit)

    @cached_property
    def _files(self) -> dict[int, str]:
        files = {}
        with tolerantly:
            if program := self._line_program():
                # Before DWARF 5, number 0 was the unit's own directory, and was left out.
                first = 0 if program["version"] >= 5 else 1
                own = text(_value(self._top, "DW_AT_comp_dir"))
                folders = [own] * first + [text(name) for name in program["include_directory"]]
                for number, file in enumerate(program["file_entry"], first):
                    folder = folders[file.dir_index] if file.dir_index else ""
                    path = posixpath.join(folders[0], folder, text(file.name))
                    self._dwarf.budget.spend(len(path) // 16)
                    files[number] = posixpath.normpath(path)
        return files

    def read_lines(self) -> Iterator[tuple[int, int, tuple[str, int]]]:
        """The start, end, file and line of each stretch of code."""
        states = []
        with tolerantly:
            if program := self._line_program():
                # pyelftools keeps the entries with the program, and they are bulky.
                start, end = program.program_start_offset, program.program_end_offset
                copy = LineProgram(program.header, program.stream, program.structs, start, end)
                states = [entry.state for entry in copy.get_entries() if entry.state]
        previous, is_kept = None, False
        for state in states:
            if previous is None:
                is_kept = self._is_code(state.address)
            elif is_kept and previous.address < state.address < 1 << 63:
                file, line = self._files.get(previous.file), previous.line
                if file and 0 <= line < 1 << 32:
                    yield previous.address, state.address, (file, line)
            previous = None if state.end_sequence else state

    @cached_property
    def _lines(self) -> Ranges[tuple[str, int]]:
        return Ranges(self.read_lines())

    def _walk(self, parent: DIE, entered: set[str] | None) -> Iterator[tuple[DIE, int]]:
        """The entries below one, with their depths. It skips what it can of other tags' children.

        pyelftools' own walk keeps every entry, and follows a sibling that points backwards.
        """
        unit = self._unit
        offset, end = parent.offset + parent.size, unit.cu_offset + unit.size
        depth = 1 if parent.has_children else 0
        with tolerantly:
            while depth and offset < end:
                entry = DIE(unit, parent.stream, offset)
                self._dwarf.budget.spend(len(entry.attributes))
                offset += entry.size
                if entry.is_null():
                    depth -= 1
                    continue
                yield entry, depth
                if entry.has_children:
                    sibling = entry.attributes.get("DW_AT_sibling")
                    if entered and sibling and entry.tag not in entered:
                        base = 0 if sibling.form == "DW_FORM_ref_addr" else unit.cu_offset
                        offset = max(offset, base + sibling.value)
                    else:
                        depth += 1

    def _find_functions(self, entered: set[str] | None) -> Ranges[DIE]:
        functions = (entry for entry, _ in self._walk(self._top, entered) if entry.tag == _FUNCTION)
        return Ranges((*range, entry) for entry in functions for range in self._ranges(entry))

    @cached_property
    def _outer_functions(self) -> Ranges[DIE]:
        return self._find_functions(_NAMESPACES)

    @cached_property
    def _all_functions(self) -> Ranges[DIE]:
        """With lambdas and other local functions, which take a walk through every type."""
        return self._find_functions(None)

    def _calls_at(self, address: int) -> list[_Call]:
        """Outermost first."""
        function = self._outer_functions.at(address) or self._all_functions.at(address)
        if function is None:
            return []
        if function.offset not in self._calls:
            self._calls[function.offset] = self._read_calls(function)
        calls: list[_Call] = []
        call: _Call | None = self._calls[function.offset]
        while call and len(calls) < _MAX_INLINED:
            calls.append(call)
            inside = (c for c in call.inlined for low, high in c.ranges if low <= address < high)
            call = next(inside, None)
        return calls

    def _read_calls(self, function: DIE) -> _Call:
        root = _Call(function, [], [])
        open_calls = [(0, root)]
        for entry, depth in self._walk(function, _BLOCKS):
            while open_calls[-1][0] >= depth:
                open_calls.pop()
            if entry.tag in (_INLINED, _FUNCTION):
                call = _Call(entry, self._ranges(entry), [])
                if entry.tag == _INLINED:
                    open_calls[-1][1].inlined.append(call)
                open_calls.append((depth, call))
        return root

    def _name(self, entry: DIE) -> str | None:
        if entry.offset not in self._names:
            self._names[entry.offset] = _function_name(entry)
        return self._names[entry.offset]


def _function_name(entry: DIE) -> str | None:
    name = ""
    with tolerantly:
        for _ in range(_MAX_ORIGINS):
            raw = _value(entry, "DW_AT_linkage_name") or _value(entry, "DW_AT_MIPS_linkage_name")
            # In C, a linkage name is an internal alias.
            if (demangled := demangle(text(raw))) != text(raw):
                return demangled
            name = name or text(_value(entry, "DW_AT_name"))
            origin = next((origin for origin in _ORIGINS if origin in entry.attributes), None)
            if origin is None:
                break
            entry = entry.get_DIE_from_attribute(origin)
    return name or None
