"""gdb's agent expressions: the bytecode into which it compiles the condition of a breakpoint.

Evaluating them here saves a stop and a dozen packets for each hit. gdb checks every hit that it is
told of, so whatever cannot be evaluated counts as true.
"""

import operator
from collections.abc import Callable
from typing import Protocol

_MASK = 2**64 - 1
_MAX_STEPS = 10_000


class State(Protocol):
    def register(self, number: int) -> int: ...

    def read(self, address: int, size: int) -> bytes: ...


def _signed(value: int, bits: int = 64) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def _quotient(a: int, b: int) -> int:
    """Rounded towards zero, as in C."""
    a, b = _signed(a), _signed(b)
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_BINARY: dict[int, Callable[[int, int], int]] = {
    0x02: operator.add,
    0x03: operator.sub,
    0x04: operator.mul,
    0x05: _quotient,
    0x06: operator.floordiv,
    0x07: lambda a, b: a - b * _quotient(a, b),
    0x08: operator.mod,
    0x09: lambda a, b: a << min(b, 64),
    0x0A: lambda a, b: _signed(a) >> min(b, 64),
    0x0B: lambda a, b: a >> min(b, 64),
    0x0F: operator.and_,
    0x10: operator.or_,
    0x11: operator.xor,
    0x13: operator.eq,
    0x14: lambda a, b: _signed(a) < _signed(b),
    0x15: operator.lt,
}

# The second argument is the operand that follows the opcode.
_UNARY: dict[int, Callable[[int, int], int]] = {
    0x0E: lambda a, _: not a,
    0x12: lambda a, _: ~a,
    0x16: _signed,
    0x2A: lambda a, bits: a & (1 << bits) - 1,
}
_LOADS = {0x17: 1, 0x18: 2, 0x19: 4, 0x1A: 8}
_CONSTANTS = {0x22: 1, 0x23: 2, 0x24: 4, 0x25: 8}
# How many values are taken off the stack, and which of them are put back: dup, pop, swap, rot.
_SHUFFLES = {0x28: (1, (0, 0)), 0x29: (1, ()), 0x2B: (2, (1, 0)), 0x33: (3, (2, 0, 1))}
_IF_GOTO, _GOTO, _REGISTER, _END, _PICK = 0x20, 0x21, 0x26, 0x27, 0x32
_OPERAND_SIZES = {0x16: 1, 0x2A: 1, _IF_GOTO: 2, _GOTO: 2, _REGISTER: 2, _PICK: 1, **_CONSTANTS}


def evaluate(code: bytes, state: State) -> int | None:
    """None if the code is faulty, uses what is not supported, or reads what is not there."""
    try:
        return _run(code, state)
    except (LookupError, ZeroDivisionError, ValueError):
        return None


def _run(code: bytes, state: State) -> int | None:
    stack: list[int] = []
    at = 0
    for _ in range(_MAX_STEPS):
        opcode = code[at]
        start, at = at + 1, at + 1 + _OPERAND_SIZES.get(opcode, 0)
        operand = int.from_bytes(code[start:at], "big")
        if opcode in _CONSTANTS:
            stack.append(operand)
        elif opcode in _BINARY:
            right = stack.pop()
            stack[-1] = _BINARY[opcode](stack[-1], right) & _MASK
        elif opcode in _UNARY:
            stack[-1] = _UNARY[opcode](stack[-1], operand) & _MASK
        elif opcode in _LOADS:
            data = state.read(stack[-1], _LOADS[opcode])
            if len(data) != _LOADS[opcode]:
                return None
            stack[-1] = int.from_bytes(data, "little")
        elif opcode in _SHUFFLES:
            count, order = _SHUFFLES[opcode]
            stack[-count:] = [stack[index - count] for index in order]
        elif opcode == _REGISTER:
            stack.append(state.register(operand) & _MASK)
        elif opcode == _PICK:
            stack.append(stack[-1 - operand])
        elif opcode in (_GOTO, _IF_GOTO):
            at = operand if opcode == _GOTO or stack.pop() else at
        else:
            return stack[-1] if opcode == _END else None
    return None
