"""Looks ahead in a pinball for where the flow of each thread's instructions breaks."""

import contextlib
import math
from collections import defaultdict, deque
from dataclasses import dataclass

import replay
from pinballs import DamagedError, Reader, records


@dataclass(slots=True)
class _Stretch:
    position: int
    instructions: int = 0


class Stretches:
    """A stretch is what a thread runs, over any number of turns, up to a signal or an end."""

    def __init__(self, reader: Reader, scope: replay.Scope) -> None:
        self._due = defaultdict[int, deque[_Stretch]](deque)
        with contextlib.suppress(DamagedError):  # the replay reports it
            self._find(reader, scope)

    def _find(self, reader: Reader, scope: replay.Scope) -> None:
        end = math.inf if scope.length is None else scope.start + scope.length
        position, unbroken = 0, set[int]()
        for record in reader.records():
            match record:
                case records.Steps(scope.process, tid, instructions):
                    first, position = max(position, scope.start), position + instructions
                    if first < position and tid not in unbroken:
                        unbroken.add(tid)
                        self._due[tid].append(_Stretch(first))
                    if first < position:
                        self._due[tid][-1].instructions += int(min(position, end)) - first
                    if position >= end:
                        return
                case records.Signal(scope.process, tid) | records.ThreadEnd(scope.process, tid):
                    unbroken.discard(tid)
                case records.Exec(scope.process):
                    unbroken.clear()

    def take(self, tid: int, position: int) -> int | None:
        """The instructions of the one that the thread begins here, if any."""
        due = self._due[tid]
        return due.popleft().instructions if due and due[0].position <= position else None
