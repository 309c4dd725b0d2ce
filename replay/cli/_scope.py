"""The options that choose a part of a run."""

import argparse
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pinballs import Info, ProcessInfo
from replay._errors import UsageError
from replay._selection import processes_with
from replay._text import CRASHES, counted, signal_name
from replay.cli._console import count, say

if TYPE_CHECKING:
    from replay._plugin import Scope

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


def narrowed(scope: "Scope", arguments: argparse.Namespace) -> "Scope":
    from dataclasses import replace  # which is slow to import

    return replace(scope, **given_limits(arguments))  # type: ignore[arg-type]


def choose_process(
    arguments: argparse.Namespace, info: Info, doing: str, *, prefers_crash: bool = False
) -> ProcessInfo:
    """For a command that needs one. It says which, if there was a choice."""
    processes = processes_with(arguments.process, arguments.file, info)
    if not processes:
        raise UsageError(f"{arguments.file} has no process\n`pinball info` lists its processes")
    if arguments.process is not None or len(processes) == 1:
        return processes[0]
    crashed = [p for p in processes if prefers_crash and signal_name(p["signal"] or 0) in CRASHES]
    chosen = max(crashed or processes, key=lambda each: each["instructions"])
    why = "which crashed" if crashed else "which ran the most instructions"
    say(
        f"{doing} process {chosen['pid']} ({os.path.basename(chosen['program'])}), {why};"
        f" choose another of the {len(processes):,} with --process"
    )
    return chosen


def tell_of_warmup(arguments: argparse.Namespace, infos: Iterable[Info]) -> None:
    """For a command whose figures leave it out."""
    start = arguments.start or 0
    warmups = [w for each in infos if each["region"] and (w := each["region"]["warmup"]) > start]
    if warmups and arguments.length is not None and start + arguments.length <= min(warmups):
        raise UsageError(
            "the window lies in the region's warm-up, which is never counted\n"
            f"the region proper is from --start {min(warmups):,}"
        )
    if warmups:
        say(f"the figures leave out a warm-up of {counted(sum(warmups), 'instruction')}")


def check_start(start: int | None, processes: list[ProcessInfo]) -> None:
    longest = max((process["instructions"] for process in processes), default=0)
    if start and processes and start >= longest:
        who = "the longest process" if len(processes) > 1 else "the process"
        raise UsageError(
            f"--start {start:,} is past the end: {who} ran {counted(longest, 'instruction')}\n"
            "choose a smaller --start; `pinball info` gives the length of each process"
        )
