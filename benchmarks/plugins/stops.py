from typing import Literal

import replay


class Stops(replay.Plugin):
    """Counts the stops of one kind in programs/stops.c."""

    def __init__(
        self, kind: Literal["on_syscall", "at_entry", "at_return", "watch", "at_position"]
    ):
        self.stops = 0
        if kind == "on_syscall":
            self.on_syscall = self.count  # type: ignore[method-assign,assignment]
        elif kind == "at_position":
            for position in range(0, 20_000_000, 1000):
                self.at_position(position, self.count)
        else:
            getattr(self, kind)("total" if kind == "watch" else "add", self.count)

    def count(self, stop: replay.Stop) -> None:
        self.stops += 1

    def report(self) -> int:
        return self.stops
