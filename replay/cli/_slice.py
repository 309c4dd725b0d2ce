"""Cut a region out of a pinball: a small pinball that replays by itself.

It holds one process, with only the memory that the region touches. Its
positions start at 0, with the warm-up if there is one.

examples:
  pinball slice run.pinball --start 1G --length 100M --warmup 10M -o part.pinball
  pinball slice run.pinball --function solve --call 3 -o solve.pinball
  pinball slice crash.pinball --last 1M -o report.pinball
"""

import argparse
import os
import shlex
from typing import TYPE_CHECKING

from pinballs import Info, ProcessInfo, Reader
from replay._errors import UsageError
from replay._text import byte_size, counted, printable, signal_name
from replay.cli._console import Progress, check_output, count, report, say
from replay.cli._scope import add_debug_option, check_start, choose_process

if TYPE_CHECKING:
    from replay._regions import Window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the pinball")
    add("-o", "--output", required=True, metavar="OUT", help="the region to write")
    group = parser.add_argument_group("the region")
    begin = group.add_mutually_exclusive_group().add_argument
    begin("--start", type=count, metavar="N", help="from position N (default: 0)")
    begin("--function", metavar="NAME", help="from the entry of a call to its return")
    begin("--last", type=count, metavar="N", help="the last N instructions, with the end")
    part = group.add_argument
    part("--length", type=count, metavar="M", help="M instructions (default: up to the end)")
    part("--call", type=count, metavar="N", help="the Nth call of the function (default: 1)")
    part("--warmup", type=count, default=0, metavar="N", help="N instructions before it too")
    part(
        "--process",
        type=int,
        metavar="PID",
        help="default: the one that ran the most instructions; with --last, one that crashed",
    )
    add("--weight", type=float, default=1.0, metavar="W", help="its weight in `pinball batch`")
    add("--keep-debug", action="store_true", help="keep an image's DWARF even if it is over 8 MB")
    add("--json", action="store_true", help="report as JSON")
    add_debug_option(parser)


def _check(arguments: argparse.Namespace) -> None:
    if all(getattr(arguments, each) is None for each in ("start", "length", "function", "last")):
        raise UsageError("no region is named\ngive --start and --length, --function, or --last")
    if arguments.call is not None and arguments.function is None:
        raise UsageError("--call needs a function\nname one with --function")
    if arguments.last is not None and arguments.length is not None:
        raise UsageError("--last gives the length already\nleave out --length")
    for name in (each for each in ("length", "last", "call") if getattr(arguments, each) == 0):
        raise UsageError(f"--{name} must be at least 1")
    check_output(arguments.output, arguments.file)


def _call(arguments: argparse.Namespace, process: ProcessInfo) -> tuple[int, int]:
    from replay._regions._calls import find_call

    name, number = arguments.function, arguments.call or 1
    with Progress(f"looking for {printable(name)}", " instructions") as progress:
        span = find_call(
            arguments.file,
            process["pid"],
            name,
            number,
            needs_end=arguments.length is None,
            debug_folders=arguments.debug_dir,
            progress=progress.update if progress.is_wanted else None,
        )
    if arguments.length is None and not span.has_returned:
        say(f"call {number:,} of {name} never returns, so the region ends where it is abandoned")
    return span.start, arguments.length or (span.end or process["instructions"]) - span.start


def _window(arguments: argparse.Namespace, process: ProcessInfo) -> "Window":
    from replay._regions import Window

    total = process["instructions"]
    if arguments.function is not None:
        start, length = _call(arguments, process)
    elif arguments.last is not None:
        start, length = max(total - arguments.last, 0), min(arguments.last, total)
        if length < arguments.last:
            say(f"the process ran only {counted(total, 'instruction')}; the region has them all")
    else:
        check_start(arguments.start, [process])
        start = arguments.start or 0
        length = arguments.length or total - start
    return Window(arguments.output, start, length, arguments.warmup, arguments.weight)


def _describe(window: "Window", info: Info, size: int) -> list[str]:
    path, process = os.fspath(window.path), info["processes"][0]
    warmup = window.start - window.first
    lines = [
        f"Wrote {path} ({byte_size(size)}): {counted(window.length, 'instruction')}"
        f" from position {window.start:,} of process {process['pid']}"
        + (f", after a warm-up of {warmup:,}." if warmup else ".")
    ]
    if process["signal"] or process["exit_status"]:
        ending = signal_name(process["signal"] or 0), f"exit status {process['exit_status']}"
        lines.append(f"It ends as the process did, with {ending[not process['signal']]}.")
        commands = "explain {}", "debug {} --at-failure"
    else:
        commands = "counters {}", "profile {}"
    lines.append("Next:")
    lines += (f"  pinball {each.format(shlex.quote(path))}" for each in ("replay {}", *commands))
    return list(map(printable, lines))


def run(arguments: argparse.Namespace) -> int:
    from replay._regions import cut

    _check(arguments)
    with Reader(arguments.file) as reader:
        info = reader.info()
    process = choose_process(arguments, info, "cutting", prefers_crash=arguments.last is not None)
    window = _window(arguments, process)
    with Progress("cutting", " instructions") as progress:
        (region,) = cut(
            arguments.file,
            process["pid"],
            [window],
            keeps_debug=arguments.keep_debug,
            progress=progress.update if progress.is_wanted else None,
        )
    if window.warmup > window.start:
        say(f"only {counted(window.start, 'instruction')} came before it to warm up with")
    if not info["complete"]:
        say(f"warning: {arguments.file} is incomplete, so its end is not that of the program")
    size = os.path.getsize(arguments.output)
    data = {"path": arguments.output, "bytes": size, **region}
    options = argparse.Namespace(json=arguments.json, output=None)
    report(options, data, _describe(window, region, size))
    return 0
