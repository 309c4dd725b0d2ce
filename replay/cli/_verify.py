"""Check every byte of a pinball. The exit status is 1 if it is damaged or cut off."""

import argparse

import pinballs
from replay._errors import DivergenceError
from replay._text import counted, printable
from replay.cli._console import Progress, add_report_options, check_output, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--replay", action="store_true", help="also replay it, silently, and fail if it diverges"
    )
    add_report_options(parser)


def _check(path: str, must_replay: bool) -> str:
    with Progress("checking", "B") as progress:
        info = pinballs.verify(path, progress=progress.update)
    verdict = f"{path} is intact"
    if must_replay:
        from replay._engine import Engine

        with (
            Progress("replaying", " instructions") as progress,
            Engine(path, progress=progress.update) as engine,
        ):
            engine.run_all_records()
        verdict += f", and its {counted(info['instructions'], 'instruction')} replay exactly"
    return verdict if info["complete"] else f"{verdict}; but its recording stopped early"


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, arguments.file)
    problem = None
    try:
        verdict = _check(arguments.file, arguments.replay)
    except (pinballs.DamagedError, DivergenceError) as error:
        verdict = problem = str(error)
    lines = "\n  ".join(map(printable, verdict.split("\n"))).split("\n")
    report(arguments, {"ok": problem is None, "problem": problem}, lines)
    return 0 if problem is None else 1
