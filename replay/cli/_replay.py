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

from pinballs import PinballError
from replay._diagnosis import describe_address
from replay._engine import Engine
from replay._errors import OWN_FAILURE
from replay._events import Signal
from replay._plugin import Plugin
from replay.cli._console import Progress, add_report_options, report, say

_CRASHES = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="PLUGIN",
        help="NAME or FILE.py, and optionally :key=value,...; can be repeated (built in: icount)",
    )
    parser.add_argument(
        "--process",
        type=int,
        metavar="PID",
        help="replay this process alone, as far as it shares no memory; exit as it did",
    )
    add_report_options(parser)


class _Obituaries(Plugin):
    """Says where the main process was killed, and where any other crashed."""

    engine: Engine

    def on_signal(self, signal: Signal) -> None:
        if not signal.fatal or (signal.pid != self.engine.main_pid and signal.name not in _CRASHES):
            return
        touches_memory = signal.address is not None and signal.name in ("SIGSEGV", "SIGBUS")
        cause = f" on the address {signal.address:#x}" if touches_memory else ""
        say(
            f"process {signal.pid} was killed by {signal.name}{cause}, in thread {signal.tid}"
            f" at position {signal.position:,}\n"
            f"at {describe_address(signal.symbols, signal.pc)}"
        )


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


def _replay(arguments: argparse.Namespace, plugins: list[Plugin]) -> int:
    obituaries = _Obituaries()
    with Progress("replaying", " instructions") as progress:

        def echo(stream: int, data: bytes) -> None:
            descriptor, file = (2, sys.stderr) if stream == 2 else (1, sys.stdout)
            if progress.is_wanted and os.isatty(descriptor):
                progress.hide()
            if file:  # or else it is closed, and the number may be some other file's
                _write_all(descriptor, data)

        with Engine(
            arguments.file,
            [*plugins, obituaries],
            process=arguments.process,
            echo=echo,
            progress=progress.update if progress.is_wanted else None,
        ) as obituaries.engine:
            return obituaries.engine.run() or 0


def run(arguments: argparse.Namespace) -> int:
    if not arguments.plugin:
        return _replay(arguments, [])
    from replay.cli import _plugins

    try:
        plugins = _plugins.load(arguments.plugin)
        status = _replay(arguments, list(plugins.values()))
        reports = {name: plugin.report() for name, plugin in plugins.items()}
    except (PinballError, BrokenPipeError):
        raise
    except Exception as error:
        say(f"a plugin failed\n{_plugins.own_traceback(error)}")
        return OWN_FAILURE
    report(arguments, reports, _plugins.format_reports(reports), sys.stderr)
    return status
