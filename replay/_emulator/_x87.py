"""Arithmetic on the x87 registers in an `fxsave` area, where that of Unicorn is not exact."""

import struct

_ST0, _ST1, _STATUS = 32, 48, 2
_NUMBER = struct.Struct("<QH")
_BITS, _SIGN, _SPECIAL = 64, 1 << 15, 0x7FFF
_BIAS, _ROUNDING = 0x3FFF, 0x0C
_CONDITIONS, _QUOTIENT_BITS = 0x4700, (1 << 9, 1 << 14, 1 << 8)


class InexactError(Exception):
    """The result is not the same on all processors, or is not modelled."""


def _normal(area: bytes, offset: int) -> tuple[int, int, int]:
    """The sign, the exponent and the significand of a normal number or zero."""
    significand, top = _NUMBER.unpack_from(area, offset)
    exponent = top & ~_SIGN
    if exponent == _SPECIAL or bool(exponent) != bool(significand >> _BITS - 1):
        raise InexactError
    if significand and not exponent:
        raise InexactError
    return top & _SIGN, exponent, significand


def check_extraction(area: bytes) -> None:
    _normal(area, _ST0)


def check_scaling(area: bytes) -> None:
    """Unicorn is right if the result is a normal number."""
    exponent = _normal(area, _ST0)[1]
    sign, scale_exponent, significand = _normal(area, _ST1)
    scale = significand >> max(_BIAS + _BITS - 1 - scale_exponent, 0)
    if exponent and not 0 < exponent + (-scale if sign else scale) < _SPECIAL:
        raise InexactError


def check_constant(area: bytes) -> None:
    if area[1] & _ROUNDING:
        raise InexactError


def overflows(area: bytes, size: int) -> bool:
    """As an integer of so many bytes. The lowest of those counts too."""
    return bool(_NUMBER.unpack_from(area, _ST0)[1] & ~_SIGN >= _BIAS + 8 * size - 1)


def remainder(area: bytes, rounds: bool) -> bytes:
    """Returns the area after `fprem`, or `fprem1` if it `rounds`."""
    sign, exponent, dividend = _normal(area, _ST0)
    _, divisor_exponent, divisor = _normal(area, _ST1)
    # How much of a longer division is done at a time is up to the processor.
    if not divisor or exponent - divisor_exponent >= _BITS:
        raise InexactError
    scale = min(exponent, divisor_exponent)
    divisor <<= divisor_exponent - scale
    quotient, rest = divmod(dividend << exponent - scale, divisor)
    if rounds and (2 * rest, quotient % 2) > (divisor, 0):
        quotient, rest, sign = quotient + 1, divisor - rest, sign ^ _SIGN
    excess = rest.bit_length() - _BITS
    if rest and scale + excess < 1:
        raise InexactError
    significand = rest >> excess if excess > 0 else rest << -excess
    result = bytearray(area)
    _NUMBER.pack_into(result, _ST0, significand, sign | (scale + excess if rest else 0))
    status = struct.unpack_from("<H", area, _STATUS)[0] & ~_CONDITIONS
    status |= sum(bit for number, bit in enumerate(_QUOTIENT_BITS) if quotient >> number & 1)
    struct.pack_into("<H", result, _STATUS, status)
    return bytes(result)
