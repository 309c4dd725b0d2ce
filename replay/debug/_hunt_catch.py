"""Checks the run that a hunt has caught, and gives its pinball a name."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Callable

from pinballs import PinballError
from replay.debug._hunt import Result
from replay.debug._hunt_run import path_of


def _cannot_write(path: str, reason: str | None) -> PinballError:
    return PinballError(f"cannot write {path}: {reason}\nchoose another place")


def _is_device(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def folder_for(path: str) -> str | None:
    """Where the runs should lie. Raises now what `keep` would raise after hours of hunting."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise _cannot_write(path, os.strerror(errno.EISDIR))
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise _cannot_write(path, os.strerror(errno.EACCES))
    if _is_device(path):
        return None
    folder = os.path.dirname(os.path.realpath(path))
    try:
        with contextlib.suppress(FileNotFoundError):
            os.stat(path)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None
    return folder


def check_replay(result: Result, progress: Callable[[int, int], None] | None = None) -> None:
    from replay._engine import Engine

    path = path_of(result.pinball)
    try:
        # A catch must not be lost because the emulator has been asked for, and refuses it.
        with Engine(path, progress=progress, engine="native") as engine:
            status = engine.run()
        if status == result.ending.status:
            return
        problem = f"the replay ends with status {status}"
    except PinballError as error:
        problem = str(error).replace(path, "the recording")
    raise PinballError(
        f"run {result.number:,} (seed {result.seed}) {result.ending},"
        f" but its recording does not replay, and was not kept\n{problem}"
    )


def keep(result: Result, path: str) -> None:
    """A file that is there already is replaced in one step, or not at all."""
    try:
        result.pinball.seek(0)
        if _is_device(path):
            with open(path, "wb") as device:
                shutil.copyfileobj(result.pinball, device)
            return
        target = os.path.realpath(path)
        partial = os.path.join(os.path.dirname(target), f".pinball-{os.urandom(8).hex()}")
        try:
            with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                shutil.copyfileobj(result.pinball, file, 1 << 20)
            os.replace(partial, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(partial)
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None
