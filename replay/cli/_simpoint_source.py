"""Gets the vectors for `pinball simpoint`, from a replay or a file, and writes vectors.bb."""

import argparse
import contextlib
import os

import numpy as np

from pinballs import PinballError, Reader
from pinballs._container import MAGIC
from replay._engine import Engine
from replay._errors import UsageError
from replay._simpoint._folder import VECTORS, Folder
from replay._simpoint._pairs import vector_line
from replay._simpoint._phases import is_level
from replay._simpoint._picture import brief
from replay._simpoint._profile import Numbers
from replay._simpoint._reading import BY_LENGTH, read_vectors
from replay._simpoint._rows import Rows
from replay._simpoint._source import Source, apparent_interval, bounds_of, suitable_interval
from replay._text import command_line, counted
from replay.cli._console import Progress, say
from replay.cli._scope import choose_process
from replay.cli._simpoint_replay import replay_only_options, take_profile


def _is_pinball(path: str) -> bool:
    if os.path.isfile(path):  # a look into a pipe would use its bytes up
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    return False


def _check_length(instructions: int, interval: int) -> None:
    if instructions < interval:
        fitting = 10 ** max(len(str(instructions)) - 3, 0)
        raise UsageError(
            f"the run is shorter than one interval: it has {counted(instructions, 'instruction')},"
            f" and an interval has {interval:,}\n"
            f"use --interval {brief(fitting)}, or simulate the whole run"
        )


def _from_pinball(arguments: argparse.Namespace, folder: Folder, rows: Rows) -> Source:
    if folder.holds_source:
        raise UsageError(f"the results would replace {arguments.file}\nchoose another -o")
    with Reader(arguments.file) as reader:
        info = reader.info()
    longest = max((each["instructions"] for each in info["processes"]), default=0)
    if not info["complete"] and longest < (arguments.interval or suitable_interval(longest)):
        with Engine(arguments.file, []) as engine:
            engine.run()  # only a replay can tell what is wrong with it
    process = choose_process(arguments, info, "profiling")
    length = process["instructions"] - (info["region"]["warmup"] if info["region"] else 0)
    interval = arguments.interval or suitable_interval(length)
    _check_length(length, interval)
    with folder.writing(VECTORS) as file:

        def emit(ids: Numbers, values: Numbers) -> None:
            file.write(vector_line(ids, values))
            rows.add(ids, values)

        profile = take_profile(arguments, info, process, interval, emit)
        if not rows.sums.any():
            raise profile.error or UsageError("all of the run is excluded\nexclude less of it")
        if profile.is_looped:
            file.write(BY_LENGTH)
    title, bounds = command_line(process["argv"]), profile.bounds
    share = length / max(info["region"]["whole"], length) if info["region"] else 1.0
    return Source(
        arguments.file, title, rows, profile.is_looped, interval, bounds, process, profile, share
    )


def _interval_of_file(arguments: argparse.Namespace, rows: Rows, by_length: bool) -> int | None:
    given: int | None = arguments.interval
    apparent = apparent_interval(rows.sums)
    if empty := len(rows) - np.count_nonzero(rows.sums):
        say(
            f"warning: {counted(int(empty), 'vector is', 'vectors are')} empty, first that of"
            f" interval {rows.sums.argmin()}; an empty one keeps its number, but has no weight"
        )
    if by_length:
        return None
    if not is_level(rows.sums):
        say(
            "warning: the sums of the vectors differ, but all have the same weight\n"
            "if their intervals differ in length, use --variable-length"
        )
    if given and apparent and len(rows) > 1 and abs(given - apparent) > given / 100:
        say(f"warning: the vectors add up to {apparent:,} each, but --interval is {given:,}")
    return given or apparent


def _from_vectors(arguments: argparse.Namespace, folder: Folder, rows: Rows) -> Source:
    path = arguments.file
    given = [f"--{name}" for name in ("regions", "champsim", "process") if getattr(arguments, name)]
    given += replay_only_options(arguments)
    if given and os.path.exists(path):
        raise UsageError(
            f"{given[0]} needs a pinball, and {path} is none\n"
            "leave it out, or capture the run with `pinball record`"
        )
    with Progress("reading", "B") as progress:
        if folder.holds_source:
            by_length = read_vectors(path, rows, progress=progress.update)
        else:
            with folder.writing(VECTORS) as file:
                by_length = read_vectors(path, rows, file.write, progress.update)
                file.write(BY_LENGTH * by_length)
    by_length |= arguments.variable_length
    interval = _interval_of_file(arguments, rows, by_length)
    bounds = bounds_of(rows.sums, interval)
    if bounds is None:
        raise PinballError(
            f"the intervals of {path} add up to more instructions than any run has\n"
            "give their true length with --interval"
        )
    return Source(path, path, rows, by_length, interval, bounds)


def read_source(arguments: argparse.Namespace, folder: Folder) -> Source:
    read = _from_pinball if _is_pinball(arguments.file) else _from_vectors
    return read(arguments, folder, Rows(arguments.dim, arguments.seed))
