"""Calls that make, replace, end and wait for processes and threads."""

import struct

from replay.tracers._strace.constants import AT_FLAGS
from replay.tracers._strace.context import Argument, Context, Later
from replay.tracers._strace.kinds import (
    ADDRESS,
    DIRFD,
    FD,
    HEX32,
    INT,
    PATH,
    PID,
    SIZE,
    STRING,
    address,
    at_exit,
    named,
    number,
    out,
    out_if_any,
    signed,
)
from replay.tracers._strace.names import Flags, Names, hexadecimal
from replay.tracers._strace.rows import ByCommand, Row
from replay.tracers._strace.shapes import INT_BOX, boxed, braces, scalar, show_array
from replay.tracers._strace.siginfo import SIGINFO, signal_name
from replay.tracers._strace.structures import RUSAGE

_CLONE = Flags(
    "CLONE_",
    """VM=0x100 FS FILES SIGHAND PIDFD PTRACE VFORK PARENT THREAD NEWNS SYSVSEM SETTLS PARENT_SETTID
    CHILD_CLEARTID UNTRACED=0x800000 CHILD_SETTID NEWCGROUP NEWUTS NEWIPC NEWUSER NEWPID NEWNET IO
    NEWTIME=0x80 CLEAR_SIGHAND=0x100000000 INTO_CGROUP""",
    bits=64,
)
_NAMESPACES = Names(
    "CLONE_NEW",
    """TIME=0x80 NS=0x20000 CGROUP=0x2000000 UTS=0x4000000 IPC=0x8000000 USER=0x10000000
    PID=0x20000000 NET=0x40000000""",
)
_WAIT = Flags(
    "W",
    """NOHANG EXITED=4 STOPPED=2 CONTINUED=8 NOWAIT=0x1000000 :__WCLONE=0x80000000
    :__WALL=0x40000000 :__WNOTHREAD=0x20000000""",
)
_ID_TYPES = Names("P_", "ALL PID PGID PIDFD")
_PIDFD = Flags("PIDFD_", "NONBLOCK=0x800")
_COMPARISONS = Names("KCMP_", "FILE VM FILES FS SIGHAND IO SYSVSEM EPOLL_TFD")
_PTRACE = Names(
    "PTRACE_",
    """TRACEME PEEKTEXT PEEKDATA PEEKUSER POKETEXT POKEDATA POKEUSER CONT KILL SINGLESTEP GETREGS=12
    SETREGS ATTACH=16 DETACH SYSCALL=24 SETOPTIONS=0x4200 SEIZE=0x4206 INTERRUPT LISTEN""",
)
_CLONE_ARGS_SIZE = 64
# More than the kernel takes with the usual limit on the stack.
_MOST_VARIABLES = 1 << 18


def _has(flags: int, *names: str) -> bool:
    return any(flags & _CLONE.values[f"CLONE_{name}"] for name in names)


def _clone_flags(context: Context, _: int) -> Later:
    signal = context.args[0] & 0xFF
    names = _CLONE.split(context.args[0] - signal) + [signal_name(signal)] * bool(signal)
    return Later(f"flags={'|'.join(names) or 0}", lambda after: "")


def _clone_stack(context: Context, _: int) -> str:
    return f"child_stack={address(context.args[1])}"


def _parent_tid(context: Context, pointer: int) -> str:
    return (ADDRESS if context.errno else INT_BOX)(context, pointer)


def _if_cloned(names: str, index: int, argument: Argument) -> Argument:
    """The arguments of clone are shown in the order of the C library's function."""
    return lambda context, _: (
        argument(context, context.args[index]) if _has(context.args[0], *names.split()) else None
    )


def _clone_args(context: Context, pointer: int) -> str | Later:
    data = context.read(pointer, _CLONE_ARGS_SIZE) if context.args[1] >= _CLONE_ARGS_SIZE else None
    if data is None:
        return address(pointer)
    flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls = struct.unpack(
        "<8Q", data
    )
    fields = {
        "flags": _CLONE.show(flags),
        "pidfd": _has(flags, "PIDFD") and address(pidfd),
        "child_tid": _has(flags, "CHILD_SETTID", "CHILD_CLEARTID") and address(child_tid),
        "parent_tid": _has(flags, "PARENT_SETTID") and address(parent_tid),
        "exit_signal": signal_name(exit_signal),
        "stack": address(stack),
        "stack_size": hexadecimal(stack_size),
        "tls": _has(flags, "SETTLS") and address(tls),
    }
    outputs = {"pidfd": pidfd, "parent_tid": parent_tid}

    def rest(after: Context) -> str:
        written = [f"{name}={INT_BOX(after, at)}" for name, at in outputs.items() if fields[name]]
        return f" => {braces(written)}" if written and not after.errno else ""

    return Later(braces(f"{name}={text}" for name, text in fields.items() if text), rest)


def _count_pointers(context: Context, pointer: int, most: int) -> tuple[int, bool]:
    """How many come before the null one, up to `most`, and whether they end in readable memory."""
    data = context.read_terminated(pointer, 8 * most, unit=8)
    if data is None:
        return len(context.read_up_to(pointer, 8 * most)) // 8, False
    return len(data) // 8, True


def _argv(context: Context, pointer: int) -> str:
    count, terminated = _count_pointers(context, pointer, context.limit + 1)
    return show_array(context, pointer, scalar(8, STRING), count + (not terminated))


def _environment(context: Context, pointer: int) -> str:
    count, terminated = _count_pointers(context, pointer, _MOST_VARIABLES)
    if not count and not terminated:
        return address(pointer)
    return (
        f"{pointer:#x} /* {count} var{'s' * (count != 1)}{', unterminated' * (not terminated)} */"
    )


def _wait_status(context: Context, status: int) -> str:
    low, high = status & 0xFF, status >> 8 & 0xFF
    if status == 0xFFFF:
        return "{WIFCONTINUED(s)}"
    if low == 0x7F:
        return f"{{WIFSTOPPED(s) && WSTOPSIG(s) == {signal_name(high)}}}"
    if not low:
        return f"{{WIFEXITED(s) && WEXITSTATUS(s) == {high}}}"
    core = " && WCOREDUMP(s)" if low & 0x80 else ""
    return f"{{WIFSIGNALED(s) && WTERMSIG(s) == {signal_name(low & 0x7F)}{core}}}"


ROWS = {
    "fork": Row(),
    "vfork": Row(),
    "clone": Row(
        _clone_stack,
        _clone_flags,
        _if_cloned("PARENT_SETTID PIDFD", 2, at_exit(named("parent_tid", _parent_tid))),
        _if_cloned("SETTLS", 4, named("tls", ADDRESS)),
        _if_cloned("CHILD_SETTID CHILD_CLEARTID", 3, named("child_tidptr", ADDRESS)),
    ),
    "clone3": Row(_clone_args, SIZE),
    "execve": Row(PATH, _argv, _environment),
    "execveat": Row(DIRFD, PATH, _argv, _environment, AT_FLAGS),
    "exit": Row(INT),
    "exit_group": Row(INT),
    "wait4": Row(PID, out_if_any(boxed(4, _wait_status)), _WAIT, out_if_any(RUSAGE)),
    "waitid": Row(_ID_TYPES, INT, out(SIGINFO), _WAIT, out(RUSAGE)),
    "getpid": Row(),
    "getppid": Row(),
    "gettid": Row(),
    "getpgrp": Row(),
    "getpgid": Row(PID),
    "setpgid": Row(PID, PID),
    "getsid": Row(PID),
    "setsid": Row(),
    "set_tid_address": Row(ADDRESS),
    "unshare": Row(_CLONE),
    "setns": Row(FD, number(lambda value: _NAMESPACES.show(value) if signed(value) else 0)),
    "listns": Row(ADDRESS, ADDRESS, SIZE, HEX32),
    "pidfd_open": Row(PID, _PIDFD),
    "pidfd_getfd": Row(FD, FD, HEX32),
    "kcmp": ByCommand(
        Row(PID, PID, _COMPARISONS),
        2,
        _COMPARISONS,
        {"KCMP_FILE": Row(FD, FD), "KCMP_EPOLL_TFD": Row(FD, ADDRESS)},
        Row(),
    ),
    "ptrace": ByCommand(
        Row(_PTRACE), 0, _PTRACE, {"PTRACE_TRACEME": Row()}, Row(PID, ADDRESS, ADDRESS)
    ),
}
