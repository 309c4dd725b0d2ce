"""The plugin that turns a replay into orders for a tool's process."""

from collections.abc import Callable

import replay
from pintools_compat._oracle import Oracle
from pintools_compat._process import ToolEnded, ToolProcess
from pintools_compat._protocol import Control, Message, Order, words
from pintools_compat._stretches import Stretches
from replay._exchange import GUIDE_OFFSET, SIZE
from replay._guide import Guide
from replay._native_machine import NativeMachine
from replay._state import Process, Space

_SYS_EXIT = 60


class Bridge(Guide):
    def __init__(
        self,
        tool: ToolProcess,
        oracle: Oracle,
        scope: replay.Scope,
        stretches: Stretches,
        progress: Callable[[int], None],
    ) -> None:
        self.scope = scope
        self.status: int | None = None
        """The tool's, once it has had the end of the run."""
        self._tool, self._oracle, self._stretches = tool, oracle, stretches
        self._progress = progress
        self._wants_syscalls = self._is_warming = False
        self._space: Space | None = None
        self._symbols: replay.Symbols | None = None
        self._images: dict[replay.Image, int] = {}
        self._threads: set[int] = set()
        # Only what comes next tells whether the whole process is ending.
        self._endings: list[tuple[int, replay.Registers]] = []
        self._tid = self._position = 0
        if scope.length is not None:
            self.at_position(scope.start + scope.length, lambda _: self.end_replay())

    def _order(self, kind: Order, *numbers: int, tid: int = 0, payload: bytes = b"") -> None:
        fields = (kind, tid, self._position, *(*numbers, 0, 0, 0)[:3], payload)
        self._tool.send(Message._make(fields))
        self._wants_syscalls = self._oracle.serve()

    def _begin(self, process: Process) -> None:
        self._oracle.process = process
        warmup = self.region.warmup if self.region else 0
        is_forked = process.parent is not None and not process.position and not self.region
        self._order(Order.PROCESS, is_forked, warmup)
        self._is_warming = process.position < warmup
        self._order(Order.CONTROL, Control.WARMUP_START if self._is_warming else Control.START)

    def _enter(self, space: Space) -> None:
        assert isinstance(space.machine, NativeMachine)
        self._space = space
        descriptor, xcr0 = space.machine.follow(self)
        self._tool.send(Message(Order.SPACE, 0, 0, xcr0, SIZE, GUIDE_OFFSET), descriptor)
        self._oracle.serve()
        if self._tool.may_want_addresses:
            self._order(Order.ADDRESSES)

    def _show_images(self, symbols: replay.Symbols) -> None:
        self._symbols = symbols
        for image in [each for each in self._images if each not in symbols.images]:
            handle = self._images.pop(image)
            self._order(Order.IMAGE_END, handle, image.start, image.end)
            self._oracle.answers.unload(handle)
        for image in symbols.images:
            if image not in self._images:
                self._images[image] = self._oracle.answers.load(image)
                self._order(Order.IMAGE, self._images[image])

    def _end_threads(self, code: int | None) -> None:
        while self._endings:
            tid, registers = self._endings.pop(0)
            own = registers.rdi & 0xFF if registers.rax == _SYS_EXIT else code or 0
            self._order(Order.THREAD_END, own, tid=tid, payload=words(*registers))

    def before_run(self, process: Process, tid: int) -> bool:
        self._tid, self._position = tid, process.position
        if self._space is None:
            self._begin(process)
        self._end_threads(None)
        if process.space is not self._space:
            self._enter(process.space)
        if process.space.symbols is not self._symbols:
            self._show_images(process.space.symbols)
        if tid not in self._threads:
            self._threads.add(tid)
            self._order(Order.THREAD, process.threads[tid] or 0, tid=tid)
        if instructions := self._stretches.take(tid, process.position):
            self._order(Order.STRETCH, instructions, tid=tid)
        return self._wants_syscalls

    def renumbered(self) -> None:
        self._order(Order.RENUMBER)

    def noted(self, offset: int, count: int, position: int, new_code: int | None) -> None:
        self._position = position
        kind = Order.NOTES if new_code is None else Order.NEW_CODE
        self._order(kind, offset, count, new_code or 0, tid=self._tid)
        self._progress(position)

    def _tell(self, kind: Order, stop: replay.Stop, *numbers: int) -> None:
        if stop.tid in self._threads:
            self._position = stop.position
            self._order(kind, *numbers, tid=stop.tid, payload=words(*stop.registers))

    def on_syscall_entry(self, call: replay.Syscall) -> None:
        self._tell(Order.SYSCALL_ENTRY, call, call.pc)

    def on_syscall(self, call: replay.Syscall) -> None:
        if call.result is not None and not (call.name.startswith("execve") and not call.result):
            self._tell(Order.SYSCALL_EXIT, call, call.number)

    def on_signal(self, signal: replay.Signal) -> None:
        self._tell(Order.SIGNAL, signal, signal.number, signal.fatal)

    def on_warmup_end(self) -> None:
        if self._is_warming:
            self._order(Order.CONTROL, Control.WARMUP_STOP)
            self._order(Order.CONTROL, Control.START)

    def _note_ending(self, tid: int) -> None:
        assert self._space
        self._threads.remove(tid)
        registers = self._space.machine.thread_state(tid).registers
        self._endings.append((tid, replay.Registers._make(registers)))

    def on_thread_end(self, thread: replay.Thread) -> None:
        if thread.tid in self._threads:
            self._note_ending(thread.tid)

    def _finish(self, code: int) -> None:
        for tid in sorted(self._threads):
            self._note_ending(tid)
        last = next((each for each in self._endings if each[0] == self._tid), None)
        try:
            self._order(Order.EXITING, payload=words(*last[1]) if last else b"")
            self._end_threads(code)
            self._order(Order.FINISH, code)
        except ToolEnded as ending:
            self.status = ending.status

    def on_process_end(self, process: replay.Process) -> None:
        self._finish(process.exit_status or 0)
        self.end_replay()

    def on_finish(self) -> None:
        if self.status is None:
            self._finish(0)
