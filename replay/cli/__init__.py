"""The `pinball` command. Nothing in this package is public but `main`."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from pinballs import PinballError
from replay import _backend, _programs
from replay._errors import OWN_FAILURE, RecordingError, UsageError
from replay.cli._console import say, saying_warnings

_USAGE_ERROR, _SIGPIPE = 2, 13  # Windows has no such signal
_WITHOUT_ENGINE = "record", "hunt", "plugins", "info", "doctor"
_PORTABLE = (
    *("replay", "trace", "gdbserver", "explain", "diff"),
    *("wcet", "plugins", "info", "verify", "doctor"),
)
_ENGINE_HELP = "what runs the replay; by default the first of these that can"
_COMMANDS = {
    "record": "run a program and capture it in a pinball",
    "replay": "run a pinball again, instruction for instruction",
    "trace": "write out the system calls, calls, instructions or memory accesses of a run",
    "hunt": "record a command under chaos again and again, until it fails",
    "explain": "say how a run failed, and who wrote the bad value",
    "debug": "open a pinball in gdb, which can then run backwards too",
    "gdbserver": "serve a pinball to gdb or an editor",
    "diff": "find where two runs of one program first part ways",
    "races": "find data races in a pinball",
    "counters": "count events in a pinball or a live run, or compare two pinballs",
    "sample": "tag instructions at random, and say what each of them met",
    "profile": "give the exact cost of each function and call path",
    "report": "draw a run on one HTML page",
    "wcet": "bound the time that a task exceeds only with a given small probability",
    "simpoint": "pick the few weighted regions that stand for a whole run",
    "slice": "cut a region out of a pinball",
    "elfie": "turn a region into a static executable",
    "batch": "run plugins over many pinballs, and merge the results by weight",
    "plugins": "list the plugins, with their options",
    "info": "say what a pinball holds, without replaying it",
    "pack": "make a pinball smaller, to keep it or to send it",
    "verify": "check every byte of a pinball",
    "doctor": "say what works on this machine, and how to mend what does not",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("pinball", version("pinball-replay"))
        parser.exit()


def _installed_commands(chosen: str | None) -> dict[str, ModuleType]:
    """Those of packages that build on this one. Looking for them is slow."""
    if chosen in _COMMANDS:
        return {}
    from importlib.metadata import entry_points

    return {entry.name: entry.load() for entry in entry_points(group="pinball.commands")}


def _summary(module: ModuleType) -> str:
    sentence = (module.__doc__ or "").partition("\n")[0].removesuffix(".")
    return sentence[:1].lower() + sentence[1:]


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pinball",
        description="Record a run of a Linux program once, and replay it exactly.",
        epilog="`pinball COMMAND --help` says more about each.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    installed = _installed_commands(chosen)
    summaries = _COMMANDS | {name: _summary(module) for name, module in installed.items()}
    # To make the parsers of all the others would take several milliseconds.
    for name in [chosen] if chosen in summaries else summaries:
        command = commands.add_parser(
            name,
            help=summaries[name],
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name == chosen:  # the others are not worth their imports
            module = installed.get(name) or import_module(f"replay.cli._{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run, parse_rest=getattr(module, "parse_rest", None))
            module.add_arguments(command)
            if name not in _WITHOUT_ENGINE and name not in installed:
                command.add_argument("--engine", choices=_backend.ENGINES, help=_ENGINE_HELP)
    return parser


def _leave(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)


def _clean_up_when_told_to_end() -> None:
    for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):  # not on Windows
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _leave)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    chosen = words[0] if words else None
    if chosen in _COMMANDS and chosen not in _PORTABLE and (system := _programs.other_system()):
        what = "recording" if chosen in ("record", "hunt") else f"`pinball {chosen}`"
        others = ", ".join(_PORTABLE)
        say(f"{what} needs Linux on x86-64, and this is {system}\nthese work here: {others}")
        return OWN_FAILURE
    arguments = _parser(chosen).parse_args(words)
    if argv is None:  # the process is ours, and the modules need no collecting, even at its exit
        gc.freeze()
        _clean_up_when_told_to_end()
    try:
        if arguments.parse_rest:  # what follows a file in a remainder, which can name the engine
            arguments.parse_rest(arguments)
        engine = getattr(arguments, "engine", None)
        with _backend.preferring(engine), saying_warnings(_backend.UnconfinedWarning):
            status: int = arguments.run(arguments)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except PinballError as error:
        say(str(error))
        if isinstance(error, RecordingError):
            return error.exit_status
        return _USAGE_ERROR if isinstance(error, UsageError) else OWN_FAILURE
    except MemoryError:
        say("out of memory\nraise `ulimit -v`, or use a machine with more")
        return OWN_FAILURE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Keeps Python from complaining when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + _SIGPIPE
