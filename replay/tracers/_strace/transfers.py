"""Calls that move data through descriptors, and those that make plain descriptors."""

from replay.tracers._strace.constants import OPEN_BITS, WHENCE
from replay.tracers._strace.kinds import (
    ADDRESS,
    FD,
    HEX,
    HEX32,
    LONG,
    OUT_BUFFER,
    SIZE,
    UINT,
    buffer,
    omitted,
    out,
    quote_hex,
    returned,
    size_in,
    updated,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row
from replay.tracers._strace.shapes import FD_PAIR, LONG_BOX, SIZE_BOX, structure
from replay.tracers._strace.structures import TIMESPEC, iovecs, out_iovecs

_TRANSFER = Flags("RWF_", "HIPRI DSYNC SYNC NOWAIT APPEND")
_SPLICE = Flags("SPLICE_F_", "MOVE NONBLOCK MORE GIFT")
_ADVICE = Names("POSIX_FADV_", "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED NOREUSE")
_ALLOCATION = Flags(
    "FALLOC_FL_",
    "KEEP_SIZE PUNCH_HOLE NO_HIDE_STALE COLLAPSE_RANGE ZERO_RANGE INSERT_RANGE UNSHARE_RANGE",
)
_SYNC_RANGE = Flags("SYNC_FILE_RANGE_", "WAIT_BEFORE WRITE WAIT_AFTER")
_LOCKS = Flags("LOCK_", "SH EX NB UN")
_CLOSE_RANGE = Flags("CLOSE_RANGE_", "UNSHARE=2 CLOEXEC")
_RANDOM = Flags("GRND_", "NONBLOCK RANDOM INSECURE")
_RING_ENTRY = Flags("IORING_ENTER_", "GETEVENTS SQ_WAKEUP SQ_WAIT EXT_ARG REGISTERED_RING")
_DATA = buffer(size_in(2))

ROWS = {
    "read": Row(FD, OUT_BUFFER, SIZE),
    "write": Row(FD, _DATA, SIZE),
    "pread64": Row(FD, OUT_BUFFER, SIZE, LONG),
    "pwrite64": Row(FD, _DATA, SIZE, LONG),
    "readv": Row(FD, out_iovecs(2), SIZE),
    "writev": Row(FD, iovecs(2), SIZE),
    "preadv": Row(FD, out_iovecs(2), SIZE, LONG),
    "pwritev": Row(FD, iovecs(2), SIZE, LONG),
    "preadv2": Row(FD, out_iovecs(2), SIZE, LONG, omitted, _TRANSFER),
    "pwritev2": Row(FD, iovecs(2), SIZE, LONG, omitted, _TRANSFER),
    "lseek": Row(FD, LONG, WHENCE),
    "sendfile": Row(FD, FD, updated(SIZE_BOX), SIZE),
    "copy_file_range": Row(FD, LONG_BOX, FD, LONG_BOX, SIZE, UINT),
    "splice": Row(FD, LONG_BOX, FD, LONG_BOX, SIZE, _SPLICE),
    "tee": Row(FD, FD, SIZE, _SPLICE),
    "vmsplice": Row(FD, iovecs(2), SIZE, _SPLICE),
    "getrandom": Row(out(buffer(returned, quote_hex)), SIZE, _RANDOM),
    "close": Row(FD),
    "close_range": Row(UINT, UINT, _CLOSE_RANGE),
    "dup": Row(FD),
    "dup2": Row(FD, FD),
    "dup3": Row(FD, FD, OPEN_BITS),
    "pipe": Row(out(FD_PAIR)),
    "pipe2": Row(out(FD_PAIR), OPEN_BITS),
    "flock": Row(FD, _LOCKS),
    "sync": Row(),
    "syncfs": Row(FD),
    "fsync": Row(FD),
    "fdatasync": Row(FD),
    "sync_file_range": Row(FD, LONG, LONG, _SYNC_RANGE),
    "readahead": Row(FD, LONG, SIZE),
    "fadvise64": Row(FD, LONG, SIZE, _ADVICE),
    "fallocate": Row(FD, _ALLOCATION, LONG, LONG),
    "cachestat": Row(FD, structure("QQ", off=HEX, len=SIZE), ADDRESS, HEX32),
    "io_setup": Row(UINT, ADDRESS),
    "io_destroy": Row(HEX),
    "io_submit": Row(HEX, LONG, ADDRESS),
    "io_cancel": Row(HEX, ADDRESS, ADDRESS),
    "io_getevents": Row(HEX, LONG, LONG, ADDRESS, TIMESPEC),
    "io_pgetevents": Row(HEX, LONG, LONG, ADDRESS, TIMESPEC, ADDRESS),
    "io_uring_setup": Row(UINT, ADDRESS),
    "io_uring_enter": Row(FD, UINT, UINT, _RING_ENTRY, ADDRESS, SIZE),
    "io_uring_register": Row(FD, UINT, ADDRESS, UINT),
}
