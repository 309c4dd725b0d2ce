"""ChampSim traces of regions."""

import contextlib
import csv
import io
import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import NamedTuple

from replay._batches import InstructionBatch
from replay._engine import Engine
from replay._events import Slice
from replay._plugin import Plugin, Scope
from replay._regions import Window
from replay._simpoint._formats import decimal
from replay.tracers._champsim import ChampSim
from replay.tracers._output import Output
from replay.tracers._tracer import Options

_MOST_AT_ONCE = 8
_PROGRESS_PERIOD = 0.2


class Trace(NamedTuple):
    path: str
    weight: float
    thread: int
    warmup: int
    """This and `length` count the records of the trace, which are those of its thread."""
    length: int

    def argv(self, path: str) -> list[str]:
        counts = "--warmup-instructions", self.warmup, "--simulation-instructions", self.length
        return ["champsim", *map(str, counts), path]


class _Shares(Plugin):
    def __init__(self, warmup: int) -> None:
        self._warmup = warmup
        self.before: Counter[int] = Counter()
        self.within: Counter[int] = Counter()

    def on_slice(self, piece: Slice) -> None:
        early = min(max(self._warmup - piece.position, 0), piece.instructions)
        self.before[piece.tid] += early
        self.within[piece.tid] += piece.instructions - early


class _Tracer(ChampSim):
    """Tells its position after each batch."""

    def __init__(self, thread: int, output: Output, note: Callable[[int], None]) -> None:
        super().__init__(Options(scope=Scope(thread=thread)), output)
        self._note = note

    def on_instructions(self, batch: InstructionBatch) -> None:
        super().on_instructions(batch)
        self._note(int(batch.position[-1]))


def _write_trace(region: Window, path: str, note: Callable[[int], None]) -> Trace:
    """Of the thread that runs the most after the warm-up: a trace holds only one."""
    shares = _Shares(region.warmup)
    with Engine(region.path, [shares]) as engine:
        engine.run()
    [(thread, length)] = shares.within.most_common(1)
    with Output(path) as output:
        with Engine(region.path, [_Tracer(thread, output, note)]) as engine:
            engine.run()
        output.finish()
    return Trace(path, region.weight, thread, shares.before[thread], length)


def write_traces(regions: dict[str, Window], progress: Callable[[int, int], None]) -> list[Trace]:
    """For each path, of a region that has been cut. Threads do, since the time goes to xz."""
    done = dict.fromkeys(regions, 0)
    total = sum(region.warmup + region.length for region in regions.values())
    is_abandoned = False

    def write(path: str) -> Trace:
        def note(instructions: int) -> None:
            if is_abandoned:
                raise CancelledError
            done[path] = instructions

        try:
            return _write_trace(regions[path], path, note)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(path)
            raise

    pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE))
    try:
        jobs = [pool.submit(write, path) for path in regions]
        for job in jobs:
            while wait([job], _PROGRESS_PERIOD).not_done:
                progress(sum(done.values()), total)
            job.result()
        return [job.result() for job in jobs]
    finally:
        is_abandoned = True
        pool.shutdown(cancel_futures=True)


def table_of(traces: Sequence[Trace]) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["trace", "weight", "thread", "warmup", "length", "command"])
    for trace in traces:
        name = os.path.basename(trace.path)
        counts = trace.thread, trace.warmup, trace.length
        table.writerow([name, decimal(trace.weight), *counts, " ".join(trace.argv(name))])
    return text.getvalue()
