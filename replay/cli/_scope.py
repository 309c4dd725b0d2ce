"""The options that choose a part of a run."""

import argparse
import dataclasses

from pinballs import ProcessInfo
from replay._errors import UsageError
from replay._plugin import Scope
from replay._text import counted
from replay.cli._console import count

_FIELDS = "start", "length", "thread", "image", "function"


def add_scope_options(parser: argparse.ArgumentParser, title: str, function_help: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--start", type=count, metavar="N", help="from position N of each process")
    add("--length", type=count, metavar="M", help="for M instructions")
    add("--thread", type=int, metavar="TID", help="only this thread")
    add("--image", metavar="NAME", help="only the code of this executable or library")
    add("--function", metavar="NAME", help=function_help)


def add_debug_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--debug-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="look for separate debug files here too; can be repeated",
    )


def given_limits(arguments: argparse.Namespace) -> dict[str, int | str]:
    return {name: value for name in _FIELDS if (value := getattr(arguments, name)) is not None}


def narrowed(scope: Scope, arguments: argparse.Namespace) -> Scope:
    return dataclasses.replace(scope, **given_limits(arguments))  # type: ignore[arg-type]


def check_start(start: int | None, processes: list[ProcessInfo]) -> None:
    longest = max((process["instructions"] for process in processes), default=0)
    if start and processes and start >= longest:
        who = "the longest process" if len(processes) > 1 else "the process"
        raise UsageError(
            f"--start {start:,} is past the end: {who} ran {counted(longest, 'instruction')}\n"
            "choose a smaller --start; `pinball info` gives the length of each process"
        )
