"""Record a command under chaos again and again, and keep the first run that fails.

A run fails if it exits with a status other than 0, is killed by a signal,
deadlocks, or passes its time limit. Runs read /dev/null, and their output is
hidden. The exit status is 0 if a failure was caught, and 1 if none was.

examples:
  pinball hunt -o flaky.pinball -- ./test_queue
  pinball hunt -n 10k -j 1 --status SIGSEGV -- ./server --self-test
"""

import argparse
import collections
import contextlib
import os
import re
import shlex
import time

from replay._errors import UsageError
from replay._recording import CPUS
from replay._text import byte_size, counted, printable, signal_name
from replay.cli._console import Progress, count, report, say
from replay.cli._record import expand_name, original_environment
from replay.debug._hunt import Hunt, Result, TimeLimit, exit_at_signals
from replay.debug._hunt_catch import check_replay, folder_for, keep
from replay.debug._hunt_run import Command

_HANG = -1
_SHOWN_LINES, _SHOWN_COLUMNS = 15, 300
_SECONDS_BEFORE_ADVICE = 30


def _positive(word: str) -> int:
    if count(word) == 0:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return count(word)


def _seconds(word: str) -> float:
    with contextlib.suppress(ValueError):
        if float(word) > 0:
            return float(word)
    raise argparse.ArgumentTypeError(f"{word!r} is not a number of seconds above 0")


def _statuses(words: str) -> list[int]:
    known = {str(status): status for status in range(256)} | {"HANG": _HANG}
    known |= {signal_name(number): 128 + number for number in range(1, 32)}
    try:
        return [known[word.strip().upper()] for word in words.split(",")]
    except KeyError:
        raise argparse.ArgumentTypeError(
            f"{words!r} is not a list such as 1,2 or SIGSEGV,hang"
        ) from None


def _pattern(word: str) -> re.Pattern[str]:
    try:
        return re.compile(word)
    except (re.error, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"{word!r} is no regular expression: {error}") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [--] COMMAND [ARGUMENT ...]"
    parser.add_argument(
        "-o",
        "--output",
        dest="pinball",
        metavar="FILE",
        help="the pinball to write if a run fails (default: COMMAND.pinball), named as for record",
    )
    parser.add_argument(
        "-n",
        "--runs",
        type=_positive,
        default=1000,
        help="give up after this many runs (default: %(default)s)",
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=_positive,
        help="runs at a time (default: one for each processor); they share files and ports,"
        " so use 1 if two runs of the command would disturb each other",
    )
    limit = TimeLimit()
    parser.add_argument(
        "--timeout",
        type=_seconds,
        metavar="S",
        help=f"a run that takes longer is a hang (default: {limit.factor} times the slowest run"
        f" so far and at least {limit.least:g}; {limit.first:g} until one has ended; inf for none)",
    )
    parser.add_argument(
        "--status",
        type=_statuses,
        action="extend",
        metavar="LIST",
        help="only these endings are the failure: exit statuses, signals and hang,"
        " as in 3,SIGSEGV,hang",
    )
    parser.add_argument(
        "--match",
        type=_pattern,
        metavar="REGEX",
        help="the failure is a line of output that matches, whatever the exit status;"
        " with --status, both must hold",
    )
    parser.add_argument(
        "--seed",
        type=count,
        metavar="N",
        help="the seed of the first run; the others have N+1, N+2, ... (default: random)",
    )
    parser.add_argument("--cpu", choices=CPUS, default="x86-64-v3", help="as for record")
    parser.add_argument("--json", action="store_true", help="report as JSON")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(output=None)


class _Tally:
    """Judges the runs, and shows how far the hunt is."""

    def __init__(self, arguments: argparse.Namespace, limit: TimeLimit, progress: Progress) -> None:
        self._arguments, self._limit, self._progress = arguments, limit, progress
        self._start = time.monotonic()
        self._has_advised = limit.fixed is not None
        self.runs = self.passed = 0
        self.other_failures: collections.Counter[str] = collections.Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def is_wanted(self, result: Result) -> bool:
        statuses, pattern, ending = self._arguments.status, self._arguments.match, result.ending
        self.runs += 1
        if statuses:
            is_wanted = (_HANG if ending.is_hang else ending.status) in statuses
        else:
            is_wanted = bool(pattern or ending.status)
        if is_wanted and (not pattern or result.printed.has_matched):
            return True
        if ending.status:
            self.other_failures[str(ending)] += 1
        else:
            self.passed += 1
        return False

    def tick(self) -> None:
        if not self._has_advised and not self.runs and self.seconds > _SECONDS_BEFORE_ADVICE:
            self._has_advised = True
            self._progress.hide()
            say(
                f"no run has ended yet; one counts as a hang after {self._limit.seconds:g} s\n"
                "--timeout sets another limit"
            )
        self._progress.update(self.runs, self._arguments.runs)


def _comment_on(catch: Result, tally: _Tally, jobs: int) -> None:
    if lines := catch.printed.last_lines(_SHOWN_LINES):
        shown = (line.expandtabs()[:_SHOWN_COLUMNS] for line in lines)
        say("\n".join(["the output of the failing run ends with:", *shown]))
    for warning in catch.ending.warnings:
        say(f"warning: {warning}")
    if not tally.passed:
        say("no run passed before this one, so the failure may not be intermittent")
    if jobs > 1 and catch.ending.kind == "exit":
        say(f"{jobs} runs went on at a time; if they share files or ports, hunt again with -j 1")


def _describe(catch: Result | None, tally: _Tally, path: str) -> list[str]:
    effort = f"{counted(tally.runs, 'run')} ({tally.seconds:.1f} s)"
    others = [
        f"not counted: {counted(number, 'run')}, {'each of ' * (number > 1)}which {ending}"
        for ending, number in tally.other_failures.most_common()
    ]
    if catch is None:
        return [f"no failure caught in {effort}", *others]
    limit = f"the limit was {catch.limit}; --timeout sets it"
    size = byte_size(os.fstat(catch.pinball.fileno()).st_size)
    return [
        f"caught a failure in {effort}: the run with seed {catch.seed} {catch.ending}",
        *([limit] if catch.ending.kind == "timeout" else []),
        *others,
        f"{path} ({size}) replays it; next:",
        f"  pinball explain {shlex.quote(path)}",
        f"  pinball debug {shlex.quote(path)}",
    ]


def _data(catch: Result | None, tally: _Tally, path: str) -> dict[str, object]:
    return {
        "caught": catch is not None,
        "runs": tally.runs,
        "passed": tally.passed,
        "seconds": round(tally.seconds, 3),
        "pinball": catch and path,
        "seed": catch and catch.seed,
        "ending": catch and catch.ending.kind,
        "exit_status": catch and catch.ending.status,
        "output": catch and catch.printed.last_lines(_SHOWN_LINES),
    }


def run(arguments: argparse.Namespace) -> int:
    argv = arguments.command[arguments.command[:1] == ["--"] :]
    if not argv:
        raise UsageError("there is no command to hunt in\nfor example: pinball hunt -- ./my_test")
    default = f"{os.path.basename(argv[0]) or 'run'}.pinball"
    path = default if arguments.pinball is None else expand_name(arguments.pinball)
    command = Command(argv, original_environment(), arguments.cpu)
    limit = TimeLimit(arguments.timeout)
    progress = Progress("hunting", " runs")
    tally = _Tally(arguments, limit, progress)
    folder = folder_for(path)
    with Hunt(command, limit, folder=folder, pattern=arguments.match, tick=tally.tick) as hunt:
        exit_at_signals()
        jobs = min(arguments.jobs or len(os.sched_getaffinity(0)), arguments.runs)
        with progress:
            results = hunt.results(arguments.runs, jobs, arguments.seed)
            catch = next(filter(tally.is_wanted, results), None)
        hunt.cancel()
        if catch:
            _comment_on(catch, tally, jobs)
            with Progress("replaying", " instructions") as progress:
                check_replay(catch, progress.update)
            keep(catch, path)
        lines = [printable(line) for line in _describe(catch, tally, path)]
        report(arguments, _data(catch, tally, path), lines)
    return 0 if catch else 1
