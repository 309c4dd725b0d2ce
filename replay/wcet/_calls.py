"""Samples from pinballs: each call of a function."""

import os
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pinballs import Reader
from replay._analysis._timing import CallTimer, ThreadCalls
from replay._costs._catalogue import formulas, replay_events
from replay._costs._processor import Processor
from replay._engine import Engine
from replay._errors import UsageError
from replay._plugin import Scope
from replay._text import counted
from replay.wcet._options import EVENTS
from replay.wcet._results import Floats, Samples, SlowestCall

Path = str | os.PathLike[str]


class Calls:
    """Takes one pinball after another."""

    def __init__(
        self,
        scope: Scope,
        event: str = "instructions",
        processor: Processor | None = None,
        *,
        outermost: bool = False,
        skip: int = 0,
        debug_folders: Sequence[Path] = (),
    ) -> None:
        self._scope, self._processor = scope, processor or Processor()
        [name] = formulas([EVENTS.get(event, event)], self._processor)
        self._event = replay_events(self._processor)[name]
        self._outermost, self._skip, self._debug_folders = outermost, skip, debug_folders
        self._parts: list[Floats] = []
        self._slowest: tuple[int, SlowestCall] | None = None
        self._unfinished: list[int] = []
        self._nested = self._skipped = 0

    @property
    def has_samples(self) -> bool:
        return bool(self._parts)

    def replay(self, path: Path, progress: Callable[[int, int], None] | None = None) -> None:
        """If it raises an error, the calls up to there are kept."""
        timer = CallTimer()
        timer.scope, timer.processor = self._scope, self._processor
        timer.counted_events = [self._event.name]
        with Engine(
            path,
            [timer],
            process=self._scope.process,
            progress=progress,
            debug_folders=self._debug_folders,
        ) as engine:
            try:
                engine.run()
            finally:
                self._add_run(os.fspath(path), timer.threads)

    def include(self, other: "Calls") -> None:
        self._parts += other._parts
        self._unfinished += other._unfinished
        self._nested += other._nested
        self._skipped += other._skipped
        self._offer(other._slowest)

    def _offer(self, slowest: tuple[int, SlowestCall] | None) -> None:
        if slowest and (not self._slowest or slowest[0] > self._slowest[0]):
            self._slowest = slowest

    def _add_run(self, file: str, threads: list[ThreadCalls]) -> None:
        with Reader(file) as reader:
            processes: dict[int, list[ThreadCalls]] = {
                each["pid"]: [] for each in reader.info()["processes"]
            }
        for thread in threads:
            processes.setdefault(thread.pid, []).append(thread)
            self._unfinished += thread.unfinished["cost"].tolist()
        for each in filter(None, processes.values()):
            self._add_process(file, each)

    def _add_process(self, file: str, threads: list[ThreadCalls]) -> None:
        calls = np.concatenate([thread.ended for thread in threads])
        order = np.argsort(calls["start"], kind="stable")
        if self._outermost:
            order = order[calls["is_nested"][order] == 0]
        self._skipped += len(order[: self._skip])
        if not len(order := order[self._skip :]):
            return
        self._nested += int(calls["is_nested"][order].sum())
        self._parts.append(calls["cost"][order].astype(np.float64))
        row = order[self._parts[-1].argmax()]
        ends = np.cumsum([len(thread.ended) for thread in threads])
        thread = threads[int(np.searchsorted(ends, row, "right"))]
        start, end, cost, _ = calls[row].tolist()
        self._offer((cost, SlowestCall(file, thread.pid, thread.tid, start, end - start)))

    def _notes(self) -> Iterator[str]:
        if self._nested:
            yield (
                f"{self._nested:,} of the calls are recursive, and so part of other samples."
                " --outermost leaves them out."
            )
        if self._unfinished and self._slowest:
            longest = max(self._unfinished)
            note = f"Left out: {counted(len(self._unfinished), 'call')} that never ended."
            if longest > self._slowest[0]:
                note += f" One had taken {longest:,} {self._event.unit}, more than any sample."
            yield note

    def why_none(self) -> str:
        name = self._scope.function
        if self._skipped:
            return f"--skip leaves none of the {counted(self._skipped, 'call')} of {name}"
        if self._unfinished:
            return f"no call of {name} ended\nchoose a function that returns, or a longer window"
        return (
            f"{name} was never called\nit may be inlined, or lack its class or namespace;"
            " in a window or a region, the call instruction must lie inside\n"
            "`pinball profile` lists the functions that ran"
        )

    def samples(self) -> Samples:
        if not self._slowest:
            raise UsageError(self.why_none())
        return Samples(
            np.concatenate(self._parts),
            self._scope.function or "",
            self._event.unit,
            self._event.kind,
            list(self._notes()),
            self._slowest[1],
        )


def time_calls(
    paths: Path | Sequence[Path],
    function: str,
    event: str = "instructions",
    *,
    outermost: bool = False,
    processor: Processor | None = None,
    debug_folders: Sequence[Path] = (),
) -> Samples:
    """The cost of each call, with all that it calls and without what other threads run.

    `event` is `instructions`, `cycles`, or any exact or modelled event. Raises PinballError.
    """
    scope = Scope(function=function)
    calls = Calls(scope, event, processor, outermost=outermost, debug_folders=debug_folders)
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        calls.replay(path)
    return calls.samples()
