"""Samples from a live run, through perf_event."""

import contextlib
import errno
import math
import os
import select
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pinballs import PinballError
from replay._errors import UsageError
from replay._sampling._live_collector import Collector
from replay._sampling._live_ring import Ring
from replay._sampling._live_sources import Source, sources
from replay._sampling._samples import Samples
from replay._text import counted, printable
from replay.counters._live import _perf_call, _perf_names
from replay.counters._live._child import Child
from replay.counters._live._files import text_of

# Short, so that a program which is built, run and deleted is opened in time.
_PAUSE_MILLISECONDS = 20
_LONGEST_PERIOD = (1 << 63) - 1
_USE_A_REPLAY = "use `pinball record`, then `pinball sample FILE`"


class LiveSampling(NamedTuple):
    exit_status: int
    seconds: float
    event: str
    description: str
    period: int
    period_unit: str
    is_precise: bool
    """If not, a sample skids: it lands some instructions after the one that earned it."""
    lost: int
    outside: int
    """Samples that were left out, because they were in the kernel or not valid."""
    notes: list[str]


def _open_ring(source: Source, pid: int, cpu: int) -> Ring:
    *others, last = (variant._replace(sample_period=source.period) for variant in source.variants)
    for variant in others:
        with contextlib.suppress(FileNotFoundError):  # it is for another kind of core
            return Ring(variant, pid, cpu)
    return Ring(last, pid, cpu)


def _why(event: str, error: OSError) -> str:
    if error.errno == errno.ENOBUFS:
        return f"{error.strerror}; raise `ulimit -l`"
    if error.errno in (errno.ENOENT, errno.EINVAL, errno.EOPNOTSUPP):
        return f"the kernel cannot sample a process with it ({error.strerror})"
    return _perf_call.why_refused(error, needed=1 if event.startswith("ibs_") else 2)


def _open_best(
    candidates: Iterator[Source], pid: int, stack: contextlib.ExitStack
) -> tuple[Source, list[Ring], dict[str, OSError]]:
    """With the reasons for passing over the better ones."""
    online = _perf_names.numbers_in(text_of(Path("/sys/devices/system/cpu/online")))
    refusals: dict[str, OSError] = {}
    for source in candidates:
        with contextlib.ExitStack() as attempt:
            try:
                rings = [
                    attempt.enter_context(contextlib.closing(_open_ring(source, pid, cpu)))
                    for cpu in online or os.sched_getaffinity(0)
                ]
            except OSError as error:
                refusals[source.name] = error
                continue
            stack.push(attempt.pop_all())
            return source, rings, refusals
    if not refusals:
        raise PinballError(f"live fetch samples need AMD's ibs_fetch unit\n{_USE_A_REPLAY}")
    name, last = refusals.popitem()
    raise PinballError(f"cannot sample with {name}: {_why(name, last)}\n{_USE_A_REPLAY}")


def _follow(child: Child, rings: list[Ring], collector: Collector) -> None:
    waiting = select.poll()
    for ring in rings:
        waiting.register(ring.descriptor, select.POLLIN)
    while not child.has_ended():
        for descriptor, events in waiting.poll(_PAUSE_MILLISECONDS):
            if events & select.POLLHUP:
                waiting.unregister(descriptor)
        # A record is stamped a moment before it is written.
        settled = time.monotonic_ns() - 1_000_000
        collector.add([record for ring in rings for record in ring.drain()], settled)


def _notes(source: Source, refusals: dict[str, OSError], collector: Collector) -> Iterator[str]:
    if source.name != "ibs_op" and "ibs_op" in refusals:
        yield f"ibs_op would tell more, but {_why('ibs_op', refusals['ibs_op'])}"
    if source.note:
        yield source.note
    if collector.throttles:
        times = counted(collector.throttles, "time")
        yield f"the kernel paused the sampling {times}; choose a longer --period"
    for path in sorted(collector.images.unreadable):
        yield f"{printable(path)} is unreadable, gone or changed, so its code has no names"


def sample_command(
    argv: Sequence[str],
    take: Callable[[Samples], None],
    *,
    period: int | None = None,
    of_fetches: bool = False,
    debug_folders: Sequence[str] = (),
    stdout: int | None = None,
) -> LiveSampling:
    """Samples the user mode of a command and its descendants, from its exec to its exit.

    `period` is in the unit of the event, and is rounded to one that the event allows. A program
    that cannot be run raises RecordingError, whose exit status is 126 or 127.
    """
    if period is not None and not 0 < period <= _LONGEST_PERIOD:
        raise UsageError(f"the period must be from 1 to {_LONGEST_PERIOD:,}")
    with Child(argv, stdout=stdout) as child, contextlib.ExitStack() as stack:
        candidates = sources(period, of_fetches, _perf_names.UNITS)
        source, rings, refusals = _open_best(candidates, child.pid, stack)
        collector = Collector(source.decode, take, debug_folders)
        child.release()
        _follow(child, rings, collector)
        status = child.wait()
        collector.add([record for ring in rings for record in ring.drain()], math.inf)
        lost = sum(ring.lost() for ring in rings)
    collector.deliver()
    return LiveSampling(
        exit_status=status,
        seconds=child.seconds,
        event=source.name,
        description=source.description,
        period=source.period,
        period_unit=source.period_unit,
        is_precise=source.is_precise,
        lost=lost,
        outside=collector.outside,
        notes=list(_notes(source, refusals, collector)),
    )
