"""One run of a hunt: a recording made by a fork of this process.

The fork gives the run streams and a session of its own, so that what the program does to its
process group stays there. Its pinball is a file without a name, which nothing can leave behind.
The fork ends the recording when it is told to, or when the hunt dies.
"""

import contextlib
import dataclasses
import json
import os
import signal
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from typing import IO, Literal, NoReturn

from pinballs import PinballError, records
from replay._errors import OWN_FAILURE, RecordingError
from replay._recording import Recording, Settings
from replay._text import signal_name

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_DEADLOCK = b"the run was ended in a deadlock"
_SURVIVORS_SECONDS = 0.5
_ENDING_SECONDS = 3


@dataclasses.dataclass(frozen=True)
class Command:
    argv: list[str]
    env: Mapping[str, str] | None = None
    cpu: str = "x86-64-v3"
    chaos: bool = True


@dataclasses.dataclass(frozen=True)
class Ending:
    kind: Literal["exit", "signal", "deadlock", "timeout"]
    status: int
    warnings: list[str]

    @property
    def is_hang(self) -> bool:
        return self.kind in ("deadlock", "timeout")

    def __str__(self) -> str:
        return {
            "exit": f"exited with status {self.status}",
            "signal": f"was killed by {signal_name(self.status - 128)}",
            "deadlock": "ended in a deadlock",
            "timeout": "did not end in time",
        }[self.kind]


def path_of(file: IO[bytes]) -> str:
    return f"/proc/self/fd/{file.fileno()}"


class _Supervisor:
    """What the fork does."""

    def __init__(self, command: Command, seed: int, path: str, channel: socket.socket) -> None:
        settings = Settings(command.cpu, seed, chaos=command.chaos, ends_at_deadlock=True)
        self._recording = Recording(command.argv, path, settings, command.env, watch=self._watch)
        self._channel = channel
        self._first_pid = 0
        self._has_first_ended = False
        self._hang: Literal["deadlock", "timeout"] | None = None

    def run(self) -> Ending:
        threading.Thread(target=self._obey, daemon=True).start()
        info = self._recording.run()
        first = info["processes"][0]
        if first["exit_status"] is None:
            raise RecordingError("the recording ended before the command did")
        hang = self._hang if first["signal"] == signal.SIGKILL else None
        return Ending(
            hang or ("signal" if first["signal"] else "exit"),
            first["exit_status"],
            [warning for warning in info["warnings"] if not warning.startswith("the run was")],
        )

    def _obey(self) -> None:
        with contextlib.suppress(OSError):
            while self._channel.recv(1):
                self._hang = self._hang or (None if self._has_first_ended else "timeout")
                self._recording.end()
        # Nobody wants the run any more. Killing the recorder is the last resort, since only the
        # recorder can wait until each process has gone.
        self._recording.end()
        time.sleep(_ENDING_SECONDS)
        os._exit(OWN_FAILURE)

    def _watch(self, record: records.Record) -> None:
        if isinstance(record, records.Process):
            self._first_pid = self._first_pid or record.pid
        elif self._has_first_ended:
            return
        elif isinstance(record, records.Notice) and record.text.startswith(_DEADLOCK):
            self._hang = "deadlock"
        elif isinstance(record, records.ProcessEnd) and record.pid == self._first_pid:
            # The verdict is in; a daemon that the command leaves behind is no hang. From now
            # on the recorder answers SIGTERM by killing all that is left.
            self._has_first_ended = True
            timer = threading.Timer(
                _SURVIVORS_SECONDS, self._recording.pass_signal, [signal.SIGTERM]
            )
            timer.daemon = True
            timer.start()


class Run:
    """Create it with STOP_SIGNALS blocked; the fork goes back to the signal mask `mask`."""

    def __init__(
        self,
        command: Command,
        seed: int,
        pinball: IO[bytes],
        others: "Iterable[Run]",
        mask: Iterable[int],
    ) -> None:
        self.seed, self.pinball = seed, pinball
        self.channel, theirs = socket.socketpair()
        self.output, printed = os.pipe()
        try:
            self._pid = os.fork()
            if self._pid == 0:
                self._be_the_fork(command, theirs, printed, others, mask)
        finally:
            theirs.close()
            os.close(printed)
        os.set_blocking(self.output, False)

    def _be_the_fork(
        self,
        command: Command,
        channel: socket.socket,
        printed: int,
        others: "Iterable[Run]",
        mask: Iterable[int],
    ) -> NoReturn:
        try:
            os.setsid()
            for run in (self, *others):
                run.channel.close()
            # The program may signal its whole group. A handler, unlike SIG_IGN, is not inherited.
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}:
                if number not in _FAULTS and signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: None)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(printed, 1)
            os.dup2(printed, 2)
            try:
                supervisor = _Supervisor(command, self.seed, path_of(self.pinball), channel)
                answer = dataclasses.asdict(supervisor.run())
            except (PinballError, OSError, RuntimeError) as error:
                answer = {"error": str(error), "status": getattr(error, "exit_status", OWN_FAILURE)}
            channel.sendall(json.dumps(answer).encode())
        finally:
            os._exit(0)

    def end_as_hang(self) -> None:
        with contextlib.suppress(OSError):  # it has just ended
            self.channel.send(b"!", socket.MSG_NOSIGNAL)

    def ending(self) -> Ending:
        """Call it once `channel` is readable. Raises RecordingError if there is no recording."""
        data = b""
        with contextlib.suppress(ConnectionResetError):  # it left a request unread
            while piece := self.channel.recv(1 << 16):
                data += piece
        try:
            answer = json.loads(data)
        except ValueError:
            raise RecordingError(
                "the process that was writing the recording died\n"
                "if the command sends SIGKILL to its own process group, run it under setsid -w"
            ) from None
        if "error" in answer:
            path = path_of(self.pinball)
            message = answer["error"].removesuffix(f"\n{path} replays up to that point")
            raise RecordingError(message.replace(path, "the recording"), answer["status"])
        return Ending(**answer)

    def cancel(self) -> None:
        self.channel.close()

    def wait(self) -> None:
        """After `cancel`, returns when all that the run started has gone."""
        os.close(self.output)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
