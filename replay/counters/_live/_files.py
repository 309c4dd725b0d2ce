"""What the components that read /sys and /proc share."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from replay.counters._component import Component, EventInfo, Meter

WHOLE_MACHINE = "of the whole machine, not of the program alone"


def text_of(path: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def in_order(folder: Path, pattern: str) -> list[Path]:
    """The entries whose names match, with hwmon2 before hwmon10."""
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = [name for name in os.listdir(folder) if re.fullmatch(pattern, name)]
    names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))
    return [folder / name for name in names]


def number_in(path: Path) -> int | None:
    try:
        return int(text_of(path))
    except ValueError:
        return None


def why_unreadable(path: Path) -> str | None:
    try:
        int(path.read_bytes())
    except PermissionError:
        return f"this user may not read {path}; run as root, or have root run `chmod a+r` on it"
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", "it holds no number")
        return f"cannot read {path}: {problem}; check that the device is connected and awake"
    return None


class Readers(Meter):
    """A function for each event."""

    def __init__(
        self, readers: Sequence[Callable[[], int | None]], poll_seconds: float | None = None
    ) -> None:
        self._readers, self.poll_seconds = readers, poll_seconds

    def read(self) -> list[int | None]:
        return [reader() for reader in self._readers]


class Devices(Component):
    """A machine may have none. Then one event, `NAME:::*`, says why, and stands for any name."""

    def absence(self, description: str, reason: str) -> list[EventInfo]:
        return [EventInfo(f"{self.name}:::*", "", description, reason)]

    def find(self, name: str) -> EventInfo | None:
        names = (name, f"{self.name}:::*") if ":::" in name else ()
        return next((event for event in self.events() if event.name in names), None)
