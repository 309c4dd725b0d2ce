"""A thread's x87, SSE and AVX state, in the form that the processor loads."""

import struct

# By component, in the standard form of the xsave area.
_OFFSETS = {0: 0, 2: 576, 5: 1088, 6: 1152, 7: 1664}
_AREA_BYTES, _HEADER, _MXCSR = 2688, 512, 24
_X87_AND_SSE = 0b11
_INITIAL_CONTROL, _INITIAL_MXCSR = 0x37F, 0x1F80


def area_of(components: dict[int, bytes], xcr0: int, is_fresh: bool) -> tuple[bytes, int]:
    """With the components to restore, or 0 if fxrstor, which every simulator has, will do.

    `is_fresh` says that no thread has yet used anything beyond SSE.
    """
    area, present = bytearray(_AREA_BYTES), _X87_AND_SSE
    struct.pack_into("<H", area, 0, _INITIAL_CONTROL)
    struct.pack_into("<I", area, _MXCSR, _INITIAL_MXCSR)
    for number, data in components.items():
        if number == 0 or any(data):
            area[_OFFSETS[number] : _OFFSETS[number] + len(data)] = data
            present |= 1 << number
    struct.pack_into("<Q", area, _HEADER, present)
    is_plain = present == _X87_AND_SSE and (is_fresh or xcr0 == _X87_AND_SSE)
    return bytes(area), 0 if is_plain else xcr0
