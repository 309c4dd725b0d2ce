"""Run plugins over many pinballs, and merge their reports by weight.

A number becomes the weighted mean; whole pinballs weigh the same. The regions
of one run also give an estimate for all of it. A pinball that fails does so
alone, and makes the exit status 125. A rerun skips the work that is finished.

examples:
  pinball batch --plugin counters:events=CPI,L1_MPKI regions/
  pinball batch --plugin mine.py:limit=10 -j 8 --json -o all.json *.pinball
  pinball batch --plugin mine.py --scheduler tcp://head:8786 regions/
"""

import argparse
from typing import TYPE_CHECKING

from replay._errors import OWN_FAILURE
from replay._text import counted
from replay.cli._console import Progress, add_report_options, check_output, count, report, say
from replay.cli._scope import add_debug_option

if TYPE_CHECKING:
    from replay._batch._members import Member


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a pinball, or a folder of them")
    add(
        "--plugin",
        action="append",
        required=True,
        metavar="PLUGIN",
        help="NAME (see `pinball plugins`) or FILE.py, then any :key=value,...; can be repeated",
    )
    add("-j", "--jobs", type=count, metavar="N", help="run N at once (default: one for each core)")
    add("--scheduler", metavar="URL", help="run on this Dask cluster; or a scheduler's FILE.json")
    add("--cache", metavar="DIR", help="keep results here (default: ~/.cache/pinball/batch)")
    add("--redo", action="store_true", help="run the pinballs that are finished too")
    add("--with-warmup", action="store_true", help="show every plugin the warm-up of a region")
    add(
        "--key",
        action="append",
        default=[],
        metavar="NAME",
        help="this column or key identifies, and must not be averaged; can be repeated",
    )
    add_debug_option(parser)
    add_report_options(parser)


class _Commentary:
    """Tells of each failure and warning as it comes, and of a repeated one briefly."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.finished = 0
        self._progress, self._total, self._done = progress, total, 0
        self._firsts: dict[str, str] = {}

    def _say(self, message: str) -> None:
        self._progress.hide()
        say(message)

    def __call__(self, member: "Member") -> None:
        path, error = member["path"], member["error"]
        for warning in (each for each in member["warnings"] if each not in self._firsts):
            self._firsts[warning] = path
            self._say(f"warning: {path}: {warning}")
        if error:
            # The last line of a plugin's failure has its position, which differs.
            first = self._firsts.setdefault(error.rpartition("\nraised in")[0] or error, path)
            self._say(f"{path} failed: {error}" if first == path else f"{path} failed like {first}")
        self._done += 1
        self.finished += not error
        self._progress.update(self._done, self._total)


def run(arguments: argparse.Namespace) -> int:
    from replay._batch import Batch, Settings
    from replay._batch._text import describe
    from replay.cli._loader import running_plugins

    settings = Settings(
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        cache=arguments.cache,
        redo=arguments.redo,
        with_warmup=arguments.with_warmup,
        keys=arguments.key,
        debug_folders=arguments.debug_dir,
    )
    with running_plugins():
        batch = Batch(arguments.files, arguments.plugin, settings, say)
    check_output(arguments.output, *(each["path"] for each in batch.members))
    with Progress("replaying", " pinballs") as progress:
        commentary = _Commentary(progress, len(batch.members))
        try:
            summary = batch.run(commentary)
        except KeyboardInterrupt:
            progress.hide()
            total = counted(len(batch.members), "pinball")
            say(f"interrupted after {commentary.finished:,} of {total}; a rerun skips those")
            raise
    report(arguments, summary, [] if arguments.json else list(describe(summary)))
    for error in summary["errors"]:
        say(error)
    has_failed = summary["errors"] or any(each["error"] for each in batch.members)
    return OWN_FAILURE if has_failed else 0
