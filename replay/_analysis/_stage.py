"""Where hooks are called: makes their events, and keeps their failures apart from the engine's."""

from collections.abc import Iterable
from typing import Any, TypeVar

from replay._analysis._subscription import Hook, Subscription
from replay._errors import HookError, ReplayEnded, UsageError
from replay._events import Event, Registers, Stop
from replay._state import Process

_XMM_OFFSET, _XMM_SIZE = 160, 16  # in the area of fxsave

_Event = TypeVar("_Event", bound=Event)
_Stop = TypeVar("_Stop", bound=Stop)


class _View:
    def __init__(self, stage: "Stage", process: Process) -> None:
        self._stage = stage
        self.process: Process | None = process

    def _still(self) -> Process:
        if self.process is None:
            raise UsageError(
                "the replay has moved on; read memory inside the hook that got the event"
            )
        return self.process

    def read(self, address: int, size: int) -> bytes | None:
        return self._still().space.machine.read(address, size)

    def vector(self, tid: int, number: int) -> bytes:
        legacy = self._still().space.machine.thread_state(tid).vectors[0]
        return legacy[_XMM_OFFSET + number * _XMM_SIZE :][:_XMM_SIZE]

    def threads(self) -> list[Stop]:
        process = self._still()
        return [self._stage.stop_of(process, tid) for tid in process.threads]


class Stage:
    def __init__(self) -> None:
        self.is_ending = False
        self.process: Process | None = None
        """That of the hook being called, if the replay stands still for it."""
        self._view: _View | None = None

    def event(self, cls: type[_Event], process: Process, tid: int, **fields: Any) -> _Event:
        fields.setdefault("position", process.position)
        return cls(pid=process.pid, tid=tid, symbols=process.space.symbols, **fields)

    def stop(self, cls: type[_Stop], process: Process, tid: int, **fields: Any) -> _Stop:
        """An event that can read the machine until `move_on`."""
        machine = process.space.machine
        self._view = self._view or _View(self, process)
        if "registers" not in fields:
            fields["registers"] = machine.registers()
        return self.event(cls, process, tid, _view=self._view, **fields)

    def stop_of(self, process: Process, tid: int) -> Stop:
        """Of any thread, not only the one that ran last."""
        registers = Registers._make(process.space.machine.thread_state(tid).registers)
        return self.stop(Stop, process, tid, registers=registers)

    def call(self, owner: Subscription, hook: Hook, event: Any, still: Process | None) -> None:
        """`still` is the process, if the replay stands at the event."""
        self.process = still
        try:
            hook() if event is None else hook(event)
        except HookError:  # of a hook that this one has caused
            raise
        except Exception as error:
            error.add_note(f"raised in the plugin {owner.name}, {_whereabouts(event, still)}")
            raise HookError(error) from None
        finally:
            self.process = None

    def call_each(
        self, audience: Iterable[Subscription], name: str, event: Event, still: Process
    ) -> None:
        for each in audience:
            if hook := each.hooks.get(name):
                self.call(each, hook, event, still)

    def move_on(self) -> None:
        """All plugins have had the present event."""
        if self._view:
            self._view.process, self._view = None, None
        if self.is_ending:
            self.is_ending = False
            raise ReplayEnded


def _whereabouts(event: Any, still: Process | None) -> str:
    if event is None:
        return f"at the end of the {'warm-up' if still else 'replay'}"
    thread = f"thread {event.tid} of " if hasattr(event, "tid") else ""
    if isinstance(event.position, int):
        return f"at position {event.position:,} in {thread}process {event.pid}"
    first, last = event.position[[0, -1]].tolist()
    return f"in the batch of positions {first:,} to {last:,} in {thread}process {event.pid}"
