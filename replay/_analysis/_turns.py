"""Steers a machine through the turn of one thread: sets its probes, and answers its halts."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from pinballs import records
from replay._analysis._breakpoints import Breakpoints
from replay._analysis._counters import Counters, Receiver
from replay._analysis._counts import Counts
from replay._analysis._names import Names
from replay._analysis._plan import Plan, lies_within
from replay._analysis._stage import Stage
from replay._analysis._subscription import Audience, Subscription
from replay._analysis._syscalls import Syscalls
from replay._analysis._triggers import Triggers
from replay._analysis._watches import Finding, Suspicion
from replay._backend import Backend
from replay._events import Access, Stop
from replay._images import Image, Symbols
from replay._machine import Halt, Probe, Probes, Reason, Watch
from replay._state import Process, Space
from replay._text import signal_name

if TYPE_CHECKING:
    from replay._analysis._streams import Streams
    from replay._stream import Decoder, Stretch

_NEED_DECODER = int(Probe.RUNS | Probe.COUNTS | Probe.CALLS | Probe.WRITES)


class _Setting:
    """What a machine has been told."""

    def __init__(self) -> None:
        self.plan: Plan | None = None
        self.probes = Probes()
        self.watches: list[Watch] = []
        self.symbols: Symbols | None = None


class Turns:
    def __init__(self, stage: Stage, subscriptions: list[Subscription], triggers: Triggers) -> None:
        self.names = Names()
        self.syscalls = Syscalls(stage)
        self._stage, self._subscriptions, self._triggers = stage, subscriptions, triggers
        self._decoders: WeakKeyDictionary[Space, Decoder] = WeakKeyDictionary()
        self._settings: WeakKeyDictionary[Space, _Setting] = WeakKeyDictionary()
        self._breakpoints = Breakpoints(stage, self.names, self.replan)
        self._counters = Counters(self._decoders)
        self._counts = Counts(stage, self._decoders, self._counters)
        self._streams: Streams | None = None
        if any(each.batch_hooks or each.demand for each in subscriptions):
            from replay._analysis import _streams  # which needs NumPy

            self._streams = _streams.Streams(stage, self._decoders, self._counters)
            self.syscalls.observer = self._streams.metering.charge
        self._plans: dict[Process, Plan] = {}
        self._fresh: set[Process] = set()
        self._suspicion: Suspicion | None = None
        self._findings: list[Finding] = []  # the kernel's wait until it has done all its work
        self._audience: Audience = {}
        self._tid = 0
        self._last_breakpoint: tuple[int, int, int] | None = None

    def use(self, backend: Backend) -> None:
        self._backend = backend
        if self._streams:
            self._streams.following.backend = backend

    def replan(self) -> None:
        """Triggers, threads or images have changed."""
        self._fresh.clear()

    def inherit(self, parent: Space, child: Space) -> None:
        self.names.inherit(parent, child)
        self._breakpoints.inherit(parent, child)

    def plan(self, process: Process) -> Plan:
        old = self._plans.get(process)
        if old and process in self._fresh and process.position < old.until:
            return old
        requests = self._triggers.standing(process)
        new = Plan(process, self._subscriptions, requests, self.names, self._breakpoints)
        self._plans[process] = new
        for trigger in new.named:
            self._triggers.doubtful.pop(trigger, None)
        self._fresh.add(process)
        self.close(process, [s for s in old.audience if s not in new.audience] if old else [])
        return new

    def close(self, process: Process, owners: Iterable[Subscription]) -> None:
        """Gives the plugins what is still open of a process that they will see no more of."""
        owners = list(owners)
        if self._streams and owners:
            self._streams.close(process, self._tid, owners)
        self._counts.close(process, owners)

    def unload(self, process: Process, image: Image) -> None:
        self._counts.close(process, self._subscriptions)
        if self._streams:
            self._streams.unload(process, image)
        self.replan()

    def begin_warmup(self) -> None:
        if self._streams:
            self._streams.following.is_warming = True

    def end_warmup(self, process: Process) -> None:
        if self._streams:
            self._streams.metering.flush_process(process)
            self._streams.following.is_warming = False

    def flush_costs(self, owner: Subscription) -> None:
        if self._streams:
            self._streams.metering.flush(owner)

    def end_thread(self, process: Process, tid: int) -> None:
        self.syscalls.leave(process, tid, None)
        if self._streams:
            self._streams.end_thread(process, tid, self._subscriptions)
        self.replan()

    def leave_space(self, process: Process) -> None:
        self.close(process, self._subscriptions)
        self._plans.pop(process, None)
        self._fresh.discard(process)

    def _set_probes(self, space: Space, probes: Probes) -> None:
        needs_decoder = probes.kinds & _NEED_DECODER and not probes.kinds & Probe.GUIDED
        if needs_decoder and space not in self._decoders:
            self._decoders[space] = self._backend.decoder(space.machine)
        self._counters.collect(space)
        space.machine.set_probes(probes, self._decoders.get(space))
        if probes.kinds & Probe.COUNTS:
            self._counters.add(space)

    def _apply(self, space: Space, plan: Plan) -> None:
        setting = self._settings.get(space) or self._settings.setdefault(space, _Setting())
        if setting.plan is plan:
            return
        # A plugin that moves a watch around would otherwise flush the code cache each time.
        watching = setting.probes.kinds & (Probe.WRITES | Probe.READS) if plan.audience else 0
        probes = plan.probes._replace(kinds=int(plan.probes.kinds | watching))
        watches = [each.watch for each in plan.watches]
        if probes != setting.probes:
            self._set_probes(space, probes)
        if self._streams and probes.kinds & Probe.CALLS and setting.symbols is not space.symbols:
            setting.symbols = space.symbols
            space.machine.set_function_starts(self._streams.following.functions(space).starts)
        if watches != setting.watches:
            space.machine.set_watches(watches)
        setting.plan, setting.probes, setting.watches = plan, probes, watches

    def prepare(self, process: Process, tid: int) -> int | None:
        """Before each run of the machine. Returns the position at which it must pause."""
        self._tid, space = tid, process.space
        plan = self.plan(process)
        self._counts.catch_up(process)
        self._stage.move_on()
        audience = self._audience = plan.audience_of(tid)
        self._apply(space, plan)
        for each in audience:
            if each.guide:
                each.wants_syscalls = each.guide.before_run(process, tid)
        receivers: list[Receiver] = [*self._counts.receivers(process, plan.audience, audience)]
        pause = min(
            plan.until, self._counts.next_end(process), self._triggers.next_position(process)
        )
        if self._streams:
            pause = min(pause, self._streams.prepare(process, tid, audience))
            receivers += self._streams.metering.receivers(process)
            self._stage.move_on()
        pause = min(pause, self._counters.direct(process, receivers))
        space.machine.stops_at_syscalls = tid in self.syscalls.pending or any(
            each.wants_syscalls or each.is_charged for each in audience
        )
        if self._findings:
            return process.position
        return None if pause == math.inf else int(pause)

    def meanwhile(self) -> None:
        self._counts.deliver()
        if self._stage.is_ending:
            self._counters.freeze()
        self._stage.move_on()

    def ran(self, process: Process, stretch: "Stretch") -> None:
        if self._suspicion:
            self._suspicion.ran(stretch)
        if self._streams:
            self._streams.ran(process, self._tid, stretch, self._audience)

    def halted(self, process: Process, halt: Halt) -> None:
        for reason in halt.reasons:
            _ANSWERS[reason](self, process, halt)

    def end_turn(self, process: Process) -> None:
        # An instruction that faults midway does not halt after its accesses.
        self._report_accesses(process)
        if self._streams:
            self._streams.batching.cut_blocks(process, self._tid, self._subscriptions)

    def signal(self, process: Process, record: records.Signal) -> None:
        if record.is_fault and signal_name(record.signal) != "SIGTRAP":
            self._stop_before_fault(process, record.tid, record.pc)
        if record.fatal:
            self.syscalls.leave(process, record.tid, None)
        elif self._streams:
            plan = self.plan(process)
            self._apply(process.space, plan)
            audience = plan.audience_of(record.tid)
            self._streams.following.settle(process, record.tid, audience)
            self._streams.following.interrupt(record.tid, record.pc, audience)

    def _stop_before_fault(self, process: Process, tid: int, pc: int) -> None:
        """A replay does not try most instructions that faulted, so no probe has seen this one."""
        self._tid, self._audience = tid, self.plan(process).audience_of(tid)
        machine = process.space.machine
        top = machine.read(machine.registers().rsp, 8) or b""
        halt = Halt((), process.position, pc, range(0), int.from_bytes(top, "little"))
        self._pause(process, halt)
        if self._last_breakpoint != (process.pid, process.position, pc):
            self._breakpoint(process, halt)
        self._last_breakpoint = None

    def _pause(self, process: Process, _: Halt) -> None:
        self._report_accesses(process)
        plan = self.plan(process)
        self._counts.catch_up(process)
        if self._streams:
            self._counts.deliver()
            self._apply(process.space, plan)
            self._streams.following.settle(process, self._tid, plan.audience_of(self._tid))
            self._streams.metering.catch_up(process)
        for owner, trigger, __ in self._triggers.take_due(process):
            self._counts.deliver()
            self._stage.call(
                owner, trigger._hook, self._stage.stop(Stop, process, self._tid), process
            )

    def _breakpoint(self, process: Process, halt: Halt) -> None:
        placed = self._plans[process].breakpoints
        pc = self._breakpoints.hit(process, self._tid, placed, self._audience, halt.top_of_stack)
        for request in filter(None, (each.request for each in placed.get(pc, ()))):
            self._triggers.doubtful.pop(request.trigger, None)
        self._last_breakpoint = process.pid, process.position, pc

    def _return(self, process: Process, halt: Halt) -> None:
        self._breakpoints.returning(process, self._tid, self._audience, halt.top_of_stack)

    def _suspect(self, process: Process, halt: Halt) -> None:
        by_kernel = Reason.BEFORE_WRITE in halt.reasons
        if by_kernel and process.position == process.program_start:
            return  # it is still laying out the program
        self._suspicion = Suspicion(
            process, self._plans[process].watches, halt.reach, by_kernel=by_kernel
        )

    def _settle_suspicion(self, process: Process, _: Halt | None = None) -> None:
        if self._suspicion:
            self._findings += self._suspicion.settle(process.space.machine)
        self._suspicion = None

    def _report_accesses(self, process: Process, _: Halt | None = None) -> None:
        self._settle_suspicion(process)
        findings, self._findings = self._findings, []
        for (owner, trigger, __), fields in findings:
            if owner in self._audience and not trigger._cancelled:
                access = self._stage.stop(Access, process, self._tid, **fields)
                self._stage.call(owner, trigger._hook, access, process)

    def _syscall_exit(self, process: Process, _: Halt) -> None:
        self._report_accesses(process)
        self.syscalls.returned(process, self._tid)

    def _syscall_entry(self, process: Process, halt: Halt) -> None:
        audience = [
            each
            for each, edges in self._audience.items()
            if (each.wants_syscalls or each.is_charged) and lies_within(halt.pc, edges)
        ]
        self.syscalls.enter(process, self._tid, halt.pc, audience)

    def _renumber(self, process: Process, _: Halt) -> None:
        self._set_probes(process.space, self._settings[process.space].probes)


_ANSWERS: dict[Reason, Callable[[Turns, Process, Halt], None]] = {
    Reason.PAUSE: Turns._pause,
    Reason.BREAKPOINT: Turns._breakpoint,
    Reason.RETURN: Turns._return,
    Reason.CALL: lambda turns, process, _: turns._breakpoints.calling(process),
    Reason.BEFORE_ACCESS: Turns._suspect,
    Reason.AFTER_ACCESS: Turns._report_accesses,
    Reason.BEFORE_WRITE: Turns._suspect,
    Reason.AFTER_WRITE: Turns._settle_suspicion,
    Reason.SYSCALL_ENTRY: Turns._syscall_entry,
    Reason.SYSCALL_EXIT: Turns._syscall_exit,
    Reason.OUT_OF_PIECES: Turns._renumber,
}
