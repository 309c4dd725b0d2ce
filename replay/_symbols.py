"""Names for addresses, from the images inside a pinball."""

import os
from collections.abc import Callable

from replay._layout import Placement
from replay._objects import MemoryObject
from replay._text import printable

_MAX_INSTRUCTION_LENGTH = 15


def _function_at(image: MemoryObject, offset: int) -> tuple[str | None, int]:
    """The function that holds a byte of an image, and the distance from its start.

    With no function, the number is the address in the image, as addr2line takes it.
    """
    if os.pread(image.descriptor, 4, 0) != b"\x7fELF":
        return None, offset
    import lief

    lief.logging.disable()
    binary = lief.ELF.parse(f"/proc/self/fd/{image.descriptor}")
    if binary is None:
        return None, offset
    address = offset
    for segment in binary.segments:
        inside = 0 <= offset - segment.file_offset < segment.physical_size
        if inside and segment.type == lief.ELF.Segment.TYPE.LOAD:
            address = offset - segment.file_offset + segment.virtual_address
    for symbol in binary.symbols:
        if symbol.is_function and 0 <= address - symbol.value < symbol.size:
            return str(symbol.demangled_name or symbol.name), address - symbol.value
    return None, address


def describe_address(pc: int, placement: Placement | None, image: MemoryObject | None) -> str:
    if placement is None or image is None:
        return f"{pc:#x}, outside any file"
    function, distance = _function_at(image, placement.offset + pc - placement.start)
    if function is None:
        return printable(f"{pc:#x} in {image.name}+{distance:#x}")
    return printable(f"{pc:#x} in {function}+{distance:#x} ({image.name})")


def disassemble(pc: int, read: Callable[[int, int], bytes | None]) -> str:
    import capstone

    # The instruction may be the last before an unmapped page.
    code = read(pc, _MAX_INSTRUCTION_LENGTH) or read(pc, min(-pc % 4096, _MAX_INSTRUCTION_LENGTH))
    if not code:
        return "unreadable"
    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    for _, _, mnemonic, operands in decoder.disasm_lite(code, pc, 1):
        return f"{mnemonic} {operands}".strip()
    return f"unknown ({code.hex(' ')})"
