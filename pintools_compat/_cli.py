"""Build a Pin tool, and run it on a pinball.

The tool's source needs no change, and no Pin kit is needed. A tool in Python
starts with `from pintools_compat.pin import *`, and needs no build.

examples:
  pinball pintool build inscount.cpp -o inscount.so
  pinball pintool run run.pinball -t inscount.so -- -o counts.txt
  pinball pintool run run.pinball -t tool.py --start 1G --length 10M
  g++ $(pinball pintool --cflags) -O2 -shared tool.cpp -o tool.so
"""

import argparse
import os
import shlex
from typing import Any

from pinballs import PinballError, Reader
from pintools_compat import _building
from replay import _backend, _programs
from replay._errors import UsageError
from replay.cli._console import Progress, check_output, count
from replay.cli._scope import add_debug_option, check_start, choose_process


class _PrintFlags(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(shlex.join(_building.FLAGS))
        parser.exit()


class _Parser(argparse.ArgumentParser):
    """Keeps the words after `--` as they are, in `passed_on`."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = list(args)
        end = words.index("--") if "--" in words else len(words)
        arguments, unknown = super().parse_known_args(words[:end], namespace)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}\n{self.epilog}")
        arguments.passed_on = words[end + 1 :]
        return arguments, unknown


def _add_flags_option(parser: argparse.ArgumentParser) -> None:
    help = "print the compiler's flags for a build of your own, and exit"
    parser.add_argument("--cflags", action=_PrintFlags, nargs=0, help=help)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_flags_option(parser)
    actions = parser.add_subparsers(metavar="ACTION", required=True, parser_class=_Parser)

    build = actions.add_parser(
        "build",
        help="compile a tool with $CXX, or else c++",
        usage="%(prog)s SOURCE... [-o TOOL.so] [-- COMPILER_FLAGS...]",
        epilog="The words after -- go to the compiler, such as -lz or -std=c++20.",
        allow_abbrev=False,
    )
    build.set_defaults(action=_build)
    build.add_argument("sources", nargs="+", metavar="SOURCE", help="C++ files, or objects")
    build.add_argument(
        "-o", "--output", metavar="TOOL.so", help="the result (default: after the first source)"
    )
    _add_flags_option(build)

    run = actions.add_parser(
        "run",
        help="replay a pinball under a tool",
        usage="%(prog)s FILE -t TOOL [options] [-- KNOBS...]",
        epilog="The words after -- go to the tool; -- -help lists its knobs.",
        allow_abbrev=False,
    )
    run.set_defaults(action=_run)
    add = run.add_argument
    add("file", metavar="FILE", help="the pinball, of a whole run or a region")
    add("-t", "--tool", required=True, metavar="TOOL", help="TOOL.so or TOOL.py")
    add("--process", type=int, metavar="PID", help="default: the one that ran the most")
    add("--start", type=count, metavar="N", help="from position N")
    add("--length", type=count, metavar="M", help="for M instructions")
    add("--engine", choices=_backend.ENGINES, help="only the native one runs tools")
    add_debug_option(run)


def _build(arguments: argparse.Namespace) -> int:
    stem = os.path.splitext(os.path.basename(arguments.sources[0]))[0]
    output = arguments.output or f"{stem}.so"
    for source in arguments.sources:
        if source.endswith(".py"):
            raise UsageError(f"{source} needs no build\ngive it to `pinball pintool run` with -t")
        if not os.path.isfile(source):
            raise UsageError(f"there is no file {source}")
    check_output(output, *arguments.sources)
    _building.build(arguments.sources, output, arguments.passed_on)
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from pintools_compat import _running
    from replay._diagnosis import USE_NATIVE

    if _backend.wanted(arguments.engine) == "emulator":
        raise PinballError(f"the emulator cannot run Pin tools\n{USE_NATIVE}")
    tool = arguments.tool
    if not os.path.isfile(tool):
        raise UsageError(f"there is no tool {tool}\nmake one with `pinball pintool build`")
    if tool.endswith((".cpp", ".cc", ".cxx", ".C")):
        raise UsageError(f"{tool} is a source file\nbuild it with `pinball pintool build {tool}`")
    if "--" in arguments.passed_on[:-1]:
        raise UsageError("a program follows the knobs, but the pinball holds it\nleave it out")
    with Reader(arguments.file) as reader:
        process = choose_process(arguments, reader.info(), "analysing")
    check_start(arguments.start, [process])
    with Progress("running the tool", " instructions") as progress:
        return _running.run(
            arguments.file,
            tool,
            arguments.passed_on,
            pid=process["pid"],
            start=arguments.start or 0,
            length=arguments.length,
            debug_folders=arguments.debug_dir,
            progress=progress.update if progress.is_wanted else None,
        )


def run(arguments: argparse.Namespace) -> int:
    if system := _programs.other_system():
        raise PinballError(f"Pin tools need Linux on x86-64, and this is {system}")
    status: int = arguments.action(arguments)
    return status
