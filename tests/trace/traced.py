"""A recorded program, and its traces."""

import json
from pathlib import Path

from support import RECORDING, build, info, pinball, record, require, run

from replay.cli import main

SOURCES = Path(__file__).parent


class Traced:
    def __init__(self, folder, *command, status=0):
        self.folder, self.program, self.path = folder, command[0], folder / RECORDING
        record(*command, cwd=folder, status=status)
        self.info = info(cwd=folder)

    @classmethod
    def built(cls, folder, source, *flags, arguments=(), status=0):
        return cls(folder, build(SOURCES / source, folder, *flags), *arguments, status=status)

    def trace(self, *words, **options):
        return pinball("trace", RECORDING, *words, cwd=self.folder, **options)

    def lines(self, *words):
        return self.file("lines", *words).read_text().splitlines()

    def rows(self, what, *words):
        return [json.loads(line) for line in self.lines("--what", what, "--json", *words)]

    def file(self, name, *words):
        """Runs the command in this process, which saves most of its time."""
        assert main(["trace", *map(str, (self.path, "-o", self.folder / name, *words))]) == 0
        return self.folder / name

    def addresses(self):
        listing = run(
            require("nm"), "--defined-only", self.program, cwd=self.folder
        ).stdout.decode()
        return {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}
