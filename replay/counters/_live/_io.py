"""A process's input and output, from /proc/PID/io.

The kernel adds a child's counts to its parent's when that waits for it.
"""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from replay.counters._component import Component, EventInfo, Meter, Target
from replay.counters._live._files import text_of

_FIELDS = {
    "rchar": ("bytes", "Bytes read from files, pipes and terminals"),
    "wchar": ("bytes", "Bytes written to files, pipes and terminals"),
    "syscr": ("calls", "Calls that read"),
    "syscw": ("calls", "Calls that write"),
    "read_bytes": ("bytes", "Bytes fetched from storage"),
    "write_bytes": ("bytes", "Bytes destined for storage"),
    "cancelled_write_bytes": ("bytes", "Bytes truncated before they reached storage"),
}
_ABSENT = "there is no /proc/self/io; use a kernel built with CONFIG_TASK_IO_ACCOUNTING"


def _parse(text: str) -> Counter[str]:
    rows = (line.partition(":") for line in text.splitlines())
    return Counter({field: int(number) for field, _, number in rows})


class _Descendants:
    """Not every kernel lists a task's children, so this looks at each new process once."""

    def __init__(self, pid: int) -> None:
        self._root = str(pid)
        self._parents: dict[str, str] = {}

    def living(self) -> list[str]:
        """Parents come first, so that a child that is reaped meanwhile does not count twice."""
        self._parents = {
            pid: self._parents.get(pid) or self._parent_of(pid)
            for pid in filter(str.isdigit, os.listdir("/proc"))
        }
        family = [self._root]
        for member in family:
            family += [
                pid for pid, of in self._parents.items() if of == member and pid not in family
            ]
        return family[1:]

    @staticmethod
    def _parent_of(pid: str) -> str:
        after_name = text_of(Path("/proc", pid, "stat")).rpartition(")")[2].split()
        return after_name[1] if after_name else ""


class _IoMeter(Meter):
    def __init__(self, names: Sequence[str], target: Target) -> None:
        self._fields = [name.partition(":::")[2] for name in names]
        # Once the process has exited only root may open this, but it can still be read.
        self._file = os.open(f"/proc/{target.pid}/io", os.O_RDONLY)
        self._is_own = target.pid == os.getpid()
        self._descendants = None if self._is_own or target.is_held else _Descendants(target.pid)
        self._own_reads: Counter[str] = Counter()
        self._highest: Counter[str] = Counter()

    def read(self) -> list[int | None]:
        try:
            text = os.pread(self._file, 4096, 0).decode()
        except OSError:
            return [None] * len(self._fields)
        counts = _parse(text) - self._own_reads
        if self._is_own:
            self._own_reads.update(rchar=len(text), syscr=1)
        for pid in self._descendants.living() if self._descendants else ():
            counts += _parse(text_of(Path("/proc", pid, "io")))
        self._highest |= counts  # a child is missed between its exit and its reaping
        return [self._highest[field] for field in self._fields]

    def close(self) -> None:
        os.close(self._file)


class Io(Component):
    name = "io"

    def events(self) -> list[EventInfo]:
        problem = None if os.path.exists("/proc/self/io") else _ABSENT
        return [EventInfo(f"io:::{field}", *row, problem) for field, row in _FIELDS.items()]

    def open(self, names: Sequence[str], target: Target) -> Meter:
        return _IoMeter(names, target)
