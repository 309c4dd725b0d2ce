"""Find the data races in a pinball. The exit status is 1 if there are any.

Two accesses race if they touch the same byte in different threads, one of them
writes, and no synchronisation orders them. The program needs no special build,
but -g gives source lines and tells atomic variables from plain ones.

examples:
  pinball races run.pinball
  pinball races run.pinball --suppressions known.supp --json -o races.json
"""

import argparse
import dataclasses
from typing import TYPE_CHECKING

from pinballs import Info, PinballError, Reader
from replay._selection import processes_with
from replay._text import counted
from replay.cli._console import Progress, add_report_options, check_output, report, say
from replay.cli._scope import add_debug_option

if TYPE_CHECKING:
    from replay.debug._races import Races


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument("--process", type=int, metavar="PID", help="only this one (default: all)")
    parser.add_argument(
        "--suppressions",
        action="append",
        default=[],
        metavar="FILE",
        help="leave out the races that match a line race:PATTERN of FILE; can be repeated",
    )
    add_debug_option(parser)
    add_report_options(parser)


def _threaded_processes(arguments: argparse.Namespace, info: Info) -> list[int]:
    processes = processes_with(arguments.process, arguments.file, info)
    return list(dict.fromkeys(each["pid"] for each in processes if len(each["threads"]) > 1))


def _search(arguments: argparse.Namespace, pids: list[int], races: "Races") -> None:
    from replay._engine import Engine
    from replay.debug._races import RaceFinder

    with (
        Progress("looking for races", " instructions") as progress,
        Engine(
            arguments.file,
            [RaceFinder(pid, races) for pid in pids],
            process=pids[0] if len(pids) == 1 else None,
            progress=progress.update if progress.is_wanted else None,
            debug_folders=arguments.debug_dir,
        ) as engine,
    ):
        engine.run()


def _report(arguments: argparse.Namespace, info: Info, pids: list[int], races: "Races") -> None:
    from replay.debug._races._text import describe

    found = races.reported
    lines: list[str] = []
    for race in found:
        lines += *describe(race, with_process=len(info["processes"]) > 1), ""
    summary = counted(len(found), "data race") if found else "No data races"
    if races.suppressed:
        summary += f"; {races.suppressed:,} suppressed"
    lines.append(summary if pids else f"{summary}: no process had a second thread")
    data = {
        "races": [{"name": race.variable.name, **dataclasses.asdict(race)} for race in found],
        "suppressed": races.suppressed,
        "processes": pids,
    }
    report(arguments, data, lines)


def run(arguments: argparse.Namespace) -> int:
    from replay.debug._races import Races, read_suppressions

    races = Races([each for path in arguments.suppressions for each in read_suppressions(path)])
    check_output(arguments.output, arguments.file, *arguments.suppressions)
    with Reader(arguments.file) as reader:
        info = reader.info()
    pids = _threaded_processes(arguments, info)
    if info["region"]:
        say("this is a region, so only races with both accesses inside it can be found")
    try:
        # Only a replay can tell what is wrong with an incomplete pinball.
        if pids or not info["complete"]:
            _search(arguments, pids, races)
    except PinballError:
        if races.reported:
            _report(arguments, info, pids, races)
            say("the report covers only the part of the run that could be replayed")
        raise
    _report(arguments, info, pids, races)
    return 1 if races.reported else 0
