"""One replay: run to its end under plugins, or suspended and restored for a debugger."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self, TypeVar

from pinballs import PinballError, Reader
from replay import _backend, _selection
from replay._analysis import dispatcher_for
from replay._errors import HookError, IncompleteError, ReplayEnded
from replay._machine import MemoryUse
from replay._player import Player
from replay._runner import discard_output
from replay._state import Process
from replay._world import Snapshot

if TYPE_CHECKING:
    from replay._events import Stop
    from replay._plugin import Plugin

_Result = TypeVar("_Result")


def _unwrapping(work: Callable[[], _Result]) -> _Result:
    try:
        return work()
    except HookError as failure:
        error = failure.error
    raise error


class Engine:
    def __init__(
        self,
        path: str | os.PathLike[str],
        plugins: "Iterable[Plugin]" = (),
        *,
        process: int | None = None,
        shows_all: bool = False,
        echo: Callable[[int, bytes], None] = discard_output,
        progress: Callable[[int, int], None] | None = None,
        debug_folders: Sequence[str | os.PathLike[str]] = (),
        engine: str | None = None,
    ) -> None:
        """`progress` is called with the instructions replayed so far and those in all.

        With `shows_all`, plugins also see the other processes that `process` needs.
        """
        engine = _backend.wanted(engine)
        plugins = list(plugins) if isinstance(plugins, Iterable) else [plugins]
        dispatcher = dispatcher_for(plugins, None if shows_all else process)
        folders = [os.fspath(folder) for folder in debug_folders]
        self._reader = Reader(path)
        try:
            _selection.check_scopes(self._reader, [plugin.scope for plugin in plugins])
            self._player = Player(
                self._reader, dispatcher, process, echo, progress, folders, engine
            )
        except BaseException:
            self._reader.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._player.close()
        self._reader.close()

    @property
    def main_pid(self) -> int | None:
        """The process that was chosen, or else the first, once it has started."""
        return self._player.main_pid

    def run_all_records(self) -> bool:
        """False if a plugin ended the replay. A plugin's exception comes out as it was raised."""
        return _unwrapping(self._run_with_plugins)

    def advance(self) -> bool:
        """For a debugger: `end_replay` only suspends the replay. False if it is really over.

        While it is suspended, triggers can be set for the process that was chosen.
        """
        self._player.dispatcher.resume()
        try:
            _unwrapping(self._player.play)
        except ReplayEnded:
            self._player.dispatcher.suspend(self.process(self.main_pid or 0))
            return True
        return False

    def by_hand(self) -> Player:
        """For one who applies the records one by one."""
        self._player.dispatcher.resume()
        return self._player

    def process(self, pid: int) -> Process:
        return self._player.world.processes[pid]

    def stop_of(self, pid: int, tid: int) -> "Stop":
        return self._player.dispatcher.stop_of(self.process(pid), tid)

    def snapshot(self, changing_objects: Mapping[int, bool]) -> Snapshot:
        """Of a replay that a trigger or a signal has suspended."""
        return Snapshot(self._player.world, changing_objects)

    def restore(self, snapshot: Snapshot, plugins: "Iterable[Plugin]") -> None:
        """The new plugins see the replay from there on."""
        self._player.restore(snapshot, dispatcher_for(list(plugins), self.main_pid))
        self._player.dispatcher.resume()
        self._player.dispatcher.suspend(self.process(self.main_pid or 0))

    def memory_use(self) -> MemoryUse:
        return self._player.world.memory_use()

    def run(self) -> int | None:
        """Returns the program's exit status, or None if a plugin ended the replay."""
        if not self.run_all_records():
            return None
        world = self._player.world
        if world.exit_status is None or world.ending:
            raise IncompleteError(
                f"{self._reader.name} is incomplete: {world.ending or 'it is empty'}"
            )
        return world.exit_status

    def _run_with_plugins(self) -> bool:
        self._player.dispatcher.resume()
        try:
            self._player.play()
        except ReplayEnded:
            self._finish(is_whole=False)
            return False
        except PinballError:
            with contextlib.suppress(PinballError):
                self._finish(is_whole=False)
            raise
        self._finish(is_whole=True)
        return True

    def _finish(self, *, is_whole: bool) -> None:
        processes = self._player.world.processes
        if turn := self._player.world.turn:
            self._player.dispatcher.note_slice(processes[turn.pid], turn.tid, turn.start)
        self._player.dispatcher.finish(
            [each for each in processes.values() if each.own_space], is_whole
        )
