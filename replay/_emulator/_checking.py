"""The steps of a record, with each field checked: they come from a file that may be hostile."""

from collections.abc import Iterator

from pinballs import DamagedError, steps
from replay._emulator._layout import FS_BASE, GS_BASE, MASK, USER_END
from replay._emulator._thread import LEGACY_SIZE

LONGEST_PRINT = (4 << 20) - 8


def senseless() -> DamagedError:
    return DamagedError("it holds a step that makes no sense")


def _are_words(*values: object) -> bool:
    return all(type(value) is int and -(2**63) <= value <= MASK for value in values)


def _is_register(number: object, value: int) -> bool:
    if not _are_words(number, value) or number not in range(GS_BASE + 1):
        return False
    return number not in (FS_BASE, GS_BASE) or (value + USER_END) & MASK < 2 * USER_END


def _is_sound(step: steps.Step) -> bool:
    match step:
        case steps.Run(count, stop, checksum):
            is_whole = _are_words(count, stop, 0 if checksum is None else checksum)
            return is_whole and 0 <= count < 1 << 48 and 0 <= stop <= steps.Stop.FAULT
        case steps.Registers(values):
            return all(_is_register(*pair) for pair in values.items())
        case steps.Write(address, data):
            return _are_words(address) and type(data) is bytes
        case steps.VectorState(components):
            is_whole = all(type(data) is bytes for data in components.values())
            return is_whole and (0 not in components or len(components[0]) == LEGACY_SIZE)
        case steps.Print(_, _, size):
            return _are_words(*step) and 0 <= size <= LONGEST_PRINT
    return _are_words(*step)


def checked_steps(data: bytes) -> Iterator[steps.Step]:
    """They end with the error, if there is one."""
    try:
        for step in steps.decode(data):
            if not _is_sound(step):
                raise ValueError
            yield step
    except (ValueError, TypeError, KeyError):
        raise senseless() from None
