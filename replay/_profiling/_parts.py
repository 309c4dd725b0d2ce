"""Divides the threads of a run by process, thread or rank."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from replay._profiling._run import Thread


class Part(NamedTuple):
    label: str
    identity: dict[str, Any]
    threads: list[Thread]


def _part(thread: Thread, by: str, with_pinball: bool) -> Part:
    process = thread.process
    if by == "rank":
        return Part(f"rank {process.rank}", {"rank": process.rank}, [])
    identity = {"pinball": process.pinball, "pid": process.pid, "rank": process.rank}
    identity["argv"] = list(process.argv)
    role = process.name if process.rank is None else f"{process.name}, rank {process.rank}"
    label = f"process {process.pid} ({role})" + (f" in {process.pinball}" if with_pinball else "")
    if by == "process":
        return Part(label, identity, [])
    identity |= {"tid": thread.tid, "thread": thread.number}
    return Part(f"thread {thread.number} (tid {thread.tid}) of {label}", identity, [])


def divide(threads: Iterable[Thread], by: str) -> list[Part]:
    """By rank, the processes that are no ranks are left out."""
    threads = list(threads)
    if by == "rank":
        threads = [each for each in threads if each.process.rank is not None]
        threads.sort(key=lambda thread: thread.process.rank or 0)
    with_pinball = len({thread.process.pinball for thread in threads}) > 1
    parts: dict[object, Part] = {}
    for thread in threads:
        key = {"rank": thread.process.rank, "process": thread.process, "thread": thread}[by]
        if key not in parts:
            parts[key] = _part(thread, by, with_pinball)
        parts[key].threads.append(thread)
    return list(parts.values())
