"""Runs what is queued on the machines of a replay, and passes on what they print."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from pinballs import DamagedError, Reader
from pinballs._reader import Cursor
from replay._backend import Backend
from replay._diagnosis import divergence
from replay._machine import Mismatch
from replay._state import Process
from replay._world import World

if TYPE_CHECKING:
    from replay._analysis._dispatcher import Dispatcher
    from replay._overlap import Overlap
    from replay._stream import Stretch


class _Listener(NamedTuple):
    process: Process
    dispatcher: "Dispatcher"
    printed: Callable[[int, bytes], None]
    reached: Callable[[int], None]
    cursor: Cursor

    def meanwhile(self) -> None:
        self.dispatcher.meanwhile()
        self.cursor.read_ahead()

    def ran(self, stretch: "Stretch") -> None:
        self.dispatcher.ran(self.process, stretch)
        self.reached(stretch.end)


def discard_output(stream: int, data: bytes) -> None:
    pass


class Runner:
    def __init__(
        self,
        reader: Reader,
        dispatcher: "Dispatcher",
        only: int | None,
        echo: Callable[[int, bytes], None],
        progress: Callable[[int, int], None] | None,
        total: int,
    ) -> None:
        """`total` is the number of instructions that `progress` goes up to."""
        self.dispatcher, self.world = dispatcher, World(Cursor(reader))
        self._reader, self._only, self._echo = reader, only, echo
        self._progress, self._total = progress, total
        self._chosen: Backend | None = None
        self._overlap: Overlap | None = None

    @property
    def _backend(self) -> Backend:
        if self._chosen is None:
            raise DamagedError("it does not begin with its command")
        return self._chosen

    def _leave(self, busy: Process) -> None:
        if self._overlap:
            self.world.busy_pid = None
            self._overlap.start(busy, self._echo_of(busy.pid))
        else:
            self.run_queue()

    def _echo_of(self, pid: int) -> Callable[[int, bytes], None]:
        return self._echo if self._only in (None, pid) else discard_output

    def _run_machine(
        self,
        process: Process,
        turn: int | None = None,
        echo: Callable[[int, bytes], None] | None = None,
    ) -> None:
        """`turn` is the thread that the plugins are watching."""
        dispatcher, machine = self.dispatcher, process.space.machine
        listener = _Listener(
            process,
            dispatcher,
            echo or self._echo_of(process.pid),
            self._show_progress,
            self.world.cursor,
        )
        if self.world.busy_pid == process.pid:
            self.world.busy_pid = None
        while outcome := machine.run(listener, dispatcher.prepare(process, turn) if turn else None):
            if isinstance(outcome, Mismatch):
                raise divergence(self._reader, process, outcome, self._backend.is_native)
            if turn:
                process.run_to(outcome.position, turn)
                dispatcher.halted(process, outcome)

    def run_queue(self) -> None:
        if self._overlap:
            self._overlap.finish_all()
        if self.world.busy_pid is not None:
            self._finish_queue(self.world.processes[self.world.busy_pid])

    def _finish_queue(
        self, process: Process, echo: Callable[[int, bytes], None] | None = None
    ) -> None:
        try:
            self._run_machine(process, echo=echo)
        except DamagedError as error:
            raise DamagedError(f"{self._reader.name} is damaged: {error}") from None
        self._after_running()

    def run_until(self, process: Process, position: int) -> None:
        """Runs a part of the queue, with no plugins. `run_queue` runs the rest."""
        listener = _Listener(
            process, self.dispatcher, discard_output, self._show_progress, self.world.cursor
        )
        if isinstance(outcome := process.space.machine.run(listener, position), Mismatch):
            raise divergence(self._reader, process, outcome, self._backend.is_native)

    def _after_running(self) -> None:
        self.dispatcher.queue_ran()
        self._show_progress()

    def _show_progress(self, position: int | None = None) -> None:
        """Under a slow plugin, one turn can take minutes."""
        if self._progress:
            turn = self.world.turn
            left = turn.end - max(position, turn.start) if turn and position is not None else 0
            self._progress(self.world.instructions - max(left, 0), self._total)
