"""Walks a thread's stack."""

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from replay._images._elf import ADDRESS_MASK
from replay._images._expressions import evaluate
from replay._images._image import PAGE
from replay._images._rules import RBP, RIP, RSP, Recipe, Rule
from replay._images._symbols import MAX_CACHED, Symbols

if TYPE_CHECKING:
    from replay._events import Registers

Read = Callable[[int, int], bytes | None]

_MAX_FRAMES = 1 << 20
_WORD = struct.Struct("<Q").unpack_from
_FRAME_POINTER = Rule(Recipe(RBP, 16), ((RIP, -8), (RBP, -16)))
_JUST_CALLED = Rule(Recipe(RSP, 8), ((RIP, -8),))
_JUST_PUSHED = Rule(Recipe(RSP, 16), ((RIP, -8), (RBP, -16)))
# The registers in the ucontext_t to which rsp points when a signal handler has returned.
_CONTEXT = 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, RBP, 3, 1, 0, 2, RSP, RIP
_SIGNAL_RETURN = Rule(
    Recipe(RSP, 40 + 8 * _CONTEXT.index(RSP), is_stored=True),
    (),
    tuple((number, Recipe(RSP, 40 + 8 * i, is_stored=True)) for i, number in enumerate(_CONTEXT)),
    is_signal=True,
)
_SIGRETURN_CODE = b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", b"\xb8\x0f\0\0\0\x0f\x05"
_SET_FRAME_POINTER = b"\x48\x89\xe5", b"\x48\x8b\xec"
# The places at which code that keeps a frame pointer has none.
_FRAMELESS = (
    ((b"\xf3\x0f\x1e\xfa", b"\x55", b"\xc3", b"\xf3\xc3"), _JUST_CALLED),  # endbr64, push, ret
    (_SET_FRAME_POINTER, _JUST_PUSHED),
)


class PhysicalFrame(NamedTuple):
    pc: int
    cfa: int
    """The caller's rsp before its call, or 0 if that is not known."""
    is_signal: bool
    """It is the trampoline to which a signal handler returns."""


class _Memory:
    """Reads a page at a time, since each read is a round trip."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._pages: dict[int, bytes] = {}

    def _page(self, start: int) -> bytes:
        page = self._pages.get(start)
        if page is None:
            is_valid = 0 < start < 1 << 63
            page = self._pages[start] = is_valid and self._read(start, PAGE) or b""
        return page

    def some(self, address: int, size: int) -> bytes:
        """As many of the bytes as can be read."""
        start, at = address & -PAGE, address % PAGE
        data = self._page(start)[at : at + size]
        return data + self._page(start + PAGE)[: size - len(data)] if 0 < len(data) < size else data

    def word(self, address: int) -> int | None:
        try:
            value: int = _WORD(self._pages[address & -PAGE], address % PAGE)[0]
        except (KeyError, struct.error):
            data = self.some(address, 8)
            return int.from_bytes(data, "little") if len(data) == 8 else None
        return value


def unwind(symbols: Symbols, registers: "Registers", read: Read, limit: int) -> list[PhysicalFrame]:
    """The frames on the stack, innermost first."""
    r = registers
    values: list[int | None] = [r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, *r[8:17]]
    memory = _Memory(read)
    word = memory.word
    rules = symbols._rules
    frames: list[PhysicalFrame] = []
    pc, rsp, is_exact = r.rip, r.rsp, True
    for _ in range(min(limit, _MAX_FRAMES)):
        # A call can be the last instruction of its function.
        address = pc if is_exact else pc - 1
        rule = rules.get(address) or _look_up(symbols, address)
        if rule is None:
            if not is_exact and not memory.some(address, 1) and not symbols._image_at(address):
                # What was taken for a return address is none.
                frames[-1] = frames[-1]._replace(cfa=0)
                break
            rule = _guess(symbols, pc, is_exact, rsp, memory)
        recipe, slots, others, is_signal = rule
        cfa = _compute(recipe, None, values, word)
        # A stack only grows down. Returning from a handler can change to another.
        if cfa is None or (cfa <= rsp and not is_signal and not (is_exact and others)):
            frames.append(PhysicalFrame(pc, 0, is_signal))
            break
        callee = values.copy() if others else values
        values[RSP] = cfa
        for number, offset in slots:
            values[number] = word(cfa + offset)
        for number, other in others:
            values[number] = other and _compute(other, cfa, callee, word)
        caller, caller_rsp = values[RIP], values[RSP]
        if caller is None or caller_rsp is None or not (caller or is_signal):
            frames.append(PhysicalFrame(pc, 0, is_signal))
            break
        frames.append(PhysicalFrame(pc, cfa, is_signal))
        pc, rsp, is_exact = caller, caller_rsp, is_signal
    return frames


def _look_up(symbols: Symbols, address: int) -> Rule | None:
    if address not in symbols._rules:
        if len(symbols._rules) >= MAX_CACHED:
            symbols._rules.clear()
        image = symbols._image_at(address)
        rule = image._file.call_frames.rule(address - image.bias) if image else None
        symbols._rules[address] = rule
    return symbols._rules[address]


def _compute(
    recipe: Recipe, cfa: int | None, values: list[int | None], word: Callable[[int], int | None]
) -> int | None:
    register, offset, expression, is_stored = recipe
    if expression is not None:
        value = evaluate(expression, [] if cfa is None else [cfa], values, word)
    else:
        base = cfa if register is None else values[register] if register <= RIP else None
        value = None if base is None else base + offset & ADDRESS_MASK
    return word(value) if is_stored and value is not None else value


def _guess(symbols: Symbols, pc: int, is_exact: bool, rsp: int, memory: _Memory) -> Rule:
    """For code without unwinding information. It may change, so the answer is not kept."""
    code = memory.some(pc, len(_SIGRETURN_CODE[0]))
    if code.startswith(_SIGRETURN_CODE):
        return _SIGNAL_RETURN
    location = symbols.locate(pc if is_exact else pc - 1)
    if is_exact:
        for beginnings, rule in _FRAMELESS:
            if code.startswith(beginnings):
                return rule
        # Unreadable code was reached by a call through a bad pointer.
        if not code or (location.symbol and location.symbol.kind == "stub"):
            return _JUST_CALLED
    # A function that has pushed nothing has its return address on top; in others that is stale.
    target = _call_before(memory.word(rsp) or 0, memory)
    if target is None:
        return _FRAME_POINTER
    start = target or (location.symbol.address if location.symbol else pc & -PAGE)
    if not 0 <= pc - start <= PAGE:
        return _FRAME_POINTER
    passed = memory.some(start, pc - start)
    return _FRAME_POINTER if any(move in passed for move in _SET_FRAME_POINTER) else _JUST_CALLED


def _call_before(address: int, memory: _Memory) -> int | None:
    """The target of the call that ends at an address: 0 if it is indirect, None if no call does."""
    code = memory.some(address - 7, 7)
    if len(code) < 7:
        return None
    if code[-5] == 0xE8:
        return address + int.from_bytes(code[-4:], "little", signed=True)
    is_indirect = any(code[-n] == 0xFF and code[1 - n] & 0x38 == 0x10 for n in (2, 3, 4, 6, 7))
    return 0 if is_indirect else None
