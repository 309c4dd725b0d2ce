"""All that is known of the processes and threads of one or more pinballs, and who collects it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

import replay
from replay._costs._catalogue import formulas, replay_events
from replay._costs._processor import Processor
from replay._costs._tables import CallTree
from replay._costs._transfers import transfers
from replay._profiling._activity import Activity, Classifier
from replay._profiling._filter import Filter, filtered
from replay._profiling._functions import MERGED, Column, Functions
from replay._profiling._profile import Profile, Sum, empty, from_tree, merge
from replay._profiling._sizes import Sizes, Transfer, note

Grain = Literal["run", "process", "thread"]
_DIRECTIONS = {"read": "read", "write": "write", "recv": "receive", "send": "send"}


@dataclass(eq=False)
class Process:
    pinball: str
    pid: int
    argv: tuple[str, ...]
    """Of its last program."""
    rank: int | None = None
    """In MPI_COMM_WORLD, if `Messages` has watched the replay too."""
    threads: "list[Thread]" = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.argv[0].rpartition("/")[2] if self.argv else ""


@dataclass(eq=False)
class Thread:
    process: Process = field(repr=False)
    tid: int
    number: int
    """Within its process, from 0, in the order of their starts."""
    activity: Activity | None = None
    """None if it ran nothing in the scope."""
    transfers: dict[Transfer, Sizes] = field(default_factory=dict)


class Run:
    """`grain` is the smallest part that has a profile of its own. Smaller ones are merged."""

    def __init__(
        self,
        events: Sequence[str] = ("PAPI_TOT_INS",),
        processor: Processor = Processor(),  # noqa: B008
        grain: Grain = "run",
        filter: Filter | None = None,
    ) -> None:
        self.events = [replay_events(processor)[name] for name in formulas(events, processor)]
        self.processor = processor
        self.functions = Functions()
        self.processes: list[Process] = []
        self.has_merged_paths = False
        self.shown = Column(self.functions, filter.shows) if filter and filter.patterns else None
        self._grain = grain
        self._classifier = Classifier(self.functions, self.shown)
        self._sums: dict[object, Sum] = {}

    @property
    def threads(self) -> list[Thread]:
        """Those that ran in the scope."""
        return [each for process in self.processes for each in process.threads if each.activity]

    def _part_of(self, thread: Thread) -> object:
        return {"run": None, "process": thread.process, "thread": thread}[self._grain]

    def add(self, thread: Thread, tree: CallTree) -> None:
        whole = from_tree(tree, self.functions, [event.name for event in self.events])
        profile = filtered(whole, self.shown) if self.shown else whole
        activity = self._classifier.activity(whole.paths, profile.flat)
        thread.activity = thread.activity + activity if thread.activity else activity
        self.has_merged_paths |= bool(np.any(whole.paths.function == MERGED))
        self._sums.setdefault(self._part_of(thread), Sum()).add(profile)

    def profile(self, threads: Iterable[Thread] | None = None) -> Profile:
        """Of the whole run, or of the parts that hold these threads."""
        parts = dict.fromkeys(map(self._part_of, self.threads if threads is None else threads))
        total = Sum()
        for profile in (each for part in parts for each in self._sums[part].parts):
            total.add(profile)
        return merge(total.parts) if total.parts else empty(len(self.events))


class Profiler(replay.Plugin):
    """Adds one pinball to a run."""

    def __init__(self, run: Run, pinball: str, scope: replay.Scope | None = None) -> None:
        self.scope = scope or replay.Scope()
        self.counted_events = [event.name for event in run.events]
        self.processor = run.processor
        self.run, self._pinball = run, pinball
        # The latest to have each id.
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}

    def sees(self, event: replay.Event) -> bool:
        scope, since = self.scope, event.position - self.scope.start
        is_in_window = since >= 0 and (scope.length is None or since < scope.length)
        return is_in_window and scope.thread in (None, event.tid)

    def on_process_start(self, process: replay.Process) -> None:
        self.processes[process.pid] = new = Process(self._pinball, process.pid, process.argv)
        self.run.processes.append(new)

    def on_exec(self, process: replay.Process) -> None:
        self.processes[process.pid].argv = process.argv

    def on_thread_start(self, thread: replay.Thread) -> None:
        process = self.processes[thread.pid]
        self.threads[thread.tid] = new = Thread(process, thread.tid, len(process.threads))
        process.threads.append(new)

    def on_call_tree(self, tree: CallTree) -> None:
        self.run.add(self.threads[tree.tid], tree)


class InputOutput(replay.Plugin):
    """Adds the system calls that move data to `Thread.transfers`."""

    def __init__(self, profiler: Profiler) -> None:
        self.scope, self._threads = profiler.scope, profiler.threads

    def on_syscall(self, call: replay.Syscall) -> None:
        tallies = {} if call.errno or call.result is None else transfers(call)
        for way, direction in _DIRECTIONS.items():
            if f"io_{way}_calls" in tallies:
                transfer = Transfer("io", call.name, direction)
                note(self._threads[call.tid].transfers, transfer, tallies.get(f"io_{way}_bytes", 0))
