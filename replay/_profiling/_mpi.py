"""Finds the MPI ranks of a replay, and the messages that they send.

A process is a rank once it calls MPI_Init, which leaves out launchers and a rank's own children,
whatever their environment says. The triggers are set on the PMPI_ names, which the MPI_ names,
profiling wrappers and the Fortran bindings all end in, and only in a process that loads MPI.
"""

import contextlib
from functools import partial

import replay
from replay._profiling._mpi_abi import signed
from replay._profiling._mpi_rank import Hook, Listener, Rank, Sequel
from replay._profiling._run import Profiler

_STARTS = "Init", "Init_thread", "Session_init"


def _is_internal(call: replay.Call, library: replay.Image) -> bool:
    """MPI builds some of its calls out of others."""
    caller = call.symbols.locate(call.return_address).image
    if caller is None or caller is call.symbols.images[0]:
        return False
    return caller is library or caller.name.startswith(("mca_", "libmca_"))


class Messages(replay.Plugin):
    """Fills in `Process.rank` and `Thread.transfers`. It must come after its profiler."""

    def __init__(
        self, profiler: Profiler, *, with_sizes: bool = True, listener: Listener | None = None
    ) -> None:
        # Ranks and datatypes are made outside any window too.
        self.scope = replay.Scope(process=profiler.scope.process)
        self._profiler, self._with_sizes, self._listener = profiler, with_sizes, listener
        self._triggers: dict[int, list[replay.Trigger]] = {}
        self._sequels: dict[tuple[int, int], Sequel] = {}

    def on_image_load(self, event: replay.ImageEvent) -> None:
        image = event.image
        if "mpi" in image.name or image is event.symbols.images[0]:
            for address in (each for name in _STARTS for each in _addresses(image, name)):
                trigger = self.at_entry(address, partial(self._begin, image))
                self._triggers.setdefault(event.pid, []).append(trigger)

    def on_exec(self, process: replay.Process) -> None:
        self._cancel(process.pid)

    def on_process_end(self, process: replay.Process) -> None:
        self._cancel(process.pid)

    def _cancel(self, pid: int) -> None:
        for trigger in self._triggers.pop(pid, ()):
            trigger.cancel()

    def _begin(self, library: replay.Image, call: replay.Call) -> None:
        self._cancel(call.pid)
        triggers = self._triggers[call.pid] = []
        rank = Rank(self._profiler, call, self._listener)
        for name, hook, has_sequel in rank.hooks(self._with_sizes):
            for address in _addresses(library, name):
                triggers.append(self.at_entry(address, partial(self._enter, library, hook)))
                if has_sequel:
                    triggers.append(self.at_return(address, self._leave))

    def _enter(self, library: replay.Image, hook: Hook, call: replay.Call) -> None:
        key = call.tid, call.function.address
        self._sequels.pop(key, None)
        with contextlib.suppress(replay.UnreadableError):  # the program has passed a bad pointer
            if not _is_internal(call, library) and (sequel := hook(call)):
                self._sequels[key] = sequel

    def _leave(self, stop: replay.Return) -> None:
        sequel = self._sequels.pop((stop.tid, stop.call.function.address), None)
        if sequel and signed(stop.value) == 0:
            with contextlib.suppress(replay.UnreadableError):
                sequel(stop)


def _addresses(image: replay.Image, name: str) -> list[int]:
    return [symbol.address for symbol in image.find(f"PMPI_{name}") if symbol.kind == "function"]
