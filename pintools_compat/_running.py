"""Runs a tool on one process of a pinball."""

import contextlib
import os
import signal
from collections.abc import Callable, Sequence

import replay
from pinballs import PinballError, Reader
from pintools_compat._bridge import Bridge
from pintools_compat._oracle import Oracle, ToolError
from pintools_compat._process import ToolEnded, ToolProcess
from pintools_compat._stretches import Stretches
from replay import _selection
from replay._engine import Engine
from replay._text import signal_name


def _checked(tool: str, status: int) -> int:
    if status == -signal.SIGPIPE:  # as after `| head`
        return 128 + signal.SIGPIPE
    if status < 0:
        raise PinballError(f"the tool {tool} was killed by {signal_name(-status)}")
    return status


def _start(tool: str, oracle: Oracle) -> None:
    try:
        oracle.serve()
    except ToolEnded as ending:
        raise replay.UsageError(
            f"the tool {tool} ended with status {_checked(tool, ending.status)}"
            " before it called PIN_StartProgram"
        ) from None


def run(
    path: str,
    tool: str,
    knobs: Sequence[str] = (),
    *,
    pid: int,
    start: int | None = None,
    length: int | None = None,
    debug_folders: Sequence[str | os.PathLike[str]] = (),
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Returns the tool's exit status."""
    start = start or 0
    scope = replay.Scope(process=pid, start=start, length=length)
    with Reader(path) as reader:
        process = _selection.processes_with(pid, reader.name, reader.info())[0]
        stretches = Stretches(reader, scope)
    total = min(process["instructions"], start + length if length is not None else 2**64)

    def show(position: int) -> None:
        if progress:
            progress(position, total)

    with contextlib.ExitStack() as stack:
        child = ToolProcess(tool, [*knobs, "--", *process["argv"]], pid)
        stack.callback(child.close)
        oracle = Oracle(path, process, tool, child)
        stack.callback(oracle.close)
        bridge = Bridge(child, oracle, scope, stretches, show)
        try:
            engine = Engine(
                path, [bridge], process=pid, debug_folders=debug_folders, engine="native"
            )
            stack.enter_context(engine)
            _start(tool, oracle)
            engine.run()
        except ToolEnded as ending:
            return _checked(tool, ending.status)
        except ToolError as error:
            raise PinballError(str(error)) from None
        return _checked(tool, bridge.status or 0)
