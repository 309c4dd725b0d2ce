"""Runs the program of an FDE, to learn where a function keeps its caller's registers."""

from collections.abc import Callable
from typing import NamedTuple

from replay._images._cursor import Cursor, MalformedError

# DWARF's numbers for registers.
RBP, RSP, RIP = 6, 7, 16

_ADVANCE, _OFFSET, _RESTORE = 1, 2, 3
_MAX_REMEMBERED = 64


class Cie(NamedTuple):
    code_alignment: int
    data_alignment: int
    pointer_encoding: int
    has_augmentation_data: bool
    is_signal: bool
    program: bytes


class Fde(NamedTuple):
    start: int
    end: int
    cie: Cie
    program: bytes


class Recipe(NamedTuple):
    """A register plus an offset, or the result of an expression; or what is stored there."""

    register: int | None
    """None stands for the CFA."""
    offset: int = 0
    expression: bytes | None = None
    is_stored: bool = False


class Rule(NamedTuple):
    """How to find the caller's registers at one instruction. Those not named keep their value."""

    cfa: Recipe
    slots: tuple[tuple[int, int], ...]
    """The common case: registers that are stored at an offset from the CFA."""
    others: tuple[tuple[int, Recipe | None], ...] = ()
    """None if the value is lost."""
    is_signal: bool = False


class _Interpreter:
    def __init__(self, fde: Fde) -> None:
        self.cie = fde.cie
        self.location = fde.start
        self.cfa = Recipe(RSP)
        self.registers: dict[int, Recipe | None] = {}
        self.initial: dict[int, Recipe | None] = {}
        self.remembered: list[tuple[Recipe, dict[int, Recipe | None]]] = []

    def run(self, program: bytes, address: int) -> None:
        cursor = Cursor(program)
        while cursor.has_more() and self.location <= address:
            opcode = cursor.byte()
            group, operand = divmod(opcode, 64)
            if group == _ADVANCE:
                self.advance(operand)
            elif group == _OFFSET:
                self.save(operand, cursor.uleb())
            elif group == _RESTORE:
                self.restore(operand)
            elif opcode in _INSTRUCTIONS:
                _INSTRUCTIONS[opcode](self, cursor)
            else:
                raise MalformedError

    def advance(self, distance: int) -> None:
        self.location += distance * self.cie.code_alignment

    def set(self, register: int, recipe: Recipe | None) -> None:
        if register <= RIP:
            self.registers[register] = recipe

    def save(self, register: int, factored: int, is_stored: bool = True) -> None:
        self.set(register, Recipe(None, factored * self.cie.data_alignment, None, is_stored))

    def restore(self, register: int) -> None:
        self.registers.pop(register, None)
        if register in self.initial:
            self.registers[register] = self.initial[register]

    def define_cfa(self, register: int | None, offset: int) -> None:
        self.cfa = Recipe(register, offset)

    def compute_cfa(self, expression: bytes) -> None:
        self.cfa = self.cfa._replace(expression=expression)

    def remember(self) -> None:
        if len(self.remembered) == _MAX_REMEMBERED:
            raise MalformedError
        self.remembered.append((self.cfa, dict(self.registers)))

    def recall(self) -> None:
        if not self.remembered:
            raise MalformedError
        self.cfa, self.registers = self.remembered.pop()


_INSTRUCTIONS: dict[int, Callable[[_Interpreter, Cursor], object]] = {
    0x00: lambda i, c: None,  # nop
    0x02: lambda i, c: i.advance(c.byte()),
    0x03: lambda i, c: i.advance(c.fixed(2)),
    0x04: lambda i, c: i.advance(c.fixed(4)),
    0x05: lambda i, c: i.save(c.uleb(), c.uleb()),  # offset_extended
    0x06: lambda i, c: i.restore(c.uleb()),
    0x07: lambda i, c: i.set(c.uleb(), None),  # undefined
    0x08: lambda i, c: i.registers.pop(c.uleb(), None),  # same_value
    0x09: lambda i, c: i.set(c.uleb(), Recipe(c.uleb())),  # register
    0x0A: lambda i, c: i.remember(),
    0x0B: lambda i, c: i.recall(),
    0x0C: lambda i, c: i.define_cfa(c.uleb(), c.uleb()),
    0x0D: lambda i, c: i.define_cfa(c.uleb(), i.cfa.offset),
    0x0E: lambda i, c: i.define_cfa(i.cfa.register, c.uleb()),
    0x0F: lambda i, c: i.compute_cfa(c.block()),
    0x10: lambda i, c: i.set(c.uleb(), Recipe(None, 0, c.block(), True)),  # expression
    0x11: lambda i, c: i.save(c.uleb(), c.sleb()),  # offset_extended_sf
    0x12: lambda i, c: i.define_cfa(c.uleb(), c.sleb() * i.cie.data_alignment),
    0x13: lambda i, c: i.define_cfa(i.cfa.register, c.sleb() * i.cie.data_alignment),
    0x14: lambda i, c: i.save(c.uleb(), c.uleb(), is_stored=False),  # val_offset
    0x15: lambda i, c: i.save(c.uleb(), c.sleb(), is_stored=False),
    0x16: lambda i, c: i.set(c.uleb(), Recipe(None, 0, c.block())),  # val_expression
    0x2E: lambda i, c: c.uleb(),  # GNU_args_size
    0x2F: lambda i, c: i.save(c.uleb(), -c.uleb()),  # GNU_negative_offset_extended
}


def rule_at(fde: Fde, address: int) -> Rule | None:
    interpreter = _Interpreter(fde)
    try:
        interpreter.run(fde.cie.program, address)
        interpreter.initial = dict(interpreter.registers)
        interpreter.run(fde.program, address)
    except MalformedError:
        return None
    slots, others = [], []
    for register, recipe in {RIP: None, **interpreter.registers}.items():
        if recipe and recipe.is_stored and recipe.expression is None:
            slots.append((register, recipe.offset))
        else:
            others.append((register, recipe))
    return Rule(interpreter.cfa, tuple(slots), tuple(others), fde.cie.is_signal)


def starts_function(fde: Fde) -> bool:
    """Whether the stack holds just a return address, unlike in the cold part of a function."""
    rule = rule_at(fde, fde.start)
    return rule is not None and rule.cfa == Recipe(RSP, 8)
