"""What `pinball debug` and `pinball gdbserver` share: the options, and serving a socket."""

import argparse
import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from pinballs import Reader
from replay.cli._console import Progress, count, say, size_in_bytes
from replay.cli._scope import add_debug_option, choose_process
from replay.debug._gdb._connection import Connection

if TYPE_CHECKING:
    from replay._images import Image
    from replay.debug._gdb._target import Target

Echo = Callable[[int, bytes], None]


def add_debugging_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the pinball")
    parser.add_argument(
        "--process",
        type=int,
        metavar="PID",
        help="default: the one that crashed, or else the one that ran the most instructions",
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--start", type=count, metavar="N", help="start at position N")
    place.add_argument(
        "--at-failure", action="store_true", help="start at the fatal signal, or else at the end"
    )
    parser.add_argument(
        "--checkpoint-memory",
        type=size_in_bytes,
        metavar="SIZE",
        help="the most memory to spend on making it quick to go back (default: 2GiB)",
    )
    add_debug_option(parser)


@contextlib.contextmanager
def opened_target(
    arguments: argparse.Namespace,
    echo: Echo,
    on_image: Callable[["Image"], None] = lambda image: None,
    connection: Connection | None = None,
) -> Iterator["Target"]:
    """At the place that the options ask for."""
    # These imports take a while, and gdb may be waiting for a sign of life.
    from replay.debug._checkpoints import DEFAULT_MEMORY
    from replay.debug._gdb._target import Choice, Target

    with Reader(arguments.file) as reader:
        info = reader.info()
    process = choose_process(arguments, info, "debugging", prefers_crash=True)
    memory = DEFAULT_MEMORY if arguments.checkpoint_memory is None else arguments.checkpoint_memory
    place = arguments.start, arguments.at_failure
    choice = Choice(arguments.file, info, process, *place, memory, arguments.debug_dir)
    with contextlib.closing(Target(choice, echo, on_image)) as target:
        target.connection = connection
        with Progress("replaying", " instructions") as progress:
            target.go_to_start(progress.update)
        if arguments.at_failure and target.timeline.now == target.timeline.end:
            say(f"at position {target.timeline.now.position:,}: {target.ending()}")
        yield target


def write_output(descriptor: int, data: bytes) -> None:
    """A closed or full output is no reason to end the session."""
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(descriptor, data) :]


def serve(
    target: "Target", connection: Connection, *, forwards_output: bool, has_hooks: bool = False
) -> None:
    from replay.debug._gdb._server import Server

    if forwards_output:
        target.echo = lambda stream, data: connection.show(data)
    Server(target, connection, has_hooks=has_hooks).serve()


@contextlib.contextmanager
def accepted(listener: socket.socket) -> Iterator[Connection]:
    with listener.accept()[0] as line:
        if line.family == socket.AF_INET:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = Connection(line.recv, line.send)
        try:
            yield connection
        finally:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            connection.listener.join()
