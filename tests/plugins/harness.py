"""Records the programs of this folder, and replays them under plugins that keep all they get."""

import os
import subprocess
from pathlib import Path

from support import RECORDING, build, info, record, require

import replay

HERE = Path(__file__).parent
HOOKS = [name for name in vars(replay.Plugin) if name.startswith("on_")]


class Recording:
    def __init__(self, folder, output):
        self.folder, self.path, self.output = folder, folder / RECORDING, output.decode()
        self.info = info(cwd=folder)
        self.pids = [process["pid"] for process in self.info["processes"]]

    def run(self, *plugins, **options):
        return replay.run(self.path, plugins, **options)

    def log(self, *hooks, **scope):
        log = Log(*hooks, **scope)
        self.run(log)
        return log

    def stops(self, method, target, take=lambda stop: stop, scope=None, **options):
        """What `take` makes of each stop of one trigger."""
        plugin, taken = Log(**scope or {}), []
        getattr(plugin, method)(target, lambda stop: taken.append(take(stop)), **options)
        self.run(plugin)
        return taken


class Studio:
    """Builds each program, and records each command, once."""

    def __init__(self, folders):
        self._folders, self._programs, self._recordings = folders, {}, {}

    def program(self, source, *flags):
        if (source, flags) not in self._programs:
            folder = self._folders.mktemp("program")
            if source.endswith(".cc"):
                program = folder / Path(source).stem
                subprocess.run(
                    [require("g++"), "-O2", "-g", "-o", program, HERE / source], check=True
                )
                folder.chmod(0o755)
            else:
                program = build(HERE / source, folder, *flags)
            self._programs[source, flags] = program
        return self._programs[source, flags]

    def library(self):
        return self.program("library.c", "-shared", "-fPIC")

    def record(self, source, *arguments, status=0, cflags=(), flags=()):
        command = self.program(source, *cflags), *arguments
        if (command, flags) not in self._recordings:
            folder = self._folders.mktemp("recording")
            result = record(*command, cwd=folder, status=status, flags=flags)
            self._recordings[command, flags] = Recording(folder, result.stdout)
        return self._recordings[command, flags]


class Log(replay.Plugin):
    """`events` has the name and the argument of each call of the given hooks."""

    def __init__(self, *hooks, **scope):
        self.scope, self.events = replay.Scope(**scope), []
        for name in hooks:
            setattr(self, name, lambda event=None, name=name: self.events.append((name, event)))

    call_values = True
    __iter__ = None  # or else __getitem__ would make it an endless sequence

    def __getitem__(self, hook):
        return [event for name, event in self.events if name == hook]


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
