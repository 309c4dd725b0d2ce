"""Calls that send signals, wait for them, and say how to handle them."""

import struct

from replay.tracers._strace.context import Context
from replay.tracers._strace.errors import ERRORS, describe_error
from replay.tracers._strace.kinds import ADDRESS, FD, HEX32, PID, SIZE, address, constant, out
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row
from replay.tracers._strace.shapes import Shape, braces, structure
from replay.tracers._strace.siginfo import SIGINFO, SIGNAL, SIGNAL_RESULT, SIGSET, sigset
from replay.tracers._strace.structures import TIMESPEC

_HANDLERS = Names("SIG_", "ERR=-1 DFL IGN", bits=64)
_ACTION_FLAGS = Flags(
    "SA_",
    """RESTORER=0x4000000 ONSTACK RESTART INTERRUPT NODEFER RESETHAND SIGINFO=4 NOCLDSTOP=1
    NOCLDWAIT""",
    bits=64,
)
_MASK_CHANGES = Names("SIG_", "BLOCK UNBLOCK SETMASK")
_STACK_FLAGS = Flags("SS_", "ONSTACK DISABLE AUTODISARM=0x80000000")
_SIGNALFD = Flags("SFD_", "CLOEXEC=0x80000 NONBLOCK=0x800")
_STACK = structure("QI4xQ", ss_sp=ADDRESS, ss_flags=_STACK_FLAGS, ss_size=SIZE)
# Where uc_sigmask lies in the ucontext_t that a returning handler leaves on top of the stack.
_SAVED_MASK_OFFSET = 296


def _action(context: Context, data: bytes) -> str:
    handler, flags, restorer, mask = struct.unpack("<QQQ8s", data)
    fields = [
        f"sa_handler={_HANDLERS.get(handler) or address(handler)}",
        f"sa_mask={SIGSET.show(context, mask)}",
        f"sa_flags={_ACTION_FLAGS.show(flags)}",
    ]
    if flags & _ACTION_FLAGS.values["SA_RESTORER"]:
        fields.append(f"sa_restorer={address(restorer)}")
    return braces(fields)


def _frame(context: Context, _: int) -> str:
    return f"{{mask={SIGSET(context, context.stack_pointer + _SAVED_MASK_OFFSET)}}}"


def _restored_rax(context: Context, value: int) -> str:
    """It is the result of the call that the signal interrupted, if there was one."""
    return describe_error(-value) if -value in ERRORS else str(value % 2**64)


_ACTION = Shape(32, _action)

ROWS = {
    "rt_sigaction": Row(SIGNAL, _ACTION, out(_ACTION), SIZE),
    "rt_sigprocmask": Row(_MASK_CHANGES, sigset(3), out(sigset(3)), SIZE),
    "rt_sigreturn": Row(_frame, result=_restored_rax),
    "rt_sigpending": Row(out(SIGSET), SIZE),
    "rt_sigsuspend": Row(sigset(1), SIZE),
    "rt_sigtimedwait": Row(sigset(3), out(SIGINFO), TIMESPEC, SIZE, result=SIGNAL_RESULT),
    "sigaltstack": Row(_STACK, out(_STACK)),
    "pause": Row(),
    "restart_syscall": Row(constant("<... resuming interrupted system call ...>")),
    "kill": Row(PID, SIGNAL),
    "tkill": Row(PID, SIGNAL),
    "tgkill": Row(PID, PID, SIGNAL),
    "rt_sigqueueinfo": Row(PID, SIGNAL, SIGINFO),
    "rt_tgsigqueueinfo": Row(PID, PID, SIGNAL, SIGINFO),
    "pidfd_send_signal": Row(FD, SIGNAL, SIGINFO, HEX32),
    "signalfd": Row(FD, sigset(2), SIZE),
    "signalfd4": Row(FD, sigset(2), SIZE, _SIGNALFD),
}
