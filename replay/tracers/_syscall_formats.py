"""The three ways to write system calls: as strace does, as rows, and on a timeline."""

import numpy as np

import replay
from replay.tracers._output import Output
from replay.tracers._perfetto import BEGIN, END, INSTANT, Timeline
from replay.tracers._strace import Finished
from replay.tracers._syscalls import Ending, Pending
from replay.tracers._tables import COMMON, Columns, Entry, Lookup, Sink, Table
from replay.tracers._tracer import Clock, Options

_UNFINISHED = " <unfinished ...>"
_RESULT_COLUMN = 40
_ROWS_AT_ONCE = 256

_OWN_COLUMNS: Columns = {
    "event": "name",
    "pc": "uint64",
    "name": "name",
    "number": "int64",
    "args": "words",
    "arguments": "strings",
    "result": "int64",
    "error": "name",
    "text": "string",
}
COLUMNS = COMMON | _OWN_COLUMNS


def _whole(call: Pending, finished: Finished) -> str:
    return f"{call.decoded.head}{finished.tail} = {finished.result}"


class SyscallText:
    def __init__(self, options: Options, output: Output) -> None:
        self._prefix, self._output = options.prefix, output
        self._open: Pending | None = None  # its line is held back, in the hope of completing it

    def enter(self, call: Pending) -> None:
        self._break_off()
        self._open = call

    def leave(self, call: Pending, result: int | None, finished: Finished) -> None:
        if self._open is call:
            self._open, start = None, call.decoded.head
        else:
            start = f"<... {call.entry.name} resumed>"
        self._break_off()
        line = f"{self._prefix(call.entry.tid)}{start}{finished.tail} "
        self._output.write(f"{line:{_RESULT_COLUMN}}= {finished.result}\n".encode())

    def signal(self, signal: replay.Signal, description: str) -> None:
        self._break_off()
        self._line(signal.tid, f"--- {description} ---")

    def end(self, ending: Ending) -> None:
        self._break_off()
        self._line(ending.tid, f"+++ {ending} +++")

    def close(self, unfinished: list[Pending]) -> None:
        self._break_off()

    def _break_off(self) -> None:
        if self._open:
            self._line(self._open.entry.tid, self._open.decoded.head + _UNFINISHED)
            self._open = None

    def _line(self, tid: int, text: str) -> None:
        self._output.write(f"{self._prefix(tid)}{text}\n".encode())


class SyscallRows:
    """A call's row comes when it returns."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._thread = (0, 0)
        self._positions: list[int] = []
        self._entries: list[Entry] = []

    def enter(self, call: Pending) -> None:
        pass

    def leave(self, call: Pending, result: int | None, finished: Finished) -> None:
        self._add_call(
            call.entry,
            arguments=finished.arguments,
            result=result,
            error=finished.error,
            text=_whole(call, finished),
        )

    def signal(self, signal: replay.Signal, description: str) -> None:
        name, number = signal.name, signal.number
        self._add(signal, event="signal", pc=signal.pc, name=name, number=number, text=description)

    def end(self, ending: Ending) -> None:
        self._add(ending, event="exit", name=ending.signal, result=ending.status, text=str(ending))

    def close(self, unfinished: list[Pending]) -> None:
        for call in unfinished:
            self._add_call(call.entry, text=call.decoded.head + _UNFINISHED)
        self._flush()
        self._sink.close()

    def _add_call(self, call: replay.Syscall, **values: object) -> None:
        values |= {"pc": call.pc, "name": call.name, "number": call.number, "args": call.args}
        self._add(call, event="syscall", **values)

    def _add(self, place: replay.Stop | Ending, /, **values: object) -> None:
        if self._thread != (place.pid, place.tid) or len(self._entries) >= _ROWS_AT_ONCE:
            self._flush()
        self._thread = place.pid, place.tid
        self._positions.append(place.position)
        self._entries.append(tuple(map(values.get, _OWN_COLUMNS)))

    def _flush(self) -> None:
        positions, self._positions = np.array(self._positions, np.int64), []
        entries, self._entries = self._entries, []
        if entries:
            lookup = Lookup(tuple(_OWN_COLUMNS), np.arange(len(entries)), entries)
            self._sink.write(Table(*self._thread, positions, {}, (lookup,)))


class SyscallSlices:
    """A call lasts for its own instruction, and those that others run before it returns."""

    def __init__(self, timeline: Timeline, clock: Clock) -> None:
        self._timeline, self._clock = timeline, clock
        self._entered_at: dict[int, int] = {}

    def enter(self, call: Pending) -> None:
        self._entered_at[call.entry.tid] = self._time(call.entry)
        self._add(call.entry, BEGIN, call.entry.name, "syscall")

    def leave(self, call: Pending, result: int | None, finished: Finished) -> None:
        pid, tid = call.entry.pid, call.entry.tid
        details = {"call": call.decoded.head + finished.tail, "result": finished.result}
        time = max(self._entered_at.pop(tid) + 1, self._clock.now)
        self._timeline.add(time, self._timeline.event(pid, tid, END, **details))

    def signal(self, signal: replay.Signal, description: str) -> None:
        self._add(signal, INSTANT, signal.name, "signal", signal=description)

    def end(self, ending: Ending) -> None:
        self._add(ending, INSTANT, str(ending), "exit")

    def close(self, unfinished: list[Pending]) -> None:
        self._timeline.close()

    def _add(
        self, place: replay.Stop | Ending, kind: int, name: str, category: str, **details: str
    ) -> None:
        event = self._timeline.event(place.pid, place.tid, kind, name, category, **details)
        self._timeline.add(self._time(place), event)

    def _time(self, place: replay.Stop | Ending) -> int:
        return place.position + self._clock.to_run_time(place.pid)
