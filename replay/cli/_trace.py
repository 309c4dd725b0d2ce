"""Write a trace of the system calls, calls, blocks, instructions or memory accesses in a pinball.

The suffix of -o chooses the format, and a further .gz, .xz, .bz2 or .zst
compresses it. The program's own output is not shown.

examples:
  pinball trace run.pinball -e openat,execve
  pinball trace run.pinball --what calls --function main --max-depth 2
  pinball trace run.pinball --what instructions --start 1M --length 50 --lines
  pinball trace run.pinball --what calls -o calls.pftrace
  pinball trace run.pinball --start 1G --length 100M -o run.champsim.xz
"""

import argparse
import os
from typing import NamedTuple

from pinballs import PinballError, Reader
from replay._engine import Engine
from replay._errors import UsageError
from replay._plugin import Plugin
from replay._selection import ends_early
from replay._text import suggestion
from replay.cli._console import Progress, check_output, count, say
from replay.cli._scope import add_debug_option, add_scope_options
from replay.cli._trace_part import Part, choose_part, program_name
from replay.tracers._output import COMPRESSORS, Output
from replay.tracers._tracer import Options, Tracer

_NOUNS = {
    "syscalls": "system calls to show",
    "calls": "calls",
    "blocks": "blocks",
    "instructions": "instructions",
    "memory": "accesses to memory",
}
_KINDS = tuple(_NOUNS)


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    kinds: tuple[str, ...] = _KINDS
    """The first is the default."""
    is_binary: bool = True


_FORMATS = {
    "text": _Format((".txt",), is_binary=False),
    "jsonl": _Format((".jsonl", ".ndjson", ".json"), is_binary=False),
    "parquet": _Format((".parquet",)),
    "perfetto": _Format((".pftrace", ".perfetto-trace", ".perfetto"), ("syscalls", "calls")),
    "champsim": _Format((".champsim", ".champsimtrace"), ("instructions",)),
}

# The options that only some traces have a use for: attribute, kinds and formats.
_SPECIAL = {
    "-e": ("syscalls", ("syscalls",), tuple(_FORMATS)),
    "-s": ("string_limit", ("syscalls",), tuple(_FORMATS)),
    "--max-depth": ("max_depth", ("calls",), tuple(_FORMATS)),
    "--lines": ("lines", _KINDS[1:], ("text", "jsonl", "parquet")),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument("--what", choices=_KINDS, help="what to trace (default: syscalls)")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=_FORMATS, help="default: by -o's suffix, or text")
    formats.add_argument(
        "--json", action="store_const", const="jsonl", dest="format", help="--format jsonl"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write the trace to FILE")

    parser.add_argument("--process", type=int, metavar="PID", help="only this process")
    add_scope_options(parser, "the part of the run", "only its code; for calls, all that it calls")

    detail = parser.add_argument_group("the detail").add_argument
    detail(
        "-e",
        "--syscalls",
        action="append",
        metavar="NAMES",
        help="only these system calls, with commas between; after a ! all but these",
    )
    detail(
        "-s",
        "--string-limit",
        type=count,
        metavar="N",
        help="show N bytes of the data of a system call (default: 32)",
    )
    detail("--max-depth", type=count, metavar="N", help="leave out calls that are deeper than N")
    detail("--lines", action="store_true", default=None, help="add source files and lines")
    add_debug_option(parser)


def _choose_format(arguments: argparse.Namespace) -> tuple[str, str]:
    """What to trace, and the format."""
    stem, suffix = os.path.splitext(arguments.output or "")
    if suffix in COMPRESSORS:
        suffix = os.path.splitext(stem)[1]
    guesses = (name for name, known in _FORMATS.items() if suffix in known.suffixes)
    name = arguments.format or next(guesses, "text")
    kinds = _FORMATS[name].kinds
    what = arguments.what or kinds[0]
    if what not in kinds:
        raise UsageError(
            f"the format {name} cannot hold --what {what}\n"
            f"use --what {' or '.join(kinds)}, or --format text, jsonl or parquet"
        )
    for option, (attribute, its_kinds, its_formats) in _SPECIAL.items():
        if getattr(arguments, attribute) is None:
            continue
        if what not in its_kinds or name not in its_formats:
            flag, values = ("--format", its_formats) if what in its_kinds else ("--what", its_kinds)
            raise UsageError(
                f"{option} does not apply to a {name} trace of {what}\n"
                f"leave it out, or use {flag} {' or '.join(values)}"
            )
    return what, name


def _choose_syscalls(lists: list[str] | None) -> tuple[frozenset[str] | None, frozenset[str]]:
    """Those to show, if not all, and those to hide."""
    shown: set[str] = set()
    hidden: set[str] = set()
    for words in lists or ():
        words = words.removeprefix("trace=")  # as strace has it
        names = words.removeprefix("!").split(",")
        (hidden if words.startswith("!") else shown).update(map(_known_syscall, names))
    return frozenset(shown) or None, frozenset(hidden)


def _known_syscall(name: str) -> str:
    from replay.tracers._strace.decode import ROWS

    if name in ROWS:
        return name
    advice = suggestion(name, ROWS, otherwise="give names, as in -e openat,read")
    raise UsageError(f"there is no system call {name!r}\n{advice}")


def _open(arguments: argparse.Namespace) -> Output:
    check_output(arguments.output, arguments.file)
    return Output(arguments.output)


class _Start(Plugin):
    has_happened = False

    def on_process_start(self, process: object) -> None:
        self.has_happened = True


def _replay(arguments: argparse.Namespace, part: Part, tracer: Tracer, output: Output) -> None:
    """Leaves a valid file whatever stops the replay, once that has started."""
    start = _Start()
    plugins = [start, *tracer.helpers(), tracer, *part.plugins()]
    try:
        with (
            Progress("tracing", " instructions") as progress,
            Engine(
                arguments.file,
                plugins,
                process=part.scope.process,
                # A bar would get in the way of a terminal's lines, or of a pager.
                progress=progress.update if progress.is_wanted and output.is_file else None,
                debug_folders=arguments.debug_dir,
            ) as engine,
        ):
            engine.run()
    except UsageError:
        raise  # a name has matched nothing, which is not worth an empty file
    except (PinballError, KeyboardInterrupt):
        if start.has_happened and not output.has_failed:
            tracer.close()
            output.finish()
        raise
    tracer.close()
    output.finish()


def run(arguments: argparse.Namespace) -> int:
    from replay.tracers._assembly import make_tracer

    what, format_name = _choose_format(arguments)
    shown, hidden = _choose_syscalls(arguments.syscalls)
    with Reader(arguments.file) as reader:
        info = reader.info()
    with _open(arguments) as output:
        if output.is_terminal and _FORMATS[format_name].is_binary:
            raise UsageError(
                f"the format {format_name} is not for a terminal\n"
                f"write it to a file, as with -o trace{_FORMATS[format_name].suffixes[0]}"
            )
        part = choose_part(arguments, info, one_thread=format_name == "champsim")
        options = Options(
            scope=part.scope,
            names={process["pid"]: program_name(process) for process in info["processes"]},
            has_threads=sum(len(process["threads"]) for process in info["processes"]) > 1,
            ends_early=ends_early(info),
            lines=bool(arguments.lines),
            max_depth=arguments.max_depth,
            string_limit=32 if arguments.string_limit is None else arguments.string_limit,
            syscalls=shown,
            hidden_syscalls=hidden,
        )
        tracer = make_tracer(what, format_name, options, output)
        _replay(arguments, part, tracer, output)
    if tracer.is_empty:
        say(f"the chosen part of the run has no {_NOUNS[what]}")
    elif remark := tracer.remark():
        say(remark)
    return 0
