"""Calls that name files, or change and watch their attributes."""

import struct

from replay.tracers._strace.constants import AT_FLAGS, OPEN_BITS, OPEN_FLAGS
from replay.tracers._strace.context import Argument, Context, Kind
from replay.tracers._strace.file_status import (
    STAT,
    STATFS,
    STATX,
    STATX_MASK,
    device,
    directory_entries,
    file_mode,
    is_device,
)
from replay.tracers._strace.kinds import (
    ADDRESS,
    DIRFD,
    FD,
    HEX,
    HEX32,
    ID,
    INT,
    MODE,
    OUT_BUFFER,
    PATH,
    SIZE,
    STRING,
    UINT,
    Count,
    address,
    buffer,
    name_and_flags,
    octal,
    only_if,
    out,
    returned,
    show_bytes,
    size_in,
    string_of,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row
from replay.tracers._strace.shapes import INT_BOX, Shape, several, structure
from replay.tracers._strace.structures import DATED_SECONDS, TIMESPEC, TIMEVAL, with_date

_PERMISSIONS = Flags("", "F_OK=0 R_OK=4 W_OK=2 X_OK=1")
_ACCESS_FLAGS = Flags("AT_", "SYMLINK_NOFOLLOW=0x100 EACCESS EMPTY_PATH=0x1000")
_STATX_SYNC = Names("AT_STATX_", "SYNC_AS_STAT FORCE_SYNC=0x2000 DONT_SYNC=0x4000")
_RENAME = Flags("RENAME_", "NOREPLACE EXCHANGE WHITEOUT")
_RESOLVE = Flags("RESOLVE_", "NO_XDEV NO_MAGICLINKS NO_SYMLINKS BENEATH IN_ROOT CACHED", bits=64)
_XATTR = Flags("XATTR_", "CREATE REPLACE")
_MEMFD = Flags("MFD_", "CLOEXEC ALLOW_SEALING HUGETLB")
_SPECIAL_TIMES = Names("UTIME_", "OMIT=0x3ffffffe NOW", bits=64)
_INOTIFY_FLAGS = Flags("IN_", "NONBLOCK=0x800 CLOEXEC=0x80000")
_INOTIFY_EVENTS = Flags(
    "IN_",
    """ACCESS MODIFY ATTRIB CLOSE_WRITE CLOSE_NOWRITE OPEN MOVED_FROM MOVED_TO CREATE DELETE
    DELETE_SELF MOVE_SELF UNMOUNT=0x2000 Q_OVERFLOW IGNORED ONLYDIR=0x1000000 DONT_FOLLOW
    EXCL_UNLINK MASK_CREATE=0x10000000 MASK_ADD ISDIR ONESHOT""",
)
_CREATES = (
    OPEN_BITS.values["O_CREAT"] | OPEN_BITS.values["O_TMPFILE"] & ~OPEN_BITS.values["O_DIRECTORY"]
)


def _open_how(context: Context, data: bytes) -> str:
    flags, mode, resolve = struct.unpack("<3Q", data)
    shown_mode = f", mode={octal(mode)}" if mode or flags & _CREATES else ""
    return f"{{flags={OPEN_FLAGS(context, flags)}{shown_mode}, resolve={_RESOLVE.show(resolve)}}}"


def _device_if_mode_in(index: int) -> Argument:
    return lambda context, value: (
        device(context, value & 0xFFFFFFFF) if is_device(context.args[index]) else None
    )


def _file_timespec(context: Context, data: bytes) -> str:
    seconds, fraction = struct.unpack("<qq", data)
    return _SPECIAL_TIMES.get(fraction) or with_date(
        TIMESPEC.show(context, data), seconds, fraction, 9
    )


def _file_timeval(context: Context, data: bytes) -> str:
    seconds, fraction = struct.unpack("<qq", data)
    return with_date(TIMEVAL.show(context, data), seconds, fraction, 6)


def _attribute(size: Count) -> Kind:
    """Values are often text, so a zero at the end is left out."""

    def show(context: Context, pointer: int) -> str:
        length = size(context)
        if 0 < length <= context.limit + 1 and context.read(pointer + length - 1, 1) == b"\0":
            length -= 1
        return show_bytes(context, pointer, length)

    return show


def _unless_only_measured(size_index: int, kind: Kind) -> Argument:
    """With a size of 0 the call only returns the size that it needs."""
    return out(
        lambda context, value: kind(context, value) if context.args[size_index] else address(value)
    )


_TIMEVALS = several(2, Shape(16, _file_timeval))
_SET_ATTRIBUTE = STRING, _attribute(size_in(3)), SIZE, _XATTR
_GET_ATTRIBUTE = STRING, _unless_only_measured(3, _attribute(returned)), SIZE
_LIST_ATTRIBUTES = _unless_only_measured(2, buffer(returned)), SIZE

ROWS = {
    "open": Row(PATH, OPEN_FLAGS, only_if(1, _CREATES, MODE)),
    "openat": Row(DIRFD, PATH, OPEN_FLAGS, only_if(2, _CREATES, MODE)),
    "openat2": Row(DIRFD, PATH, Shape(24, _open_how), SIZE),
    "creat": Row(PATH, MODE),
    "memfd_create": Row(string_of(249), _MEMFD),
    "memfd_secret": Row(OPEN_BITS),
    "name_to_handle_at": Row(DIRFD, PATH, ADDRESS, out(INT_BOX), AT_FLAGS),
    "open_by_handle_at": Row(DIRFD, ADDRESS, OPEN_FLAGS),
    "stat": Row(PATH, out(STAT)),
    "lstat": Row(PATH, out(STAT)),
    "fstat": Row(FD, out(STAT)),
    "newfstatat": Row(DIRFD, PATH, out(STAT), AT_FLAGS),
    "statx": Row(
        DIRFD, PATH, name_and_flags(_STATX_SYNC, 0x6000, AT_FLAGS), STATX_MASK, out(STATX)
    ),
    "statfs": Row(PATH, out(STATFS)),
    "fstatfs": Row(FD, out(STATFS)),
    "ustat": Row(device, ADDRESS),
    "access": Row(PATH, _PERMISSIONS),
    "faccessat": Row(DIRFD, PATH, _PERMISSIONS),
    "faccessat2": Row(DIRFD, PATH, _PERMISSIONS, _ACCESS_FLAGS),
    "getdents": Row(FD, out(directory_entries), UINT),
    "getdents64": Row(FD, out(directory_entries), UINT),
    "getcwd": Row(out(PATH), SIZE),
    "chdir": Row(PATH),
    "fchdir": Row(FD),
    "mkdir": Row(PATH, MODE),
    "mkdirat": Row(DIRFD, PATH, MODE),
    "rmdir": Row(PATH),
    "mknod": Row(PATH, file_mode, _device_if_mode_in(1)),
    "mknodat": Row(DIRFD, PATH, file_mode, _device_if_mode_in(2)),
    "rename": Row(PATH, PATH),
    "renameat": Row(DIRFD, PATH, DIRFD, PATH),
    "renameat2": Row(DIRFD, PATH, DIRFD, PATH, _RENAME),
    "link": Row(PATH, PATH),
    "linkat": Row(DIRFD, PATH, DIRFD, PATH, AT_FLAGS),
    "unlink": Row(PATH),
    "unlinkat": Row(DIRFD, PATH, AT_FLAGS),
    "symlink": Row(PATH, PATH),
    "symlinkat": Row(PATH, DIRFD, PATH),
    "readlink": Row(PATH, OUT_BUFFER, SIZE),
    "readlinkat": Row(DIRFD, PATH, OUT_BUFFER, SIZE),
    "truncate": Row(PATH, SIZE),
    "ftruncate": Row(FD, SIZE),
    "umask": Row(MODE, result=MODE),
    "chmod": Row(PATH, MODE),
    "fchmod": Row(FD, MODE),
    "fchmodat": Row(DIRFD, PATH, MODE),
    "fchmodat2": Row(DIRFD, PATH, MODE, AT_FLAGS),
    "chown": Row(PATH, ID, ID),
    "lchown": Row(PATH, ID, ID),
    "fchown": Row(FD, ID, ID),
    "fchownat": Row(DIRFD, PATH, ID, ID, AT_FLAGS),
    "utime": Row(PATH, structure("QQ", actime=DATED_SECONDS, modtime=DATED_SECONDS)),
    "utimes": Row(PATH, _TIMEVALS),
    "futimesat": Row(DIRFD, PATH, _TIMEVALS),
    "utimensat": Row(DIRFD, PATH, several(2, Shape(16, _file_timespec)), AT_FLAGS),
    "setxattr": Row(PATH, *_SET_ATTRIBUTE),
    "lsetxattr": Row(PATH, *_SET_ATTRIBUTE),
    "fsetxattr": Row(FD, *_SET_ATTRIBUTE),
    "setxattrat": Row(DIRFD, PATH, AT_FLAGS, STRING, ADDRESS, SIZE),
    "getxattr": Row(PATH, *_GET_ATTRIBUTE),
    "lgetxattr": Row(PATH, *_GET_ATTRIBUTE),
    "fgetxattr": Row(FD, *_GET_ATTRIBUTE),
    "getxattrat": Row(DIRFD, PATH, AT_FLAGS, STRING, ADDRESS, SIZE),
    "listxattr": Row(PATH, *_LIST_ATTRIBUTES),
    "llistxattr": Row(PATH, *_LIST_ATTRIBUTES),
    "flistxattr": Row(FD, *_LIST_ATTRIBUTES),
    "listxattrat": Row(DIRFD, PATH, AT_FLAGS, _unless_only_measured(4, buffer(returned)), SIZE),
    "removexattr": Row(PATH, STRING),
    "lremovexattr": Row(PATH, STRING),
    "fremovexattr": Row(FD, STRING),
    "removexattrat": Row(DIRFD, PATH, AT_FLAGS, STRING),
    "file_getattr": Row(DIRFD, PATH, ADDRESS, SIZE, AT_FLAGS),
    "file_setattr": Row(DIRFD, PATH, ADDRESS, SIZE, AT_FLAGS),
    "inotify_init": Row(),
    "inotify_init1": Row(_INOTIFY_FLAGS),
    "inotify_add_watch": Row(FD, PATH, _INOTIFY_EVENTS),
    "inotify_rm_watch": Row(FD, INT),
    "fanotify_init": Row(HEX32, OPEN_FLAGS),
    "fanotify_mark": Row(FD, HEX32, HEX, DIRFD, PATH),
}
