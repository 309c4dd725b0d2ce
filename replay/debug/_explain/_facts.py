"""An explanation as plain data, which is also its JSON."""

from dataclasses import dataclass, field
from typing import Literal

from replay.debug._explain._stacks import Place

Verdict = Literal["passed", "crash", "exit", "signal", "hang"]


@dataclass
class Link:
    """A step in the history of a bad value or a block of memory."""

    kind: Literal["write", "unwritten", "origin", "freed", "unmapped", "pending", "locked"]
    text: str
    pid: int
    tid: int | None = None
    position: int | None = None
    backtrace: list[Place] = field(default_factory=list)
    address: int | None = None
    size: int | None = None
    variable: str | None = None
    loaded_in: Place | None = None
    old: int | None = None
    new: int | None = None
    by_kernel: bool = False
    is_passing: bool = False
    """A function merely kept the value in one of its own variables."""


@dataclass
class Wait:
    kind: str
    text: str
    targets: list[int] = field(default_factory=list)
    """The threads that could end it, where they are known."""
    is_timed: bool = False
    address: int | None = None
    variable: str | None = None
    descriptor: int | None = None
    locked: Link | None = None


@dataclass
class ThreadFacts:
    pid: int
    tid: int
    program: str
    position: int
    """Of its last instruction."""
    backtrace: list[Place]
    wait: Wait | None = None


@dataclass
class Switch:
    position: int
    previous: int
    following: int
    is_preempted: bool
    backtrace: list[Place]
    """Of the previous thread."""


@dataclass
class CallFacts:
    tid: int
    position: int
    text: str


@dataclass
class Explanation:
    verdict: Verdict
    pid: int
    program: str
    argv: list[str]
    exit_status: int | None
    signal: str | None
    tid: int | None = None
    position: int | None = None
    cause: str | None = None
    instruction: str | None = None
    address: int | None = None
    output: list[str] = field(default_factory=list)
    output_stream: str = "standard error"
    history: list[Link] = field(default_factory=list)
    deadlocks: list[list[int]] = field(default_factory=list)
    threads: list[ThreadFacts] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    syscalls: list[CallFacts] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)

    def main_history(self) -> list[Link]:
        """Without the passing steps, unless there is nothing else that was loaded."""
        if any(link.loaded_in and not link.is_passing for link in self.history):
            return [link for link in self.history if not link.is_passing]
        return self.history
