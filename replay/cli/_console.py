"""What the commands share: messages, reports, progress and argument types."""

import argparse
import contextlib
import errno
import os
import re
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any, Self, TextIO

from pinballs import PinballError
from replay._errors import UsageError
from replay._text import printable

_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


def say(message: str) -> None:
    """The tool's own words. Lines after the first are indented."""
    lines = "\n  ".join(map(printable, message.split("\n")))
    if sys.stderr:
        with contextlib.suppress(OSError):  # the program may have filled or closed it
            sys.stderr.write(f"pinball: {lines}\n")
            sys.stderr.flush()


@contextlib.contextmanager
def saying_warnings(kind: type[Warning] = Warning) -> Iterator[None]:
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, kind):
            say(f"warning: {message}")
        else:
            show_other(message, category, *place)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def count(word: str) -> int:
    """A whole number, written as 1000, 1_000, 1k or 1e3."""
    from fractions import Fraction

    digits, factor = (word[:-1], _SUFFIXES[word[-1]]) if word[-1:] in _SUFFIXES else (word, 1)
    with contextlib.suppress(ValueError):
        if 0 <= float(digits) < 2**64:
            value = Fraction(digits.replace("_", "")) * factor
            if value.denominator == 1:
                return int(value)
    raise argparse.ArgumentTypeError(f"{word!r} is not a count such as 1000, 10M or 1e9")


def size_in_bytes(word: str) -> int:
    """Written as 1000, 500M, 500MB or 1.5GiB."""
    match = re.fullmatch(r"([\d._e]+) ?(?:([kmgt])(i?))?b?", word.lower())
    with contextlib.suppress(ValueError, OverflowError):
        if match:
            unit: int = (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
            return round(float(match[1]) * unit)
    raise argparse.ArgumentTypeError(f"{word!r} is not a size such as 500M or 4GiB")


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report as JSON")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the report to FILE")


def _obstacle_to_writing(path: str) -> int | None:
    """An errno. To open the file would empty it, or wait for the reader of a pipe."""
    if os.path.isdir(path):
        return errno.EISDIR
    place = path if os.path.exists(path) or not path else os.path.dirname(path) or "."
    if not os.path.exists(place):
        return errno.ENOENT
    return None if os.access(place, os.W_OK) else errno.EACCES


def check_output(output: str | None, *inputs: str | None, is_folder: bool = False) -> None:
    """Call it before the work, which can be long. None stands for standard output."""
    for path in filter(None, inputs):
        with contextlib.suppress(OSError):
            if os.path.isfile(path) and os.path.samestat(os.stat(output or 1), os.stat(path)):
                raise UsageError(f"the output would overwrite {path}\nchoose another name with -o")
    if output is not None and not is_folder and (number := _obstacle_to_writing(output)):
        raise PinballError(
            f"cannot write {output}: {os.strerror(number)}\nchoose another place with -o"
        )


def report(
    arguments: argparse.Namespace, data: object, lines: list[str], file: TextIO | None = None
) -> None:
    """Writes `data` as JSON, or else `lines`, to wherever the options say."""
    if arguments.json:
        import json

        lines = [json.dumps(data, indent=2)]
    content = "".join(f"{line}\n" for line in lines)
    try:
        if arguments.output is None:
            print(content, end="", file=file or sys.stdout, flush=True)
            return
        with open(arguments.output, "w", encoding="utf-8") as output:
            output.write(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        where = arguments.output or "the report"
        raise PinballError(f"cannot write {where}: {error.strerror}") from None


class Progress:
    """A bar that appears on a terminal once the work has been silent for a while."""

    _PATIENCE = 1.5

    def __init__(self, label: str, unit: str) -> None:
        self.is_wanted = bool(sys.stderr) and sys.stderr.isatty()
        self._label, self._unit = label, unit
        self._bar: Any = None
        self._silent_since = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def hide(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._silent_since = None, time.monotonic()

    def update(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self.is_wanted and time.monotonic() - self._silent_since > self._PATIENCE:
            from tqdm import tqdm

            # Its monitor is a thread, which would take the signals that a command holds back.
            tqdm.monitor_interval = 0
            self._bar = tqdm(
                desc=f"pinball: {self._label}",
                initial=done,
                total=total,
                unit=self._unit,
                unit_scale=True,
                leave=False,
                miniters=1,
            )
