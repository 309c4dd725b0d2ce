"""Joins a tracer and a format."""

from collections.abc import Callable

import replay
from replay.tracers import _calls, _places, _syscall_formats
from replay.tracers._execution import Blocks, Instructions, Memory, RowTracer
from replay.tracers._output import Output
from replay.tracers._perfetto import Timeline
from replay.tracers._syscalls import Syscalls
from replay.tracers._tables import Columns, JsonLines, Layout, Sink, Table, Text
from replay.tracers._tracer import Clock, Options, Tracer

_ROW_TRACERS: dict[str, type[RowTracer]] = {
    "blocks": Blocks,
    "instructions": Instructions,
    "memory": Memory,
}


def make_tracer(what: str, format_name: str, options: Options, output: Output) -> Tracer:
    if format_name == "champsim":
        from replay.tracers._champsim import ChampSim

        return ChampSim(options, output)
    if what == "syscalls":
        return _syscall_tracer(format_name, options, output)
    if what == "calls":
        return _call_tracer(format_name, options, output)
    tracer = _ROW_TRACERS[what]
    return tracer(options, _sink(format_name, options, output, tracer.COLUMNS, tracer.lay_out))


def _syscall_tracer(format_name: str, options: Options, output: Output) -> Tracer:
    if format_name == "text":
        return Syscalls(options, _syscall_formats.SyscallText(options, output))
    if format_name == "perfetto":
        clock, timeline = Clock(), Timeline(output, options.names)
        return Syscalls(options, _syscall_formats.SyscallSlices(timeline, clock), clock)
    sink = _data_sink(format_name, output, _syscall_formats.COLUMNS)
    return Syscalls(options, _syscall_formats.SyscallRows(sink))


def _call_tracer(format_name: str, options: Options, output: Output) -> Tracer:
    clock = Clock()
    if format_name == "perfetto":
        sink: Sink = _calls.CallSlices(Timeline(output, options.names), clock)
    else:
        sink = _sink(format_name, options, output, _calls.COLUMNS, _calls.lay_out)
    return _calls.Calls(options, sink, clock)


def _sink(
    format_name: str,
    options: Options,
    output: Output,
    columns: Columns,
    lay_out: Callable[[Table], Layout],
) -> Sink:
    if format_name == "text":
        return Text(output, options.prefix, lay_out)
    return _data_sink(format_name, output, columns | _places.SOURCE if options.lines else columns)


def _data_sink(format_name: str, output: Output, columns: Columns) -> Sink:
    if format_name == "jsonl":
        return JsonLines(output, columns)
    try:
        from replay.tracers._parquet import Parquet
    except ImportError as error:
        raise replay.PinballError(
            f"writing Parquet needs pyarrow, which cannot be imported: {error}\n"
            "install it with `pip install 'pinball-replay[parquet]'`, or use --format jsonl"
        ) from None
    return Parquet(output, columns)
