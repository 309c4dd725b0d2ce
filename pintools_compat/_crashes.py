"""Puts a tool's crash into words."""

import signal
import struct
from collections.abc import Callable

from pintools_compat._tool_code import images_of
from replay._images import Symbols
from replay._text import signal_name

_SHOWN_FRAMES = 8


def _frames(pid: int, addresses: list[int]) -> list[str]:
    """Those of the tool and what it called, innermost first."""
    symbols, lines = Symbols(images_of(pid, addresses)), list[str]()
    for depth, address in enumerate(addresses):
        place = symbols.locate(address - bool(depth))
        name = place.image.name if place.image else ""
        if name.startswith("pinball-") or not name:
            if lines:
                break
            continue
        sources = [f"{s.function or place.name} at {s.file}:{s.line}" for s in place.sources]
        lines += [f"in {each} ({name})" for each in sources or [place.name]]
    return lines


def describe(tool: str, pid: int, report: bytes, is_in_program: Callable[[int], bool]) -> list[str]:
    """`report` is a `struct crash`. The first line can be followed by where the run stood."""
    number, address, *frames = (word for (word,) in struct.iter_unpack("<Q", report))
    is_access = number in (signal.SIGSEGV, signal.SIGBUS)
    lines = [
        f"the tool {tool} crashed with {signal_name(number)}"
        + f" at the address {address:#x}" * is_access,
        *_frames(pid, [each for each in frames if each])[:_SHOWN_FRAMES],
    ]
    if is_access and is_in_program(address):
        lines.append(
            "that is an address of the program, whose memory is not in the tool's process:"
            " read it with PIN_SafeCopy, not through a pointer; a replay cannot write to it"
        )
    return lines
