"""What the records tell without a replay: how each process ended, and which one failed."""

import contextlib
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from pinballs import DamagedError, Reader, records, steps
from pinballs._summary import text
from replay._images import is_system_image
from replay._text import CRASHES, signal_name

STOPS = {"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGALRM", "SIGXCPU"}
_SWITCHES, _BUSY_TURNS = 5, 64
_INTERRUPTED = {-4, -512, -513, -514, -516}
_LONGEST_BARE_RUN, _UNMAPPINGS, _LAST_GASP = 16, 4096, 1000


class Turn(NamedTuple):
    position: int
    record: records.Steps


class Handover(NamedTuple):
    position: int
    previous: int
    following: int
    is_preempted: bool


class Unmapping(NamedTuple):
    position: int
    addresses: range


class Received(NamedTuple):
    position: int
    record: records.Signal


@dataclass
class ThreadState:
    end: int = 0
    """The position after its last instruction."""
    last: records.Steps | None = None
    """That of its last instruction."""
    later: list[records.Steps] = field(default_factory=list)

    def ends_in_call(self) -> bool:
        runs = [s for s in _decoded(self.last) if isinstance(s, steps.Run) and s.instructions]
        return bool(runs) and runs[-1].stop == steps.Stop.SYSCALL

    def result(self) -> steps.Result | None:
        """Of a system call that was its last instruction."""
        found = None
        for step in (step for each in (self.last, *self.later) for step in _decoded(each)):
            if isinstance(step, steps.Run) and step.instructions:
                found = None
            elif isinstance(step, steps.Result):
                found = found or step
        return found

    def is_waiting(self) -> bool:
        result = self.result()
        return self.ends_in_call() and (result is None or signed(result.value) in _INTERRUPTED)


def signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def _decoded(record: records.Steps | None) -> list[steps.Step]:
    with contextlib.suppress(ValueError):
        return list(steps.decode(record.steps)) if record else []
    return []


@dataclass(eq=False)
class Life:
    """Of a process."""

    pid: int
    parent: "Life | None"
    program: str
    argv: list[str]
    forked_at: int | None
    """The parent's position, unless an exec has replaced the memory that came from it."""
    position: int = 0
    program_start: int = 0
    status: int | None = None
    signal: str | None = None
    parent_position: int | None = None
    """When it ended."""
    last_tid: int = 0
    fatal: Received | None = None
    fault: Received | None = None
    """The last one, even if a handler took it."""
    ended_children: "list[Life]" = field(default_factory=list)
    threads: dict[int, ThreadState] = field(default_factory=dict)
    busy_turns: deque[Turn] = field(default_factory=lambda: deque(maxlen=_BUSY_TURNS))
    handovers: deque[tuple[int, int, records.Steps]] = field(
        default_factory=lambda: deque(maxlen=_SWITCHES)
    )
    unmappings: deque[Unmapping] = field(default_factory=lambda: deque(maxlen=_UNMAPPINGS))

    @property
    def name(self) -> str:
        return self.program.rpartition("/")[2]

    @property
    def was_stopped(self) -> bool:
        return self.status is None or self.signal in STOPS

    @property
    def is_outlived(self) -> bool:
        """Its parent ran on for a good while after it had ended."""
        parent, then = self.parent, self.parent_position
        return parent is not None and then is not None and parent.position - then > _LAST_GASP

    def switches(self) -> list[Handover]:
        return [
            Handover(position, last.tid, tid, not ThreadState(last=last).ends_in_call())
            for position, tid, last in self.handovers
        ]

    def calls_start(self, wanted: int) -> int:
        """A position after which the process makes that many system calls, if it ever does."""
        for position, record in reversed(self.busy_turns):
            starts = []
            for run in (step for step in _decoded(record) if isinstance(step, steps.Run)):
                position += run.instructions
                if run.stop == steps.Stop.SYSCALL:
                    starts.append(position - 1)
            if len(starts) >= wanted:
                return max(starts[-wanted], 0)
            wanted -= len(starts)
        return self.busy_turns[0].position if self.busy_turns else 0

    def add_steps(self, record: records.Steps) -> None:
        thread = self.threads.setdefault(record.tid, ThreadState())
        if not record.instructions:
            thread.later = [*thread.later[:3], record]
            return
        previous = self.threads.get(self.last_tid)
        if record.tid != self.last_tid and previous and previous.last:
            self.handovers.append((self.position, record.tid, previous.last))
        thread.last, thread.later, self.last_tid = record, [], record.tid
        if len(record.steps) > _LONGEST_BARE_RUN or thread.ends_in_call():
            self.busy_turns.append(Turn(self.position, record))
        thread.end = self.position = self.position + record.instructions


class Survey:
    def __init__(self, path: str) -> None:
        self.lives: list[Life] = []
        self.ended: list[Life] = []
        self.call_names: list[str] = []
        self._live: dict[int, Life] = {}
        self.damage: DamagedError | None = None
        with Reader(path) as reader, contextlib.suppress(KeyError):
            try:
                for record in reader.records():
                    self._add(record)
            except DamagedError as error:
                self.damage = error

    def _add(self, record: records.Record) -> None:
        match record:
            case records.Steps():
                self._live[record.pid].add_steps(record)
            case records.Start():
                self.call_names = list(map(text, record.syscall_names))
            case records.Process(pid, parent_pid):
                life = Life(pid, None, "", [], None)
                if parent := self._live.get(parent_pid):
                    life = Life(pid, parent, parent.program, parent.argv, parent.position)
                self._live[pid] = life
                self.lives.append(life)
            case records.Exec(pid, program, argv):
                life = self._live[pid]
                life.program, life.argv = text(program), list(map(text, argv))
                life.forked_at, life.fault, life.program_start = None, None, life.position
                life.unmappings.clear()
                life.handovers.clear()
            case records.Signal():
                life = self._live[record.pid]
                received = Received(life.position, record)
                life.fatal = received if record.fatal else life.fatal
                life.fault = received if record.is_fault else life.fault
            case records.Unmap(pid, address, size) | records.Move(pid, address, size):
                life = self._live[pid]
                life.unmappings.append(Unmapping(life.position, range(address, address + size)))
            case records.ProcessEnd(pid, code, signal):
                life = self._live.pop(pid)
                life.status = 128 + signal if signal else code
                life.signal = signal_name(signal) if signal else None
                self.ended.append(life)
                if life.parent and life.parent.status is None:
                    life.parent.ended_children.append(life)
                    life.parent_position = life.parent.position

    def process(self, pid: int) -> Life:
        """The last one with this id, which the pinball's summary must list."""
        for life in reversed(self.lives):
            if life.pid == pid:
                return life
        raise DamagedError(f"the pinball is damaged before process {pid} starts")

    def failure(self) -> Life:
        """The first crash, or else the process whose failure the first process passed on."""
        if crash := next((life for life in self.ended if life.signal in CRASHES), None):
            return crash
        if not self.lives:
            raise DamagedError("the pinball is damaged before its first process starts")
        life = self.lives[0]
        while life.status and not life.was_stopped and (child := _culprit(life)):
            life = child
        return life


def _culprit(parent: Life) -> Life | None:
    """A runner also starts helpers that are meant to fail, such as `grep -q`."""
    failed = [c for c in parent.ended_children if c.status and c.signal != "SIGPIPE"]
    for child in reversed(failed):
        is_last = child is parent.ended_children[-1]
        is_passed_on = child.status == parent.status
        if is_passed_on and (is_last or child.status != 1):
            return child
        if is_system_image(parent.program) and (is_last or not is_system_image(child.program)):
            return child
    return None
