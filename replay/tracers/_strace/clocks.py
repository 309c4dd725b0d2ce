"""Calls that tell the time, sleep and set timers."""

from replay.tracers._strace.constants import CLOCKS
from replay.tracers._strace.context import Context, Later
from replay.tracers._strace.kinds import ADDRESS, FD, INT, LONG, UINT, at_exit, out
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row, explained
from replay.tracers._strace.shapes import INT_BOX, boxed, structure
from replay.tracers._strace.siginfo import SIGEVENT, ticks
from replay.tracers._strace.structures import DATED_SECONDS, TIME_LEFT, TIMESPEC, TIMEVAL, date

_TIMERS = Names("ITIMER_", "REAL VIRTUAL PROF")
_TIMER_FLAGS = Flags("TIMER_", "ABSTIME")
_TIMERFD = Flags("TFD_", "TIMER_ABSTIME TIMER_CANCEL_ON_SET CLOEXEC=0x80000 NONBLOCK=0x800")
_ITIMERVAL = structure("16s16s", it_interval=TIMEVAL, it_value=TIMEVAL)
_ITIMERSPEC = structure("16s16s", it_interval=TIMESPEC, it_value=TIMESPEC)
_ZONE = structure("II", tz_minuteswest=INT, tz_dsttime=INT)
_TIMES = structure("4Q", tms_utime=ticks, tms_stime=ticks, tms_cutime=ticks, tms_cstime=ticks)


def _time_left(context: Context, pointer: int) -> str | Later | None:
    absolute = context.args[1] & _TIMER_FLAGS.values["TIMER_ABSTIME"]
    return at_exit(ADDRESS)(context, pointer) if absolute else TIME_LEFT(context, pointer)


ROWS = {
    "time": Row(out(boxed(8, DATED_SECONDS)), result=explained(LONG, lambda _, value: date(value))),
    "gettimeofday": Row(out(TIMEVAL), out(_ZONE)),
    "settimeofday": Row(TIMEVAL, _ZONE),
    "clock_gettime": Row(CLOCKS, out(TIMESPEC)),
    "clock_settime": Row(CLOCKS, TIMESPEC),
    "clock_getres": Row(CLOCKS, out(TIMESPEC)),
    "adjtimex": Row(ADDRESS),
    "clock_adjtime": Row(CLOCKS, ADDRESS),
    "times": Row(out(_TIMES)),
    "nanosleep": Row(TIMESPEC, TIME_LEFT),
    "clock_nanosleep": Row(CLOCKS, _TIMER_FLAGS, TIMESPEC, _time_left),
    "alarm": Row(UINT),
    "getitimer": Row(_TIMERS, out(_ITIMERVAL)),
    "setitimer": Row(_TIMERS, _ITIMERVAL, out(_ITIMERVAL)),
    "timer_create": Row(CLOCKS, SIGEVENT, out(INT_BOX)),
    "timer_settime": Row(INT, _TIMER_FLAGS, _ITIMERSPEC, out(_ITIMERSPEC)),
    "timer_gettime": Row(INT, out(_ITIMERSPEC)),
    "timer_getoverrun": Row(INT),
    "timer_delete": Row(INT),
    "timerfd_create": Row(CLOCKS, _TIMERFD),
    "timerfd_settime": Row(FD, _TIMERFD, _ITIMERSPEC, out(_ITIMERSPEC)),
    "timerfd_gettime": Row(FD, out(_ITIMERSPEC)),
}
