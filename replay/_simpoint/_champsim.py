"""ChampSim traces of regions."""

import csv
import io
import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from replay._engine import Engine
from replay._events import Slice
from replay._plugin import Plugin, Scope
from replay._simpoint._formats import decimal
from replay.tracers._champsim import ChampSim
from replay.tracers._output import Output
from replay.tracers._tracer import Options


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


def write_trace(
    region: str, path: str, weight: float, warmup: int, progress: Callable[[int, int], None] | None
) -> Trace:
    """Of the thread that runs the most after the warm-up: a trace holds only one."""
    shares = _Shares(warmup)
    with Engine(region, [shares]) as engine:
        engine.run()
    [(thread, length)] = shares.within.most_common(1)
    with Output(path) as output:
        tracer = ChampSim(Options(scope=Scope(thread=thread)), output)
        with Engine(region, [tracer], progress=progress) as engine:
            engine.run()
        output.finish()
    return Trace(path, weight, thread, shares.before[thread], length)


def table_of(traces: Sequence[Trace]) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["trace", "weight", "thread", "warmup", "length", "command"])
    for trace in traces:
        name = os.path.basename(trace.path)
        counts = trace.thread, trace.warmup, trace.length
        table.writerow([name, decimal(trace.weight), *counts, " ".join(trace.argv(name))])
    return text.getvalue()
