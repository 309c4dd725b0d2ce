"""The engine's one way to the plugins."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pinballs import RegionInfo, records
from pinballs._summary import text
from replay import _events
from replay._analysis._plan import lies_within
from replay._analysis._stage import Stage
from replay._analysis._subscription import Subscription
from replay._analysis._triggers import Triggers
from replay._analysis._turns import Turns
from replay._backend import Backend
from replay._errors import UsageError
from replay._images import Image
from replay._machine import Halt
from replay._plugin import Plugin, Trigger
from replay._state import Process
from replay._text import signal_name

if TYPE_CHECKING:
    from replay._stream import Stretch

_CALLER_OF_RUN = 8  # frames above `finish`


class Dispatcher:
    """Its methods raise HookError if a plugin fails, and ReplayEnded if one asks for that."""

    def __init__(self, plugins: Iterable[Plugin], only: int | None) -> None:
        self._subscriptions = [Subscription(plugin, only) for plugin in plugins]
        self.in_lockstep = any(each.needs_lockstep for each in self._subscriptions)
        """Whether each turn of a thread must be run by itself, with `prepare` and `halted`."""
        self.wants_signals = any("on_signal" in each.hooks for each in self._subscriptions)
        self.minds_order = any(each.hooks.keys() - {"on_signal"} for each in self._subscriptions)
        """Whether a plugin could tell if processes ran at the same time."""
        self._stage, self._triggers = Stage(), Triggers()
        self._turns = Turns(self._stage, self._subscriptions, self._triggers)
        self._slices: list[tuple[Subscription, _events.Slice]] = []
        self._previous_tid: int | None = None
        self._is_attached = self._is_finishing = False

    def resume(self) -> None:
        self._stage.process = None
        self._stage.move_on()
        if not self._is_attached:
            self._is_attached = True
            self._attach()

    def suspend(self, process: Process) -> None:
        """Triggers can then be set as in one of that process's hooks."""
        self._stage.process = process

    def stop_of(self, process: Process, tid: int) -> _events.Stop:
        return self._stage.stop_of(process, tid)

    def _attach(self) -> None:
        for each in self._subscriptions:
            if each.plugin._pinball_host:
                raise UsageError(f"this {each.name} is in a replay already")
            each.plugin._pinball_host = self
            for trigger in each.plugin._pinball_triggers:
                if not trigger._cancelled:
                    self._add(each, trigger, None)

    def detach(self) -> None:
        for plugin in (each.plugin for each in self._subscriptions):
            if plugin._pinball_host is self:
                plugin._pinball_host = None
                for trigger in plugin._pinball_triggers:
                    trigger._host = None

    def _add(self, owner: Subscription, trigger: Trigger, process: Process | None) -> None:
        self._triggers.add(owner, trigger, process)
        trigger._host, self.in_lockstep = self, True
        if trigger._kind != "position":
            self._turns.replan()

    def _subscription_of(self, plugin: Plugin) -> Subscription:
        return next(each for each in self._subscriptions if each.plugin is plugin)

    def _still_process(self) -> Process:
        if self._stage.process is None:
            raise UsageError(
                "triggers cannot change in this hook, for the replay has already run further\n"
                "set them in __init__, or in a hook for a single event"
            )
        return self._stage.process

    def add_trigger(self, plugin: Plugin, trigger: Trigger) -> None:
        self._add(self._subscription_of(plugin), trigger, self._still_process())

    def flush_costs(self, plugin: Plugin) -> None:
        still = self._stage.process
        if still is None and not self._is_finishing:
            raise UsageError(
                "costs cannot be read in this hook, for the replay has already run further\n"
                "read them in a hook for a single event, or after the replay"
            )
        self._turns.flush_costs(self._subscription_of(plugin))
        self._stage.process = still

    def remove_trigger(self, trigger: Trigger) -> None:
        self._triggers.remove(trigger)
        self._turns.replan()

    def end_replay(self) -> None:
        self._stage.is_ending = True

    def mute(self, plugin: Plugin, is_muted: bool) -> None:
        """Between two records."""
        self._subscription_of(plugin).is_muted = is_muted
        self._turns.replan()

    def warmup_ended(self, process: Process) -> None:
        self._turns.end_warmup(process)
        for each in self._subscriptions:
            if hook := each.hooks.get("on_warmup_end"):
                self._stage.call(each, hook, None, process)
        self._stage.move_on()

    def start(self, record: records.Start, region: RegionInfo | None, backend: Backend) -> None:
        for each in self._subscriptions:
            if not backend.is_native:
                each.check_emulated()
            each.plugin._pinball_region = _events.Region(**region) if region else None
        if region:
            self._turns.begin_warmup()
            self._turns.names.is_in_region = True
        self._turns.use(backend)
        self._turns.syscalls.names = list(map(text, record.syscall_names))

    def _tell(
        self, name: str, cls: type[_events.Event], process: Process, tid: int, **fields: Any
    ) -> None:
        """Of something that does not depend on windows."""
        is_of_thread = cls in (_events.Thread, _events.Switch)
        audience = [
            each
            for each in self._subscriptions
            if name in each.hooks
            and (
                each.sees_thread(process.pid, tid)
                if is_of_thread
                else each.sees_process(process.pid)
            )
        ]
        if audience:
            self._stage.call_each(
                audience, name, self._stage.event(cls, process, tid, **fields), process
            )
        self._stage.move_on()

    def _tell_of_process(self, name: str, process: Process, **fields: Any) -> None:
        fields |= {"parent": process.parent, "program": process.program, "argv": process.argv}
        self._tell(name, _events.Process, process, process.pid, **fields)

    def process_started(self, process: Process, parent: Process | None) -> None:
        if parent and parent.space is not process.space:
            self._turns.inherit(parent.space, process.space)
        self._tell_of_process("on_process_start", process)
        self.thread_started(process, process.pid)

    def before_exec(self, process: Process) -> None:
        self._turns.syscalls.exec_succeeded(process)
        for tid in list(process.threads):
            self._turns.end_thread(process, tid)
            if tid != process.pid:
                self.thread_ending(process, tid)
        self._turns.leave_space(process)
        self._stage.move_on()

    def after_exec(self, process: Process, has_new_thread: bool) -> None:
        self._tell_of_process("on_exec", process)
        if has_new_thread:
            self.thread_started(process, process.pid)

    def process_ending(self, process: Process, exit_status: int, signal: int | None) -> None:
        for tid in list(process.threads):
            self.thread_ending(process, tid)
        self._turns.leave_space(process)
        self._tell_of_process("on_process_end", process, exit_status=exit_status, signal=signal)
        self._triggers.end_process(process)

    def thread_started(self, process: Process, tid: int) -> None:
        self._turns.replan()
        self._tell("on_thread_start", _events.Thread, process, tid, creator=process.threads[tid])

    def thread_ending(self, process: Process, tid: int) -> None:
        self._turns.end_thread(process, tid)
        self._tell("on_thread_end", _events.Thread, process, tid, creator=process.threads[tid])

    def image_loaded(self, process: Process, image: Image) -> None:
        self._turns.replan()
        self._turns.names.note_image(image)
        self._tell("on_image_load", _events.ImageEvent, process, process.last_tid, image=image)

    def image_unloading(self, process: Process, image: Image) -> None:
        self._turns.unload(process, image)
        self._turns.names.forget(process.space, image)
        self._tell("on_image_unload", _events.ImageEvent, process, process.last_tid, image=image)

    def signal(self, process: Process, record: records.Signal) -> None:
        """The machine has just been made to show the thread."""
        self._turns.signal(process, record)
        scopes = self._turns.plan(process).audience_of(record.tid)
        signal = self._stage.stop(
            _events.Signal,
            process,
            record.tid,
            number=record.signal,
            name=signal_name(record.signal),
            fatal=bool(record.fatal),
            pc=record.pc,
            address=record.address if record.is_fault else None,
            info=record.info,
        )
        audience = [each for each, edges in scopes.items() if lies_within(record.pc, edges)]
        self._stage.call_each(audience, "on_signal", signal, process)
        self._stage.move_on()

    def begin_turn(self, process: Process, tid: int) -> None:
        previous, self._previous_tid = self._previous_tid, tid
        if previous == tid:
            return
        audience = [
            s for s in self._turns.plan(process).audience_of(tid) if "on_thread_switch" in s.hooks
        ]
        if audience:
            switch = self._stage.event(_events.Switch, process, tid, previous=previous)
            self._stage.call_each(audience, "on_thread_switch", switch, process)
        self._stage.move_on()

    def prepare(self, process: Process, tid: int) -> int | None:
        return self._turns.prepare(process, tid)

    def meanwhile(self) -> None:
        self._turns.meanwhile()

    def ran(self, process: Process, stretch: "Stretch") -> None:
        self._turns.ran(process, stretch)
        end = stretch.end  # which reads it if nobody has, for the pieces that it defines
        if self._stage.is_ending:
            process.position = max(process.position, end)
        self._stage.move_on()

    def halted(self, process: Process, halt: Halt) -> None:
        self._turns.halted(process, halt)
        self._stage.move_on()

    def end_turn(self, process: Process) -> None:
        self._turns.end_turn(process)

    def note_slice(self, process: Process, tid: int, start: int) -> None:
        """The thread gets from `start` to the process's position, once the queue has run."""
        for each in self._subscriptions:
            first, end = max(start, each.start), int(min(process.position, each.end))
            if "on_slice" in each.hooks and first < end and each.sees_thread(process.pid, tid):
                piece = self._stage.event(
                    _events.Slice, process, tid, position=first, instructions=end - first
                )
                self._slices.append((each, piece))

    def _deliver_slices(self) -> None:
        slices, self._slices = self._slices, []
        for owner, piece in slices:
            self._stage.call(owner, owner.hooks["on_slice"], piece, None)

    def queue_ran(self) -> None:
        self._deliver_slices()
        self._stage.move_on()

    def finish(self, processes: Iterable[Process], is_whole: bool) -> None:
        """`processes` are those that have not ended."""
        for process in processes:
            self._turns.leave_space(process)
        self._deliver_slices()
        self._is_finishing = True
        for each in self._subscriptions:
            if hook := each.hooks.get("on_finish"):
                self._stage.call(each, hook, None, None)
        if is_whole:
            for each in self._subscriptions:
                self._turns.names.check_scope(each)
            for target in dict.fromkeys(trigger._target for trigger in self._triggers.doubtful):
                if problem := self._turns.names.why_unplaced(target):
                    warnings.warn(problem, stacklevel=_CALLER_OF_RUN)
