"""A command that waits before its exec, so that counters can be attached to it."""

import contextlib
import errno
import os
import select
import signal
import sys
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any, NoReturn, Self

from replay._errors import CANNOT_RUN, OWN_FAILURE, RecordingError, UsageError
from replay._text import printable

_NOT_FOUND = 127
_SIGHUP, _SIGQUIT = 1, 3  # Windows imports this module too, and has no names for them
_FROM_TERMINAL = signal.SIGINT, _SIGQUIT
_PASSED_ON = *_FROM_TERMINAL, signal.SIGTERM, _SIGHUP


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


class Child:
    """Use it in a `with`, whose end reaps it. Until then its entry in /proc can be read.

    While it runs, a signal that would end this process ends only the child, so that there is
    still a result.
    """

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stdout: int | None = None
    ) -> None:
        if not argv:
            raise UsageError("there is no program to run")
        self._argv = list(argv)
        self._handlers: dict[int, Any] = {}
        self.seconds = 0.0
        gate, self._gate = os.pipe()
        self._failure, failure = os.pipe()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the child takes no lock
            self.pid = os.fork()
        if not self.pid:
            self._become(gate, failure, env, stdout)
        os.close(gate)
        os.close(failure)

    def _become(
        self, gate: int, failure: int, env: Mapping[str, str] | None, stdout: int | None
    ) -> NoReturn:
        try:
            os.close(self._gate)
            for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them
                signal.signal(number, signal.SIG_DFL)
            if stdout is not None:
                os.dup2(stdout, 1)
            # A read would show in the program's I/O counts.
            waiting = select.poll()
            waiting.register(gate, select.POLLIN)
            if waiting.poll()[0][1] & select.POLLIN:
                os.execvpe(self._argv[0], self._argv, os.environ if env is None else env)
        except OSError as error:
            os.write(failure, bytes([error.errno or errno.EINVAL]))
        except ValueError:  # an empty name
            os.write(failure, bytes([errno.ENOENT]))
        finally:
            os._exit(OWN_FAILURE)

    def release(self) -> None:
        """Returns after the exec. Raises RecordingError, with status 126 or 127, if that fails."""
        if threading.current_thread() is threading.main_thread():
            for number in _PASSED_ON:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._pass_on)
            if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:  # the status would be lost
                self._handlers[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._started = time.monotonic()
        with contextlib.suppress(BrokenPipeError):  # it was killed, which `wait` reports
            os.write(self._gate, b"!")
        if failure := os.read(self._failure, 1):
            is_missing = failure[0] in (errno.ENOENT, errno.ENOTDIR)
            raise RecordingError(
                f"cannot run {printable(self._argv[0])}: {os.strerror(failure[0])}",
                _NOT_FOUND if is_missing else CANNOT_RUN,
            )

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        # A terminal has already sent its signal to the whole job.
        if number not in _FROM_TERMINAL or not _is_in_foreground():
            os.kill(self.pid, number)

    def has_ended(self) -> bool:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is not None

    def wait(self) -> int:
        """The exit status, as a shell gives it."""
        ending = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        assert ending
        self.seconds = time.monotonic() - self._started
        return ending.si_status + (0 if ending.si_code == os.CLD_EXITED else 128)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._gate)
        os.close(self._failure)
        with contextlib.suppress(PermissionError):  # it has become another user
            os.kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):  # SIGCHLD is ignored
            os.waitpid(self.pid, 0)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
