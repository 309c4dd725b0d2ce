"""The file that a recording goes to."""

import contextlib
import errno
import os
import stat
from typing import BinaryIO

from replay._errors import RecordingError


def _lock(file: BinaryIO) -> bool:
    import fcntl  # Windows lacks it

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # some network file systems have no locks
    return True


def _release(file: BinaryIO) -> None:
    import fcntl

    with contextlib.suppress(OSError), file:  # any failure to write has been reported
        # A child that another thread has just forked would keep the lock for a moment.
        fcntl.flock(file, fcntl.LOCK_UN)


def _is_at(file: BinaryIO, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except OSError:
        return False


class Destination:
    """Claims the file at once. One that exists is replaced only when `commit` is called."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._is_committed = False
        self._draft: tuple[BinaryIO, str] | None = None
        # Another recording may have removed or replaced the file just before this one locked it.
        while not self._claim():
            _release(self._file)

    def _claim(self) -> bool:
        # Through a link that leads nowhere, it is the link's target that is created.
        self._created = None if os.path.exists(self.path) else os.path.realpath(self.path)
        try:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC, 0o600)
        except OSError as error:
            raise self.failure(error) from None
        self._file = open(descriptor, "wb")  # noqa: SIM115
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        if self._is_file and not _lock(self._file):
            self._file.close()
            raise RecordingError(
                f"cannot write {self.path}: another recording is writing it\n"
                "choose another name with -o; %p in the name makes it unique"
            )
        return not self._is_file or _is_at(self._file, self.path)

    def failure(self, error: OSError) -> RecordingError:
        kept = "the program was killed, and the file replays up to that point\n"
        return RecordingError(
            f"cannot write {self.path}: {error.strerror}\n"
            f"{kept * self._is_committed}choose another place with -o"
        )

    def begin(self) -> BinaryIO:
        if not self._is_file:
            return self._file
        self._target = os.path.realpath(self.path)
        if os.fstat(self._file.fileno()).st_size and _is_at(self._file, self._target):
            with contextlib.suppress(PermissionError):  # then only the file itself can be written
                return self.begin_apart()[0]
        return self._emptied()

    def begin_apart(self) -> tuple[BinaryIO, str]:
        """Always a new file beside it, with its path. Raises OSError if there can be none."""
        if not self._is_file:
            raise OSError(errno.EINVAL, "it is not a regular file")
        self._target = os.path.realpath(self.path)
        name = os.path.join(os.path.dirname(self._target), f".pinball-{os.urandom(6).hex()}")
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        self._draft = open(descriptor, "wb"), name  # noqa: SIM115
        _lock(self._draft[0])
        return self._draft

    def _emptied(self) -> BinaryIO:
        # A pinball holds all that the program read. Not every file system has modes.
        with contextlib.suppress(PermissionError):
            os.fchmod(self._file.fileno(), 0o600)
        self._file.truncate(0)
        return self._file

    def commit(self) -> None:
        """What has been written is worth more than the old file."""
        if self._draft:
            try:
                os.replace(self._draft[1], self._target)
            except OSError:  # it is mounted into a container, say
                self._move_in(*self._draft)
        self._is_committed = True

    def _move_in(self, draft: BinaryIO, name: str) -> None:
        file = self._emptied()
        while piece := os.pread(draft.fileno(), 1 << 20, file.tell()):
            file.write(piece)
        file.flush()
        os.dup2(file.fileno(), draft.fileno(), inheritable=False)
        os.unlink(name)

    def confirm(self) -> None:
        """A network file system tells of a full disk or a quota only when a descriptor closes."""
        os.close(os.dup((self._draft[0] if self._draft else self._file).fileno()))

    def close(self) -> None:
        made = self._draft and self._draft[1], self._created
        for unwanted in () if self._is_committed else filter(None, made):
            with contextlib.suppress(OSError):
                os.unlink(unwanted)
        if self._draft:
            _release(self._draft[0])
        _release(self._file)
