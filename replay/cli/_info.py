"""Say what a pinball holds, without replaying it."""

import argparse
import contextlib
import time
from collections.abc import Iterator

from pinballs import Info, ProcessInfo, Reader, RegionInfo
from replay._text import byte_size, command_line, counted, printable, signal_name
from replay.cli._console import add_report_options, check_output, report

_LONGEST_COMMAND = 70


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--secrets",
        action="store_true",
        help="list what a recipient could read: variables, files, network peers and likely keys;"
        " the names of files and peers take a replay",
    )
    add_report_options(parser)


def _ending(process: ProcessInfo) -> str:
    if process["signal"]:
        return signal_name(process["signal"])
    return "running" if process["exit_status"] is None else f"exit {process['exit_status']}"


def _in_tree_order(processes: list[ProcessInfo]) -> Iterator[tuple[int, ProcessInfo]]:
    """With depths. An id can be used again, so a parent is the latest process that had it."""
    children: dict[int | None, list[int]] = {}
    latest: dict[int | None, int] = {}
    for index, process in enumerate(processes):
        children.setdefault(latest.get(process["parent"]), []).append(index)
        latest[process["pid"]] = index
    stack = [(0, index) for index in reversed(children.get(None, []))]
    while stack:
        depth, index = stack.pop()
        yield depth, processes[index]
        stack += [(depth + 1, child) for child in reversed(children.get(index, []))]


def _tree(info: Info) -> Iterator[str]:
    width = max(len("instructions"), len(f"{info['instructions']:,}"))
    yield f"{'pid':>8}  {'instructions':>{width}}  {'end':<9}  command"
    for depth, process in _in_tree_order(info["processes"]):
        shown = (word[:_LONGEST_COMMAND] for word in process["argv"][:_LONGEST_COMMAND])
        command, indent = command_line(shown), "  " * min(depth, 20)
        if len(command) > _LONGEST_COMMAND:
            command = command[: _LONGEST_COMMAND - 3] + "..."
        counts = f"{process['pid']:>8}  {process['instructions']:>{width},}"
        yield f"{counts}  {_ending(process):<9}  {indent}{command}"
        for thread in process["threads"] if len(process["threads"]) > 1 else ():
            count = f"{thread['instructions']:>{width},}"
            yield f"{'':>8}  {count}  {'':<9}  {indent}  thread {thread['tid']}"


def _origin(region: RegionInfo) -> str:
    warmup = f", after a warm-up of {region['warmup']:,}" if region["warmup"] else ""
    cluster = "" if region["cluster"] is None else f"; cluster {region['cluster']}"
    return (
        f"{counted(region['length'], 'instruction')} from position {region['start']:,}"
        f" of {region['origin']}{warmup}{cluster}; weight {region['weight']:g}"
    )


def _describe(info: Info, size: int) -> list[str]:
    threads = sum(len(process["threads"]) for process in info["processes"])
    when = "at an unknown time"
    with contextlib.suppress(OverflowError, OSError, ValueError):
        when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(info["time"]))
    reason = (info["failure"] or "the file is cut off or damaged").partition("\n")[0]
    facts = [
        ("command", command_line(info["argv"])),
        ("recorded", f"{when}, for {info['cpu']}"),
        ("file", f"{byte_size(size)}, format {info['format']}"),
        ("complete", "yes" if info["complete"] else f"no, it is incomplete: {reason}"),
        ("exit status", "none" if info["exit_status"] is None else str(info["exit_status"])),
        (
            "instructions",
            f"{info['instructions']:,} in {counted(len(info['processes']), 'process', 'processes')}"
            f" and {counted(threads, 'thread')}",
        ),
        *([("region", _origin(info["region"]))] if info["region"] else []),
        *([("sensors", ", ".join(info["sensors"]))] if info["sensors"] else []),
        *(("warning", warning.partition("\n")[0]) for warning in info["warnings"]),
    ]
    return [*(f"{name:<13} {printable(value)}" for name, value in facts), "", *_tree(info)]


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, arguments.file)
    with Reader(arguments.file) as reader:
        info = reader.info()
    if not arguments.secrets:
        report(arguments, info, _describe(info, reader.size))
        return 0
    from replay.cli._info_secrets import describe, with_secrets

    info, found = with_secrets(arguments.file, reader.size, info)
    report(arguments, {**info, "secrets": found}, [*_describe(info, reader.size), *describe(found)])
    return 0
