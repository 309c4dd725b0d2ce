"""What a pinball may ask of the machine that replays it. docs/security.md lists these."""

import os
from collections.abc import Collection

from pinballs import PinballError
from replay._objects import MemoryObject
from replay._text import byte_size

MAX_PROCESSES = 1 << 12
MAX_OBJECTS = 1 << 16
WEIGHING_INTERVAL = 1 << 28


def check_room(live: Collection[object], limit: int, what: str) -> None:
    if len(live) >= limit:
        raise PinballError(
            f"a replay is limited to {limit:,} {what} at once\n"
            "`pinball replay --process PID` leaves out the processes that PID does not need"
        )


def _most_stored() -> int | None:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4 * 3
    except (AttributeError, ValueError, OSError):
        return None


class ObjectScale:
    """The kernel charges objects to no process, so it would end others to make room for them."""

    def __init__(self) -> None:
        self._unweighed = 0

    def add(self, size: int, objects: Collection[MemoryObject]) -> None:
        self._unweighed += size
        if self._unweighed < WEIGHING_INTERVAL:
            return
        self._unweighed, limit = 0, _most_stored()
        if limit and sum(each.stored() for each in objects) > limit:
            raise PinballError(
                f"the program's mapped files need more than {byte_size(limit)},"
                " three quarters of this machine's memory\nreplay it on a larger machine"
            )
