"""What a blocked thread waits for. The layouts of the objects are those of glibc on x86-64."""

import re
from collections.abc import Iterator
from itertools import islice

from replay._events import Stop
from replay._text import counted
from replay.debug._explain._facts import ThreadFacts, Wait
from replay.debug._explain._history import History
from replay.debug._explain._stacks import Place
from replay.debug._explain._survey import Life, Survey, signed
from replay.debug._explain._variables import variable_at

OWNER = 8
"""The offset of a mutex's owner."""
_COMMAND_MASK, _PRIORITY_LOCKS, _TID_MASK, _THREAD_BLOCK = 0x7F, (6, 13), 0x3FFFFFFF, 0x900
_LOOP_SAMPLE, _LONGEST_LOOP = 2000, 100
# By a part of the name of a function on the stack.
_OBJECTS = {
    "pthread_cond_": "condition variable",
    "condition_variable::": "condition variable",
    "pthread_rwlock_": "rwlock",
    "pthread_barrier_": "barrier",
    "sem_": "semaphore",
    "pthread_once": "pthread_once",
    "mutex_": "mutex",
    "std::__future_base": "future",
    "__cxa_guard_acquire": "static initialiser",
}
_SLEEPS = {"nanosleep", "clock_nanosleep"}
_SIGNAL_WAITS = {"pause", "rt_sigsuspend", "rt_sigtimedwait"}
_TRANSFERS = {
    **dict.fromkeys(("read", "readv", "recvfrom", "recvmsg"), "read"),
    **dict.fromkeys(("write", "writev", "sendto", "sendmsg"), "write"),
}


class Waits:
    """The history stands at its end."""

    def __init__(self, history: History, life: Life, survey: Survey) -> None:
        self._history, self._life, self._survey = history, life, survey
        self._stops = {tid: history.thread(tid) for tid in history.tids()}

    def of(self, tid: int, stack: list[Place]) -> Wait | None:
        state, registers = self._life.threads.get(tid), self._stops[tid].registers
        if state is None or not state.is_waiting():
            return None
        result, names = state.result(), self._survey.call_names
        number = result.syscall if result else registers.rax
        name = names[number] if number < len(names) else "a system call"
        args = registers.rdi, registers.rsi, registers.rdx, registers.r10
        if name in ("exit", "exit_group", "kill", "tgkill"):
            return None
        if name == "futex":
            wait = self._futex(self._stops[tid], stack, args)
            wait.is_timed = bool(args[3])
            wait.text += ", with a time limit" * wait.is_timed
            return wait
        if name in ("wait4", "waitid"):
            return self._children(signed(args[name == "waitid"] << 32) >> 32)
        if name in _SLEEPS:
            return Wait("sleep", "sleeps", is_timed=True)
        if name in _SIGNAL_WAITS:
            return Wait("signal", "waits for a signal")
        if kind := _TRANSFERS.get(name):
            descriptor = args[0] & 0xFFFFFFFF
            return Wait(kind, f"waits to {kind} descriptor {descriptor}", descriptor=descriptor)
        return Wait("syscall", f"waits in {name}")

    def _children(self, wanted: int) -> Wait:
        children = [
            life
            for life in self._survey.lives
            if life.parent is self._life
            and life.was_stopped
            and (wanted <= 0 or life.pid == wanted)
            if not life.is_outlived
        ]
        names = ", ".join(f"{life.name} (process {life.pid})" for life in children[:4])
        targets = [life.pid for life in children]
        return Wait("child", f"waits for its child {names}".rstrip(), targets)

    def _int(self, address: int, size: int = 4) -> int:
        return self._history.read_int(address, size) or 0

    def _is_thread(self, tid: int) -> bool:
        return any(tid == life.pid or tid in life.threads for life in self._survey.lives)

    def _holder(self, waiter: int, tid: int) -> str:
        if tid == waiter:
            return "which it holds itself"
        has_ended = tid in self._life.threads and tid not in self._stops
        if self._life.forked_at is not None and tid not in self._life.threads:
            return f"held by thread {tid} of another process, or since before the fork"
        return f"held by thread {tid}" + ", which has ended" * has_ended

    def _futex(self, stop: Stop, stack: list[Place], args: tuple[int, ...]) -> Wait:
        address, command, value = args[0], args[1] & _COMMAND_MASK, args[2] & _TID_MASK
        joined = self._stops.get(value)
        if joined and 0 <= address - joined.registers.fs_base < _THREAD_BLOCK:
            return Wait("join", f"waits to join thread {value}", [value])
        functions = [re.split("[(<]", place.function or "")[0] for place in _innermost(stack)]
        kinds = (k for name in functions for part, k in _OBJECTS.items() if part in name)
        kind = next(kinds, "futex")
        owner, remark = 0, ""
        if command in _PRIORITY_LOCKS:
            kind, owner = "mutex", self._int(address) & _TID_MASK
        elif kind == "rwlock":
            owner = next(filter(self._is_thread, map(self._int, (address + 16, address + 12))), 0)
            remark = "" if owner else ", held by readers"
        elif kind == "barrier":
            arrived = self._int(address - 4) - self._int(address)
            remark = f", which {arrived} of {self._int(address + 4)} threads have reached"
        elif self._is_thread(self._int(address + OWNER)) and self._int(address) in (2, args[2]):
            kind, owner = "mutex", self._int(address + OWNER)
        elif kind == "futex":  # a FILE's lock names its owner by the address of its thread's block
            block = self._int(address + OWNER, 8)
            owner = next((t for t, s in self._stops.items() if s.registers.fs_base == block), 0)
            kind = "stream lock" if owner else kind
        others = [each for each in self._stops.values() if each is not stop]
        variable = variable_at([stop, *others], address)
        remark = f", {self._holder(stop.tid, owner)}" if owner else remark
        text = f"waits for the {kind} {variable or f'at {address:#x}'}{remark}"
        return Wait(kind, text, [owner] if owner else [], address=address, variable=variable)


def _innermost(stack: list[Place]) -> Iterator[Place]:
    """Up to the program's own code, unless the program has libc inside it."""
    for place in stack[:8]:
        if place.is_own and place.line:
            return
        yield place


def running(history: History, thread: ThreadFacts) -> Wait:
    """Tells a thread that spins from one that gets on with something."""
    steps = list(islice(history.steps_before(thread.position, thread.tid), _LOOP_SAMPLE))
    pcs = {step.instruction.ip for step in steps}
    if len(steps) < _LOOP_SAMPLE or len(pcs) > _LONGEST_LOOP:
        return Wait("running", "was still running", is_timed=True)
    loop = f"a loop of {counted(len(pcs), 'instruction')}"
    laps = [step.position for step in steps if step.instruction.ip == steps[0].instruction.ip]
    accesses = [
        each for step in steps[: 4 * len(pcs)] for each in history.accesses_at(step.position)
    ]
    read = dict.fromkeys(each.address for each in accesses if not each.is_write)
    if len({history.before(position).registers for position in laps[1:4]}) != 1:
        return Wait("running", f"was still running, in {loop}", is_timed=True)
    stop = history.before(thread.position, thread.tid)
    names = [name for address in list(read)[:8] if (name := variable_at([stop], address))]
    shared = [name for name in names if "(a local" not in name] or names
    reading = f", reading {', '.join(shared[:3])}" if shared else ""
    return Wait("spin", f"spins in {loop}{reading}", is_timed=True)


def cycles(threads: list[ThreadFacts]) -> list[list[int]]:
    """Among the threads that only other stuck threads could help."""
    stuck = {t.tid: t.wait.targets for t in threads if t.wait and not t.wait.is_timed}
    while free := [
        tid for tid, targets in stuck.items() if not targets or set(targets) - set(stuck)
    ]:
        for tid in free:
            del stuck[tid]
    found, seen = [], set()
    for tid in stuck:
        path = []
        while tid not in seen:
            seen.add(tid)
            path.append(tid)
            tid = stuck[tid][0]
        if tid in path:
            found.append(path[path.index(tid) :])
    return found
