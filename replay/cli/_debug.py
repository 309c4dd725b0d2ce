"""Open a pinball in gdb, which can then run backwards too.

Besides gdb's reverse-continue, reverse-step, reverse-next and reverse-finish
there are `when`, which shows the position, and `goto POSITION`. The program
and its libraries come from the pinball. pinball exits as gdb does.

examples:
  pinball debug run.pinball
  pinball debug run.pinball --at-failure -- -batch -ex backtrace
"""

import argparse
import re
import select
import shutil
import signal
import subprocess
from typing import TYPE_CHECKING

from pinballs import PinballError
from replay.cli._debugging import (
    accepted,
    add_debugging_options,
    opened_target,
    serve,
    write_output,
)
from replay.debug._gdb._workspace import Workspace

if TYPE_CHECKING:
    from replay.debug._gdb._target import Target

_INTERPRETER_OPTION = re.compile(r"--?(i|interpreter|ui)(=.*)?")
_PATIENCE = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_debugging_options(parser)
    parser.add_argument("--gdb", default="gdb", metavar="PATH", help="the gdb to run")
    # With "*", argparse would match no words as soon as it had FILE, and refuse those after --.
    rest = parser.add_argument(
        "gdb_arguments", nargs="+", default=[], metavar="GDB_ARGS", help="after --, go to gdb"
    )
    rest.required = False
    parser.usage = "pinball debug [options] FILE [-- GDB_ARGS...]"


def _find_gdb(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise PinballError(
            f"cannot find {name}\ninstall gdb with `apt install gdb`, `dnf install gdb` or"
            " `conda install -c conda-forge gdb`, or name one with --gdb PATH"
        )
    return path


def _has_python(gdb: str) -> bool:
    answer = subprocess.run([gdb, "--configuration"], stdin=subprocess.DEVNULL, capture_output=True)
    return b"--with-python" in answer.stdout


def _attend(
    gdb: subprocess.Popen[bytes], workspace: Workspace, target: "Target", is_driven: bool
) -> None:
    """The user may disconnect, and go on without us or connect again."""
    while gdb.poll() is None:
        if select.select([workspace.listener], [], [], _PATIENCE)[0]:
            with accepted(workspace.listener) as connection:
                serve(target, connection, forwards_output=is_driven, has_hooks=True)


def run(arguments: argparse.Namespace) -> int:
    path = _find_gdb(arguments.gdb)
    # An editor reads gdb's standard output, where the program's own would confuse it.
    is_driven = any(map(_INTERPRETER_OPTION.fullmatch, arguments.gdb_arguments))

    def echo(stream: int, data: bytes) -> None:
        write_output(2 if is_driven or stream == 2 else 1, data)

    with (
        Workspace(arguments.debug_dir) as workspace,
        opened_target(arguments, echo, workspace.link_debug_file) as target,
    ):
        # The terminal's signals are for gdb. It would inherit SIG_IGN, but not a handler.
        for number in signal.SIGINT, signal.SIGQUIT:
            signal.signal(number, lambda *_: None)
        try:
            own = workspace.gdb_arguments(has_python=_has_python(path))
            gdb = subprocess.Popen([path, *own, *arguments.gdb_arguments])
        except OSError as error:
            raise PinballError(f"cannot run {path}: {error.strerror}") from None
        try:
            _attend(gdb, workspace, target, is_driven)
        finally:
            _end(gdb)
    return gdb.returncode if gdb.returncode >= 0 else 128 - gdb.returncode


def _end(gdb: subprocess.Popen[bytes]) -> None:
    gdb.terminate()  # which lets it restore the terminal
    try:
        gdb.wait(2)
    except subprocess.TimeoutExpired:
        gdb.kill()
        gdb.wait()
