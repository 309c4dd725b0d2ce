"""The work of `pinball profile`: the replays, and then the writing of one format."""

import argparse
import contextlib
import dataclasses
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pinballs import Info, PinballError, Reader
from replay._engine import Engine
from replay._errors import UsageError
from replay._plugin import Plugin
from replay._profiling import _views
from replay._profiling._filter import Filter
from replay._profiling._groups import WAITING
from replay._profiling._mpi import Messages
from replay._profiling._parts import divide
from replay._profiling._paths import Paths
from replay._profiling._run import Grain, InputOutput, Profiler, Run, Thread
from replay._profiling._stacks import Forest, folded, pprof
from replay._profiling._text import lay_out
from replay.cli._console import Progress, say
from replay.cli._model import processor_of
from replay.cli._scope import tell_of_warmup
from replay.cli._trace_part import Part, choose_part
from replay.tracers._output import Output

_ROWS_OF_TEXT = 25
_LONGEST_STACK = 1000  # a format that spells out each path grows with the square of the depth


def _parts(arguments: argparse.Namespace) -> Iterator[tuple[str, Part]]:
    """Of several pinballs, those that have the process, the thread and the start."""
    infos: list[Info] = []
    for path in arguments.files:
        with Reader(path) as reader:
            infos.append(reader.info())
    tell_of_warmup(arguments, infos)
    errors = []
    for path, info in zip(arguments.files, infos, strict=True):
        limits = argparse.Namespace(**vars(arguments) | {"file": path, "image": None})
        limits.function = None
        try:
            yield path, choose_part(limits, info, one_thread=False)
        except UsageError as error:
            errors.append(error)
    if len(errors) == len(infos):
        raise errors[0]


class _Job:
    """Takes text as its format. The other formats override what differs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        words = ",".join(arguments.events or ()).split(",")
        events = [*filter(None, map(str.strip, words))] or ["PAPI_TOT_INS"]
        self._filter = Filter(arguments.include, arguments.exclude)
        self.run = Run(events, processor_of(arguments), self.grain(), self._filter)
        self.options = _views.Options(
            by=arguments.by, max_depth=arguments.max_depth, min_percent=arguments.min_percent or 0
        )

    def grain(self) -> Grain:
        if self.arguments.by == "thread":
            return "thread"
        return "process" if self.arguments.by or self.arguments.rank is not None else "run"

    def plugins(self, profiler: Profiler) -> list[Plugin]:
        arguments = self.arguments
        with_sizes = arguments.format in ("text", "tau") and not arguments.no_messages
        plugins = [profiler, Messages(profiler, with_sizes=with_sizes)]
        if arguments.io or "groups" in (arguments.view or ()):
            plugins.append(InputOutput(profiler))
        return plugins

    @contextlib.contextmanager
    def destination(self) -> Iterator[None]:
        """Finds out before the replay if the result could not be written."""
        with Output(self.arguments.output) as self.output:
            yield

    def write(self, threads: list[Thread]) -> None:
        arguments, is_json = self.arguments, self.arguments.json
        views = arguments.view or ([] if arguments.function else ["flat"])
        activities = filter(None, (thread.activity for thread in threads))
        is_parallel = any(each.calls[list(WAITING)].any() for each in activities)
        if not arguments.view and not arguments.function:
            views += ["groups"] * bool(is_parallel or arguments.io) + ["imbalance"] * is_parallel
        top, least = (None, 0) if is_json else (_ROWS_OF_TEXT, 1)
        options = dataclasses.replace(
            self.options,
            views=views,
            function=arguments.function,
            sort=arguments.sort or "exclusive",
            top=top if arguments.top is None else arguments.top or None,
            min_percent=least if arguments.min_percent is None else arguments.min_percent,
        )
        data = _views.describe(self.run, threads, options)
        if is_json:
            import json

            self.send([json.dumps(data, indent=2).encode(), b"\n"])
        else:
            self.send(f"{line}\n".encode() for line in lay_out(data, options))

    def send(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self.output.write(piece)
        self.output.finish()

    def _replay(self, path: str, part: Part) -> None:
        plugins = [*self.plugins(Profiler(self.run, path, part.scope)), *part.plugins()]
        with (
            Progress(f"profiling {path}", " instructions") as progress,
            Engine(
                path,
                plugins,
                process=part.scope.process,
                progress=progress.update if progress.is_wanted else None,
                debug_folders=self.arguments.debug_dir,
            ) as engine,
        ):
            engine.run()

    def _threads(self) -> list[Thread]:
        threads, rank = self.run.threads, self.arguments.rank
        ranks = sorted({each.rank for each in self.run.processes if each.rank is not None})
        if not ranks and (rank is not None or self.arguments.by == "rank"):
            raise UsageError(
                "no process called MPI_Init, so there are no ranks\nuse --by process or --process"
            )
        if rank not in (None, *ranks):
            raise UsageError(f"there is no rank {rank}\nthe ranks: {', '.join(map(str, ranks))}")
        return [each for each in threads if rank in (None, each.process.rank)]

    def _finish(self) -> None:
        self.write(self._threads())
        for pattern in self._filter.patterns:
            if not _views.matching(self.run, pattern):
                say(_views.no_match(self.run, pattern))
        if self.run.shown and self.run.has_merged_paths:
            say(
                "cheap call paths were merged to bound the memory, so it is only estimated which\n"
                "callers get the cost of the hidden functions in them; the totals are exact"
            )

    def carry_out(self) -> None:
        parts = list(_parts(self.arguments))
        with self.destination():
            try:
                for path, part in parts:
                    self._replay(path, part)
            except PinballError:
                if self.run.threads:
                    with contextlib.suppress(UsageError):
                        self._finish()
                        say("the profile covers only the part of the run that could be replayed")
                raise
            self._finish()


class _Stacks(_Job):
    def limit_depth(self, paths: Paths) -> None:
        if self.options.max_depth is None and paths.depth.max(initial=0) > _LONGEST_STACK:
            say(f"call paths are cut at a depth of {_LONGEST_STACK:,}; --max-depth changes that")
            self.options = dataclasses.replace(self.options, max_depth=_LONGEST_STACK)

    def forests(self, threads: list[Thread]) -> Iterator[Forest]:
        for part in divide(threads, self.options.by) if self.options.by else [None]:
            paths = self.run.profile(part.threads if part else threads).paths
            self.limit_depth(paths)
            yield part, self.options.pruned(paths)


class _Folded(_Stacks):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__(arguments)
        if len(self.run.events) > 1:
            raise UsageError("folded stacks hold one event\ngive only one, or use --format pprof")

    def write(self, threads: list[Thread]) -> None:
        self.send(folded(self.run, self.forests(threads)))


class _Pprof(_Stacks):
    @contextlib.contextmanager
    def destination(self) -> Iterator[None]:
        with super().destination():
            if self.output.is_terminal:
                raise UsageError("the format pprof is not for a terminal\nuse -o profile.pb.gz")
            yield

    def write(self, threads: list[Thread]) -> None:
        output_compresses = (self.arguments.output or "").endswith(".gz")
        self.send(pprof(self.run, self.forests(threads), compress=not output_compresses))


class _Callgrind(_Job):
    def __init__(self, arguments: argparse.Namespace) -> None:
        from replay._profiling._callgrind import InstructionCosts

        super().__init__(arguments)
        self._costs = InstructionCosts()

    def plugins(self, profiler: Profiler) -> list[Plugin]:
        from replay._profiling._callgrind import InstructionMeter

        return [profiler, InstructionMeter(profiler, self._costs)]

    def write(self, threads: list[Thread]) -> None:
        from replay._profiling._callgrind import callgrind

        self.send(callgrind(self.run, self.run.profile(threads), self._costs))


@contextlib.contextmanager
def _folder(path: str) -> Iterator[Path]:
    folder = Path(path)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        yield folder
    except OSError as error:
        reason = "it is not a folder" if folder.is_file() else error.strerror
        raise PinballError(f"cannot write {path}: {reason}\nchoose another place with -o") from None
    finally:
        with contextlib.suppress(OSError):
            if is_new:
                folder.rmdir()  # if it is still empty


class _Tau(_Stacks):
    def grain(self) -> Grain:
        return "thread"

    @contextlib.contextmanager
    def destination(self) -> Iterator[None]:
        with _folder(self.arguments.output) as self._folder:
            yield

    def write(self, threads: list[Thread]) -> None:
        from replay._profiling._tau import write_tau

        for thread in threads:
            self.limit_depth(self.run.profile([thread]).paths)
        write_tau(self.run, threads, self.options, self._folder)
        if {thread.process.rank is None for thread in threads} == {True, False}:
            say("the processes that are no MPI ranks are left out; --process chooses one of them")


class _Otf2(_Job):
    @contextlib.contextmanager
    def destination(self) -> Iterator[None]:
        try:
            from replay._profiling._otf2 import Archive
        except ImportError as error:
            raise PinballError(
                f"writing OTF2 needs the package otf2, which cannot be imported: {error}\n"
                "install it with `pip install 'pinball-replay[otf2]'`"
            ) from None
        with (
            _folder(self.arguments.output) as folder,
            contextlib.closing(Archive(self.run, folder)) as self._archive,
        ):
            yield

    def plugins(self, profiler: Profiler) -> list[Plugin]:
        from replay._profiling._otf2 import CallTrace

        trace = CallTrace(self._archive, profiler, self.arguments.max_depth)
        with_sizes = not self.arguments.no_messages
        messages = Messages(profiler, with_sizes=with_sizes, listener=trace.add_message)
        return [trace.clock, profiler, trace, messages]

    def write(self, threads: list[Thread]) -> None:
        """It was written as the replay ran."""


JOBS = {
    "text": _Job,
    "tau": _Tau,
    "callgrind": _Callgrind,
    "pprof": _Pprof,
    "folded": _Folded,
    "otf2": _Otf2,
}
