"""Tells atomic loads and stores from plain ones, which compile to the same moves, by DWARF.

That is slow, so it is asked only about what would otherwise be reported.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from replay._images import Location

if TYPE_CHECKING:
    from elftools.dwarf.die import DIE

    from replay._images._unit import Unit

_ATOMIC_FUNCTION = re.compile(
    r"([\w:*&]+ )*(std::(__\w+::)?_*atomic|__gnu_cxx::__(exchange_and_add|atomic_add)"
    r"|core::sync::atomic::|_Py_atomic_|std::_Sp_counted_base<[^>]*>::_M_)"
)
_ATOMIC_HEADER = re.compile(r"/(bits/atomic_\w+\.h|c\+\+/[^/]+/atomic|ext/atomicity\.h)$")
_ATOMIC_CLASS = re.compile(rb"_*(cxx_)?atomic(<|_base|_flag)")
# The locals of GCC's atomic_store_explicit and atomic_load_explicit, which are macros.
_MACRO_LOCALS = {True: b"__atomic_store_ptr", False: b"__atomic_load_ptr"}
_WRAPPERS = {f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "array_type")}
_PARTS = "DW_TAG_member", "DW_TAG_inheritance"
_DEEPEST_TYPE = 64


def _unit_at(code: Location) -> "Unit | None":
    debug_info = code.image._file.debug_info if code.image else None
    if debug_info is None or code.image is None:
        return None
    address = code.address - code.image.bias
    offset = debug_info._listed_ranges.at(address)
    if offset is None:
        offset = debug_info._other_ranges.at(address)
    return None if offset is None else debug_info._unit(offset)


def _inherited(entry: "DIE", name: str) -> "DIE | None":
    """The entry that has an attribute: this one, or its declaration."""
    for link in "DW_AT_abstract_origin", "DW_AT_specification":
        if name not in entry.attributes and link in entry.attributes:
            entry = entry.get_DIE_from_attribute(link)
    return entry if name in entry.attributes else None


def _name(entry: "DIE", attribute: str = "DW_AT_name") -> bytes:
    owner = _inherited(entry, attribute)
    value = owner.attributes[attribute].value if owner else b""
    return value if isinstance(value, bytes) else b""


def _type_of(entry: "DIE") -> "DIE | None":
    owner = _inherited(entry, "DW_AT_type")
    return owner.get_DIE_from_attribute("DW_AT_type") if owner else None


def _function_entries(unit: "Unit", address: int) -> "Iterator[tuple[DIE, int]]":
    function = unit._outer_functions.at(address) or unit._all_functions.at(address)
    return unit._walk(function, None) if function else iter(())


def _is_in_macro(unit: "Unit", address: int, is_write: bool) -> bool:
    around: set[int] = set()  # the depths of the open blocks that hold the address
    for entry, depth in _function_entries(unit, address):
        around = {each for each in around if each < depth}
        if entry.tag == "DW_TAG_lexical_block":
            if any(low <= address < high for low, high in unit._ranges(entry)):
                around.add(depth)
        elif depth - 1 in around and _name(entry) == _MACRO_LOCALS[is_write]:
            return True
    return False


@lru_cache(maxsize=4096)
def is_atomic_code(code: Location, is_write: bool) -> bool:
    function, file, _ = code.sources[0] if code.sources else (code.name, "", 0)
    if _ATOMIC_FUNCTION.match(function or "") or _ATOMIC_HEADER.search(file):
        return True
    from replay._images._unit import tolerantly

    with tolerantly:
        if code.image and (unit := _unit_at(code)):
            return _is_in_macro(unit, code.address - code.image.bias, is_write)
    return False


def _is_atomic_at(kind: "DIE | None", offset: int) -> bool:
    for _ in range(_DEEPEST_TYPE):
        if kind is None:
            break
        if kind.tag == "DW_TAG_atomic_type":
            return True
        if kind.tag in _WRAPPERS:
            kind = _type_of(kind)
            continue
        if _ATOMIC_CLASS.match(_name(kind)):
            return True
        if "DW_AT_byte_size" not in kind.attributes:
            break
        offset %= kind.attributes["DW_AT_byte_size"].value  # in an element of an array
        members = {
            place.value: each
            for each in kind.iter_children()
            if each.tag in _PARTS and (place := each.attributes.get("DW_AT_data_member_location"))
        }
        start = max((start for start in members if start <= offset), default=None)
        if start is None:
            break
        kind, offset = _type_of(members[start]), offset - start
    return False


def _is_entry_of(entry: "DIE", address: int, raw_name: bytes) -> bool:
    if entry.tag != "DW_TAG_variable":
        return False
    place = entry.attributes.get("DW_AT_location")
    if place and place.value == [0x03, *address.to_bytes(8, "little")]:  # DW_OP_addr
        return True
    return raw_name in (_name(entry), _name(entry, "DW_AT_linkage_name"))


@lru_cache(maxsize=16)
def _globals(unit: "Unit") -> "list[DIE]":
    entries = unit._walk(unit._top, {"DW_TAG_namespace"})
    return [entry for entry, _ in entries if entry.tag == "DW_TAG_variable"]


def is_atomic_variable(data: Location, users: Iterable[Location]) -> bool:
    """Its declaration is looked for in the source files and functions that use it."""
    if data.symbol is None or data.image is None:
        return False
    from replay._images._unit import tolerantly

    address, raw_name = data.symbol.address - data.image.bias, data.symbol.raw_name
    for code in users:
        with tolerantly:
            if code.image and (unit := _unit_at(code)):
                inner = _function_entries(unit, code.address - code.image.bias)
                # clang names a function's static variable `function.variable`.
                own_name = raw_name.rpartition(".")[2].encode() if "." in raw_name else b"?"
                entries = [
                    *(e for e in _globals(unit) if _is_entry_of(e, address, raw_name.encode())),
                    *(e for e, _ in inner if _is_entry_of(e, address, own_name)),
                ]
                if any(_is_atomic_at(_type_of(entry), data.offset) for entry in entries):
                    return True
    return False
