"""What a pinball holds, worked out from its records. The index stores the result."""

import math
from typing import TypedDict

from pinballs import records
from pinballs._container import FORMAT

_MAX_WARNINGS, _LONGEST_WARNING = 1000, 4096
_MAX_THREADS = 1 << 22  # in all


class ThreadInfo(TypedDict):
    tid: int
    instructions: int


class ProcessInfo(TypedDict):
    pid: int
    parent: int | None
    program: str
    argv: list[str]
    exit_status: int | None
    signal: int | None
    instructions: int
    threads: list[ThreadInfo]


class RegionInfo(TypedDict):
    origin: str
    start: int
    warmup: int
    length: int
    whole: int
    weight: float
    cluster: int | None


class Info(TypedDict):
    format: int
    argv: list[str]
    time: int
    cpu: str
    features: list[str]
    exit_status: int | None
    complete: bool
    instructions: int
    processes: list[ProcessInfo]
    warnings: list[str]
    failure: str | None
    sensors: list[str]
    region: RegionInfo | None


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _region_info(record: records.Region) -> RegionInfo:
    weight, cluster = float(record.weight), int(record.cluster) if record.cluster else None
    if not 0 <= weight < math.inf or not 0 <= (cluster or 0) < 2**32:
        raise ValueError("a region has a weight or a cluster that makes no sense")
    return RegionInfo(
        origin=text(record.origin),
        start=record.start,
        warmup=record.warmup,
        length=record.length,
        whole=record.whole,
        weight=weight,
        cluster=cluster,
    )


class Summary:
    """Raises ValueError at a record that names a process or thread which does not exist."""

    def __init__(self) -> None:
        self.info = Info(
            format=FORMAT,
            argv=[],
            time=0,
            cpu="",
            features=[],
            exit_status=None,
            complete=False,
            instructions=0,
            processes=[],
            warnings=[],
            failure=None,
            sensors=[],
            region=None,
        )
        self._threads = 0
        self._live: dict[int, tuple[ProcessInfo, dict[int, ThreadInfo]]] = {}

    def add(self, record: records.Record) -> None:
        try:
            self._add(record)
        except KeyError as error:
            raise ValueError(f"there is no process or thread {error}") from None

    def _add(self, record: records.Record) -> None:
        match record:
            case records.Steps(pid, tid, instructions):
                process, threads = self._live[pid]
                threads[tid]["instructions"] += instructions
                process["instructions"] += instructions
                self.info["instructions"] += instructions
            case records.Thread(pid, tid):
                self._add_thread(pid, tid)
            case records.Process():
                self._add_process(record)
            case records.Exec(pid, program, argv):
                self._live[pid][0].update({"program": text(program), "argv": list(map(text, argv))})
            case records.ProcessEnd(pid, code, signal):
                process = self._live.pop(pid)[0]
                process["exit_status"] = 128 + signal if signal else code
                process["signal"] = signal or None
                self.info["exit_status"] = self.info["processes"][0]["exit_status"]
            case records.Start(argv, time, cpu, features):
                self.info.update({"argv": list(map(text, argv)), "time": time, "cpu": text(cpu)})
                self.info["features"] = list(map(text, features))
            case records.Notice(message) if len(self.info["warnings"]) < _MAX_WARNINGS:
                self.info["warnings"].append(text(message[:_LONGEST_WARNING]))
            case records.Failure(_, message):
                self.info["failure"] = text(message)
            case records.Sensors(names):
                self.info["sensors"] = list(map(text, names))
            case records.Region():
                self.info["region"] = _region_info(record)
            case records.End():
                self.info["complete"] = True

    def _add_process(self, record: records.Process) -> None:
        parent = self._live[record.parent_pid][0] if record.parent_pid else None
        process = ProcessInfo(
            pid=record.pid,
            parent=record.parent_pid or None,
            program=parent["program"] if parent else "",
            argv=parent["argv"] if parent else [],
            exit_status=None,
            signal=None,
            instructions=0,
            threads=[],
        )
        self.info["processes"].append(process)
        self._live[record.pid] = process, {}
        self._add_thread(record.pid, record.pid)

    def _add_thread(self, pid: int, tid: int) -> None:
        process, threads = self._live[pid]
        self._threads += 1
        if self._threads > _MAX_THREADS:
            raise ValueError(f"it has more threads than the limit of {_MAX_THREADS:,}")
        threads[tid] = ThreadInfo(tid=tid, instructions=0)
        process["threads"].append(threads[tid])
