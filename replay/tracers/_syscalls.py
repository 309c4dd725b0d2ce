"""System calls, signals and the ends of threads."""

from typing import NamedTuple, Protocol

import replay
from replay.tracers._strace import DecodedCall, Finished, describe_signal
from replay.tracers._strace.siginfo import signal_name
from replay.tracers._tracer import Options, Tracer


class Pending(NamedTuple):
    """A call that has not returned."""

    entry: replay.Syscall
    decoded: DecodedCall


class Ending(NamedTuple):
    pid: int
    tid: int
    position: int
    status: int | None
    signal: str | None

    def __str__(self) -> str:
        return f"killed by {self.signal}" if self.signal else f"exited with {self.status}"


class Writer(Protocol):
    def enter(self, call: Pending) -> None: ...

    def leave(self, call: Pending, result: int | None, finished: Finished) -> None: ...

    def signal(self, signal: replay.Signal, description: str) -> None: ...

    def end(self, ending: Ending) -> None: ...

    def close(self, unfinished: list[Pending]) -> None: ...


class Syscalls(Tracer):
    def __init__(self, options: Options, writer: Writer, *helpers: replay.Plugin) -> None:
        self.scope = options.scope
        self._options, self._writer, self._helpers = options, writer, helpers
        # By pid and position, because an exec gives its thread the id of the process.
        self._pending: dict[tuple[int, int], Pending] = {}
        self._exit_codes: dict[int, int] = {}
        self._ended: dict[int, list[int]] = {}  # the threads whose status is that of their process

    def helpers(self) -> list[replay.Plugin]:
        return list(self._helpers)

    def on_syscall_entry(self, call: replay.Syscall) -> None:
        if call.name == "exit" and call.tid != call.pid:
            self._exit_codes[call.tid] = call.args[0] & 0xFF
        if self._options.shows_syscall(call.name):
            pending = Pending(call, DecodedCall(call, self._options.string_limit))
            self._pending[call.pid, call.position] = pending
            self.is_empty = False
            self._writer.enter(pending)

    def on_syscall(self, call: replay.Syscall) -> None:
        if pending := self._pending.pop((call.pid, call.position), None):
            self._writer.leave(pending, call.result, pending.decoded.finish(call))

    def on_signal(self, signal: replay.Signal) -> None:
        if signal.name != "SIGKILL":  # it is never delivered; the process just ends
            self.is_empty = False
            self._writer.signal(signal, describe_signal(signal))

    def on_thread_end(self, thread: replay.Thread) -> None:
        if thread.tid in self._exit_codes:
            code = self._exit_codes.pop(thread.tid)
            self._end(Ending(thread.pid, thread.tid, thread.position, code, None))
        else:
            self._ended.setdefault(thread.pid, []).append(thread.tid)

    def on_exec(self, process: replay.Process) -> None:
        for tid in self._ended.pop(process.pid, ()):
            if tid != process.pid:
                self._end(Ending(process.pid, tid, process.position, 0, None))

    def on_process_end(self, process: replay.Process) -> None:
        if self._options.ends_early:
            return
        signal = signal_name(process.signal) if process.signal else None
        for tid in sorted(self._ended.pop(process.pid, ()), key=lambda tid: tid == process.pid):
            self._end(Ending(process.pid, tid, process.position, process.exit_status, signal))

    def _end(self, ending: Ending) -> None:
        # A thread ends just after its last instruction, so the window's two ends trade places.
        start, length = self.scope.start, self.scope.length
        is_early = start > 0 and ending.position <= start
        is_late = length is not None and ending.position > start + length
        if not is_early and not is_late:
            self._writer.end(ending)

    def close(self) -> None:
        self._writer.close(list(self._pending.values()))
