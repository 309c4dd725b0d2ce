"""Find where two runs of one program first part ways.

It compares each thread's system calls, signals and branches, whatever the addresses and ids.
The exit status is 0 if it finds no difference, and 1 if it does.
"""

import argparse

from replay.cli._console import Progress, add_report_options, check_output, report, say
from replay.cli._scope import add_debug_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help="a pinball, such as that of a run which passed")
    parser.add_argument("second", metavar="B", help="another, such as that of one which failed")
    code = parser.add_mutually_exclusive_group()
    code.add_argument(
        "--image",
        action="append",
        default=[],
        metavar="NAME",
        help="compare the branches of this executable or library, in place of the program's own"
        " code; can be repeated",
    )
    code.add_argument(
        "--all-images", action="store_true", help="compare those of the system's libraries too"
    )
    add_debug_option(parser)
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from replay.debug._diff._analysis import compare
    from replay.debug._diff._words import describe
    from replay.debug._explain._run import Run
    from replay.debug._explain._stacks import plain

    check_output(arguments.output, arguments.first, arguments.second)
    with Progress("comparing", " instructions") as progress:
        update = progress.update if progress.is_wanted else None
        paths = arguments.first, arguments.second
        runs = [Run(path, arguments.debug_dir, update) for path in paths]
        result = compare(runs, arguments.image, arguments.all_images)
    for warning in result.warnings:
        say(f"warning: {warning}")
    report(arguments, plain(result), describe(result))
    return int(result.is_different)
