"""The pages that a region need not touch, but without which a debugger would be lost in it."""

from collections.abc import Iterable

from replay._events import Registers
from replay._images import unwind
from replay._regions._pages import PAGE, pages_of
from replay._state import Space
from replay.debug._gdb import _loader

_RED_ZONE, _MOST_STACK, _MOST_FRAMES = 128, 1 << 20, 1 << 16
_LONGEST_INSTRUCTION, _USUAL_NAME = 15, 256


def code_pages(pc: int) -> range:
    return pages_of(pc, _LONGEST_INSTRUCTION)


def context_pages(space: Space, threads: Iterable[Registers], auxv: bytes) -> set[int]:
    """The live stacks with the code of their frames, and the loader's list of libraries."""
    pages: set[int] = set()

    def read(address: int, size: int) -> bytes | None:
        data = space.machine.read(address, size)
        pages.update(pages_of(address, len(data or b"")))
        return data

    for registers in threads:
        frames = unwind(space.symbols, registers, read, _MOST_FRAMES)
        depth = max((frame.cfa - registers.rsp for frame in frames), default=0)
        pages.update(
            pages_of(registers.rsp - _RED_ZONE, _RED_ZONE + min(max(depth, 1), _MOST_STACK))
        )
        pages.update(code_pages(registers.rip), *(code_pages(frame.pc) for frame in frames))
        pages.update(pages_of(registers.fs_base, bool(registers.fs_base)))
    images = space.symbols.images
    program, loader, vdso = (
        _loader.image_named_by(auxv, tag, images)
        for tag in (_loader.AT_ENTRY, _loader.AT_BASE, _loader.AT_SYSINFO_EHDR)
    )
    pages.update(space.first_code(each) // PAGE for each in (*images[:1], program, loader) if each)
    if vdso:
        pages.update(pages_of(vdso.start, vdso.end - vdso.start))
    if program:
        for library in _loader.libraries(lambda *place: read(*place) or b"", program, images):
            pages.update(pages_of(library.name, _USUAL_NAME))
    return pages
