"""A pinball that is replayed several times."""

import contextlib
import shlex
from collections.abc import Callable, Iterable, Sequence

from pinballs import DamagedError, PinballError, Reader
from replay._engine import Engine
from replay._errors import IncompleteError
from replay._plugin import Plugin


class Run:
    def __init__(
        self,
        path: str,
        debug_folders: Sequence[str] = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.path, self.debug_folders, self.progress = path, debug_folders, progress
        with Reader(path) as reader:
            self.info = reader.info()
        if not self.info["instructions"]:
            raise PinballError(f"{path} ends before its program ran\nrecord the program again")

    def replay(
        self,
        plugins: Iterable[Plugin],
        process: int | None = None,
        echo: Callable[[int, bytes], None] = lambda stream, data: None,
    ) -> None:
        """A pinball that is cut off is replayed as far as it goes."""
        endings = () if self.info["complete"] else (IncompleteError, DamagedError)
        engine = Engine(
            self.path,
            plugins,
            process=process,
            echo=echo,
            progress=self.progress,
            debug_folders=self.debug_folders,
        )
        with engine, contextlib.suppress(*endings):
            engine.run()

    def debug_command(self, pid: int, position: int) -> str:
        words = ["pinball", "debug", self.path]
        if len(self.info["processes"]) > 1:
            words += "--process", str(pid)
        for folder in self.debug_folders:
            words += "--debug-dir", folder
        return shlex.join([*words, "--start", str(position)])
