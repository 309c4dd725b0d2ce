"""The parts of `simpoint` that replay: the vectors, and the check of the estimate."""

import argparse
import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pinballs import Info, ProcessInfo
from replay._errors import UsageError
from replay.cli._console import Progress
from replay.cli._model import add_model_option, processor_of

if TYPE_CHECKING:
    from replay._simpoint._phases import Point
    from replay._simpoint._profile import Emit, Profile
    from replay._simpoint._validation_search import Choose
    from replay._simpoint._validation_verdict import Verdict

_OPTIONS = "exclude", "loop_image", "validate", "target_error", "model"


def _target(word: str) -> float:
    with contextlib.suppress(ValueError):
        share = float(word[:-1]) / 100 if word.endswith("%") else float(word)
        if 0 < share < 1:
            return share
    raise argparse.ArgumentTypeError(f"{word!r} is not an error such as 2% or 0.02")


def add_replay_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("parallel programs").add_argument
    add(
        "--loops",
        action=argparse.BooleanOptionalAction,
        help="end slices at loop entries and leave spinning out, as LoopPoint does"
        " (default: if several threads work)",
    )
    for flag, text in (
        ("--exclude", "leave out this image or function too; * is a wildcard"),
        ("--loop-image", "end slices in this image (default: the executable)"),
    ):
        add(flag, action="append", default=[], metavar="NAME", help=text)
    add = parser.add_argument_group("the error").add_argument
    add("--validate", action="store_true", help="compare the estimate with the whole run")
    add(
        "--target-error",
        type=_target,
        metavar="X",
        help="add regions and warm-up until modelled CPI is within X, such as 2%%",
    )
    add_model_option(parser)


def replay_only_options(arguments: argparse.Namespace) -> list[str]:
    given = [name for name in ("loops", *_OPTIONS) if getattr(arguments, name)]
    return [f"--{name.replace('_', '-')}" for name in given]


def _check_options(arguments: argparse.Namespace) -> None:
    """Before the long work."""
    processor_of(arguments)
    if arguments.model and not (arguments.validate or arguments.target_error):
        raise UsageError("--model has no effect on the choice of regions\nadd --validate")
    if arguments.loops is False and (arguments.exclude or arguments.loop_image):
        raise UsageError("fixed intervals leave nothing out, and end anywhere\ndrop --no-loops")


def take_profile(
    arguments: argparse.Namespace, info: Info, process: ProcessInfo, interval: int, emit: "Emit"
) -> "Profile":
    from replay._simpoint._loops import is_parallel, loop_profile
    from replay._simpoint._profile import Run
    from replay._simpoint._profile_fixed import fixed_profile

    _check_options(arguments)
    is_asked = bool(arguments.loops or arguments.exclude or arguments.loop_image)
    start = info["region"]["warmup"] if info["region"] else 0
    with Progress("counting blocks", " instructions") as progress:
        update = progress.update if progress.is_wanted else None
        end = process["instructions"]
        run = Run(arguments.file, process["pid"], start, end, arguments.debug_dir, update)
        if is_asked or (arguments.loops is None and is_parallel(process)):
            profile = loop_profile(run, interval, emit, arguments.exclude, arguments.loop_image)
        else:
            profile = fixed_profile(run, interval, emit)
    if profile.is_looped and not is_asked:
        reason = (
            "Several threads work, so this follows LoopPoint; --no-loops gives fixed intervals."
        )
        profile.notes.insert(0, reason)
    if profile.is_looped and not profile.error and (work := profile.work.sum()) < interval:
        raise UsageError(
            f"without spinning and what is excluded, the run has {work:,} instructions,"
            f" which is less than one slice of {interval:,}\n"
            "give a smaller --interval, exclude less, or give --no-loops"
        )
    return profile


def check(
    arguments: argparse.Namespace, profile: "Profile", points: "Sequence[Point]", choose: "Choose"
) -> "Verdict | None":
    from replay._simpoint._validation import Validator
    from replay._simpoint._validation_search import Search
    from replay._simpoint._validation_verdict import Verdict

    target, is_fixed = arguments.target_error, arguments.warmup is not None
    if not (arguments.validate or target):
        return None
    with Progress("validating", " instructions") as progress:
        run = profile.run._replace(progress=progress.update if progress.is_wanted else None)
        profile = dataclasses.replace(profile, run=run)
        validator = Validator(profile, processor_of(arguments), keeps_all=bool(target))
        (first,) = validator.trials(points, [arguments.warmup or 0])
        if not target:
            return Verdict(validator, first, first)
        trial, k = Search(validator, choose, target, warmup=not is_fixed).run(first)
    return Verdict(validator, first, trial, k, target, is_fixed)
