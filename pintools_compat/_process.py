"""The process in which a tool runs."""

import contextlib
import os
import re
import socket
import subprocess
import sys
from collections.abc import Sequence

from pinballs import PinballError
from pintools_compat._protocol import HEADER, PROCESS_VARIABLE, SOCKET_VARIABLE, Message
from replay import _programs


class ToolEnded(Exception):
    """`status` is negative after a signal."""

    def __init__(self, status: int) -> None:
        self.status = status


def _looks_at_operands(tool: str) -> bool:
    """By the functions that it imports. A wrong guess costs only time."""
    with contextlib.suppress(OSError), open(tool, "rb") as file:
        return re.search(rb"pinball_INS_\w*Mem", file.read()) is not None
    return False


class ToolProcess:
    def __init__(self, tool: str, words: Sequence[str], recorded_pid: int) -> None:
        launcher = _programs.find("pintool")
        self.may_want_addresses = tool.endswith(".py") or _looks_at_operands(tool)
        # With no slash, the loader would search the library path.
        arguments = ["-t", os.path.join(os.curdir, tool) if "/" not in tool else tool, *words]
        command = ["pin", *arguments]
        if tool.endswith(".py"):
            launcher = sys.executable
            command = [launcher, "-P", "-m", "pintools_compat._python_host", *arguments]
        self._socket, far_end = socket.socketpair()
        variables = {SOCKET_VARIABLE: str(far_end.fileno()), PROCESS_VARIABLE: str(recorded_pid)}
        with far_end:
            try:
                self._process = subprocess.Popen(
                    command,
                    executable=launcher,
                    env=os.environ | variables,
                    pass_fds=[far_end.fileno()],
                )
            except (OSError, ValueError) as error:
                self._socket.close()
                raise PinballError(f"cannot start {tool}: {error}") from None
        self._reader = self._socket.makefile("rb")
        self.pid = self._process.pid

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.close()
        self._socket.close()

    def send(self, message: Message, descriptor: int | None = None) -> None:
        data = HEADER.pack(*message[:-1], len(message.payload)) + message.payload
        with contextlib.suppress(ConnectionError):  # `receive` says why
            if descriptor is None:
                self._socket.sendall(data)
            else:
                socket.send_fds(self._socket, [data], [descriptor])

    def receive(self) -> Message:
        with contextlib.suppress(ConnectionError):
            if len(header := self._reader.read(HEADER.size)) == HEADER.size:
                *fields, size = HEADER.unpack(header)
                return Message._make((*fields, self._reader.read(size) if size else b""))
        raise ToolEnded(self._process.wait())
