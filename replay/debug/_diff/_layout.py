"""What the records of a pinball tell without a replay: its threads and its images."""

import contextlib
from collections import Counter
from dataclasses import dataclass

from pinballs import DamagedError, Reader, records
from pinballs._summary import text
from replay._text import signal_name
from replay.debug._explain._run import Run


@dataclass
class Task:
    """A thread, of any process."""

    name: str
    """Its place in the tree of creation: `1.2` is the second thread or child that `1` made."""
    pid: int
    tid: int
    program: str
    end: int = 0
    """The position after its last instruction."""
    has_faulted: bool = False
    """Fatally, at `end`."""
    ending: str = "is still running where the pinball ends"
    is_cut_short: bool = True
    """Something outside it ended it."""


class Layout:
    def __init__(self, run: Run) -> None:
        self.tasks: dict[str, Task] = {}
        self.programs: set[str] = set()
        self.code_files: set[str] = set()
        self._named: dict[int, list[str]] = {}
        self._made: Counter[str] = Counter()
        self._positions: Counter[int] = Counter()
        self._last: dict[int, Task] = {}
        self._leaving: dict[int, list[Task]] = {}  # by themselves, if their process runs on
        self._members: dict[int, list[Task]] = {}
        self._files: dict[int, str] = {}
        # It is left to the replay to complain of damage.
        with Reader(run.path) as reader, contextlib.suppress(DamagedError):
            for record in reader.records():
                self._add(record)

    def name_of(self, tid: int, generation: int = -1) -> str | None:
        """An id can be used again, so `generation` counts the earlier threads that had it."""
        names = self._named.get(tid)
        return names[min(generation, len(names) - 1)] if names else None

    def _task(self, tid: int) -> Task:
        return self.tasks[self._named[tid][-1]]

    def _start(self, pid: int, tid: int, creator_tid: int) -> None:
        name, program = "1", ""
        if creator_tid:
            creator = self._task(creator_tid)
            self._made[creator.name] += 1
            name, program = f"{creator.name}.{self._made[creator.name]}", creator.program
        self._named.setdefault(tid, []).append(name)
        self.tasks[name] = Task(name, pid, tid, program, self._positions[pid])
        self._members.setdefault(pid, []).append(self.tasks[name])

    def _add(self, record: records.Record) -> None:
        match record:
            case records.Steps(pid, tid, instructions) if instructions:
                self._positions[pid] += instructions
                task = self._last[pid] = self._task(tid)
                task.end = self._positions[pid]
                for task in self._leaving.pop(pid, ()):
                    task.ending, task.is_cut_short = "ends", False
            case records.Process(pid, _, parent_tid):
                self._positions[pid] = 0
                self._start(pid, pid, parent_tid)
            case records.Thread(pid, tid, creator_tid):
                self._start(pid, tid, creator_tid)
            case records.Exec(pid, program):
                self.programs.add(text(program))
                self._task(pid).program = text(program).rpartition("/")[2]
            case records.Signal(pid, tid, fatal=fatal, is_fault=is_fault) if fatal:
                task = self._last[pid] = self._task(tid)
                task.has_faulted = bool(is_fault) and task.end == self._positions[pid]
            case records.ThreadEnd(pid, tid):
                self._leaving.setdefault(pid, []).append(self._task(tid))
            case records.ProcessEnd():
                self._end(record)
            case records.Object(number, _, name):
                self._files[number] = text(name)
            case records.Map(access=access, object_id=number) if access & records.EXECUTE:
                if number in self._files:
                    self.code_files.add(self._files[number])

    def _end(self, record: records.ProcessEnd) -> None:
        name = signal_name(record.signal)
        last = self._last.pop(record.pid, None)
        self._leaving.pop(record.pid, None)
        for task in self._members.pop(record.pid, ()):
            if task.is_cut_short:
                task.ending = "ends with its process"
                if task is last or name == "SIGKILL":
                    exits = f"exits with {record.exit_code}"
                    task.ending = f"is killed by {name}" if record.signal else exits
                    task.is_cut_short = name == "SIGKILL"
