"""Reads the loader's earlier choice for an indirect function from the slots that it filled."""

from collections.abc import Iterator

from replay._images import Image, Symbol
from replay._images._stubs import stub_ranges
from replay._state import Space

_SLOT_SIZE = 8


def _slots(space: Space, home: Image, resolver: int, names: list[str]) -> Iterator[int]:
    yield from (home.bias + slot for slot in home._file.slots.get(resolver, ()))
    for image in space.symbols.images:
        yield from (image.bias + slot for name in names for slot in image._file.slots.get(name, ()))


def earlier_choice(space: Space, function: Symbol) -> int | None:
    """None if no slot that is mapped has been filled."""
    home = space.symbols.locate(function.address).image
    definition = home._file.table.at(function.address - home.bias) if home else None
    if not (home and definition):
        return None
    file = home._file
    # A slot can also lead to a stub that binds it later, or to an older function of that name.
    namesakes = {each.address for name in definition.names for each in file.table.find(name)}
    for slot in _slots(space, home, definition.address, definition.names):
        address = int.from_bytes(space.machine.read(slot, _SLOT_SIZE) or b"", "little") - home.bias
        is_stub = any(low <= address < high for low, high in stub_ranges(file.elf))
        if address > 0 and file.elf.is_code(address) and not is_stub and address not in namesakes:
            return address + home.bias
    return None
