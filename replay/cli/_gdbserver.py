"""Serve a pinball to gdb or an editor, which can then run it forwards and backwards.

The server speaks gdb's remote protocol on standard input and output, or with
--port on 127.0.0.1, and ends with its one session. `pinball debug` is the
simpler way to get gdb on a terminal.

examples:
  gdb -ex 'target extended-remote | pinball gdbserver run.pinball'
  pinball gdbserver run.pinball --port 1234 --at-failure
"""

import argparse
import os
import shlex
import socket

from pinballs import PinballError
from replay._errors import UsageError
from replay.cli._console import say
from replay.cli._debugging import (
    accepted,
    add_debugging_options,
    opened_target,
    serve,
    write_output,
)
from replay.debug._gdb._connection import Connection

_LOOPBACK = "127.0.0.1"


def _port(word: str) -> int:
    if not (word.isdecimal() and int(word) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{word!r} is not a port number from 0 to 65535")
    return int(word)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=_port, metavar="N", help=f"listen on {_LOOPBACK}:N; 0 picks a free port"
    )
    add_debugging_options(parser)


def _echo_early(stream: int, data: bytes) -> None:
    """For what the program prints before gdb can be told."""
    write_output(2, data)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise PinballError(
            f"cannot listen on {_LOOPBACK}:{port}: {os.strerror(error.errno or 0)}\n"
            "choose another --port; 0 picks a free one"
        ) from None


def _serve_port(arguments: argparse.Namespace) -> None:
    with _listen(arguments.port) as listener, opened_target(arguments, _echo_early) as target:
        address = f"{_LOOPBACK}:{listener.getsockname()[1]}"
        command = ["gdb", "-ex", f"target extended-remote {address}"]
        if arguments.debug_dir:
            folders = ":".join([*map(os.path.abspath, arguments.debug_dir), "/usr/lib/debug"])
            command[1:1] = "-ex", f"set debug-file-directory {folders}"
        say(f"listening on {address}\nconnect with: {shlex.join(command)}")
        with accepted(listener) as connection:
            listener.close()
            serve(target, connection, forwards_output=True)


def run(arguments: argparse.Namespace) -> int:
    if arguments.port is not None:
        _serve_port(arguments)
        return 0
    if os.isatty(0):
        raise UsageError(
            "the server speaks to a debugger, not to a terminal\n"
            "give --port N, or use `pinball debug`, or in gdb:"
            f" target extended-remote | pinball gdbserver {shlex.quote(arguments.file)}"
        )
    connection = Connection.on_standard_streams()
    with opened_target(arguments, _echo_early, connection=connection) as target:
        serve(target, connection, forwards_output=True)
    return 0
