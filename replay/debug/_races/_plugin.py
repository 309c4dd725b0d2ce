"""The plugin that feeds the detector of one process."""

import contextlib
from collections.abc import Iterable

from replay._batches import CallBatch, MemoryBatch
from replay._errors import UnreadableError
from replay._events import Call, Event, ImageEvent, Process, Return, Signal, Syscall, Thread
from replay._images import Image
from replay._plugin import Plugin, Scope, Trigger
from replay.debug._races._code_map import CodeMap, known_functions
from replay.debug._races._detector import Accesses, Detector, access_columns
from replay.debug._races._findings import Examiner, Races
from replay.debug._races._kernel import Kernel

_TASK_FLAGS, _TASK_DEPENDS = 6, 8
_MAX_TASK_STOPS = 20_000


class _Space:
    """All that is known of one address space."""

    def __init__(self, pid: int) -> None:
        self.detector = Detector()
        self.kernel = Kernel(self.detector)
        self.examiner = Examiner(self.detector, pid)
        self.code: CodeMap | None = None

    def feed(self, batch: MemoryBatch | CallBatch, accesses: Accesses | None) -> None:
        if not self.detector.has_thread(batch.tid):
            return
        if self.code is None or self.code.symbols is not batch.symbols:
            self.code = CodeMap(batch.symbols)
            self.detector.set_code(self.code)
        calls = batch if isinstance(batch, CallBatch) else None
        for _ in self.detector.feed(batch.tid, accesses, calls):
            self.examiner.examine(self.code, self.kernel.stacks)


class RaceFinder(Plugin):
    """Adds the races of one process to `races`."""

    call_values = True

    def __init__(self, pid: int, races: Races) -> None:
        self.scope = Scope(process=pid)
        self._pid, self._races = pid, races
        self._space: _Space | None = None
        self._held: tuple[MemoryBatch, Accesses] | None = None
        self._task_stops = 0
        self._stops: dict[int, Trigger] = {}

    def _settled(self) -> _Space:
        """Feeds the accesses that no calls have come for."""
        if self._space is None:
            self._space = _Space(self._pid)
        held, self._held = self._held, None
        if held:
            self._space.feed(*held)
        return self._space

    def _kernel_for(self, event: Event) -> Kernel | None:
        space = self._settled()
        return space.kernel if space.detector.has_thread(event.tid) else None

    def on_memory(self, batch: MemoryBatch) -> None:
        # The calls of the same instructions come next, if there are any.
        if not self._settled().detector.is_alone:
            self._held = batch, access_columns(batch)

    def on_calls(self, batch: CallBatch) -> None:
        accesses = None
        if self._held and (self._held[0].tid, self._held[0].symbols) == (batch.tid, batch.symbols):
            accesses, self._held = self._held[1], None
        self._settled().feed(batch, accesses)

    def on_syscall_entry(self, call: Syscall) -> None:
        if kernel := self._kernel_for(call):
            kernel.enter(call)

    def on_syscall(self, call: Syscall) -> None:
        if kernel := self._kernel_for(call):
            kernel.leave(call)

    def on_signal(self, signal: Signal) -> None:
        if kernel := self._kernel_for(signal):
            kernel.receive_signal(signal.tid, signal.number)

    def on_thread_start(self, thread: Thread) -> None:
        if not self._kernel_for(thread):
            self._settled().kernel.start_thread(thread)

    def on_thread_end(self, thread: Thread) -> None:
        if kernel := self._kernel_for(thread):
            kernel.end_thread(thread.tid)

    def on_process_start(self, process: Process) -> None:
        for image in process.symbols.images:
            self._set_stops(image)

    def on_image_load(self, event: ImageEvent) -> None:
        self._set_stops(event.image)

    def on_image_unload(self, event: ImageEvent) -> None:
        self._cancel_stops(known_functions(event.image))

    def on_exec(self, process: Process) -> None:
        self._cancel_stops(list(self._stops))
        self._close()
        self._settled().detector.start_thread(process.pid, process.position, None)

    def on_process_end(self, process: Process) -> None:
        self._close()

    def on_finish(self) -> None:
        self._close()

    def _close(self) -> None:
        if self._space:
            self._settled().examiner.hand_over(self._races)
        self._space = None

    def _set_stops(self, image: Image) -> None:
        """What is needed of these two functions lies in memory, which no batch shows."""
        for address, (name, _) in known_functions(image).items():
            if name == "posix_memalign":
                self._stops[address] = self.at_return(address, self._aligned_block)
            elif name == "GOMP_task":
                self._stops[address] = self.at_entry(address, self._task)

    def _cancel_stops(self, addresses: Iterable[int]) -> None:
        for address in addresses:
            if stop := self._stops.pop(address, None):
                stop.cancel()

    def _aligned_block(self, done: Return) -> None:
        if not done.value & 0xFFFFFFFF:
            place, _, size = done.call.args[:3]
            with contextlib.suppress(UnreadableError):
                self._settled().detector.allocated(done.tid, done.read_int(place), size)

    def _task(self, call: Call) -> None:
        if not call.argument(_TASK_FLAGS) & _TASK_DEPENDS:
            self._settled().detector.note_independent(call.args[0])
        self._task_stops += 1
        if self._task_stops >= _MAX_TASK_STOPS:  # the rest are taken to have dependences
            self._cancel_stops([call.registers.rip])
