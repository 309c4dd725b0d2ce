"""Give the calls and the cost of each function and call path, from a replay.

Nothing is sampled, and the program needs no special build. Several pinballs,
such as those of the ranks of an MPI job, are merged.

A PATTERN is a function's name, with * and ? as wildcards, or image:NAME, or
group:NAME. The groups are user, mpi, openmp, openmp-runtime and io.

examples:
  pinball profile run.pinball
  pinball profile run.pinball --view tree --exclude image:libc
  pinball profile run.pinball -e PAPI_L1_DCM,PAPI_TOT_INS --function parse
  pinball profile run.*.pinball --by rank
  pinball profile run.pinball --format callgrind -o callgrind.out
"""

import argparse
import contextlib

from replay._errors import UsageError
from replay._text import suggestion
from replay.cli._console import add_report_options, check_output, count
from replay.cli._model import add_model_option
from replay.cli._scope import add_debug_option

_VIEWS = "flat", "tree", "groups", "imbalance"
_OF_TEXT = "json", "view", "function", "sort", "top"
_MEANINGLESS = {
    "text": (),
    "tau": (*_OF_TEXT, "by"),
    "callgrind": (*_OF_TEXT, "by", "rank", "io", "max_depth", "min_percent"),
    "pprof": (*_OF_TEXT, "io"),
    "folded": (*_OF_TEXT, "io"),
    "otf2": (*_OF_TEXT, "by", "rank", "io", "min_percent", "events"),
}
"""For each format, the options that it has no use for."""


def _views(words: str) -> list[str]:
    for word in (each for each in words.split(",") if each not in _VIEWS):
        raise argparse.ArgumentTypeError(f"there is no view {word!r}; {suggestion(word, _VIEWS)}")
    return words.split(",")


def _percent(word: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(word.removesuffix("%"))) <= 100:
            return value
    raise argparse.ArgumentTypeError(f"{word!r} is not a number from 0 to 100")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the pinballs")
    add = parser.add_argument
    add(
        "-e",
        "--events",
        action="append",
        metavar="A,B",
        help="what to count (default: PAPI_TOT_INS); `pinball counters --list` shows all",
    )
    add_model_option(parser)
    add("--format", choices=list(_MEANINGLESS), default="text", help="tau and otf2 write a folder")
    add_report_options(parser)
    add_debug_option(parser)

    add = parser.add_argument_group("what to show").add_argument
    add("--view", type=_views, action="extend", metavar="A,B", help=", ".join(_VIEWS))
    add("--function", metavar="PATTERN", help="its callers and callees")
    add("--by", choices=("process", "thread", "rank"), help="a profile for each")
    add("--sort", choices=("exclusive", "inclusive", "calls"), help="default: exclusive")
    add("--top", type=count, metavar="N", help="only N rows (text: 25); 0 for all")
    add("--max-depth", type=count, metavar="N", help="cut call paths N calls below the outermost")
    add("--min-percent", type=_percent, metavar="P", help="cut cheaper call paths (text: 1)")
    for name, verb in ("include", "show only"), ("exclude", "hide"):
        add(
            f"--{name}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"{verb} these functions; can be repeated",
        )
    add("--io", action="store_true", default=None, help="the sizes of reads and writes too")
    add("--no-messages", action="store_true", help="no sizes of MPI messages, which is faster")

    add = parser.add_argument_group("the part of the run").add_argument
    add("--process", type=int, metavar="PID", help="only this process")
    add("--thread", type=int, metavar="TID", help="only this thread")
    add("--rank", type=count, metavar="N", help="only this MPI rank")
    add("--start", type=count, metavar="N", help="from position N of each process")
    add("--length", type=count, metavar="M", help="for M instructions")


def _check(arguments: argparse.Namespace) -> None:
    for name in _MEANINGLESS[arguments.format]:
        if (value := getattr(arguments, name)) is not None and value is not False:
            raise UsageError(
                f"--{name.replace('_', '-')} does not apply to --format {arguments.format}\n"
                "leave one of them out"
            )
    is_folder = arguments.format in ("tau", "otf2")
    if is_folder and not arguments.output:
        raise UsageError(f"--format {arguments.format} writes a folder\nname it with -o")
    check_output(arguments.output, *arguments.files, is_folder=is_folder)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    from replay.cli._profile_job import JOBS

    JOBS[arguments.format](arguments).carry_out()
    return 0
