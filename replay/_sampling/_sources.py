"""The text of source files, if they are on this machine."""

import os
import stat
from functools import lru_cache

_LARGEST_FILE = 1 << 25
_SUFFIXES = """c h i cc cp cpp cxx c++ hh hp hpp hxx h++ ii tcc tpp txx ipp ixx inl inc def cppm
s sx asm nasm f for ftn fpp f77 f90 f95 f03 f08 f18 rs go zig d di swift m mm cu cuh hip cl ispc
ads adb pas pp nim ml hs jl cr v odin vala cob y yy l ll rl re pyx pxd pxi xs"""


def _is_source(path: str) -> bool:
    """Debug information can name any file, such as a private key, and reports are passed on."""
    *folders, name = os.path.realpath(path).lower().split(os.sep)
    suffix = os.path.splitext(name)[1]
    # The headers of the C++ library have none.
    return suffix[1:] in _SUFFIXES.split() if suffix else "include" in folders


@lru_cache(32)
def _lines(path: str) -> list[bytes]:
    """The path comes from a stranger's image, so it can name a device or a pipe."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not 0 < status.st_size <= _LARGEST_FILE:
            return []
        if not _is_source(path):
            return []
        with open(path, "rb") as file:
            return file.read(status.st_size).split(b"\n")
    except (OSError, ValueError):
        return []


def source_line(path: str | None, line: int | None) -> str | None:
    """Without its indentation."""
    if not path or not line or not 0 < line <= len(lines := _lines(path)):
        return None
    return lines[line - 1].decode(errors="replace").strip().expandtabs(4)
