"""Gathers the samples that the options of `pinball wcet` ask for."""

import argparse
import dataclasses
import os
import shutil
import sys
from typing import NamedTuple

import numpy as np

from pinballs import PinballError, Reader
from replay._errors import UsageError
from replay._text import counted, printable
from replay.cli._console import Progress
from replay.wcet._results import Samples

_SOURCES = {
    "files": "a file of samples",
    "calls": "pinballs, with --function",
    "runs": "live runs",
    "kernels": "--cuda",
}
_USES = {
    **dict.fromkeys(("column", "decimal"), ("files",)),
    **dict.fromkeys(("kernel", "by_launch"), ("files", "kernels")),
    **dict.fromkeys(("function", "outermost", "model", "process", "thread"), ("calls",)),
    **dict.fromkeys(("start", "length"), ("calls",)),
    **dict.fromkeys(("runs", "ignore_failure"), ("runs", "kernels")),
    "event": ("calls", "runs"),
}


class Gathered(NamedTuple):
    series: list[Samples]
    failure: BaseException | None = None
    """What cut the samples short."""


def _skipped(series: list[Samples], skip: int) -> list[Samples]:
    kept = [dataclasses.replace(each, values=each.values[skip:]) for each in series]
    if not any(len(each.values) for each in kept):
        most = counted(max(len(each.values) for each in series), "sample")
        raise UsageError(f"--skip {skip:,} leaves none of the {most}")
    return [each for each in kept if len(each.values)]


def _joined(parts: list[Samples]) -> Samples:
    if len(units := {each.unit for each in parts}) > 1:
        names = " and ".join(sorted(unit or "none" for unit in units))
        raise UsageError(f"the files have different units: {names}\nanalyse them one by one")
    values = np.concatenate([each.values for each in parts])
    notes = list(dict.fromkeys(note for each in parts for note in each.notes))
    return dataclasses.replace(parts[0], values=values, notes=notes)


def _from_files(arguments: argparse.Namespace, files: list[str]) -> Gathered:
    from replay.wcet._files import read

    for path in (each for each in files[:1] if not os.path.exists(each) and shutil.which(each)):
        raise UsageError(f"there is no file {path}\nto run a program, put -n RUNS -- before it")
    options = {"decimal": arguments.decimal, "by_launch": arguments.by_launch}
    found = [_skipped(read(path, arguments.column, **options), arguments.skip) for path in files]
    if len(found) == 1:
        return Gathered(found[0])
    named: dict[str, list[Samples]] = {}
    for each in (each for series in found for each in series):
        # Kernels and commands go by their names, and plain columns all together.
        named.setdefault(each.name if each.kind else "", []).append(each)
    return Gathered([_joined(parts) for parts in named.values()])


def _from_pinballs(arguments: argparse.Namespace, files: list[str]) -> Gathered:
    from replay._plugin import Scope
    from replay._selection import processes_with
    from replay.cli._model import processor_of
    from replay.cli._scope import check_start, tell_of_warmup
    from replay.wcet._calls import Calls

    limits = {key: getattr(arguments, key) for key in ("function", "process", "thread", "length")}
    calls = Calls(
        Scope(start=arguments.start or 0, **limits),
        arguments.event or "instructions",
        processor_of(arguments),
        outermost=arguments.outermost,
        skip=arguments.skip,
        debug_folders=arguments.debug_dir,
    )
    infos = []
    for path in files:
        with Reader(path) as reader:
            infos.append(reader.info())
        check_start(arguments.start, processes_with(arguments.process, path, infos[-1]))
    tell_of_warmup(arguments, infos)
    failure = None
    for path in files:
        with Progress(f"replaying {printable(path)}", " instructions") as progress:
            try:
                calls.replay(path, progress.update if progress.is_wanted else None)
            except UsageError:
                raise
            except PinballError as error:
                failure = failure or error
    if failure and not calls.has_samples:
        raise failure
    return Gathered([calls.samples()], failure)


def _from_command(arguments: argparse.Namespace, words: list[str]) -> Gathered:
    if sys.platform != "linux":
        raise PinballError("timing a command needs Linux\ngive wcet a file of samples instead")
    from replay.cli._record import original_environment
    from replay.wcet._cupti import Kernels
    from replay.wcet._runs import Runs

    env, ignore_failure = original_environment(), arguments.ignore_failure
    if arguments.runs == 0 or (arguments.runs is None and not arguments.cuda):
        raise UsageError("say how often to run the program, as in -n 1000")
    command = (
        Kernels(words, env, ignore_failure, arguments.by_launch)
        if arguments.cuda
        else Runs(words, arguments.event or "time", env, ignore_failure)
    )
    warmup = 0 if arguments.cuda else arguments.skip
    total, done, failure = (arguments.runs or 1) + warmup, 0, None
    with Progress("running", " runs") as progress:
        try:
            while done < total:
                command.run()
                progress.update(done := done + 1, total)
        except (KeyboardInterrupt, PinballError) as error:
            if done <= warmup:
                raise
            failure = error
    return Gathered(_skipped(command.samples(), arguments.skip), failure)


def _source(arguments: argparse.Namespace, files: list[str], command: list[str]) -> str:
    if files and (command or arguments.runs is not None or arguments.cuda):
        raise UsageError("name files, or put -- before a program, as in: wcet -n 1000 -- ./task")
    if not files and not command:
        raise UsageError("there are no samples\nname a file, or a program after -n RUNS --")
    if command:
        return "kernels" if arguments.cuda else "runs"
    return "files" if arguments.function is None else "calls"


def gather(arguments: argparse.Namespace, files: list[str], command: list[str]) -> Gathered:
    source = _source(arguments, files, command)
    for option, uses in _USES.items():
        given = getattr(arguments, option)
        if source not in uses and given is not None and given is not False and given != []:
            where = " or ".join(_SOURCES[each] for each in uses)
            raise UsageError(f"--{option.replace('_', '-')} is for {where}")
    if source == "calls":
        return _from_pinballs(arguments, files)
    series, failure = (
        _from_command(arguments, command) if command else _from_files(arguments, files)
    )
    if arguments.kernel is not None:
        from replay.wcet._kernels import select_kernels

        series = select_kernels(series, arguments.kernel)
    return Gathered(series, failure)
