"""Turns the detector's findings into reports: names them, merges them and suppresses them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from replay._images._names import demangle
from replay.debug._races._atomics import is_atomic_code, is_atomic_variable
from replay.debug._races._code_map import CodeMap, Zone
from replay.debug._races._detector import Detector, Finding, Party, Verdict
from replay.debug._races._kernel import Stack
from replay.debug._races._rules import Action
from replay.debug._races._suppressions import Suppression

_ATOMIC_SIZES = 1, 2, 4, 8
_NAMELESS_EXTENT = 1 << 20
_SYSTEM_HEADER = re.compile(r"^/usr/(include|lib)/|/include/c\+\+/")


@dataclass(frozen=True)
class Frame:
    pc: int
    """For a caller, that of the call instruction."""
    function: str | None
    file: str | None
    line: int | None
    image: str | None
    offset: int
    """Of `pc` in the image's file."""
    inlined: bool = False


@dataclass(frozen=True)
class Access:
    kind: Literal["read", "write", "free"]
    size: int
    tid: int
    position: int
    stack: tuple[Frame, ...]


@dataclass(frozen=True)
class Variable:
    kind: Literal["global", "heap", "stack", "thread-local", "unknown"]
    name: str | None = None
    image: str | None = None
    offset: int | None = None
    size: int | None = None
    tid: int | None = None
    """The thread that allocated the block, or that owns the stack or the thread-local storage."""
    freed: bool = False
    allocation: tuple[Frame, ...] = ()


@dataclass
class Race:
    pid: int
    address: int
    variable: Variable
    accesses: tuple[Access, Access]
    """The earlier one first."""
    count: int = 0

    def is_suppressed_by(self, suppression: Suppression) -> bool:
        stacks = [access.stack for access in self.accesses]
        if suppression.kind == "called_from_lib":
            return suppression.matches(frame.image for stack in stacks for frame in stack[:2])
        names: list[str | None] = []
        if suppression.kind == "race_top":
            frames = [frame for stack in stacks for frame in stack[:1]]
        else:
            frames = [frame for stack in (*stacks, self.variable.allocation) for frame in stack]
            names += self.variable.name, self.variable.image
        names += (name for each in frames for name in (each.function, each.file, each.image))
        # Patterns are usually written without the parameters of a C++ function.
        return suppression.matches([*names, *(name.partition("(")[0] for name in names if name)])


@dataclass
class Races:
    """Those of all processes."""

    suppressions: list[Suppression] = field(default_factory=list)
    _reported: dict[Hashable, Race] = field(default_factory=dict)
    _suppressed: set[Hashable] = field(default_factory=set)

    def add(self, race: Race, key: Hashable, count: int) -> None:
        if any(map(race.is_suppressed_by, self.suppressions)):
            self._suppressed.add(key)
        else:
            self._reported.setdefault(key, race).count += count

    @property
    def reported(self) -> list[Race]:
        return list(self._reported.values())

    @property
    def suppressed(self) -> int:
        return len(self._suppressed - self._reported.keys())


def _place(stack: Iterable[Frame]) -> Hashable:
    """The innermost line outside the system's headers, or without lines the instruction."""
    frames = [each for each in stack if not _SYSTEM_HEADER.search(each.file or "")]
    lines = ((each.file, each.line) for each in frames[:2] if each.line)
    return next(lines, None) or tuple((each.image, each.offset) for each in frames[:1])


class Examiner:
    """Gives the findings of one detector their verdicts, while its images are still loaded."""

    def __init__(self, detector: Detector, pid: int) -> None:
        self._detector, self._pid = detector, pid
        self._examined = 0
        self._races: dict[int, Race] = {}

    def examine(self, code: CodeMap, stacks: Mapping[int, Stack]) -> None:
        for number in range(self._examined, self._detector.finding_count):
            finding = self._detector.finding(number)
            variable = self._variable(finding, code, stacks)
            finding.verdict = Verdict.ATOMIC if self._is_atomic(finding, code) else Verdict.RACE
            accesses = self._access(finding.earlier, code), self._access(finding.later, code)
            self._races[number] = Race(self._pid, finding.address, variable, accesses)
            self._examined = number + 1

    def hand_over(self, races: Races) -> None:
        for number, race in self._races.items():
            finding, variable = self._detector.finding(number), race.variable
            if finding.verdict == Verdict.RACE and finding.count:
                owner = variable.kind, variable.name, _place(variable.allocation[1:])
                places = frozenset(_place(access.stack) for access in race.accesses)
                races.add(race, (owner, places), finding.count)

    def _is_atomic(self, finding: Finding, code: CodeMap) -> bool:
        parties = finding.earlier, finding.later
        if any(p.size not in _ATOMIC_SIZES or code.zone_at(p.pc) != Zone.PROGRAM for p in parties):
            return False
        users = [code.symbols.locate(party.pc) for party in parties]
        return any(
            is_atomic_code(user, party.is_write) for user, party in zip(users, parties, strict=True)
        ) or is_atomic_variable(code.symbols.locate(finding.address), users)

    def _frees(self, party: Party, code: CodeMap) -> bool:
        known = code.functions.get(party.pc)
        return known is not None and known.rule.action in (Action.FREE, Action.REALLOCATE)

    def _frames(self, pc: int, code: CodeMap) -> list[Frame]:
        location = code.symbols.locate(pc)
        image = location.image.path if location.image else None
        offset = pc - (location.image.bias if location.image else 0)
        # The libraries' own lines are slow to read, and lead nowhere.
        sources = location.sources if code.zone_at(pc) == Zone.PROGRAM else ()
        if sources:
            return [
                Frame(pc, function, file or None, line or None, image, offset, depth < len(sources))
                for depth, (function, file, line) in enumerate(sources, 1)
            ]
        name = location.symbol.name if location.symbol else None
        if pc in code.functions:
            name = demangle(code.functions[pc].name)
        return [Frame(pc, name, None, None, image, offset)]

    def _stack(self, pcs: list[int], code: CodeMap) -> tuple[Frame, ...]:
        # How the thread was started is of no interest.
        if len(pcs) > 2 and code.symbols.locate(pcs[-2]).name.startswith("__libc_start_main"):
            pcs.pop()
        while len(pcs) > 1 and code.zone_at(pcs[-1]) != Zone.PROGRAM:
            pcs.pop()
        return tuple(frame for pc in pcs for frame in self._frames(pc, code))

    def _access(self, party: Party, code: CodeMap) -> Access:
        tid = self._detector.tid_of(party.thread, party.position)
        stack = self._stack([party.pc, *self._detector.calls(party.stack)], code)
        kind: Literal["read", "write"] = "write" if party.is_write else "read"
        is_free = self._frees(party, code)
        return Access("free" if is_free else kind, party.size, tid, party.position, stack)

    def _variable(self, finding: Finding, code: CodeMap, stacks: Mapping[int, Stack]) -> Variable:
        """Also tells the detector how far it reaches."""
        address, block = finding.address, finding.block
        if block.start:
            return Variable(
                "heap",
                offset=address - block.start,
                size=block.size,
                tid=self._detector.tid_of(block.thread, block.position),
                freed=block.is_freed and not self._frees(finding.later, code),
                allocation=self._stack(self._detector.calls(block.stack), code),
            )
        location = code.symbols.locate(address)
        image = location.image.path if location.image else None
        if symbol := location.symbol:
            finding.start, finding.end = symbol.address, symbol.address + symbol.size
            return Variable("global", symbol.name, image, location.offset, symbol.size)
        if location.image:
            finding.start, finding.end = location.image.start, location.image.end
            return Variable("global", image=image, offset=location.offset)
        for tid, (start, top, end) in reversed(list(stacks.items())):
            if start <= address < end:
                finding.start, finding.end = start, end
                return Variable("stack" if address < top else "thread-local", tid=tid)
        finding.start = address - address % _NAMELESS_EXTENT
        finding.end = finding.start + _NAMELESS_EXTENT
        return Variable("unknown")
