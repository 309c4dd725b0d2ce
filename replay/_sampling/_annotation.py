"""The instructions of one function, with the samples of each."""

from collections.abc import Iterator

from replay._code import Instruction
from replay._errors import UsageError
from replay._images import Image
from replay._images._names import familiar_names
from replay._sampling._tally import Spot, Tally
from replay._sampling._views import Row, by_function
from replay._text import suggestion

_LARGEST_FUNCTION = 1 << 20


def _decoded(code: bytes, pc: int) -> Iterator[Instruction]:
    import iced_x86

    for each in iced_x86.Decoder(64, code, ip=pc):
        yield Instruction(each.ip, code[each.ip - pc : each.ip - pc + each.len])


def _address(spot: Spot) -> int:
    """As objdump shows it, which is the same in all processes."""
    location = spot.location
    return location.address - (location.image.bias if location.image else 0)


def instruction_of(spot: Spot) -> Instruction:
    """At its address in the file. It has no bytes if they are not known."""
    return next(_decoded(spot.code, _address(spot)), Instruction(_address(spot), b""))


def _whole_functions(spots: list[Spot]) -> Iterator[Instruction]:
    extents = set()
    for location in (spot.location for spot in spots):
        if (image := location.image) and (extent := image._extent_at(location.address)):
            start, size = extent[0] - image.bias, min(extent[1] - extent[0], _LARGEST_FUNCTION)
            if start not in extents:
                extents.add(start)
                yield from _decoded(image._file.elf.read_at(start, size), start)


def _chosen(tally: Tally, name: str) -> Row:
    """Of several, the most sampled."""
    rows = by_function(tally)
    for row in rows:
        if name in familiar_names(row["function"]):
            return row
    names = [min(familiar_names(row["function"]), key=len) for row in rows]
    advice = suggestion(name, names, "leave out --annotate to see those that have")
    raise UsageError(f"no function named {name} has samples\n{advice}")


def _target(image: Image | None, instruction: Instruction) -> str | None:
    """The symbol that a call, a jump or an operand leads to."""
    import iced_x86

    decoded = iced_x86.Decoder(64, instruction.bytes, ip=instruction.pc).decode()
    is_relative = decoded.is_ip_rel_memory_operand
    address = decoded.ip_rel_memory_address if is_relative else decoded.near_branch_target
    symbol = image._symbol_at(address + image.bias) if image and address else None
    if not image or not symbol or 0 <= instruction.pc + image.bias - symbol.address < symbol.size:
        return None
    offset = address + image.bias - symbol.address
    return symbol.name + f"+{offset:#x}" * bool(offset)


def annotate(tally: Tally, name: str) -> Row:
    """The row of `by_function`, with `instructions`.

    Of code that lies in no known function, only the sampled instructions are known.
    """
    function = _chosen(tally, name)
    key = function["function"], function["image"]
    spots = {spot: instruction_of(spot) for spot in tally.spots.all if spot[2:] == key}
    sampled = tally.grouped(lambda spot, _: spots.get(spot))
    nothing = {figure: value and 0 for figure, value in tally.total().items()}
    image = next(iter(spots)).location.image
    rows = []
    for each in sorted({*sampled, *_whole_functions(list(spots))}):
        sources = image._sources_at(each.pc + image.bias) if image else ()
        has_line = bool(sources and sources[0].line)
        rows.append(
            {
                "address": each.pc,
                "size": len(each.bytes),
                "instruction": str(each) if each.bytes else None,
                "target": _target(image, each),
                "file": sources[0].file if has_line else None,
                "line": sources[0].line if has_line else None,
                **sampled.get(each, nothing),
            }
        )
    return {**function, "instructions": rows}
