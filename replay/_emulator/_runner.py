"""Runs one thread from the code cache up to a position, and answers the processor's exceptions."""

from enum import Enum, auto
from functools import partial

from replay._emulator import _layout as at
from replay._emulator._accesses import Access, Evaluation
from replay._emulator._cache import Block
from replay._emulator._instructions import Fetched, Kind, accesses_of
from replay._emulator._layout import BASE, MASK, RIP, RSP
from replay._emulator._memory import Memory
from replay._emulator._numbering import Numbering
from replay._emulator._processor import PAGE_FAULT
from replay._emulator._refusals import broken_into
from replay._emulator._replaced import REPLACEMENTS, Scene
from replay._emulator._thread import Thread
from replay._emulator._translator import Purpose, Style
from replay._emulator._traps import Traps
from replay._emulator._workshop import Workshop
from replay._emulator._x87 import InexactError
from replay._machine import Reason

_CLOCK, _TARGET = at.CLOCK // 8, at.TARGET // 8
_STUBS = BASE + at.STUBS


class Ending(Enum):
    """The first four are those of `steps.Stop`."""

    COUNT = 0
    SYSCALL = 1
    INPUT = 2
    FAULT = 3
    UNRUNNABLE = auto()
    INEXACT = auto()
    LACKING = auto()
    PROBE = auto()


_ENDINGS = {
    Kind.SYSCALL: Ending.SYSCALL,
    Kind.INPUT: Ending.INPUT,
    Kind.UNDEFINED: Ending.UNRUNNABLE,
    Kind.INEXACT: Ending.INEXACT,
    Kind.LACKING: Ending.LACKING,
}


class Runner:
    def __init__(self, workshop: Workshop, memory: Memory, program: Numbering, xcr0: int) -> None:
        self._workshop, self._data = workshop, workshop.data
        self._memory, self._program, self._xcr0 = memory, program, xcr0
        self.style, self.traps = Style(), Traps()
        self.position = 0
        self.item: Fetched | None = None
        """The instruction that ended the run."""
        self.hits: list[Reason] = []
        self.reach = range(0)
        self.stepped: dict[int, tuple[Fetched, list[Access]]] = {}
        """By their positions, those of the run whose accesses generated code has not noted."""
        self._passed: set[Reason] = set()  # what the instruction at rip has already caused

    def run(self, thread: Thread, limit: int) -> Ending:
        """A row's index is its position less `limit`."""
        self._thread, self._limit, self.stepped = thread, limit, {}
        self._is_filtered = self._is_indirect = False
        if self.position == limit:
            return Ending.COUNT
        self._cache = self._workshop.cache(self._program, self.style)
        self._cache.suit(self._memory, self.traps.breakpoints)
        self._memory.tables.activate(self._cache.table)
        if self.style.returns or self.style.writes:
            self._workshop.show_filters(self.traps)
        self._data[at.FS_COPY // 8] = thread.base(at.FS_BASE)
        self._data[at.GS_COPY // 8] = thread.base(at.GS_BASE)
        self._workshop.expect(limit - self.position)
        while self.position < limit:
            if ending := self._dispatch():
                return ending
        return Ending.COUNT

    def retire(self, item: Fetched) -> None:
        """For an instruction that Python has run."""
        if self.style.rows:
            self._data[at.NUMBER // 8 + self.position - self._limit] = self._program.number_of(item)
        self._thread.of[RIP] = item.end
        self.position += 1

    def _dispatch(self) -> Ending | None:
        pc, cache, style = self._thread.of[RIP], self._cache, self.style
        block = cache.block_at(pc, self._memory)
        has_traps = self.traps.breakpoints or style.returns or style.writes
        due = self._due(pc, block) if has_traps else []
        if due:
            self.hits = [each for each in due if each not in self._passed]
            self._passed.update(due)
            if self.hits:
                return Ending.PROBE
        self._passed.clear()
        is_filtered, self._is_filtered = self._is_filtered, False
        if block is None:
            self.item = None
            return Ending.UNRUNNABLE
        if due or is_filtered or block.needs_python:
            ending = self._step(block)
            if ending is None and Reason.BEFORE_ACCESS in due:
                self.hits, ending = [Reason.AFTER_ACCESS], Ending.PROBE
            return ending
        count = min(len(block.items), self._limit - self.position)
        entry = cache.entry(block, count, self._program)
        if count == len(block.items):
            cache.link(pc, entry, self._is_indirect)
        return self._enter(entry, self._limit - self.position)

    def _due(self, pc: int, block: Block | None) -> list[Reason]:
        due = [Reason.BREAKPOINT] if pc in self.traps.breakpoints else []
        if block is None or (item := block.items[0]).kind > Kind.REPLACED:
            return due
        if self.style.returns and Kind.CALL <= item.kind <= Kind.RETURN:
            is_return = item.kind == Kind.RETURN
            if self._thread.of[RSP] - 8 * (not is_return) in self.traps.returns:
                due.append(Reason.RETURN if is_return else Reason.CALL)
        if self.style.writes and accesses_of(item.code).forms:
            evaluation = Evaluation(item, self._thread, self._xcr0)
            self.reach = self.traps.reach(evaluation.accesses(has_run=False))
            due += [Reason.BEFORE_ACCESS] if self.reach else []
        return due

    def _step(self, block: Block) -> Ending | None:
        item = self.item = block.items[0]
        self._is_indirect = False
        if item.kind in _ENDINGS:
            return _ENDINGS[item.kind]
        if item.kind == Kind.TRAP:
            self.retire(item)
            return Ending.FAULT
        start, evaluation = self.position, Evaluation(item, self._thread, self._xcr0)
        if item.kind == Kind.REPLACED:
            ending = self._replace(block, evaluation)
        else:
            ending = self._run_one(block)
        is_repeated = item.decoded.is_string_instruction and block.needs_python
        if (self.style.addresses or self.style.writes) and (self.position > start or is_repeated):
            self.stepped[start] = item, list(evaluation.accesses(has_run=True))
        return ending

    def _run_one(self, block: Block) -> Ending | None:
        entry = self._cache.entry(block, 0, self._program)
        # Its row belongs at the end of the run's, where an allowance of one would put it.
        rows = [at.NUMBER, at.OUTCOME, at.STACK_POINTER, *at.VALUES] if self.style.rows else []
        row = self.position - self._limit
        ending = self._enter(entry, 1)
        for column in rows:
            self._data[column // 8 + row] = self._data[column // 8 - 1]
        return ending

    def _replace(self, block: Block, evaluation: Evaluation) -> Ending | None:
        item, start = block.items[0], self.position
        forms = accesses_of(item.code).forms
        address = evaluation.address(forms[-1]) if forms else 0
        run = partial(self._has_run, block)
        try:
            scene = Scene(item, self._thread, self._memory, self._xcr0, address, run)
            if not REPLACEMENTS[item.mnemonic](scene):
                return Ending.FAULT
        except InexactError:
            return Ending.INEXACT
        if self.position == start:
            self.retire(item)
        return None

    def _has_run(self, block: Block) -> bool:
        return self._run_one(block) is None

    def _enter(self, entry: int, allowance: int) -> Ending | None:
        thread, data = self._thread, self._data
        data[_CLOCK] = -allowance & MASK
        exception = thread.run(entry)
        while exception == PAGE_FAULT and self._memory.fault_in(*thread.page_fault()):
            exception = thread.run(thread.of[RIP])
        address, count = thread.of[RIP], data[_CLOCK] + allowance & MASK
        self._is_indirect = address == self._workshop.lookup_miss
        ending = None
        if self._is_indirect:
            thread.of[RIP] = data[_TARGET]
        elif 0 <= address - _STUBS < len(self._cache.targets):
            thread.of[RIP] = self._cache.targets[address - _STUBS]
        elif place := self._cache.place(address):
            items, (_, index, purpose, saved) = place
            for register, offset in saved:
                thread.of[register] = data[offset // 8]
            self.item, thread.of[RIP] = items[index], items[index].pc
            count -= len(items) - index
            self._is_filtered = purpose is Purpose.FILTER
            if purpose is Purpose.PROGRAM:
                ending = Ending.LACKING if exception is None else Ending.FAULT
            elif purpose is not Purpose.FILTER and not count:
                count = -1  # the block was found fit to run just now
        else:
            count = -1
        if not 0 <= count <= allowance:
            raise broken_into()
        self.position += count
        return ending
