"""The emulated processor's physical memory, a page at a time."""

from collections.abc import Iterable, Iterator

from replay._emulator._layout import PAGE
from replay._emulator._processor import REGION, Processor

ZEROS = bytes(PAGE)


def pieces(address: int, size: int) -> Iterator[tuple[int, int, int]]:
    """The number of each page in a range, and where in it the range starts and ends."""
    end = address + size
    for page in range(address // PAGE, -(-end // PAGE) if size > 0 else 0):
        yield page, max(address - page * PAGE, 0), min(end - page * PAGE, PAGE)


class Frames:
    """A frame is known by its physical address, and lasts while it has users."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._regions: dict[int, memoryview] = {}
        self._free: list[int] = []
        self._untouched: Iterator[int] = iter(())
        self.users: dict[int, int] = {}

    def view(self, frame: int) -> memoryview:
        start = frame % REGION
        return self._regions[frame - start][start : start + PAGE]

    def take(self, content: bytes | memoryview = ZEROS) -> int:
        frame = self._free.pop() if self._free else next(self._untouched, None)
        if frame is None:
            address, self._regions[address] = self._processor.add_region()
            self._untouched = iter(range(address + PAGE, address + REGION, PAGE))
            frame = address
        self.users[frame] = 1
        self.view(frame)[:] = content
        return frame

    def share(self, frames: Iterable[int]) -> None:
        for frame in frames:
            self.users[frame] += 1

    def release(self, frames: Iterable[int]) -> None:
        for frame in frames:
            self.users[frame] -= 1
            if not self.users[frame]:
                self._free.append(frame)
