"""Make a pinball smaller, to keep it or to send it.

It drops the pages of mapped files that the run never touched, and compresses
harder. The result is replayed as a check, and only then replaces anything.

examples:
  pinball pack run.pinball
  pinball pack run.pinball -o small.pinball
"""

import argparse

from replay._text import byte_size, printable
from replay.cli._console import Progress, check_output, report, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the pinball")
    add("-o", "--output", metavar="OUT", help="the pinball to write (default: replace FILE)")
    add("--keep-code", action="store_true", help="keep the code that never ran, too")
    add("--json", action="store_true", help="report as JSON")


class _Stages:
    """A bar for each in turn."""

    def __init__(self) -> None:
        self._name, self.bar = "", Progress("", "")

    def __call__(self, name: str, done: int, total: int) -> None:
        if name != self._name:
            self.bar.hide()
            unit = "B" if name in ("reading", "compressing") else " instructions"
            self._name, self.bar = name, Progress(name, unit)
        self.bar.update(done, total)


def run(arguments: argparse.Namespace) -> int:
    from replay._pack import pack

    source = arguments.file
    target = source if arguments.output is None else arguments.output
    check_output(None, source, target)
    stages = _Stages()
    try:
        packed = pack(source, target, keeps_code=arguments.keep_code, progress=stages)
    finally:
        stages.bar.hide()
    if packed.obstacle:
        say(f"warning: every page is kept, for it did not replay without them\n{packed.obstacle}")
    if not packed.is_complete:
        say(f"warning: {source} is incomplete, and stays so")
    if packed.size < packed.old_size:
        pages = f", without {byte_size(packed.dropped)} of untouched pages" * bool(packed.dropped)
        line = f"Packed {target}: from {byte_size(packed.old_size)} to {byte_size(packed.size)}"
        line += f"{pages}."
    else:
        line = f"{target} has {byte_size(packed.size)}; packing does not make it smaller."
    data = {
        "path": target,
        "bytes": packed.size,
        "original_bytes": packed.old_size,
        "dropped_bytes": packed.dropped,
        "complete": packed.is_complete,
    }
    report(argparse.Namespace(json=arguments.json, output=None), data, [printable(line)])
    return 0
