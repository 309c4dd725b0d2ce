"""Say how a run failed, and who wrote the bad value.

For a crash it follows the bad address back to the write that made it, and for a hang it says who
waits for what. The exit status is 0 whether the run failed or not.
"""

import argparse

from replay.cli._console import Progress, add_report_options, check_output, report
from replay.cli._scope import add_debug_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--process", type=int, metavar="PID", help="this process, in place of the one that failed"
    )
    add_debug_option(parser)
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from replay.debug._explain._analysis import explain
    from replay.debug._explain._run import Run
    from replay.debug._explain._stacks import plain
    from replay.debug._explain._words import describe

    check_output(arguments.output, arguments.file)
    with Progress("explaining", " instructions") as progress:
        update = progress.update if progress.is_wanted else None
        result = explain(Run(arguments.file, arguments.debug_dir, update), arguments.process)
    report(arguments, plain(result), describe(result))
    return 0
