"""The commands of `monitor`."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from replay._errors import UsageError
from replay._text import byte_size, counted, printable, signal_name, suggestion
from replay.cli._console import count
from replay.debug._gdb._motion import Motion
from replay.debug._gdb._target import Target


class Monitor(NamedTuple):
    target: Target
    motion: Motion
    has_hooks: bool
    """gdb has the commands of `pinball debug`, which refresh its view."""

    def answer(self, line: str) -> str:
        name, *arguments = line.split() or ["help"]
        try:
            if name not in _COMMANDS:
                hint = suggestion(name, _COMMANDS)
                raise UsageError(f"there is no monitor command {name!r}; {hint}")
            command = _COMMANDS[name]
            if len(arguments) != len(command.parameters):
                raise UsageError(f"usage: monitor {' '.join((name, *command.parameters))}")
            lines = command.run(self, *arguments)
        except (UsageError, argparse.ArgumentTypeError) as error:
            lines = [f"pinball: {error}"]
        return "".join(f"{printable(line)}\n" for line in lines)

    def when(self) -> list[str]:
        timeline = self.target.timeline
        signal = f", before {signal_name(timeline.signal.signal)}" if timeline.signal else ""
        return [
            f"position {timeline.now.position} of {timeline.end.position},"
            f" in thread {timeline.tid}{signal}"
        ]

    def goto(self, word: str) -> list[str]:
        timeline = self.target.timeline
        ends = {"begin": timeline.begin, "end": timeline.end}
        goal = ends.get(word) or timeline.moment_at(count(word.replace(",", "")))
        libraries = self.target.library_list()
        self.motion.accept_stop()
        self.target.seek(goal)
        self.motion.has_stale_libraries |= libraries != self.target.library_list()
        advice = "gdb still shows the old state; to refresh it: `monitor stay`, then `continue`"
        return self.when() if self.has_hooks else [*self.when(), advice]

    def stay(self) -> list[str]:
        self.motion.stays = True
        return []

    def checkpoints(self) -> list[str]:
        positions, memory = self.target.timeline.checkpoints()
        return [
            f"{counted(len(positions), 'checkpoint')} in {byte_size(memory)},"
            f" of at most {byte_size(self.target.choice.memory)}",
            *(f"  position {position}" for position in positions),
        ]

    def help(self) -> list[str]:
        return [
            f"monitor {' '.join((name, *command.parameters)):<14} {command.summary}"
            for name, command in _COMMANDS.items()
        ]


class _Command(NamedTuple):
    run: Callable[..., list[str]]
    summary: str
    parameters: tuple[str, ...] = ()


_COMMANDS = {
    "when": _Command(Monitor.when, "show the position: the instructions that the process has run"),
    "goto": _Command(Monitor.goto, "move to a position, or to `begin` or `end`", ("POSITION",)),
    "stay": _Command(Monitor.stay, "make the next `continue` only show where `goto` has led"),
    "checkpoints": _Command(Monitor.checkpoints, "list the checkpoints, and their memory"),
    "help": _Command(Monitor.help, "show this list"),
}
