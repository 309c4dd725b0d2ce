"""The name of the variable at an address, down to its member or element."""

from replay._events import Stop
from replay._images import is_system_image, unwind
from replay._images._variables import local_at, member_of_global
from replay.debug._explain._stacks import stack_of

_MOST_FRAMES, _RED_ZONE = 64, 128


def _local(stop: Stop, address: int) -> str | None:
    low, is_caller = stop.registers.rsp - _RED_ZONE, False
    for pc, cfa, _ in unwind(stop.symbols, stop.registers, stop._view.read, _MOST_FRAMES):
        if low <= address < cfa:
            location = stop.symbols.locate(pc - is_caller)
            image = location.image
            is_own = image is not None and not is_system_image(image.path)
            if image and is_own and (name := local_at(image, pc - is_caller, cfa, address)):
                return f"{name} (a local of {location.name.partition('(')[0]})"
            break
        is_caller = True
    return None


def variable_at(threads: list[Stop], address: int) -> str | None:
    """`threads` are those on whose stacks it may be, the likeliest first."""
    location = threads[0].symbols.locate(address)
    image, symbol = location.image, location.symbol
    if image is None:
        return next(filter(None, (_local(stop, address) for stop in threads)), None)
    if symbol is None or symbol.kind != "variable":
        return None
    name, path = symbol.name.partition(".")[0] or symbol.name, None
    if not is_system_image(image.path):
        pcs = [p.pc for t in threads for p in stack_of(t, _MOST_FRAMES) if p.image == image.name]
        path = member_of_global(image, name, location.offset, pcs)
    return name + (f"+{location.offset}" * bool(location.offset) if path is None else path)
