"""The text of source files, if they are on this machine."""

import os
import stat
from functools import lru_cache

_LARGEST_FILE = 1 << 25


@lru_cache(32)
def _lines(path: str) -> list[bytes]:
    """The path comes from a stranger's image, so it can name a device or a pipe."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not 0 < status.st_size <= _LARGEST_FILE:
            return []
        with open(path, "rb") as file:
            return file.read(status.st_size).split(b"\n")
    except (OSError, ValueError):
        return []


def source_line(path: str | None, line: int | None) -> str | None:
    """Without its indentation."""
    if not path or not line or line > len(lines := _lines(path)):
        return None
    return lines[line - 1].decode(errors="replace").strip().expandtabs(4)
