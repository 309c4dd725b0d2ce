"""Calls about the whole system, and those that Linux has only a number for."""

from replay.tracers._strace.constants import AT_FLAGS, OPEN_BITS
from replay.tracers._strace.kinds import (
    ADDRESS,
    DIRFD,
    FD,
    HEX,
    HEX32,
    ID,
    INT,
    OUT_BUFFER,
    PATH,
    PID,
    SIZE,
    STRING,
    UINT,
    buffer,
    int_in,
    out,
    remarked,
    size_in,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import ByCommand, Row
from replay.tracers._strace.shapes import characters, scalar, several, structure

_MOUNT = Flags(
    "MS_",
    """RDONLY NOSUID NODEV NOEXEC SYNCHRONOUS REMOUNT MANDLOCK DIRSYNC NOSYMFOLLOW NOATIME=0x400
    NODIRATIME BIND MOVE REC SILENT POSIXACL UNBINDABLE PRIVATE SLAVE SHARED RELATIME KERNMOUNT
    I_VERSION STRICTATIME LAZYTIME""",
    bits=64,
)
_UNMOUNT = Flags("MNT_", "FORCE DETACH EXPIRE :UMOUNT_NOFOLLOW")
_OPEN_TREE = Flags(
    "OPEN_TREE_",
    """CLONE :AT_SYMLINK_NOFOLLOW=0x100 :AT_NO_AUTOMOUNT=0x800 :AT_EMPTY_PATH :AT_RECURSIVE=0x8000
    CLOEXEC=0x80000""",
)
_MOVE_MOUNT = Flags(
    "MOVE_MOUNT_",
    """F_SYMLINKS F_AUTOMOUNTS F_EMPTY_PATH T_SYMLINKS=0x10 T_AUTOMOUNTS T_EMPTY_PATH
    SET_GROUP=0x100""",
)
_FSOPEN = Flags("FSOPEN_", "CLOEXEC")
_FSMOUNT = Flags("FSMOUNT_", "CLOEXEC")
_FSPICK = Flags("FSPICK_", "CLOEXEC SYMLINK_NOFOLLOW NO_AUTOMOUNT EMPTY_PATH")
_FSCONFIG = Names(
    "FSCONFIG_",
    "SET_FLAG SET_STRING SET_BINARY SET_PATH SET_PATH_EMPTY SET_FD CMD_CREATE CMD_RECONFIGURE",
)
_MOUNT_ATTRIBUTES = Flags(
    "MOUNT_ATTR_", "RDONLY NOSUID NODEV NOEXEC NOATIME STRICTATIME NODIRATIME=0x80"
)
_LOG_ACTIONS = Names(
    "SYSLOG_ACTION_",
    """CLOSE OPEN READ READ_ALL READ_CLEAR CLEAR CONSOLE_OFF CONSOLE_ON CONSOLE_LEVEL SIZE_UNREAD
    SIZE_BUFFER""",
)
_UTSNAME = structure("65s65s", sysname=characters(65), nodename=characters(65), more=True)
_SYSINFO = structure(
    "Q24s6QH6xQQI",
    uptime=SIZE,
    loads=several(3, scalar(8, SIZE)),
    totalram=SIZE,
    freeram=SIZE,
    sharedram=SIZE,
    bufferram=SIZE,
    totalswap=SIZE,
    freeswap=SIZE,
    procs=UINT,
    totalhigh=SIZE,
    freehigh=SIZE,
    mem_unit=UINT,
)


def _numbers(count: int) -> Row:
    return Row(*[HEX] * count)


ROWS = {
    "uname": Row(out(_UTSNAME)),
    "sysinfo": Row(out(_SYSINFO)),
    "sethostname": Row(buffer(int_in(1)), UINT),
    "setdomainname": Row(buffer(int_in(1)), UINT),
    "syslog": ByCommand(
        Row(remarked(_LOG_ACTIONS)),
        0,
        _LOG_ACTIONS,
        {
            "SYSLOG_ACTION_READ SYSLOG_ACTION_READ_ALL SYSLOG_ACTION_READ_CLEAR": Row(
                OUT_BUFFER, INT
            ),
            "SYSLOG_ACTION_CONSOLE_LEVEL": Row(ADDRESS, INT),
        },
        Row(),
    ),
    "chroot": Row(PATH),
    "pivot_root": Row(PATH, PATH),
    "mount": Row(PATH, PATH, STRING, _MOUNT, STRING),
    "umount2": Row(PATH, _UNMOUNT),
    "open_tree": Row(DIRFD, PATH, _OPEN_TREE),
    "open_tree_attr": Row(DIRFD, PATH, _OPEN_TREE, ADDRESS, SIZE),
    "move_mount": Row(DIRFD, PATH, DIRFD, PATH, _MOVE_MOUNT),
    "mount_setattr": Row(DIRFD, PATH, AT_FLAGS, ADDRESS, SIZE),
    "fsopen": Row(STRING, _FSOPEN),
    "fsconfig": Row(FD, _FSCONFIG, STRING, STRING, INT),
    "fsmount": Row(FD, _FSMOUNT, _MOUNT_ATTRIBUTES),
    "fspick": Row(DIRFD, PATH, _FSPICK),
    "statmount": Row(ADDRESS, ADDRESS, SIZE, HEX32),
    "listmount": Row(ADDRESS, ADDRESS, SIZE, HEX32),
    "quotactl": Row(HEX32, PATH, ID, ADDRESS),
    "quotactl_fd": Row(FD, HEX32, ID, ADDRESS),
    "swapon": Row(PATH, INT),
    "swapoff": Row(PATH),
    "acct": Row(PATH),
    "vhangup": Row(),
    "reboot": Row(HEX32, HEX32, HEX32),
    "kexec_load": Row(ADDRESS, SIZE, ADDRESS, HEX),
    "kexec_file_load": Row(FD, FD, SIZE, buffer(size_in(2)), HEX),
    "init_module": Row(ADDRESS, SIZE, STRING),
    "finit_module": Row(FD, STRING, HEX32),
    "delete_module": Row(STRING, OPEN_BITS),
    "iopl": Row(INT),
    "ioperm": Row(HEX, HEX, INT),
    "bpf": Row(INT, ADDRESS, UINT),
    "perf_event_open": Row(ADDRESS, PID, INT, FD, HEX),
    "uprobe": Row(),
    "uretprobe": Row(),
    "uselib": Row(PATH),
    "lookup_dcookie": Row(SIZE, ADDRESS, SIZE),
    "sysfs": _numbers(3),
    "_sysctl": _numbers(1),
    "create_module": _numbers(2),
    "get_kernel_syms": _numbers(1),
    "query_module": _numbers(5),
    "nfsservctl": _numbers(3),
    "getpmsg": _numbers(5),
    "putpmsg": _numbers(5),
    "afs_syscall": _numbers(5),
    "tuxcall": _numbers(3),
    "security": _numbers(3),
    "vserver": _numbers(5),
    "epoll_ctl_old": _numbers(4),
    "epoll_wait_old": _numbers(4),
}
