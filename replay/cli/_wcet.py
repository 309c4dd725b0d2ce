"""Bound the time that a task exceeds only with a given small probability.

The samples are the numbers in a file, the calls of a function in pinballs, runs
of a program, or its CUDA kernels. They are checked first. The exit status is 1
if they cannot support the bounds.

examples:
  pinball wcet times.csv --column latency --probability 1e-9 --plot tail.svg
  pinball wcet run-*.pinball --function control_step --event cycles
  pinball wcet -n 1000 --skip 10 -- ./task input
  pinball wcet trace.sqlite --kernel gemm
  pinball wcet --cuda -- python infer.py
"""

import argparse
import contextlib
import csv
import os
from typing import TYPE_CHECKING, Any

from pinballs import PinballError
from replay._errors import UsageError
from replay._text import shortened
from replay.cli._console import Progress, add_report_options, check_output, count, report, say
from replay.cli._model import add_model_option
from replay.cli._scope import add_debug_option

if TYPE_CHECKING:
    from replay.wcet import Analysis, Samples

_MOST_IN_FULL, _MOST_PLOTTED = 3, 12


def _share(word: str) -> float:
    with contextlib.suppress(ValueError, ZeroDivisionError):
        part, _, whole = word.removesuffix("%").partition("/")
        return float(part) / float(whole or 1) / (100 if word.endswith("%") else 1)
    raise argparse.ArgumentTypeError(f"{word!r} is not a probability such as 1e-9 or 95%")


def _shares(words: str) -> list[float]:
    return [_share(word) for word in words.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [options] SAMPLES...\n       %(prog)s [options] PINBALL... --function NAME\n"
        "       %(prog)s [options] -n RUNS -- PROGRAM [ARGUMENT ...]\n"
        "       %(prog)s [options] --cuda -- PROGRAM [ARGUMENT ...]"
    )
    parser.set_defaults(parser=parser)
    flag: dict[str, Any] = {"action": "store_true"}
    add = parser.add_argument
    add("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add(
        *("-p", "--probability"),
        type=_shares,
        action="extend",
        metavar="P,...",
        help="with which one sample exceeds the bound (default: 1e-3,1e-6,1e-9)",
    )
    add("--confidence", type=_share, default=0.95, metavar="C", help="of the limit (default: 95%%)")
    add(
        *("-e", "--event"),
        metavar="NAME",
        help="of calls: instructions (default), cycles, or any exact or modelled event;"
        " of runs: time (default), or any measured event",
    )
    add("--skip", type=count, default=0, metavar="N", help="leave out N samples as a warm-up")
    add("--plot", metavar="FILE", help="draw the plots as FILE.svg or FILE.png")
    add("--save", metavar="FILE", help="write the samples as CSV")
    add_report_options(parser)
    add = parser.add_argument_group("the fit").add_argument
    add(
        "--method",
        choices=("auto", "gpd", "cv", "gev", "gumbel"),
        default="auto",
        help="peaks over a threshold (auto, gpd, cv), or maxima of blocks (gev, gumbel)",
    )
    add("--threshold", type=float, metavar="X", help="in the unit of the samples")
    add("--block-size", type=count, metavar="N", help="the samples in a block")
    add = parser.add_argument_group("files of samples").add_argument
    add("--column", metavar="C", help="its heading, or its number from 1; for hyperfine, a command")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if the file is ambiguous")
    add = parser.add_argument_group("pinballs").add_argument
    add("--function", metavar="NAME", help="each call is a sample, with all that it calls")
    add("--outermost", **flag, help="leave out the recursive calls")
    add("--process", type=int, metavar="PID", help="only this one (default: all)")
    add("--thread", type=int, metavar="TID", help="only this thread")
    add("--start", type=count, metavar="N", help="from position N of each process")
    add("--length", type=count, metavar="M", help="for M instructions")
    add_model_option(parser)
    add_debug_option(parser)
    add = parser.add_argument_group("live runs").add_argument
    add("-n", "--runs", type=count, metavar="RUNS", help="how often to run the program")
    add("--ignore-failure", **flag, help="go on after a run that fails")
    add = parser.add_argument_group("CUDA kernels").add_argument
    add("--cuda", **flag, help="time the program's kernels, through CUPTI")
    add("--kernel", metavar="NAME", help="only those whose names hold this")
    add("--by-launch", **flag, help="set apart the grid sizes, block sizes and devices of a kernel")


def _files_and_command(arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    """argparse drops the -- that tells a program from files, except from a remainder."""
    files = []
    while (words := arguments.words) and words[0] != "--":
        files.append(words[0])
        arguments.parser.parse_args(words[1:], arguments)
    return files, words[1:]


def _save(path: str, series: list["Samples"]) -> None:
    """In a form that can be read again."""
    unit = f" ({series[0].unit})" if series[0].unit else ""
    try:
        with open(path, "w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            is_single = len(series) == 1
            writer.writerow([f"value{unit}"] if is_single else ["kernel", f"duration{unit}"])
            for each in series:
                texts = (repr(value).removesuffix(".0") for value in each.values.tolist())
                writer.writerows([text] if is_single else [each.name, text] for text in texts)
    except OSError as error:
        raise PinballError(f"cannot write {path}: {error.strerror}") from None


def _report(arguments: argparse.Namespace, analyses: list["Analysis"], is_complete: bool) -> None:
    from replay.wcet._words import as_json, describe, describe_all

    if arguments.json:
        all_series = [as_json(each) for each in analyses]
        data = all_series[0] | {"complete": is_complete}
        if len(analyses) > 1:
            data |= {"trustworthy": all(a.trustworthy for a in analyses), "series": all_series}
        report(arguments, data, [])
        return
    lines = [*describe_all(analyses), ""] if len(analyses) > 1 else []
    for each in analyses[:_MOST_IN_FULL]:
        lines += *describe(each), ""
    if len(analyses) > _MOST_IN_FULL:
        lines += "--json has the checks of the others, and --kernel or --column chooses one.", ""
    report(arguments, None, lines[:-1])


def _analyse(
    arguments: argparse.Namespace, series: list["Samples"], is_complete: bool
) -> list["Analysis"]:
    from replay.wcet import analyse, plot

    if arguments.save:
        _save(arguments.save, series)
    options = {
        key: getattr(arguments, key) for key in ("confidence", "method", "threshold", "block_size")
    }
    analyses = []
    with Progress("analysing", " series") as progress:
        for each in series:
            try:
                analyses.append(analyse(each, arguments.probability, **options))
            except UsageError as error:
                raise UsageError(f"{shortened(each.name)}: {error}") from None
            progress.update(len(analyses), len(series))
    _report(arguments, analyses, is_complete)
    if arguments.plot:
        plot(analyses[:_MOST_PLOTTED], arguments.plot)
        if len(analyses) > _MOST_PLOTTED:
            say(f"the plot has only the first {_MOST_PLOTTED}; choose others with --kernel")
    return analyses


def _check(arguments: argparse.Namespace, files: list[str]) -> None:
    """Before the work, which can be long."""
    from replay.wcet._options import PROBABILITIES, check_options

    arguments.probability = arguments.probability or PROBABILITIES
    keys = "probability", "confidence", "method", "threshold", "block_size"
    check_options(*(getattr(arguments, key) for key in keys))
    check_output(arguments.output, *files)
    outputs = [each for each in (arguments.plot, arguments.save, arguments.output) if each]
    for option in ("plot", "save"):
        try:
            if path := getattr(arguments, option):
                check_output(path, *files)
        except PinballError as error:
            raise type(error)(f"{str(error).removesuffix('-o')}--{option}") from None
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise UsageError("-o, --plot and --save each need a file of their own")
    if arguments.plot:
        from replay.wcet._drawing import is_png

        is_png(arguments.plot)


def parse_rest(arguments: argparse.Namespace) -> None:
    arguments.files, arguments.command = _files_and_command(arguments)


def run(arguments: argparse.Namespace) -> int:
    from replay.cli._wcet_sources import gather

    files, command = arguments.files, arguments.command
    _check(arguments, files)
    series, failure = gather(arguments, files, command)
    analyses = _analyse(arguments, series, failure is None)
    if failure:
        say(
            "the result covers only the samples up to there"
            if command
            else "the result covers only what could be replayed"
        )
        raise failure
    return 0 if all(each.trustworthy for each in analyses) else 1
