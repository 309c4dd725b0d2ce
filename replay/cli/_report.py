"""Draw one or more pinballs on one HTML page, which needs no network.

It has a summary, a flame graph, the hottest functions, lines and data, who ran
when, and counters, phases and sensors over time.

examples:
  pinball report run.pinball -o run.html
  pinball report rank-*.pinball -o job.html
  pinball report run.pinball --start 2G --length 100M -o part.html
  pinball report run.pinball --wcet control_step -o task.html
"""

import argparse
import sys

from pinballs import Info, PinballError, Reader
from replay._errors import UsageError
from replay._plugin import Scope
from replay._selection import processes_with
from replay._text import printable
from replay.cli._console import Progress, check_output, count, report, say
from replay.cli._model import add_model_option, processor_of
from replay.cli._scope import add_debug_option, check_start, tell_of_warmup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the pinballs")
    add("-o", "--output", metavar="FILE", help="write the page to FILE")
    add("--json", action="store_true", help="give the page's data instead, as JSON")
    add("--process", type=int, metavar="PID", help="only this one (default: all)")
    add("--start", type=count, default=0, metavar="N", help="from position N of each process")
    add("--length", type=count, metavar="M", help="for M instructions")
    add(
        "--wcet",
        action="append",
        default=[],
        metavar="FUNCTION",
        help="add the worst-case bounds of its calls; can be repeated",
    )
    add(
        "--wcet-event",
        default="instructions",
        metavar="NAME",
        help="for those: instructions (default), cycles, or any exact or modelled event",
    )
    add_model_option(parser)
    add_debug_option(parser)


def _info(path: str, arguments: argparse.Namespace) -> Info:
    with Reader(path) as reader:
        info = reader.info()
    check_start(arguments.start, processes_with(arguments.process, path, info))
    return info


def run(arguments: argparse.Namespace) -> int:
    from replay._report._observation import Observation, Options
    from replay._report._page import page
    from replay._report._sections import Report

    scope = Scope(process=arguments.process, start=arguments.start, length=arguments.length)
    if arguments.output is None and not arguments.json and sys.stdout and sys.stdout.isatty():
        raise UsageError("the page is of no use on a terminal\nname a file, as in -o run.html")
    check_output(arguments.output, *arguments.files)
    infos = {path: _info(path, arguments) for path in arguments.files}
    tell_of_warmup(arguments, infos.values())
    options = Options(scope, processor_of(arguments), arguments.debug_dir, len(infos))
    result = Report(options)
    worst_cases = None
    if arguments.wcet:
        from replay._report._wcet import WorstCases

        worst_cases = WorstCases(arguments.wcet, arguments.wcet_event, options)
    failures: list[PinballError] = []
    for path, info in infos.items():
        seen = Observation(path, info, options, result.functions)
        with Progress(f"timing calls in {printable(path)}", " instructions") as progress:
            update = progress.update if progress.is_wanted else None
            more = {"wcet": worst_cases.of(path, update)} if worst_cases else {}
        with Progress(f"replaying {printable(path)}", " instructions") as progress:
            seen.replay(progress.update if progress.is_wanted else None)
        result.add(seen, more)
        failures += filter(None, [seen.failure])
    data = result.data({"wcet": worst_cases.merged()} if worst_cases and len(infos) > 1 else {})
    report(arguments, data, [] if arguments.json else [page(data).rstrip()])
    if failures:
        say("the report covers only what could be replayed")
        for failure in failures[:-1]:
            say(str(failure))
        raise failures[-1]
    return 0
