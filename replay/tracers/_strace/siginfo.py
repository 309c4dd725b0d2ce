"""Signals, sets of them, and what comes with one."""

import struct

from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.errors import error_name
from replay.tracers._strace.kinds import (
    ADDRESS,
    FD,
    HEX32,
    ID,
    INT,
    LONG,
    PID,
    address,
    number,
    signed,
)
from replay.tracers._strace.names import Names
from replay.tracers._strace.rows import explained
from replay.tracers._strace.shapes import Shape, braces, set_bits, structure

_SIGNALS = Names(
    "SIG",
    """HUP=1 INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP
    TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS RTMIN""",
)
_FIRST_REALTIME = _SIGNALS.values["SIGRTMIN"]
_SIGNAL_COUNT = 64
_SENDERS = Names(
    "SI_", "ASYNCNL=-60 DETHREAD=-7 TKILL SIGIO ASYNCIO MESGQ TIMER QUEUE USER KERNEL=0x80"
)
_CAUSES = {
    "SIGILL": Names("ILL_", "ILLOPC=1 ILLOPN ILLADR ILLTRP PRVOPC PRVREG COPROC BADSTK BADIADDR"),
    "SIGFPE": Names("FPE_", "INTDIV=1 INTOVF FLTDIV FLTOVF FLTUND FLTRES FLTINV FLTSUB"),
    "SIGSEGV": Names("SEGV_", "MAPERR=1 ACCERR BNDERR PKUERR"),
    "SIGBUS": Names("BUS_", "ADRALN=1 ADRERR OBJERR MCEERR_AR MCEERR_AO"),
    "SIGTRAP": Names("TRAP_", "BRKPT=1 TRACE BRANCH HWBKPT UNK"),
    "SIGCHLD": Names("CLD_", "EXITED=1 KILLED DUMPED TRAPPED STOPPED CONTINUED"),
    "SIGIO": Names("POLL_", "IN=1 OUT MSG ERR PRI HUP"),
    "SIGSYS": Names("SYS_", "SECCOMP=1 USER_DISPATCH"),
}
_ARCHITECTURES = Names("AUDIT_ARCH_", "X86_64=0xc000003e I386=0x40000003")
_NOTIFICATIONS = Names("SIGEV_", "SIGNAL NONE THREAD THREAD_ID=4")


def signal_name(value: int) -> str:
    value = signed(value)
    if _FIRST_REALTIME < value <= _SIGNAL_COUNT:
        return f"SIGRT_{value - _FIRST_REALTIME}"
    return _SIGNALS.get(value) or str(value)


def _signal_set(context: Context, data: bytes) -> str:
    members = set_bits(data)
    mostly_full = len(members) >= _SIGNAL_COUNT * 2 // 3
    if mostly_full:
        members = set_bits(bytes(byte ^ 0xFF for byte in data))
    names = " ".join(signal_name(bit + 1).removeprefix("SIG") for bit in members)
    return f"{'~' * mostly_full}[{names}]"


SIGNAL = number(signal_name)
SIGNAL_RESULT = explained(LONG, lambda context, value: signal_name(value) if value else None)
SIGSET = Shape(8, _signal_set)


def sigset(size_index: int) -> Kind:
    """The kernel takes sets of one size only."""
    return lambda context, pointer: (
        SIGSET(context, pointer) if context.args[size_index] == SIGSET.size else address(pointer)
    )


def ticks(context: Context, value: int) -> str:
    return f"{value} /* {value // 100}.{value % 100:02} s */" if value else "0"


# What follows the signal, the error and the code.
_SENDER = structure("II", si_pid=PID, si_uid=ID)
_TIMER = structure("II", si_timerid=HEX32, si_overrun=INT)
_EXIT = structure("III4xQQ", si_pid=PID, si_uid=ID, si_status=INT, si_utime=ticks, si_stime=ticks)
_CHILD = structure(
    "III4xQQ", si_pid=PID, si_uid=ID, si_status=SIGNAL, si_utime=ticks, si_stime=ticks
)
_FAULT = structure("Q", si_addr=ADDRESS)
_READY = structure("QI", si_band=LONG, si_fd=FD)
_DETAILS = {
    **dict.fromkeys(["SIGILL", "SIGFPE", "SIGSEGV", "SIGBUS", "SIGTRAP"], _FAULT),
    "SIGCHLD": _CHILD,
    "SIGIO": _READY,
    "SIGSYS": structure("QII", si_call_addr=ADDRESS, si_syscall=INT, si_arch=_ARCHITECTURES),
}


def _siginfo(context: Context, data: bytes) -> str:
    signal, errno, code, sender, value = struct.unpack_from("<iIi4xQQ", data)
    if not signal:
        return "{}"
    name = signal_name(signal)
    cause = _SENDERS.get(code) or _CAUSES.get(name, _SENDERS).get(code) or hex(code % 2**32)
    fields = [f"si_signo={name}", f"si_code={cause}"]
    if errno:
        fields.append(f"si_errno={error_name(errno)}")
    if code <= 0:
        details = {"SI_TIMER": _TIMER, "SI_SIGIO": _READY}.get(cause, _SENDER)
        has_value = cause == "SI_TIMER" or (
            value and cause not in ("SI_USER", "SI_TKILL", "SI_SIGIO")
        )
    else:
        details = _EXIT if cause == "CLD_EXITED" else _DETAILS.get(name, _SENDER)
        has_value = False
    if code <= 0 or sender or details is not _SENDER:
        fields.append(details.show(context, data[16:]).strip("{}"))
    if has_value:
        fields.append(f"si_int={signed(value)}, si_ptr={address(value)}")
    return braces(fields)


def _sigevent(context: Context, data: bytes) -> str:
    value, signal, notify, thread = struct.unpack("<QIII", data)
    fields = [f"sigev_value={{sival_int={signed(value)}, sival_ptr={value:#x}}}"] if value else []
    fields += [f"sigev_signo={signal_name(signal)}", f"sigev_notify={_NOTIFICATIONS.show(notify)}"]
    if _NOTIFICATIONS.get(notify) == "SIGEV_THREAD_ID":
        fields.append(f"sigev_notify_thread_id={signed(thread)}")
    return braces(fields)


SIGINFO = Shape(48, _siginfo)
SIGEVENT = Shape(20, _sigevent)
