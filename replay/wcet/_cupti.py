"""Samples from the kernels of a CUDA program that runs now, with tracer/cupti/inject.c."""

import glob
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from pinballs import PinballError
from replay import _programs
from replay._text import command_line, counted
from replay.wcet._kernels import Launches, launch_shape
from replay.wcet._results import Samples
from replay.wcet._runs import Command, Words, run_once

_NAMES = "libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so"
_IN_PACKAGES = "nvidia/cu[0-9]*/lib", "nvidia/cuda_cupti/lib"
_IN_TOOLKITS = "lib64", "extras/CUPTI/lib64"
_RUN_SPAN = 2.0**48  # nanoseconds, which keep the runs in order


def _libraries(env: Mapping[str, str]) -> str:
    if chosen := env.get("PINBALL_CUPTI"):
        return chosen
    toolkits = filter(None, (env.get("CUDA_HOME"), env.get("CUDA_PATH"), "/usr/local/cuda"))
    folders = [f"{glob.escape(root)}/{each}" for root in toolkits for each in _IN_TOOLKITS]
    folders += [f"{glob.escape(root)}/{each}" for root in sys.path if root for each in _IN_PACKAGES]
    found = (path for folder in folders for path in glob.glob(f"{folder}/libcupti.so.*"))
    return ":".join([*dict.fromkeys(map(os.path.realpath, found)), *_NAMES])


class Kernels(Command):
    def __init__(
        self, argv: Words, env: Mapping[str, str] | None, ignore_failure: bool, by_launch: bool
    ) -> None:
        super().__init__(argv, ignore_failure)
        env = os.environ if env is None else env
        library = _programs.find("cupti.so")
        self._env = {**env, "CUDA_INJECTION64_PATH": library, "PINBALL_CUPTI": _libraries(env)}
        self._launches, self._by_launch = Launches(), by_launch
        self._lost = self._unflushed = 0

    def _read(self, journals: list[Path]) -> None:
        origin = None
        for journal in journals:
            marks: dict[str, list[str]] = {"error": [], "lost": []}
            with journal.open(errors="replace") as lines:
                for line in (each[:-1] for each in lines if each.endswith("\n")):
                    what, _, rest = line.partition(" ")
                    if what != "kernel":
                        marks.setdefault(what, []).append(rest)
                        continue
                    start, end, device, *sizes, name = rest.split(" ", 9)
                    origin = origin or int(start)  # a float cannot hold the time of day in ns
                    place = self._runs * _RUN_SPAN + (int(start) - origin)
                    shape, duration = launch_shape(sizes), int(end) - int(start)
                    self._launches.add(name, shape, f"device {device}", place, duration)
            if "started" not in marks:
                found = [each for each in marks["error"] if "No such file" not in each]
                why = "\n".join(dict.fromkeys(found)) or "it was not found"
                raise PinballError(
                    f"CUPTI cannot be used: {why}\n"
                    "install pinball-replay[cuda], or set PINBALL_CUPTI to a libcupti.so that suits"
                    " the driver; no other profiler may be attached"
                )
            self._lost += sum(map(int, marks["lost"]))
            self._unflushed += "done" not in marks

    def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="pinball-kernels-") as folder:
            self.ended_with(run_once(self.argv, {**self._env, "PINBALL_KERNELS": folder})[1])
            journals = sorted(Path(folder).iterdir())
            self._read(journals)
        if not journals:
            raise PinballError(
                f"{command_line(self.argv)} never started CUDA\n"
                "it needs an NVIDIA GPU and its driver; `nvidia-smi` shows whether they work"
            )

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self._lost:
            yield f"CUPTI lost {counted(self._lost, 'launch', 'launches')}, of any kernel."
        if self._unflushed:
            processes = counted(self._unflushed, "process", "processes")
            yield f"{processes} ended abruptly, so the last launches are missing."

    def samples(self) -> list[Samples]:
        if not self._launches:
            why = " ".join(self.notes()) or "check that it uses the GPU"
            raise PinballError(f"no kernel of {command_line(self.argv)} was seen\n{why}")
        return self._launches.series("ns", self._by_launch, self.notes())


def time_kernels(
    argv: Words,
    runs: int = 1,
    *,
    by_launch: bool = False,
    env: Mapping[str, str] | None = None,
    ignore_failure: bool = False,
) -> list[Samples]:
    """Runs a CUDA program, and gives the durations of each kernel, in ns. Raises PinballError."""
    return Kernels(argv, env, ignore_failure, by_launch).repeat(runs)
