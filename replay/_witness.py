"""A replay that stands still, and moves on only to where its state is asked for."""

import os
from collections.abc import Iterator

from pinballs import PinballError, records
from replay._engine import Engine
from replay._machine import Machine

_NO_TURN = -1, 0


class Witness:
    def __init__(self, path: str | os.PathLike[str], pid: int) -> None:
        self._engine, self._pid = Engine(path, process=pid, engine="native"), pid
        self._player = self._engine.by_hand()
        self._turns = self._each_turn()
        self._turn = _NO_TURN
        self._position = self._instruction = -1
        self._faulting: int | None = None

    def close(self) -> None:
        self._engine.close()

    def _reaches(self, end: int, tid: int) -> bool:
        return end + (tid == self._faulting) > self._instruction

    def _each_turn(self) -> Iterator[tuple[int, int]]:
        """Queues the next turn that reaches the wanted instruction. Gives its end and thread."""
        for record in self._player.needed_records():
            if isinstance(record, records.Steps) and record.pid == self._pid:
                turn = self._engine.process(self._pid).position + record.instructions, record.tid
                if self._reaches(*turn):
                    self._player.run_queue()
                    self._player.apply(record)
                    yield turn
                    self._player.run_queue()
                    continue
            self._player.apply(record)

    def at(self, position: int, *, is_after: bool, faulting: int | None = None) -> Machine:
        """Just before or after the instruction at a position. It cannot go back.

        With `faulting`, it is the one that this thread tries there and does not retire.
        """
        self._instruction, self._faulting = position, faulting
        while not self._reaches(*self._turn):
            self._turn, self._position = next(self._turns, _NO_TURN), -1
            if self._turn is _NO_TURN:
                raise PinballError(f"the run has no instruction at position {position:,}")
        process = self._engine.process(self._pid)
        if self._position < position + is_after:
            self._position = position + is_after
            self._player.run_until(process, self._position)
        return process.space.machine
