"""The DWARF expressions that unwinding information uses."""

import operator
from collections.abc import Callable, Sequence

from replay._images._cursor import Cursor, MalformedError
from replay._images._elf import ADDRESS_MASK

_DEREF, _DROP, _SWAP, _ROT, _BRANCH, _SKIP = 0x06, 0x13, 0x16, 0x17, 0x28, 0x2F
_LITERALS, _REGISTERS, _BREGX, _DEREF_SIZE, _NOP = 0x30, 0x70, 0x92, 0x94, 0x96
_MAX_STEPS = 256


def _signed(value: int) -> int:
    return (value ^ 1 << 63) - (1 << 63)


def _on_signed(operation: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: int(operation(_signed(a), _signed(b)))


# Each gives the value to push.
_PUSHES: dict[int, Callable[[list[int], Cursor], int]] = {
    0x08: lambda s, c: c.fixed(1),
    0x09: lambda s, c: c.fixed(1, signed=True),
    0x0A: lambda s, c: c.fixed(2),
    0x0B: lambda s, c: c.fixed(2, signed=True),
    0x0C: lambda s, c: c.fixed(4),
    0x0D: lambda s, c: c.fixed(4, signed=True),
    0x0E: lambda s, c: c.fixed(8),
    0x0F: lambda s, c: c.fixed(8),
    0x10: lambda s, c: c.uleb(),
    0x11: lambda s, c: c.sleb(),
    0x12: lambda s, c: s[-1],  # dup
    0x14: lambda s, c: s[-2],  # over
    0x15: lambda s, c: s[-1 - c.byte()],  # pick
    _SWAP: lambda s, c: s.pop(-2),
    0x19: lambda s, c: abs(_signed(s.pop())),
    0x1F: lambda s, c: -s.pop(),
    0x20: lambda s, c: ~s.pop(),
    0x23: lambda s, c: s.pop() + c.uleb(),
}
_BINARY: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1B: _on_signed(lambda a, b: abs(a) // abs(b) * (-1 if a * b < 0 else 1)),
    0x1C: operator.sub,
    0x1D: operator.mod,
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda a, b: a << min(b, 64),
    0x25: operator.rshift,
    0x26: lambda a, b: _signed(a) >> b,
    0x27: operator.xor,
    0x29: operator.eq,
    0x2A: _on_signed(operator.ge),
    0x2B: _on_signed(operator.gt),
    0x2C: _on_signed(operator.le),
    0x2D: _on_signed(operator.lt),
    0x2E: operator.ne,
}


def evaluate(
    expression: bytes,
    stack: list[int],
    registers: Sequence[int | None],
    word_at: Callable[[int], int | None],
) -> int | None:
    """None if it is malformed, or needs a register or memory whose value is not known."""
    cursor = Cursor(expression)
    value: int | None
    try:
        for _ in range(_MAX_STEPS):
            if not cursor.has_more():
                return stack[-1]
            opcode = cursor.byte()
            if 0 <= opcode - _REGISTERS < 32 or opcode == _BREGX:
                value = registers[cursor.uleb() if opcode == _BREGX else opcode - _REGISTERS]
                value = None if value is None else value + cursor.sleb()
            elif 0 <= opcode - _LITERALS < 32:
                value = opcode - _LITERALS
            elif opcode in (_DEREF, _DEREF_SIZE):
                value = word_at(stack.pop())
                if value is not None and opcode == _DEREF_SIZE:
                    value %= 256 ** cursor.byte()
            elif opcode in _PUSHES:
                value = _PUSHES[opcode](stack, cursor)
            elif opcode in _BINARY:
                value = _BINARY[opcode](stack.pop(-2), stack.pop())
            else:
                _control(opcode, stack, cursor)
                continue
            if value is None:
                return None
            stack.append(value & ADDRESS_MASK)
    except (MalformedError, IndexError, ZeroDivisionError):
        pass
    return None


def _control(opcode: int, stack: list[int], cursor: Cursor) -> None:
    if opcode in (_SKIP, _BRANCH):
        distance = cursor.fixed(2, signed=True)
        if opcode == _SKIP or stack.pop():
            cursor.at += distance
    elif opcode == _DROP:
        stack.pop()
    elif opcode == _ROT:
        stack.insert(-2, stack.pop())
    elif opcode != _NOP:
        raise MalformedError
