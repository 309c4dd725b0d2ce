"""A replay that stands still, and moves on only to where its state is asked for."""

import os
from collections.abc import Iterator

from pinballs import PinballError, records
from replay._engine import Engine
from replay._machine import Machine


class Witness:
    def __init__(self, path: str | os.PathLike[str], pid: int) -> None:
        self._engine, self._pid = Engine(path, process=pid, engine="native"), pid
        self._player = self._engine.by_hand()
        self._turns = self._each_turn()
        self._turn_end = self._position = self._instruction = -1

    def close(self) -> None:
        self._engine.close()

    def _each_turn(self) -> Iterator[int]:
        """Queues the next turn that reaches the wanted instruction, and gives its end."""
        for record in self._player.needed_records():
            end = 0
            if isinstance(record, records.Steps) and record.pid == self._pid:
                end = self._engine.process(self._pid).position + record.instructions
            if end <= self._instruction:
                self._player.apply(record)
                continue
            self._player.run_queue()
            self._player.apply(record)
            yield end
            self._player.run_queue()

    def at(self, position: int, *, is_after: bool) -> Machine:
        """Just before or after the instruction at a position. It cannot go back."""
        self._instruction = position
        while self._turn_end <= position:
            self._turn_end, self._position = next(self._turns, -1), -1
            if self._turn_end < 0:
                raise PinballError(f"the run has no instruction at position {position:,}")
        process = self._engine.process(self._pid)
        if self._position < position + is_after:
            self._position = position + is_after
            self._player.run_until(process, self._position)
        return process.space.machine
