"""What the engine knows of the program's live processes."""

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Self

from pinballs import records
from replay._images import Image
from replay._machine import Machine
from replay._objects import MemoryObject

if TYPE_CHECKING:
    from replay._images import Symbols

_MAX_IMAGES = 4096  # each change of them takes time in proportion to their number


def _decoded(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


class _Loaded:
    """The images of one time. A replay with no plugin seldom needs their names."""

    def __init__(self, images: Iterable[Image]) -> None:
        self._images = tuple(images)

    @cached_property
    def symbols(self) -> "Symbols":
        from replay._images import Symbols

        return Symbols(self._images)


class Space:
    """An address space, and the images in it."""

    def __init__(self, machine: Machine, original: "Space | None" = None) -> None:
        self.machine = machine
        self.users = 0
        self._loaded: _Loaded = original._loaded if original else _Loaded(())
        self._first_code: dict[Image, int] = dict(original._first_code) if original else {}

    @property
    def symbols(self) -> "Symbols":
        return self._loaded.symbols

    def image_of(self, record: records.Map, backing: MemoryObject) -> Image | None:
        """The image that the mapping adds, if it is the first of that image's code."""
        is_wanted = record.access & records.EXECUTE and len(self._first_code) < _MAX_IMAGES
        elf = backing.elf() if is_wanted else None
        image = elf.place(record.address, record.offset) if elf else None
        if image is None or any(
            (image.path, image.bias) == (i.path, i.bias) for i in self._first_code
        ):
            return None
        return image

    def images_in(self, address: int, size: int) -> list[Image]:
        return [image for image, code in self._first_code.items() if 0 <= code - address < size]

    def first_code(self, image: Image) -> int:
        return self._first_code[image]

    def load(self, image: Image, code_address: int) -> None:
        self._first_code[image] = code_address
        self._loaded = _Loaded(self._first_code)

    def unload(self, image: Image) -> None:
        del self._first_code[image]
        self._loaded = _Loaded(self._first_code)


class Process:
    def __init__(
        self, record: records.Process, parent: "Process | None", needed_until: float
    ) -> None:
        self.pid, self.parent = record.pid, record.parent_pid or None
        self.needed_until = needed_until
        self.program: str = parent.program if parent else ""
        self.argv: tuple[str, ...] = parent.argv if parent else ()
        self.position = 0
        self.program_start: int | None = None  # the position of its last exec
        self.last_tid = record.pid
        self.threads: dict[int, int | None] = {record.pid: record.parent_tid or None}
        """With their creators."""
        self.unstarted: set[int] = set()
        """Threads that were made after the first, and have not yet run."""
        self.own_space: Space | None = None  # the first process has none before its exec

    @property
    def space(self) -> Space:
        if self.own_space is None:
            raise KeyError(self.pid)
        return self.own_space

    def copy(self, space: Space) -> Self:
        twin = copy.copy(self)
        twin.threads, twin.unstarted = dict(self.threads), set(self.unstarted)
        twin.enter(space)
        return twin

    def run_to(self, position: int, tid: int) -> None:
        if position > self.position:
            self.unstarted.discard(tid)
        self.position = position

    def replace_program(self, record: records.Exec) -> None:
        self.program, self.argv = _decoded(record.program), tuple(map(_decoded, record.argv))
        self.threads = {self.pid: self.threads.get(self.pid, self.last_tid)}
        self.last_tid, self.program_start = self.pid, self.position

    def enter(self, space: Space) -> None:
        self.own_space = space
        space.users += 1

    def leave_space(self) -> None:
        space, self.own_space = self.own_space, None
        if space is None:
            return
        space.users -= 1
        if not space.users:
            space.machine.close()
            return
        for tid in self.threads:
            space.machine.remove_thread(tid)
