"""Pick the few weighted regions that stand for a whole run.

It cuts the run into intervals, groups those that run the same code, and picks
one of each group. FILE is a pinball, or the basic-block vectors (.bb, .bb.gz)
of Valgrind, Pin or gem5.

examples:
  pinball simpoint run.pinball -o out
  pinball simpoint run.pinball --interval 100M --warmup 50M --regions --validate -o out
  pinball simpoint run.pinball --warmup 50M --champsim -o out
  pinball simpoint simpoint.bb.gz --max-k 10 -o out
"""

import argparse
import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from replay._errors import UsageError
from replay._text import counted
from replay.cli._console import Progress, check_output, count, report, say
from replay.cli._scope import add_debug_option
from replay.cli._simpoint_replay import add_replay_options, check

if TYPE_CHECKING:
    from replay._simpoint._folder import Folder
    from replay._simpoint._phases import Point
    from replay._simpoint._source import Source
    from replay._simpoint._summary import Choice

_MOST_DIMENSIONS = 1000  # more would make the distances inexact


def _positive(word: str) -> int:
    if number := count(word):
        return number
    raise argparse.ArgumentTypeError("it must be at least 1")


def _share(word: str) -> float:
    with contextlib.suppress(ValueError):
        share = float(word[:-1]) / 100 if word.endswith("%") else float(word)
        if 0 <= share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"{word!r} is not a share such as 0.9 or 90%")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def number(add: Callable[..., object], flag: str, default: int | None, text: str) -> None:
        add(flag, type=_positive, default=default, metavar="N", help=text)

    add = parser.add_argument
    add("file", metavar="FILE", help="a pinball or a vector file")
    add("-o", "--output", required=True, metavar="DIR", help="the folder for the results")
    add("--json", action="store_true", help="report as JSON")
    number(add, "--interval", None, "instructions in each (default: 1M to 100M, to suit the run)")
    add("--warmup", type=count, metavar="N", help="instructions before each region (default: 0)")
    add("--regions", action="store_true", help="cut a pinball for each point")
    add("--champsim", action="store_true", help="and write a ChampSim trace of each")
    add("--process", type=int, metavar="PID", help="default: the one that ran the most")
    add_debug_option(parser)

    group = parser.add_argument_group("clustering")
    add_size, add = group.add_mutually_exclusive_group().add_argument, group.add_argument
    number(add_size, "--max-k", 30, "search among up to N clusters (default: 30)")
    number(add_size, "-k", None, "make N clusters, with no search")
    add(
        "--bic-threshold",
        type=_share,
        default=0.9,
        metavar="X",
        help="take the least k whose score is X of the way to the best (default: 0.9)",
    )
    add(
        "--coverage",
        type=_share,
        default=1.0,
        metavar="X",
        help="keep only the heaviest points, which have X of the weight (default: 1)",
    )
    add("--variable-length", action="store_true", help="weigh each vector of a file by its sum")
    number(add, "--dim", 15, "project to N dimensions (default: 15)")
    number(add, "--seeds", 5, "starts of k-means for each k (default: 5)")
    add("--seed", type=count, default=0, metavar="N", help="of all that is random (default: 0)")
    add_replay_options(parser)


def _write_files(folder: "Folder", source: "Source", choice: "Choice") -> None:
    from replay._simpoint import _formats
    from replay._simpoint._picture import picture

    phases, points = choice.phases, choice.points
    folder.write("regions.simpts", _formats.simpoints(points))
    folder.write("regions.weights", _formats.weights(points))
    folder.write("regions.labels", _formats.labels(phases))
    if source.profile and source.profile.is_looped:
        from replay._simpoint._loops_csv import csv_text

        folder.write("regions.csv", [csv_text(source.profile, points, choice.warmup)])
    else:
        thread = "global" if source.process and len(source.process["threads"]) > 1 else "0"
        folder.write("regions.csv", _formats.pinpoints(points, source.bounds, thread))
    folder.write("phases.svg", picture(source.title, phases.labels, source.bounds, points))


def _cut(
    arguments: argparse.Namespace, folder: "Folder", pid: int, share: float, choice: "Choice"
) -> None:
    from replay._regions import Window, cut

    windows = [
        Window(folder.region_file(point.cluster, "pinball"), *span, point.weight, point.cluster)
        for point, span in zip(choice.points, choice.spans, strict=True)
    ]
    # A region's own weight is of the run that it first came from.
    scaled = [window._replace(weight=window.weight * share) for window in windows]
    with Progress("cutting the regions", " instructions") as progress:
        cut(arguments.file, pid, scaled, progress=progress.update if progress.is_wanted else None)
    choice.pinballs = [str(window.path) for window in windows]
    if arguments.champsim:
        from replay._simpoint._champsim import table_of, write_traces
        from replay._simpoint._folder import TRACES

        paths = (folder.region_file(point.cluster, "champsim.xz") for point in choice.points)
        with Progress("tracing the regions", " instructions") as progress:
            choice.traces = write_traces(dict(zip(paths, windows, strict=True)), progress.update)
        folder.write(TRACES, [table_of(choice.traces)])


def run(arguments: argparse.Namespace) -> int:
    from replay._simpoint._folder import Folder
    from replay._simpoint._phases import Clusterer, heaviest
    from replay._simpoint._summary import Choice, summary_data, summary_lines
    from replay.cli._simpoint_source import read_source

    if arguments.dim > _MOST_DIMENSIONS:
        raise UsageError(f"--dim can be at most {_MOST_DIMENSIONS:,}\n15 is enough for most runs")
    check_output(arguments.output, arguments.file, is_folder=True)
    folder = Folder(arguments.output, arguments.file)
    source = read_source(arguments, folder)
    if removed := folder.remove_stale():
        say(f"removed {counted(removed, 'region file')} of an earlier run from {arguments.output}")
    clusterer = Clusterer(
        source.rows, by_length=source.by_length, seed=arguments.seed, seeds=arguments.seeds
    )

    def choose(k: int) -> list["Point"]:
        return heaviest(clusterer.phases(k).points, arguments.coverage)

    k = arguments.k or clusterer.search(arguments.max_k, arguments.bic_threshold)
    phases, warmup = clusterer.phases(k), arguments.warmup or 0
    if arguments.k and len(phases.points) < k:
        say(f"the intervals differ enough for only {counted(len(phases.points), 'cluster')}")
    points = heaviest(phases.points, arguments.coverage)
    verdict = source.profile and check(arguments, source.profile, points, choose)
    if verdict:
        points, warmup = list(verdict.points), verdict.warmup
        phases = clusterer.phases(verdict.k) if verdict.k else phases
    spans = [source.window(point.interval, warmup) for point in points]
    choice = Choice(phases, warmup, clusterer.scores, points, spans)
    _write_files(folder, source, choice)
    if source.process and (arguments.regions or arguments.champsim):
        _cut(arguments, folder, source.process["pid"], source.share, choice)

    data = summary_data(source, choice, verdict and verdict.data())
    lines = summary_lines(source, choice, folder, verdict.lines() if verdict else [])
    report(argparse.Namespace(json=arguments.json, output=None), data, lines)
    if source.profile and source.profile.error:
        say("the points stand only for the part of the run that could be replayed")
        raise source.profile.error
    return 1 if verdict and verdict.is_missed else 0
