"""The hooks for system calls."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from replay._analysis._stage import Stage
from replay._analysis._subscription import Subscription
from replay._events import Registers, Syscall
from replay._state import Process


class _Pending(NamedTuple):
    entry: Syscall
    audience: Sequence[Subscription]


class Syscalls:
    def __init__(self, stage: Stage) -> None:
        self.names: Sequence[str] = ()
        self.pending: dict[int, _Pending] = {}
        """By thread."""
        self.observer: Callable[[Process, Syscall, Sequence[Subscription]], None] | None = None
        """It gets each finished call before the hooks do."""
        self._stage = stage

    def enter(self, process: Process, tid: int, pc: int, audience: Sequence[Subscription]) -> None:
        self.leave(process, tid, None)
        if not audience:
            return
        now = process.space.machine.registers()
        number = now.rax & 0xFFFFFFFF  # the kernel ignores the rest
        name = self.names[number] if number < len(self.names) else ""
        entry = self._stage.stop(
            Syscall,
            process,
            tid,
            position=process.position - 1,
            registers=now,
            name=name or f"syscall_{number:#x}",
            number=number,
            pc=pc,
            args=(now.rdi, now.rsi, now.rdx, now.r10, now.r8, now.r9),
            result=None,
        )
        self.pending[tid] = _Pending(entry, audience)
        self._stage.call_each(audience, "on_syscall_entry", entry, process)

    def returned(self, process: Process, tid: int) -> None:
        now = process.space.machine.registers()
        self.leave(process, tid, now.rax - (now.rax >> 63 << 64), now)

    def leave(
        self, process: Process, tid: int, result: int | None, registers: Registers | None = None
    ) -> None:
        if tid not in self.pending:
            return
        entry, audience = self.pending.pop(tid)
        same = {key: vars(entry)[key] for key in ("position", "name", "number", "pc", "args")}
        call = self._stage.stop(
            Syscall, process, tid, registers=registers or entry.registers, result=result, **same
        )
        if self.observer:
            self.observer(process, call, audience)
        self._stage.call_each(audience, "on_syscall", call, process)

    def exec_succeeded(self, process: Process) -> None:
        for tid in process.threads:
            if tid in self.pending and self.pending[tid].entry.name.startswith("execve"):
                self.leave(process, tid, 0)
