"""The code that patches lead to. It leaves the program's registers, flags and stack alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from iced_x86 import Code, Instruction, MemoryOperand, Mnemonic, Register

from replay._elfie._layout import Layout
from replay._elfie._loops import Loop
from replay._elfie._script import ERRAND_COUNTERS, ERRAND_RAX, ERRAND_SPARE, Driver, words
from replay._elfie._sites import Site
from replay._elfie._survey import Use
from replay._elfie._x86 import (
    JUMP_BYTES,
    SAVES_OF_STATE,
    Assembler,
    decoded,
    falls_through,
    is_direct_branch,
    near,
    per_thread,
)
from replay._regions._pages import PAGE

_AREA_BYTES, _LONGEST_TRAMPOLINE, _NEAR_ENOUGH = 64 << 10, 6 << 10, 1 << 28
_UNROLLED, _NEAR_BRANCH_BYTES, _UD2_BYTES = 256, 6, 2
_COUNTER_COST = {False: 2, True: 5}


def cost_of_pass(site: Site) -> int:
    """The instructions that a counting site adds each time, at most."""
    jumps = 1 + (site.springboard is not None) + all(map(falls_through, site.moved))
    return jumps + _COUNTER_COST[site.keeps_flags]


def cost_of_spin(instructions: int) -> int:
    return (instructions // _UNROLLED + 1) * (_COUNTER_COST[True] + 1)


@dataclass
class Area:
    """A page of variables, and then code. Stores near running code are slow."""

    address: int
    code: bytes
    """It starts with the addresses of the driver's two entries."""
    origins: dict[int, int] = field(default_factory=dict)

    @property
    def counter(self) -> int:
        return self.address

    @property
    def spare(self) -> int:
        return self.address + 8

    @property
    def stack(self) -> int:
        return self.address + 64

    @property
    def code_address(self) -> int:
        return self.address + PAGE


class Trampoline(NamedTuple):
    number: int
    entries: list[int]
    """Of an unrolled loop, one for each instruction."""
    counter: int


class Trampolines:
    def __init__(self, layout: Layout, driver: Driver, xcr0: int) -> None:
        self.areas: list[Area] = []
        self._layout, self._driver, self._xcr0 = layout, driver, xcr0
        self._made: dict[object, Trampoline] = {}

    def _area_near(self, pc: int) -> Area:
        for area in reversed(self.areas):
            has_room = PAGE + len(area.code) + _LONGEST_TRAMPOLINE <= _AREA_BYTES
            if has_room and abs(area.address - pc) < _NEAR_ENOUGH:
                return area
        address = self._layout.claim_near(pc, _AREA_BYTES)
        entries = map(self._driver.address_of, ("elfie_enter", "elfie_end_errand"))
        self.areas.append(Area(address, words(*entries)))
        return self.areas[-1]

    def _make(
        self, form: object, pc: int, slot: int | None, write: Callable[["_Writer"], list[int]]
    ) -> Trampoline:
        """With a `slot` it is for errands, and uses that one of each thread's own counters."""
        key = form, slot
        if key not in self._made:
            area = self._area_near(pc)
            writer = _Writer(area, len(self._made), self._driver, self._xcr0, slot)
            self._made[key] = Trampoline(len(self._made), write(writer), area.counter)
            area.code += writer.code
            area.origins |= writer.origins
        return self._made[key]

    def for_site(
        self, site: Site, kind: Callable[["_Writer", Site], list[int]], slot: int | None = None
    ) -> Trampoline:
        key = kind, site.address, site.keeps_flags, *(use.code for use in site.moved)
        return self._make(key, site.address, slot, lambda writer: kind(writer, site))

    def for_loop(self, loop: Loop, slot: int | None = None) -> Trampoline:
        key = tuple((use.pc, use.code) for use in loop.body)
        return self._make(key, loop.body[0].pc, slot, lambda writer: writer.unrolled(loop))


class _Writer(Assembler):
    def __init__(
        self, area: Area, number: int, driver: Driver, xcr0: int, slot: int | None
    ) -> None:
        super().__init__(area.code_address + len(area.code))
        self._area, self._number, self._xcr0 = area, number, xcr0
        if slot is None:
            self._counter, self._spare = near(area.counter), near(area.spare)
            self._rax = MemoryOperand(displ=driver.address_of("elfie_program_rax"), displ_size=8)
            self._entry = near(area.code_address)
        else:
            self._counter = per_thread(ERRAND_COUNTERS + 8 * slot)
            self._spare, self._rax = per_thread(ERRAND_SPARE), per_thread(ERRAND_RAX)
            self._entry = near(area.code_address + 8)

    def _keep(self, register: Any) -> None:
        self.add(Instruction.create_mem_reg(Code.MOV_RM64_R64, self._spare, register))

    def _restore(self, register: Any, place: MemoryOperand) -> None:
        self.add(Instruction.create_reg_mem(Code.MOV_R64_RM64, register, place))

    def _enter_driver(self) -> None:
        self.add(
            Instruction.create_mem_reg(Code.MOV_MOFFS64_RAX, self._rax, Register.RAX),
            Instruction.create_reg_u32(Code.MOV_R32_IMM32, Register.EAX, self._number),
            Instruction.create_mem(Code.JMP_RM64, self._entry),
        )

    def _arrival(self, keeps_flags: bool) -> int:
        """Where a counter that has run out leads."""
        start = self.here
        if keeps_flags:
            self._restore(Register.RCX, self._spare)
        self._enter_driver()
        return start

    def _count(self, arrival: int, keeps_flags: bool) -> None:
        if not keeps_flags:
            self.add(Instruction.create_mem(Code.DEC_RM64, self._counter))
            self.jump(arrival, Code.JE_REL32_64)
            return
        self._keep(Register.RCX)
        self._restore(Register.RCX, self._counter)
        self.jump(self.here + 2 + JUMP_BYTES, Code.LOOP_REL8_64_RCX)  # it changes no flag
        self.jump(arrival)
        self.add(Instruction.create_mem_reg(Code.MOV_RM64_R64, self._counter, Register.RCX))
        self._restore(Register.RCX, self._spare)

    def _run(self, use: Use) -> None:
        mnemonic = decoded(use).mnemonic
        if mnemonic == Mnemonic.XGETBV:
            self.origins[self.here] = use.pc
            self.add(Instruction.create_reg_u32(Code.MOV_R32_IMM32, Register.EAX, self._xcr0))
            self.add(Instruction.create_reg_u32(Code.MOV_R32_IMM32, Register.EDX, 0))
        elif mnemonic in SAVES_OF_STATE:
            self._run_with_recorded_components(use)
        else:
            self.move(use)

    def _run_with_recorded_components(self, use: Use) -> None:
        """The program's area has no room for those that only this processor has."""
        self._keep(Register.RSP)
        self.add(
            Instruction.create_reg_mem(Code.LEA_R64_M, Register.RSP, near(self._area.stack)),
            Instruction.create_reg(Code.PUSH_R64, Register.RAX),
            Instruction.create(Code.PUSHFQ),
            Instruction.create_reg_u32(Code.AND_EAX_IMM32, Register.EAX, self._xcr0),
            Instruction.create(Code.POPFQ),
        )
        self._restore(Register.RSP, self._spare)
        self.move(use)
        self._restore(Register.RAX, near(self._area.stack - 8))

    def stopping(self, site: Site) -> list[int]:
        for use in site.moved:
            self._run(use)
        self._enter_driver()
        return [self.start]

    def rewriting(self, site: Site) -> list[int]:
        for use in site.moved:
            self._run(use)
        self.jump(site.moved[-1].end)
        return [self.start]

    def counting(self, site: Site) -> list[int]:
        arrival = self._arrival(site.keeps_flags)
        entry = self.here
        self._count(arrival, site.keeps_flags)
        self.rewriting(site)
        return [entry]

    def unrolled(self, loop: Loop) -> list[int]:
        arrival, entries = self._arrival(True), []
        inside = {use.pc for use in loop.body}
        for use in loop.body * -(-_UNROLLED // len(loop.body)):
            entries.append(self.here)
            if is_direct_branch(use) and decoded(use).near_branch_target in inside:
                size = _NEAR_BRANCH_BYTES if falls_through(use) else JUMP_BYTES
                self.move(use, self.here + size + _UD2_BYTES)
                self.add(Instruction.create(Code.UD2))
            else:
                self.move(use)
        self._count(arrival, True)
        self.jump(entries[0])
        return entries


STOPPING, REWRITING, COUNTING = _Writer.stopping, _Writer.rewriting, _Writer.counting


def patch_of(site: Site, trampoline: Trampoline) -> dict[int, bytes]:
    """The bytes to write, by address."""
    head = Assembler(site.address)
    if site.is_trap:
        head.add(Instruction.create(Code.HLT))
    elif site.springboard is None:
        head.jump(trampoline.entries[0])
    else:
        springboard = Assembler(site.springboard)
        springboard.jump(trampoline.entries[0])
        head.jump(site.springboard, Code.JMP_REL8_64)
        return {site.address: head.code, site.springboard: springboard.code}
    return {site.address: head.code}
