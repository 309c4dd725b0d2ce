"""The choice of processes: whether they exist, and which others their replay needs."""

import contextlib
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pinballs import DamagedError, Info, ProcessInfo, Reader, records
from replay._errors import UsageError

if TYPE_CHECKING:
    from replay._plugin import Scope


def _can_store_to_object(access: int) -> bool:
    return bool(access & records.SHARED and access & records.WRITE)


class _Visit:
    """The time that a process spends in one address space, in record numbers."""

    def __init__(self, process: "_Lineage", start: int) -> None:
        self.process, self.start = process, start
        self.end: float = math.inf
        self.company = [self]


class _Lineage:
    def __init__(self, pid: int, born: int, parent: "_Lineage | None") -> None:
        self.pid, self.born, self.parent = pid, born, parent
        self.mapped: set[int] = set(parent.mapped) if parent else set()
        self.shared: set[int] = set(parent.shared) if parent else set()
        self.reads = set(self.mapped)
        self.writes = set(self.shared)
        self.visits = [_Visit(self, born)]
        self.needed_until: float = -1


def _trace_lineages(reader: Reader) -> tuple[list[_Lineage], dict[int, bool]]:
    """All processes, and what `changing_objects` gives."""
    writable: set[int] = set()
    mapped: set[int] = set()
    changed: set[int] = set()
    everyone: list[_Lineage] = []
    live: dict[int, _Lineage] = {}
    with contextlib.suppress(DamagedError, KeyError):  # the replay itself reports these
        for number, record in enumerate(reader.records()):
            if isinstance(record, records.Process):
                parent = live.get(record.parent_pid)
                live[record.pid] = process = _Lineage(record.pid, number, parent)
                everyone.append(process)
                if parent and record.shares_memory:
                    process.visits[0].company = parent.visits[-1].company
                    process.visits[0].company.append(process.visits[0])
            elif isinstance(record, records.Exec):
                process = live[record.pid]
                process.mapped, process.shared = set(), set()
                process.visits[-1].end = number
                process.visits.append(_Visit(process, number))
            elif isinstance(record, records.Map) and record.object_id:
                process = live[record.pid]
                process.mapped.add(record.object_id)
                process.reads.add(record.object_id)
                mapped.add(record.object_id)
                if record.access & records.SHARED:
                    process.shared.add(record.object_id)
                    process.writes.add(record.object_id)
                if _can_store_to_object(record.access):
                    writable.add(record.object_id)
            elif isinstance(record, records.Protect) and _can_store_to_object(record.access):
                writable |= live[record.pid].shared
            elif isinstance(record, records.ObjectChange) and record.object_id in mapped:
                changed.add(record.object_id)
    return everyone, {each: each in writable for each in changed | writable}


def changing_objects(reader: Reader) -> dict[int, bool]:
    """Those that change once they are mapped, and whether the program itself can store to them."""
    return _trace_lineages(reader)[1]


def _missing(name: str, what: str) -> UsageError:
    return UsageError(f"{name} has no {what}\n`pinball info` lists its processes and threads")


def processes_with(pid: int | None, name: str, info: Info) -> list[ProcessInfo]:
    """Those with this id, which can be used again; or all if it is None."""
    processes = [each for each in info["processes"] if pid in (None, each["pid"])]
    if pid is not None and not processes:
        raise _missing(name, f"process {pid}")
    return processes


def ends_early(info: Info) -> bool:
    """Whether it is a region after which the program went on, so that its exit is made up."""
    region = info["region"]
    return region is not None and region["start"] + region["length"] < region["whole"]


def check_scopes(reader: Reader, scopes: "Iterable[Scope]") -> None:
    for pid, tid in {(scope.process, scope.thread) for scope in scopes} - {(None, None)}:
        processes = processes_with(pid, reader.name, reader.info())
        if tid not in (None, *(thread["tid"] for each in processes for thread in each["threads"])):
            raise _missing(reader.name, f"thread {tid}" + (f" in process {pid}" if pid else ""))


def needed_until(reader: Reader, pid: int) -> dict[int, float]:
    """For the record that starts each needed process, the last record that it is needed for.

    A process needs its ancestors up to its birth, and whoever can write to memory that it maps.
    """
    everyone, changing = _trace_lineages(reader)
    work: list[tuple[_Lineage, float]] = [(p, math.inf) for p in everyone if p.pid == pid]
    if not work:
        raise _missing(reader.name, f"process {pid}")
    writers: dict[int, list[_Lineage]] = {}
    for process in everyone:
        for object_id in filter(changing.get, process.writes):
            writers.setdefault(object_id, []).append(process)
    while work:
        process, horizon = work.pop()
        if horizon <= process.needed_until or horizon < process.born:
            continue
        process.needed_until = horizon
        if process.parent:
            work.append((process.parent, process.born))
        for visit in process.visits:
            if visit.start <= horizon:
                work += [(v.process, min(horizon, visit.end, v.end)) for v in visit.company]
        for object_id in process.reads:
            work += [(other, horizon) for other in writers.get(object_id, ())]
    return {p.born: p.needed_until for p in everyone if p.needed_until >= 0}
