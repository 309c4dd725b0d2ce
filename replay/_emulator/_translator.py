"""Turns a block of the program into code for the cache.

Unicorn cannot count as a pinball does, or stop before the instructions that it gets wrong, so it
never runs the program's own pages. A block advances the clock, runs copies of its instructions, and
goes on through a slot. Generated code is never patched, for Unicorn would have to translate again.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from replay._emulator import _assembly as code
from replay._emulator import _layout as at
from replay._emulator._instructions import Fetched, Kind, accesses_of, iced
from replay._emulator._layout import R8, R9, RAX, RCX, RDI, RDX, RSI, RSP
from replay._emulator._mending import mending
from replay._emulator._processor import HALT
from replay._stream._forms import NO_REGISTER, AccessForm

ARGUMENTS = RDI, RSI, RDX, RCX, R8, R9

_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3" + bytes(range(0x40, 0x50))
_OPERAND_PREFIXES, _NARROW = b"\x64\x65\x67", 0x67
_RCX, _BOTH = ((RCX, at.SAVED_RCX),), ((RCX, at.SAVED_RCX), (RDX, at.SAVED_RDX))
_LOAD_CLOCK, _STORE_CLOCK = code.load(RCX, at.CLOCK), code.store(at.CLOCK, RCX)
_TEST_CLOCK = _STORE_CLOCK + code.fault_above(0)
_PUSH_LITERAL = b"\xff\x35"
_TAKEN, _LOOPS_ON_FLAGS = 1, (0xE0, 0xE1)


class Style(NamedTuple):
    """Which probes the code of a cache has."""

    rows: bool = False
    addresses: bool = False
    outcomes: bool = False
    values: bool = False
    returns: bool = False
    writes: bool = False
    reads: bool = False


class Purpose(Enum):
    """What an exception means at a place in generated code."""

    PROGRAM = auto()
    CLOCK = auto()
    FILTER = auto()
    COMPARISON = auto()


Site = tuple[int, int, Purpose, tuple[tuple[int, int], ...]]
"""Its offset, the index of its instruction, and the registers that are saved, with their places."""


def _prefixes(item: Fetched) -> tuple[bytes, int, int]:
    """Those but REX, the REX or 0, and where the opcode is."""
    size = len(item.code) - len(item.code.lstrip(_PREFIXES))
    rex = item.code[size - 1] if size and item.code[size - 1] >> 4 == 4 else 0
    return bytes(each for each in item.code[:size] if each >> 4 != 4), rex, size


class Translation:
    def __init__(
        self, items: Sequence[Fetched], style: Style, start: int, slot_of: Callable[[int], int]
    ) -> None:
        """`start` is the offset that the code will have."""
        self._items, self._style, self._start, self._slot_of = items, style, start, slot_of
        self.code = bytearray()
        self.sites: list[Site] = []
        self._index = 0

    def _add(self, piece: bytes, purpose: Purpose, saved: tuple[tuple[int, int], ...] = ()) -> None:
        self.sites.append((len(self.code), self._index, purpose, saved))
        self.code += piece

    def _row(self, column: int) -> int:
        """The offset of the instruction's cell, given the clock as an index."""
        return column + 8 * (self._index - len(self._items))

    def make(self, numbers: Sequence[int], expected: bytes | None) -> None:
        """`numbers` are those of the instructions, and `expected` their bytes if mutable."""
        count, style = len(self._items), self._style
        head = code.SAVE_RCX + _LOAD_CLOCK + code.lea(RCX, count, RCX) + _TEST_CLOCK
        self._add(head, Purpose.CLOCK, _RCX)
        if expected:
            self._add(self._comparison(expected), Purpose.COMPARISON, _RCX)
        if numbers:
            self.code += _LOAD_CLOCK
        for index, number in enumerate(numbers):
            self.code += code.store_number(at.NUMBER + 8 * (index - count), number)
        self.code += code.RESTORE_RCX
        for index, item in enumerate(self._items):
            self._index = index
            if style.addresses or style.writes:
                self._probe_accesses(item)
            if item.kind < Kind.PLAIN:
                self._transfer(item)
                return
            if item.kind == Kind.TOUCHING and item.decoded.op0_kind == iced.OpKind.MEMORY:
                self._touch(item)
            if item.kind == Kind.MENDED:
                self._mend(item)
            elif item.kind != Kind.NOTHING:
                self._copy(item)
        self.code += self._go_to(self._items[-1].end)

    def _comparison(self, expected: bytes) -> bytes:
        size, load = (4, b"\x8b\x09") if len(expected) >= 4 else (1, b"\x0f\xb6\x09")
        return b"".join(
            code.set_to(RCX, self._items[0].pc + start)
            + load
            + code.lea(RCX, -int.from_bytes(expected[start:][:size], "little"), RCX, wide=False)
            + code.unless_rcx_is_zero(HALT)
            for start in (min(each, len(expected) - size) for each in range(0, len(expected), size))
        )

    def _copy(self, item: Fetched) -> None:
        decoded = item.decoded
        if not decoded.is_ip_rel_memory_operand:
            self._add(item.code, Purpose.PROGRAM)
            return
        # The operand goes through a register that the instruction cannot be using.
        copy, (_, rex, opcode) = bytearray(item.code), _prefixes(item)
        decoder = iced.Decoder(64, item.code)
        modrm = decoder.get_constant_offsets(decoder.decode()).displacement_offset - 1
        base = RDI if copy[modrm] >> 3 & 7 == RSI else RSI
        copy[modrm : modrm + 5] = copy[modrm] & 0x38 | 0x80 | base, 0, 0, 0, 0
        if rex:
            copy[opcode - 1] &= ~1
        before = code.store(at.SAVED_BASE, base) + code.set_to(base, decoded.ip_rel_memory_address)
        after = code.load(base, at.SAVED_BASE)
        self._add(before + copy + after, Purpose.PROGRAM, ((base, at.SAVED_BASE),))

    def _mend(self, item: Fetched) -> None:
        before, replacement, after = mending(item)
        self.code += before
        if replacement:
            self.code += replacement
        else:
            self._copy(item)
        self.code += after

    def _touch(self, item: Fetched) -> None:
        form = accesses_of(item.code).forms[0]
        made = self._address_into_rdx(item, form)
        for offset in {0, form.size - 1}:
            made += bytes((0x8A, 0x4A, offset, 0x88, 0x4A, offset))  # from [rdx] to cl, and back
        self._add(made + code.RESTORE_BOTH, Purpose.PROGRAM, _BOTH)

    def _address_into_rdx(self, item: Fetched, form: AccessForm) -> bytes:
        """It may spoil rcx."""
        if form.is_relative:
            made = code.set_to(RDX, item.decoded.ip_rel_memory_address)
        elif form.base == form.index_register == NO_REGISTER:
            made = code.set_to(RDX, form.displacement % 2 ** (32 if form.is_narrow else 64))
        else:
            parts = form.displacement, form.base, form.index_register, form.scale
            made = code.lea(RDX, *parts, wide=not form.is_narrow)
        if form.has_segment:
            made += code.load(RCX, at.FS_COPY if item.segment == at.FS_BASE else at.GS_COPY)
            made += code.lea(RDX, 0, RDX, RCX)
        return code.SAVE_BOTH + made

    def _probe_accesses(self, item: Fetched) -> None:
        accesses, style = accesses_of(item.code), self._style
        for column, form in zip(
            (at.ADDRESS, at.SECOND_ADDRESS), accesses.places or (), strict=False
        ):
            made = self._address_into_rdx(item, form)
            if style.addresses:
                made += _LOAD_CLOCK + code.store(self._row(column), RDX, RCX)
            if style.reads or (style.writes and accesses.stores):
                made += b"\x0f\xb7\xca" + code.look_up(RCX, at.FINE_FILTER)  # movzx ecx, dx
                made += b"\x0f\xca\x0f\xb7\xd2"  # bswap edx; movzx edx, dx
                made += code.look_up(RDX, at.COARSE_FILTER)
                made += code.lea(RCX, 0, RCX, RDX) + code.fault_above(1)
            elif not style.addresses:
                return
            self._add(made + code.RESTORE_BOTH, Purpose.FILTER, _BOTH)

    def _go_to(self, pc: int) -> bytes:
        return code.jump_through(self._slot_of(pc))

    def _probe_transfer(self, item: Fetched) -> None:
        style = self._style
        if style.returns and item.kind >= Kind.CALL:
            slot = code.lea(RCX, 0 if item.kind == Kind.RETURN else -8, RSP) + code.KEEP_LOW_WORD
            test = code.look_up(RCX, at.RETURN_FILTER) + code.fault_above(0)
            self._add(code.SAVE_RCX + slot + test + code.RESTORE_RCX, Purpose.FILTER, _RCX)
        if not style.outcomes:
            return
        values = ((RAX,) if item.kind == Kind.RETURN else ARGUMENTS) if style.values else ()
        self.code += (
            code.SAVE_BOTH + _LOAD_CLOCK + code.store(self._row(at.STACK_POINTER), RSP, RCX)
        )
        self.code += code.store_number(self._row(at.OUTCOME), _TAKEN)
        for column, register in zip(at.VALUES, values, strict=False):
            if register == RCX:
                self.code += code.load(register := RDX, at.SAVED_RCX)
            self.code += code.store(self._row(column), register, RCX)
        self.code += code.RESTORE_BOTH

    def _transfer(self, item: Fetched) -> None:
        self._probe_transfer(item)
        if item.kind == Kind.CONDITIONAL:
            self._branch(item)
        elif item.kind == Kind.JUMP:
            self.code += self._go_to(item.decoded.near_branch_target)
        elif item.kind == Kind.CALL:
            jump = self._go_to(item.decoded.near_branch_target)
            self._add(self._with_push(item, jump), Purpose.PROGRAM)
        else:
            self._go_indirectly(item)

    def _with_push(self, item: Fetched, jump: bytes) -> bytes:
        return (
            _PUSH_LITERAL + len(jump).to_bytes(4, "little") + jump + item.end.to_bytes(8, "little")
        )

    def _branch(self, item: Fetched) -> None:
        prefixes, _, start = _prefixes(item)
        opcode = item.code[start] if item.code[start] != 0x0F else item.code[start + 1] - 0x10
        if opcode in _LOOPS_ON_FLAGS:
            self.code += code.SETTLE_FLAGS
        not_taken = self._go_to(item.end)
        if self._style.outcomes:
            note = _LOAD_CLOCK + code.store_number(self._row(at.OUTCOME), not _TAKEN)
            not_taken = code.SAVE_RCX + note + code.RESTORE_RCX + not_taken
        self.code += bytes([_NARROW] * (_NARROW in prefixes) + [opcode, len(not_taken)])
        self.code += not_taken + self._go_to(item.decoded.near_branch_target)

    def _target_into_rcx(self, item: Fetched) -> bytes:
        if item.kind == Kind.RETURN:
            released = item.decoded.immediate16 if item.decoded.op_count else 0
            return b"\x59" + (code.lea(RSP, released, RSP) if released else b"")
        prefixes, rex, start = _prefixes(item)
        before, operand = b"", item.code[start + 1 :]
        if item.decoded.is_ip_rel_memory_operand:
            before = code.set_to(RCX, item.decoded.ip_rel_memory_address)
            rex, operand = 0, bytes([RCX])
        kept = bytes(each for each in prefixes if each in _OPERAND_PREFIXES)[-3:]
        load = bytes((0x48 | rex & 3, 0x8B, operand[0] & 0xC7 | RCX << 3))
        return before + kept + load + operand[1:]

    def _go_indirectly(self, item: Fetched) -> None:
        self._add(code.SAVE_RCX + self._target_into_rcx(item), Purpose.PROGRAM, _RCX)
        if self._style.outcomes:
            self.code += code.store(at.SAVED_RDX, RDX) + code.load(RDX, at.CLOCK)
            self.code += code.store(self._row(at.OUTCOME), RCX, RDX) + code.load(RDX, at.SAVED_RDX)
        is_call = item.kind == Kind.INDIRECT_CALL
        after = self._start + len(self.code) + (len(_PUSH_LITERAL) + 4) * is_call + 5
        jump = b"\xe9" + (at.LOOKUP - after).to_bytes(4, "little", signed=True)
        self.code += self._with_push(item, jump) if is_call else jump
