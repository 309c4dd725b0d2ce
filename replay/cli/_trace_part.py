"""The part of a run that `pinball trace` is asked for, checked against the pinball."""

import argparse
import os
from typing import NamedTuple

from pinballs import Info, ProcessInfo
from replay._errors import UsageError
from replay._plugin import Plugin, Scope
from replay._selection import processes_with
from replay.cli._console import say
from replay.cli._scope import check_start
from replay.tracers._tracer import WindowEnd


class Part(NamedTuple):
    scope: Scope
    processes: list[ProcessInfo]
    """Several can have one pid, if it was used again."""

    def plugins(self) -> list[Plugin]:
        """Those that end the replay when nothing more can come."""
        start, length = self.scope.start, self.scope.length
        if length is None:
            return []
        reaching = sum(process["instructions"] > start for process in self.processes)
        return [WindowEnd(self.scope.process, start, start + length, reaching)]


def program_name(process: ProcessInfo) -> str:
    return os.path.basename(process["program"])


def choose_part(arguments: argparse.Namespace, info: Info, *, one_thread: bool) -> Part:
    pid, tid = arguments.process, arguments.thread
    processes = processes_with(pid, arguments.file, info)
    threads = [(p, t) for p in processes for t in p["threads"] if tid in (None, t["tid"])]
    if tid is not None and not threads:
        owner = arguments.file if pid is None else f"process {pid}"
        raise UsageError(f"{owner} has no thread {tid}\n`pinball info` lists the threads")
    if one_thread and len(threads) > 1:
        process, thread = max(threads, key=lambda pair: pair[1]["instructions"])
        say(
            f"tracing thread {thread['tid']} of process {process['pid']} ({program_name(process)}),"
            f" the busiest of {len(threads):,}; choose another with --thread"
        )
        threads, tid = [(process, thread)], thread["tid"]
    if tid is not None and len({process["pid"] for process, _ in threads}) == 1:
        pid = threads[0][0]["pid"]
        processes = [process for process in processes if process["pid"] == pid]
    start = arguments.start or 0
    check_start(start, processes)
    longest = max((process["instructions"] for process in processes), default=0)
    reaches_end = arguments.length is None or start + arguments.length >= longest
    scope = Scope(
        process=pid,
        thread=tid,
        image=arguments.image,
        function=arguments.function,
        start=start,
        length=None if reaches_end else arguments.length,
    )
    return Part(scope, processes)
