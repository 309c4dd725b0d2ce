"""Separate debug files, found by build id alone.

The names that an image gives in .gnu_debuglink and .gnu_debugaltlink are a stranger's, and are
never used as paths.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence

from replay._images._elf import Elf, expansion_limit

_SYSTEM_FOLDER = "/usr/lib/debug"
_MAX_FILES_SEARCHED = 5000

# The build ids of files that were looked at, by their path and time of change.
_build_ids: dict[tuple[str, int], str | None] = {}


def named_places(debug_folders: Sequence[str]) -> tuple[str, ...]:
    places = *debug_folders, *os.environ.get("PINBALL_DEBUG_PATH", "").split(os.pathsep)
    return tuple(os.path.abspath(place) for place in places if place)


def find_debug_file(
    build_id: str | None, places: Sequence[str], shared: bool = False
) -> Elf | None:
    """A `shared` file is one in which dwz has put what several debug files have in common."""
    if build_id is None:
        return None
    best = None
    for path in _candidates(build_id, places, shared):
        elf = _open(path)
        if elf and elf.build_id == build_id:
            # A stripped copy has the same id. What dwz shares may be strings only.
            if shared or elf.debug_section("info"):
                return elf
            if best is None and elf.section(".symtab"):
                best = elf
    return best


def embedded_symbols(elf: Elf) -> Elf | None:
    """The small symbol file that Fedora and its kin compress into their programs."""
    data = elf.contents(elf.section(".gnu_debugdata"))
    if not data:
        return None
    try:
        import lzma
    except ImportError:
        return None
    try:
        decompressor = lzma.LZMADecompressor(memlimit=1 << 27)
        return Elf.from_bytes(decompressor.decompress(data, expansion_limit(len(data))))
    except lzma.LZMAError:
        return None


def _candidates(build_id: str, places: Sequence[str], shared: bool) -> Iterator[str]:
    for place in *places, _SYSTEM_FOLDER:
        yield f"{place}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        yield f"{place}/{build_id}/debuginfo"
        if place != _SYSTEM_FOLDER:
            yield place
            yield from _search(place, build_id, depth=0)
        if shared:
            # Debian's packages give these no link under .build-id.
            yield from _search(f"{place}/.dwz", build_id, depth=1)


def _search(folder: str, build_id: str, depth: int) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(folder))[:_MAX_FILES_SEARCHED]:
            path = os.path.join(folder, name)
            if depth and os.path.isdir(path):
                yield from _search(path, build_id, depth - 1)
            elif _build_id_of(path) == build_id:
                yield path


def _build_id_of(path: str) -> str | None:
    try:
        key = path, os.stat(path).st_ctime_ns
    except OSError:
        return None
    if key not in _build_ids:
        elf = _open(path)
        _build_ids[key] = elf.build_id if elf else None
    return _build_ids[key]


def _open(path: str) -> Elf | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb", buffering=0) as file:
            return Elf.from_descriptor(file.fileno())
    except OSError:
        return None
