"""Run a pinball again, instruction for instruction.

The program prints what it printed, and pinball exits as it did; it touches no
file and makes no system call. Plugins report on standard error.

examples:
  pinball replay run.pinball
  pinball replay run.pinball --plugin icount --plugin mine.py:limit=10
"""

import argparse
import os
import select
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pinballs import DamagedError, PinballError, Reader
from replay._engine import Engine
from replay._errors import IncompleteError, UsageError
from replay._selection import processes_with
from replay.cli._console import Progress, add_report_options, check_output, report
from replay.cli._scope import (
    add_debug_option,
    add_scope_options,
    check_start,
    given_limits,
    narrowed,
)

if TYPE_CHECKING:
    from replay._plugin import Plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="PLUGIN",
        help="NAME (see `pinball plugins`) or FILE.py, then any :key=value,...; can be repeated",
    )
    parser.add_argument(
        "--process",
        type=int,
        metavar="PID",
        help="replay this process alone, as far as it shares no memory; exit as it did",
    )
    add_report_options(parser)
    add_debug_option(parser)
    add_scope_options(parser, "what the plugins see", "only the code of this function")


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except BrokenPipeError:
            raise
        except OSError as error:
            raise PinballError(f"cannot write the program's output: {error.strerror}") from None


def _obituaries(arguments: argparse.Namespace) -> "list[Plugin]":
    """None if no process was killed, for a replay with no plugin starts much sooner."""
    with Reader(arguments.file) as reader:
        processes = reader.info()["processes"]
    if not any(each["signal"] or each["exit_status"] is None for each in processes):
        return []
    from replay.cli._obituaries import Obituaries

    return [Obituaries(arguments.process or processes[0]["pid"])]


def _replay(arguments: argparse.Namespace, plugins: "list[Plugin]") -> int:
    with Progress("replaying", " instructions") as progress:

        def echo(stream: int, data: bytes) -> None:
            descriptor, file = (2, sys.stderr) if stream == 2 else (1, sys.stdout)
            if progress.is_wanted and os.isatty(descriptor):
                progress.hide()
            if file:  # or else it is closed, and the number may be some other file's
                file.flush()  # what plugins have printed comes first
                _write_all(descriptor, data)

        with Engine(
            arguments.file,
            [*plugins, *_obituaries(arguments)],
            process=arguments.process,
            echo=echo,
            progress=progress.update if progress.is_wanted else None,
            debug_folders=arguments.debug_dir,
        ) as engine:
            return engine.run() or 0


def _narrow(arguments: argparse.Namespace, plugins: "Iterable[Plugin]") -> None:
    from replay._plugin import Scope

    if arguments.start:
        with Reader(arguments.file) as reader:
            processes = processes_with(arguments.process, arguments.file, reader.info())
        check_start(arguments.start, processes)
    for plugin in plugins:
        if isinstance(plugin.scope, Scope):  # or else the engine says what is wrong
            plugin.scope = narrowed(plugin.scope, arguments)


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, arguments.file)
    if not arguments.plugin:
        for name in given_limits(arguments):
            raise UsageError(f"--{name} limits what plugins see, and there is no --plugin")
        return _replay(arguments, [])
    from replay.cli import _loader, _reports

    with _loader.running_plugins():
        plugins = _loader.load(arguments.plugin)
        _narrow(arguments, plugins.values())
        try:
            status: int | PinballError = _replay(arguments, list(plugins.values()))
        except (DamagedError, IncompleteError) as error:
            status = error  # what the plugins saw until then is still worth having
        reports = {name: _reports.plain(plugin.report()) for name, plugin in plugins.items()}
    report(arguments, reports, _reports.format_reports(reports), sys.stderr)
    if isinstance(status, PinballError):
        raise status
    return status
