"""A request for a region."""

import math
import os
from typing import NamedTuple

from replay._errors import UsageError
from replay._text import counted


class Window(NamedTuple):
    path: str | os.PathLike[str]
    start: int
    """Of the region proper."""
    length: int
    warmup: int = 0
    """Instructions before `start`, as far as there are any."""
    weight: float = 1.0
    cluster: int | None = None

    @property
    def first(self) -> int:
        return max(self.start - self.warmup, 0)

    @property
    def end(self) -> int:
        return self.start + self.length

    def check(self, instructions: int) -> None:
        if min(self.start, self.warmup) < 0 or self.length < 1:
            raise UsageError("a region needs a start and a length of at least one instruction")
        if not 0 <= self.weight < math.inf:
            raise UsageError(f"{self.weight} is no weight\ngive a number such as 0.25")
        if self.end > instructions:
            left = instructions - self.start
            advice = f"the most from there is {left:,}" if left > 0 else "choose an earlier start"
            raise UsageError(
                f"positions {self.start:,} to {self.end - 1:,} reach past the end:"
                f" the process ran {counted(instructions, 'instruction')}\n{advice}"
            )
