"""All the state of a replay that changes as it runs, which can be saved and restored."""

import copy
from collections.abc import Mapping
from typing import NamedTuple, Self

from pinballs._reader import Cursor
from replay._machine import MemoryUse
from replay._objects import MemoryObject
from replay._state import Process, Space


class Turn(NamedTuple):
    """Steps that the plugins are watching."""

    pid: int
    tid: int
    start: int
    end: int


class World:
    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.processes: dict[int, Process] = {}
        self.objects: dict[int, MemoryObject] = {}
        self.busy_pid: int | None = None
        """The process whose machine has work queued."""
        self.turn: Turn | None = None
        self.record_number = self.instructions = 0
        self.exit_status: int | None = None
        self.ending = "it has no end"
        self.is_being_made = False
        """The first records of a region are no part of the run."""
        self.warmup_end: int | None = None
        """Until that position has been reached."""

    def _spaces(self) -> set[Space]:
        return {each.own_space for each in self.processes.values() if each.own_space}

    def copy(self) -> Self:
        """The two share their objects, so only one can run."""
        twin = copy.copy(self)
        twin.cursor = self.cursor.copy()
        twin.processes, twin.objects = {}, {key: each.share() for key, each in self.objects.items()}
        spaces: dict[Space, Space] = {}
        try:
            for pid, process in self.processes.items():
                if process.space not in spaces:
                    spaces[process.space] = Space(process.space.machine.copy(), process.space)
                twin.processes[pid] = process.copy(spaces[process.space])
        except BaseException:
            twin.close()
            raise
        return twin

    def memory_use(self) -> MemoryUse:
        uses = [space.machine.memory_use() for space in self._spaces()]
        return MemoryUse._make(map(sum, zip(*uses, strict=True)))

    def close(self) -> None:
        while self.processes:
            self.processes.popitem()[1].leave_space()
        while self.objects:
            self.objects.popitem()[1].close()


class Snapshot:
    """A world that never runs, with what its objects held."""

    def __init__(self, world: World, changing_objects: Mapping[int, bool]) -> None:
        """`changing_objects` says for each whether the program itself can store to it."""
        self._changing = changing_objects
        self._world = world.copy()
        self._contents: dict[int, MemoryObject] = {}
        try:
            for key, each in world.objects.items():
                if key in changing_objects:
                    self._contents[key] = each.save(changing_objects[key])
        except BaseException:
            self.close()
            raise

    def revive(self) -> World:
        for key, saved in self._contents.items():
            self._world.objects[key].restore(saved, self._changing[key])
        return self._world.copy()

    def memory_use(self) -> MemoryUse:
        return self._world.memory_use()

    def copies(self) -> list[MemoryObject]:
        """Snapshots share the copy of an object that has not changed between them."""
        return list(self._contents.values())

    def stored_bytes(self) -> int:
        return sum(each.stored() for each in self.copies())

    def close(self) -> None:
        self._world.close()
        while self._contents:
            self._contents.popitem()[1].close()
