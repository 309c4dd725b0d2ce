"""A run cut into intervals, and the replay that finds them."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinballs import PinballError
from replay._engine import Engine
from replay._errors import UsageError
from replay._plugin import Plugin

if TYPE_CHECKING:
    from replay._simpoint._loops_spinning import Spinning

Numbers = NDArray[np.int64]
Emit = Callable[[Numbers, Numbers], object]
"""Takes one vector: its ids, which ascend from 1, and the instructions of each."""

REMEMBERED_SLICES = 64
"""How far back a marker knows its own count, and so the longest warm-up between markers."""


class Run(NamedTuple):
    """The part of a pinball that is studied."""

    path: str | os.PathLike[str]
    pid: int
    start: int
    """0, or the end of the warm-up if the pinball is a region."""
    end: int
    debug_folders: Sequence[str] = ()
    progress: Callable[[int, int], None] | None = None

    def replay(self, plugins: Iterable[Plugin]) -> PinballError | None:
        """Returns the error that ended it early, if the plugins have seen all before that."""
        with Engine(
            self.path,
            plugins,
            process=self.pid,
            progress=self.progress,
            debug_folders=self.debug_folders,
        ) as engine:
            try:
                engine.run()
            except UsageError:
                raise
            except PinballError as error:
                return error
        return None


class Marker(NamedTuple):
    """The place before the `execution`-th run of an instruction, counted over all threads."""

    pc: int
    image: str
    offset: int
    """From the lowest address of the image."""
    execution: int
    recent: Numbers
    """How often it ran in the last slice, in the last two, and so on."""


class Span(NamedTuple):
    start: int
    length: int
    warmup: int


@dataclass(frozen=True, eq=False)
class Profile:
    run: Run
    interval: int
    bounds: Numbers
    """The position at which each interval starts, and the end of the last."""
    work: Numbers
    """The sum of each vector."""
    error: PinballError | None = None
    markers: Sequence[Marker] = ()
    """For each bound of slices. The last is the run's last instruction, if the replay got there."""
    spinning: "Spinning | None" = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_looped(self) -> bool:
        return self.spinning is not None

    @property
    def instructions(self) -> int:
        return int(self.bounds[-1] - self.bounds[0])

    def warmup_slices(self, index: int, warmup: int) -> int:
        """Only bounds have markers, so a warm-up is rounded up to whole slices."""
        return min(-(-warmup // self.interval), index, REMEMBERED_SLICES)

    def window(self, index: int, warmup: int) -> Span:
        start, end = self.bounds[index : index + 2].tolist()
        if self.is_looped:
            warmup = start - int(self.bounds[index - self.warmup_slices(index, warmup)])
        return Span(start, end - start, min(warmup, start))

    def lines(self) -> list[str]:
        return self.notes

    def data(self) -> dict[str, Any]:
        return {
            "boundaries": "loops" if self.is_looped else "fixed",
            "excluded_instructions": self.instructions - int(self.work.sum()),
        }
