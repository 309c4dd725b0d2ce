"""What the debug information says about variables: their names, members and elements."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from replay._images._cursor import Cursor
from replay._images._image import Image

if TYPE_CHECKING:
    from elftools.dwarf.die import DIE

    from replay._images._unit import Unit

_FRAME_OFFSET, _CFA, _RBP = 0x91, 0x9C, 0x56
_VARIABLES = "DW_TAG_variable", "DW_TAG_formal_parameter"
_RECORDS = "DW_TAG_structure_type", "DW_TAG_class_type"
_POINTERS = "DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type"
_DEEPEST, _MOST_UNITS = 16, 8


def _attribute(entry: "DIE", name: str) -> "DIE":
    """The entry, or the declaration behind it, that has the attribute."""
    for origin in "DW_AT_abstract_origin", "DW_AT_specification":
        if name not in entry.attributes and origin in entry.attributes:
            entry = entry.get_DIE_from_attribute(origin)
    return entry


def _name(entry: "DIE") -> str:
    found = _attribute(entry, "DW_AT_name").attributes.get("DW_AT_name")
    return str(found.value.decode(errors="replace")) if found else ""


def _type(entry: "DIE") -> "DIE":
    """Without typedefs and qualifiers."""
    for _ in range(_DEEPEST):
        entry = _attribute(entry, "DW_AT_type").get_DIE_from_attribute("DW_AT_type")
        if "DW_AT_byte_size" in entry.attributes or str(entry.tag).endswith(
            ("array_type", "pointer_type", "reference_type")
        ):
            break
    return entry


def _children(unit: "Unit", entry: "DIE") -> "Iterator[DIE]":
    return (child for child, depth in unit._walk(entry, {""}) if depth == 1)


def _lengths(unit: "Unit", array: "DIE") -> list[int]:
    bounds = (child.attributes for child in _children(unit, array))
    return [
        b["DW_AT_count"].value if "DW_AT_count" in b else b["DW_AT_upper_bound"].value + 1
        for b in bounds
    ]


def _size(unit: "Unit", kind: "DIE") -> int:
    if kind.tag != "DW_TAG_array_type":
        return int(kind.attributes["DW_AT_byte_size"].value) if kind.tag not in _POINTERS else 8
    size = _size(unit, _type(kind))
    for length in _lengths(unit, kind):
        size *= length
    return size


def _path(unit: "Unit", kind: "DIE", offset: int, depth: int = 0) -> str:
    """Such as `.slots[2]`. The private members of the system's types are left out."""
    from replay._images._unit import tolerantly

    with tolerantly:
        if kind.tag == "DW_TAG_array_type" and depth < _DEEPEST:
            path, size = "", _size(unit, kind)
            for length in _lengths(unit, kind):
                size //= length
                path, offset = f"{path}[{offset // size}]", offset % size
            return path + _path(unit, _type(kind), offset, depth + 1)
        for member in _children(unit, kind) if kind.tag in _RECORDS and depth < _DEEPEST else ():
            if start := member.attributes.get("DW_AT_data_member_location"):
                name, inner = _name(member), offset - start.value
                if 0 <= inner < _size(unit, _type(member)) and not name.startswith(("__", "_M_")):
                    return f".{name}" * bool(name) + _path(unit, _type(member), inner, depth + 1)
    return ""


def _expression(entry: "DIE", name: str) -> bytes:
    found = entry.attributes.get(name)
    return bytes(found.value) if found and isinstance(found.value, list) else b""


def _units(image: Image, pcs: Iterable[int]) -> "Iterator[Unit]":
    """Those that hold the instructions."""
    if info := image._file.debug_info:
        for pc in pcs:
            offset = info._listed_ranges.at(pc - image.bias)
            offset = info._other_ranges.at(pc - image.bias) if offset is None else offset
            if offset is not None and (unit := info._unit(offset)):
                yield unit


def member_of_global(image: Image, name: str, offset: int, pcs: list[int]) -> str | None:
    """Reading every unit of a large program would take minutes, so only the likely ones are."""
    from replay._images._unit import tolerantly

    units = dict.fromkeys(_units(image, pcs))
    for unit in list(units)[:_MOST_UNITS]:
        with tolerantly:
            for entry, _ in unit._walk(unit._top, {"DW_TAG_namespace", "DW_TAG_subprogram"}):
                if entry.tag == "DW_TAG_variable" and _name(entry) == name.rpartition("::")[2]:
                    return _path(unit, _type(entry), offset)
    return None


def local_at(image: Image, pc: int, cfa: int, address: int) -> str | None:
    from replay._images._unit import tolerantly

    for unit in _units(image, [pc]):
        for function in (call.entry for call in unit._calls_at(pc - image.bias)[:1]):
            frame_base = _expression(function, "DW_AT_frame_base")
            base = {bytes([_CFA]): cfa, bytes([_RBP]): cfa - 16}.get(frame_base)
            for entry, _ in unit._walk(function, None) if base else ():
                where = _expression(entry, "DW_AT_location") if entry.tag in _VARIABLES else b""
                with tolerantly:
                    if base and where[0] == _FRAME_OFFSET:
                        offset = address - base - Cursor(where[1:]).sleb()
                        if 0 <= offset < _size(unit, _type(entry)) and _name(entry):
                            return _name(entry) + _path(unit, _type(entry), offset)
    return None
