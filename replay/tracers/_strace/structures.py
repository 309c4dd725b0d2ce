"""The structures that several families of calls use: times, and vectors of buffers."""

import struct
from datetime import UTC, datetime, timedelta

from replay.tracers._strace.context import Argument, Context, Kind
from replay.tracers._strace.errors import is_interruption
from replay.tracers._strace.kinds import ADDRESS, LONG, SIZE, at_exit, number, show_bytes, signed
from replay.tracers._strace.shapes import Shape, show_array, structure

TIMESPEC = structure("QQ", tv_sec=LONG, tv_nsec=SIZE)
TIMEVAL = structure("QQ", tv_sec=LONG, tv_usec=SIZE)
RUSAGE = structure("16s16s", ru_utime=TIMEVAL, ru_stime=TIMEVAL, more=True)
BARE_IOVEC = structure("QQ", iov_base=ADDRESS, iov_len=SIZE)

TIME_LEFT = at_exit(
    lambda context, pointer: (TIMESPEC if is_interruption(context.errno) else ADDRESS)(
        context, pointer
    )
)


def date(seconds: int, fraction: int = 0, digits: int = 0) -> str:
    """In UTC, so as not to depend on where the pinball is read. Empty for 0, and for nonsense."""
    if not (seconds or fraction) or not 0 <= fraction < 10**digits:
        return ""
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return ""
    return f"{moment:%Y-%m-%dT%H:%M:%S}" + (f".{fraction:0{digits}}" if fraction else "") + "+0000"


def with_date(text: str, seconds: int, fraction: int = 0, digits: int = 0) -> str:
    when = date(seconds, fraction, digits)
    return f"{text} /* {when} */" if when else text


DATED_SECONDS = number(lambda value: with_date(str(signed(value, 64)), signed(value, 64)))


def show_iovecs(context: Context, pointer: int, count: int, filled: int = 2**64) -> str:
    """Only the first `filled` bytes of the buffers hold data."""

    def show(context: Context, data: bytes) -> str:
        nonlocal filled
        base, length = struct.unpack("<QQ", data)
        used = min(length, filled)
        filled -= used
        return f"{{iov_base={show_bytes(context, base, used)}, iov_len={length}}}"

    return show_array(context, pointer, Shape(16, show), count)


def iovecs(count_index: int) -> Kind:
    return lambda context, pointer: show_iovecs(context, pointer, context.args[count_index])


def out_iovecs(count_index: int) -> Argument:
    def show(context: Context, pointer: int) -> str:
        if context.errno:
            return show_array(context, pointer, BARE_IOVEC, context.args[count_index])
        return show_iovecs(context, pointer, context.args[count_index], context.result)

    return at_exit(show)
