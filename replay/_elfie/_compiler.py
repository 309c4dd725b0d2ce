"""Turns the course of a region into the driver's script."""

from collections.abc import Callable, Iterable
from typing import Any

from pinballs import records, steps
from replay._code import Instruction
from replay._elfie._course import Change, Course, Event, Leg, Load, WarmupEnd, by_page
from replay._elfie._errands import Errands
from replay._elfie._fixed import FixedPatches
from replay._elfie._layout import Layout
from replay._elfie._memory import Memory
from replay._elfie._route import Hop, Marker, Spin, Step, route_of
from replay._elfie._script import ERRAND_FIRST_RIP, NO_CHECKSUM, THREAD_BYTES, Action, Script, words
from replay._elfie._sites import Site
from replay._elfie._survey import Survey
from replay._elfie._trampolines import (
    COUNTING,
    STOPPING,
    Trampoline,
    Trampolines,
    cost_of_pass,
    cost_of_spin,
    patch_of,
)
from replay._elfie._vectors import area_of
from replay._regions._pages import PAGE

_RIP = steps.REGISTERS.index("rip")
_COST_OF_REWRITING, _COST_OF_ERRAND = 10, 200


class Compiler:
    def __init__(
        self,
        course: Course,
        events: Iterable[Event | Errands],
        survey: Survey,
        layout: Layout,
        trampolines: Trampolines,
        fixed: FixedPatches,
    ) -> None:
        self.script = Script(layout)
        self.memory = Memory(self.script, layout, course.program)
        self.threads, self.switches, self.unrolled = 1, 0, 0
        self.startup_cost, self.marker_cost = 0, fixed.rewritten_runs * _COST_OF_REWRITING
        self._course, self._survey, self._trampolines = course, survey, trampolines
        self._fixed, self._finals = fixed, dict(zip(course.legs, survey.finals, strict=True))
        self._layout, self.parallel = layout, 0
        self._slots, self._slot = {course.program.pid: 0}, 0
        self._is_leaving = self._has_started = self._used_avx = False
        traps = [each for each in fixed.all if each.site.is_trap]
        rows = (words(each.site.address, each.trampoline.entries[0]) for each in traps)
        # The first row is for the marker of the moment.
        self.trap_table = self.script.store(words(0, 0) + b"".join(rows))
        self.trap_rows, self.traps = 1 + len(traps), len(traps)
        self._undoing: list[tuple[int, int, int]] = []
        for event in events:
            _HANDLERS[type(event)](self, event)
        self.script.add(Action.END)
        self._load_trampolines()

    def _load_trampolines(self) -> None:
        """They are known last, but needed first."""
        rest, cost = self.script.actions, self.script.cost
        self.script.actions = bytearray()
        for area in self._trampolines.areas:
            code = area.code + bytes(-len(area.code) % PAGE)
            variables = records.Map(0, area.address, PAGE, records.READ | records.WRITE, 0, 0)
            access = records.READ | records.EXECUTE
            self.memory.load(variables, {})
            self.memory.load(
                records.Map(0, area.code_address, len(code), access, 0, 0),
                dict(by_page(area.code_address, code)),
            )
        self.script.actions += rest
        self.startup_cost += self.script.cost - cost

    def _turn_to(self, tid: int) -> None:
        if (slot := self._slots[tid]) != self._slot:
            self.script.add(Action.LEAVE if self._is_leaving else Action.YIELD, slot)
            self._slot, self._is_leaving = slot, False
            self.switches += self._has_started

    def _thread(self, record: records.Thread) -> None:
        self._turn_to(record.creator_tid)
        self._slots[record.tid] = self.threads
        self.script.add(Action.SPAWN, self.threads)
        self.threads += 1

    def _thread_end(self, record: records.ThreadEnd) -> None:
        self._turn_to(record.tid)
        self._is_leaving = True

    def _change(self, change: Change) -> None:
        self._turn_to(change.tid)
        if isinstance(change.step, steps.Registers):
            for number, value in change.step.values.items():
                self.script.add(Action.SET, number, value)
            return
        is_fresh = not (self._has_started or self._used_avx)
        area, components = area_of(change.step.components, self._course.xcr0, is_fresh)
        self._used_avx |= bool(components)
        self.script.add(Action.VECTORS, self.script.store(area, 64), components)

    def _leg(self, leg: Leg) -> None:
        final = self._finals[leg]
        self._turn_to(leg.tid)
        pc = final.pc if leg.next_pc is None else leg.next_pc
        if leg.next_pc is None and (fixed := self._fixed.stops.get(final)):
            self._finish(leg, final, fixed.trampoline)
            return
        *first, last = route_of(leg, self._survey.usages[leg], pc, self._fixed.reserved)
        for hop in first:
            assert isinstance(hop, Marker)
            self._run(self._prepare(hop).number, hop.pc, False, NO_CHECKSUM, hop.position)
        self._finish(leg, final, self._prepare(last))

    def _finish(self, leg: Leg, final: Instruction, trampoline: Trampoline) -> None:
        rip = final.pc + len(final.bytes) if leg.next_pc is None else leg.next_pc
        checksum = NO_CHECKSUM if leg.checksum is None else leg.checksum
        self._run(trampoline.number, rip, leg.stop == steps.Stop.SYSCALL, checksum, leg.end)

    def _errands(self, errands: Errands) -> None:
        self._turn_to(errands.legs[0].tid)
        self._begin()
        counters = list(
            dict.fromkeys(each.site for each in errands.firsts if isinstance(each, Marker))
        )
        make = self._trampolines.for_site
        self._patch({site: make(site, COUNTING, slot) for slot, site in enumerate(counters, 1)})
        for leg, first in zip(errands.legs, errands.firsts, strict=True):
            self._brief(leg, first, counters)
        others = [self._slots[leg.tid] for leg in errands.legs[1:]]
        self.script.add(Action.ERRANDS, len(others), *others)
        self.script.cost += _COST_OF_ERRAND * len(errands.legs)
        self.marker_cost += errands.cost
        self._unpatch()
        for leg, last in zip(errands.legs, errands.lasts, strict=True):
            if last:
                self._turn_to(leg.tid)
                self._finish(leg, self._finals[leg], self._prepare(last))

    def _brief(self, leg: Leg, hop: Marker | Spin, sites: list[Site]) -> None:
        """Fills in the thread's errand. At the others' sites it counts down from 0, for ever."""
        counters = [0] * (len(sites) + 1)
        if isinstance(hop, Spin):
            trampoline = self._trampolines.for_loop(hop.loop, 0)
            counters[0], rip = self._enter_loop(hop, trampoline)
            arrival = leg.next_pc or 0, False, leg.checksum or NO_CHECKSUM, leg.end
        else:
            slot, rip = sites.index(hop.site) + 1, 0
            trampoline = self._trampolines.for_site(hop.site, COUNTING, slot)
            counters[slot], arrival = hop.passes + 1, (hop.pc, False, NO_CHECKSUM, hop.position)
        self.parallel += arrival[-1] - leg.start
        errand = words(rip, trampoline.number, *arrival, *counters)
        place = self._layout.threads + self._slots[leg.tid] * THREAD_BYTES + ERRAND_FIRST_RIP
        self.script.add(Action.COPY, place, self.script.store(errand), len(errand))

    def _begin(self) -> None:
        if not self._has_started:
            self.script.add(Action.START)
            self._has_started, self.startup_cost = True, self.script.cost

    def _run(self, *arrival: int) -> None:
        self._begin()
        self.script.add(Action.RUN, *arrival)
        self._unpatch()

    def _unpatch(self) -> None:
        self.memory.swap(self._undoing)
        self._undoing = []

    def _set_counter(self, trampoline: Trampoline, value: int) -> None:
        self.script.add(Action.COPY, trampoline.counter, self.script.store(words(value)), 8)

    def _enter_loop(self, spin: Spin, trampoline: Trampoline) -> tuple[int, int]:
        """The rounds of the unrolled copy, and where the first of them starts."""
        rounds, skipped = divmod(-spin.instructions, len(trampoline.entries))
        self.marker_cost += cost_of_spin(spin.instructions)
        self.unrolled += spin.instructions
        return -rounds, trampoline.entries[skipped]

    def _prepare(self, hop: Hop) -> Trampoline:
        if isinstance(hop, Step):
            trampoline = self._trampolines.for_site(Site(hop.uses[0].pc, hop.uses, 0), STOPPING)
            self.script.add(Action.SET, _RIP, trampoline.entries[0])
            return trampoline
        if isinstance(hop, Spin):
            trampoline = self._trampolines.for_loop(hop.loop)
            rounds, rip = self._enter_loop(hop, trampoline)
            self._set_counter(trampoline, rounds)
            self.script.add(Action.SET, _RIP, rip)
            return trampoline
        trampoline = self._trampolines.for_site(hop.site, COUNTING if hop.is_counted else STOPPING)
        if hop.is_counted:
            self._set_counter(trampoline, hop.passes + 1)
            self.marker_cost += hop.passes * cost_of_pass(hop.site)
        self._patch({hop.site: trampoline})
        return trampoline

    def _patch(self, sites: dict[Site, Trampoline]) -> None:
        """Fixed patches that are in the way are lifted first."""
        lifted: dict[int, bytes] = {}
        patches: dict[int, bytes] = {}
        for site, trampoline in sites.items():
            patch = patch_of(site, trampoline) if self.memory.is_code(site.address) else {}
            if site.is_trap or not patch:  # a jump to what is not code traps by itself
                patches[self.trap_table] = words(site.address, trampoline.entries[0])
                self.traps += 1
            if patch:
                ends = site.address + len(patch[site.address]), *(use.end for use in site.moved)
                for each in self._fixed.overlapping(site.address, max(ends) - site.address):
                    lifted[each.site.address] = each.original
            patches |= patch
        pieces = *lifted.items(), *patches.items()
        swaps = [(address, self.script.store(data), len(data)) for address, data in pieces]
        self.memory.swap(swaps)
        self._undoing = swaps[::-1]

    def _load(self, load: Load) -> None:
        self.memory.load(load.mapping, self._fixed.apply_to(load.pages))


_HANDLERS: dict[type, Callable[[Compiler, Any], None]] = {
    Leg: Compiler._leg,
    Errands: Compiler._errands,
    Change: Compiler._change,
    Load: Compiler._load,
    WarmupEnd: lambda compiler, _: compiler.script.add(Action.WARMUP_END),
    records.Thread: Compiler._thread,
    records.ThreadEnd: Compiler._thread_end,
    steps.Write: lambda compiler, write: compiler.memory.write(*write),
    **dict.fromkeys(
        (records.Unmap, records.Protect, records.Move),
        lambda compiler, change: compiler.memory.change(change),
    ),
}
