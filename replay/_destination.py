"""The file that a recording goes to."""

import contextlib
import os
import stat
from typing import BinaryIO

from replay._errors import RecordingError


class Destination:
    """Claims the file at once, but changes an existing one only when `begin` is called."""

    def __init__(self, path: str) -> None:
        import fcntl  # Windows lacks it

        self.path = path
        self._begun = False
        self._created = not os.path.lexists(path)
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC, 0o600)
        except OSError as error:
            raise self.failure(error) from None
        self._file = open(descriptor, "wb")  # noqa: SIM115
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        try:
            if self._is_file:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise RecordingError(
                f"cannot write {path}: another recording is writing it\n"
                "choose another name with -o; %p in the name makes it unique"
            ) from None
        except OSError:
            pass  # some network file systems have no locks

    def failure(self, error: OSError) -> RecordingError:
        return RecordingError(
            f"cannot write {self.path}: {error.strerror}\nchoose another place with -o"
        )

    def begin(self) -> BinaryIO:
        if self._is_file:
            # A pinball holds all that the program read. Not every file system has modes.
            with contextlib.suppress(PermissionError):
                os.fchmod(self._file.fileno(), 0o600)
            self._file.truncate(0)
        self._begun = True
        return self._file

    def close(self) -> None:
        import fcntl

        with contextlib.suppress(OSError):
            if self._created and not self._begun:
                os.unlink(self.path)
        with contextlib.suppress(OSError), self._file:  # any failure to write has been reported
            self._file.flush()
            # A child that another thread has just forked would keep the lock for a moment.
            fcntl.flock(self._file, fcntl.LOCK_UN)
