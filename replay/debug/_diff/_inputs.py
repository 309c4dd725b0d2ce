"""Logs the system calls and signals of each thread, on disk, and compares two such logs."""

import re
import sqlite3
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from replay._events import Signal, Syscall
from replay._plugin import Plugin
from replay.debug._diff._flow import Naming
from replay.debug._explain._recent import data_of
from replay.tracers._strace import DecodedCall, describe_signal

Kind = Literal["input", "output", "call", "noise"]

_SHOWN = 48
_LOOKAHEAD, _KEPT_OF_A_KIND = 24, 3
_RESTARTS = range(512, 517)
# These follow from addresses and from the order of the threads, unless they fail.
_PLUMBING = {
    *("futex", "futex_waitv", "mmap", "munmap", "mprotect", "mremap", "madvise", "brk"),
    *("sched_yield", "rt_sigreturn", "rt_sigprocmask", "set_robust_list", "rseq", "arch_prctl"),
    *("set_tid_address", "restart_syscall"),
}
_TELLING_ERRORS = 12, 110  # ENOMEM and ETIMEDOUT, as Linux numbers them
_IDS = {"getpid", "gettid", "getppid", "getpgrp", "getpgid", "getsid"}
_NOISY = _IDS | {
    *("clock_gettime", "gettimeofday", "time", "times", "getrusage", "sysinfo", "getrandom"),
    *("getcpu", "statfs", "fstatfs", "clock_nanosleep", "timerfd_settime", "setitimer", "SIGCHLD"),
}
_WRITES = {"write", "pwrite64", "sendto", "writev", "pwritev", "sendmsg"}
_RANDOM_DEVICE = re.compile(r'"/dev/u?random"')
_NUMBER = re.compile(r"(0x[0-9a-f]+|\d+)")
_ALWAYS_DIFFERENT = re.compile(
    r"\b(si_[us]time|ru_\w+|tv_[nu]?sec|st_ino|stx_\w+time|u32|u64)=(\{[^}]*\}|\d+)|/\*.*?\*/"
    r"|\(left \{.*?\}\)"
)
_TEMPORARY_NAME = re.compile(r"(?:(?<=/tmp/)|(?<=/shm/))[\w.-]*\w{6}")
_LOWEST_ADDRESS = 1 << 22


class Entry(NamedTuple):
    position: int
    name: str
    site: int
    """Of the instruction, in its page."""
    text: str
    digest: int
    """Of the data, if the text does not show all of it."""
    is_noisy: bool


class Difference(NamedTuple):
    kind: Kind
    entries: tuple[Entry | None, Entry | None]


def _is_plumbing(call: Syscall) -> bool:
    if call.name == "getrandom":  # malloc seeds a variable of libc's
        image = call.symbols.locate(call.args[0]).image
        return bool(image and image.name.startswith("libc.so"))
    return call.errno in _RESTARTS or (call.name in _PLUMBING and call.errno not in _TELLING_ERRORS)


class Log(Plugin):
    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        self._pending: dict[tuple[int, int], DecodedCall] = {}
        self._random_files: set[tuple[int, int]] = set()
        self._rows = sqlite3.connect("")  # a temporary file, once it outgrows the cache
        self._rows.execute(f"CREATE TABLE log (stream, {', '.join(Entry._fields)})")
        self._rows.execute("CREATE INDEX by_stream ON log (stream)")

    def close(self) -> None:
        self._rows.close()

    def on_syscall_entry(self, call: Syscall) -> None:
        if call.name not in _PLUMBING:
            self._pending[call.pid, call.position] = DecodedCall(call, _SHOWN)

    def on_syscall(self, call: Syscall) -> None:
        decoded = self._pending.pop((call.pid, call.position), None)
        if _is_plumbing(call) or call.result is None:
            return
        decoded = decoded or DecodedCall(call, _SHOWN)
        finished = decoded.finish(call)
        text = f"{decoded.head}{finished.tail} = {finished.result}"
        if call.name.startswith("open") and _RANDOM_DEVICE.search(text):
            self._random_files.add((call.pid, call.result or 0))
        elif call.name == "close":
            self._random_files.discard((call.pid, call.args[0]))
        is_random = call.name == "read" and (call.pid, call.args[0]) in self._random_files
        # A log file has grown from one run to the next.
        is_of_output = call.name in ("fstat", "newfstatat") and call.args[0] in (1, 2)
        is_noisy = call.name in _NOISY or is_random or is_of_output
        data = data_of(call)
        digest = zlib.crc32(data) if len(data) > _SHOWN else 0
        entry = Entry(call.position, call.name, call.pc & 0xFFF, text, digest, is_noisy)
        self._add(self._naming(call.tid), entry)

    def on_signal(self, signal: Signal) -> None:
        """A fault is an effect, and no input."""
        if signal.address is None and not (signal.fatal and signal.name == "SIGABRT"):
            text = f"--- {describe_signal(signal)} ---"
            entry = Entry(signal.position, signal.name, 0, text, 0, signal.name in _NOISY)
            self._add(f"{self._naming(signal.tid)} signals", entry)

    def _add(self, stream: str, entry: Entry) -> None:
        self._rows.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?)", (stream, *entry))

    def entries(self, stream: str, until: float) -> Iterator[Entry]:
        query = "SELECT * FROM log WHERE stream = ? AND position <= ? ORDER BY rowid"
        return (Entry._make(row[1:]) for row in self._rows.execute(query, (stream, until)))


def _realign(one: deque[Entry], other: deque[Entry]) -> tuple[int, int] | None:
    """The fewest entries to skip in each, so that the same call comes next."""
    for total in range(len(one) + len(other) - 1):
        for skipped in range(max(0, total - len(other) + 1), min(total + 1, len(one))):
            a, b = one[skipped], other[total - skipped]
            if (a.name, a.site) == (b.name, b.site):
                return skipped, total - skipped
    return None


def _paired(*logs: Iterator[Entry]) -> Iterator[tuple[Entry | None, Entry | None]]:
    one: deque[Entry] = deque()
    other: deque[Entry] = deque()
    while True:
        for queue, log in zip((one, other), logs, strict=True):
            queue.extend(islice(log, _LOOKAHEAD - len(queue)))
        if not one and not other:
            return
        skipped = _realign(one, other)
        if skipped is None:
            yield one.popleft() if one else None, other.popleft() if other else None
            continue
        yield from ((one.popleft(), None) for _ in range(skipped[0]))
        yield from ((None, other.popleft()) for _ in range(skipped[1]))
        yield one.popleft(), other.popleft()


class Comparison:
    def __init__(self, logs: tuple[Log, Log], is_same_task: Callable[[int, int], bool]) -> None:
        self._logs, self._is_same_task = logs, is_same_task

    def _is_same_number(self, one: str, other: str) -> bool:
        if one.startswith("0x") and other.startswith("0x"):
            return min(int(one, 16), int(other, 16)) >= _LOWEST_ADDRESS
        return one.isdigit() and other.isdigit() and self._is_same_task(int(one), int(other))

    def _reads_alike(self, *texts: str) -> bool:
        one, other = (_NUMBER.split(_ALWAYS_DIFFERENT.sub("", text)) for text in texts)
        return len(one) == len(other) and all(
            a == b or self._is_same_number(a, b) for a, b in zip(one, other, strict=True)
        )

    def _kind(self, one: Entry | None, other: Entry | None) -> Kind | None:
        if one is None or other is None or one.name != other.name:
            present = [entry for entry in (one, other) if entry]
            if all(entry.is_noisy for entry in present):
                return None
            return "input" if present[0].text.startswith("---") else "call"
        if (one.text, one.digest) == (other.text, other.digest):
            return None
        if one.is_noisy:
            return "noise"
        if one.name == "wait4" and one.text.rpartition(" = ")[0] == other.text.rpartition(" = ")[0]:
            return None  # the children have ended in another order
        if one.digest == other.digest:
            if self._reads_alike(one.text, other.text):
                return None
            if self._reads_alike(*(_TEMPORARY_NAME.sub("", e.text) for e in (one, other))):
                return "noise"
        has_failed = any(" = -1 E" in entry.text[-80:] for entry in (one, other))
        return "output" if one.name in _WRITES and not has_failed else "input"

    def differences(
        self, thread: str, until: tuple[float, float]
    ) -> tuple[list[Difference], Counter[str]]:
        """The first few of each kind and the last input, up to two positions; and the noise."""
        found: list[Difference] = []
        noise: Counter[str] = Counter()
        last: Difference | None = None
        for stream in thread, f"{thread} signals":
            kinds: Counter[Kind] = Counter()
            logs = [log.entries(stream, end) for log, end in zip(self._logs, until, strict=True)]
            for pair in _paired(*logs):
                if not (kind := self._kind(*pair)):
                    continue
                kinds[kind] += 1
                if kind == "noise" and pair[0]:
                    noise[pair[0].name] += 1
                elif kinds[kind] <= _KEPT_OF_A_KIND:
                    found.append(Difference(kind, pair))
                if kind in ("input", "noise") and stream == thread:
                    last = Difference(kind, pair)
        if last and last not in found:
            found.append(last)
        return found, noise
