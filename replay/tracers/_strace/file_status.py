"""What the kernel says about files and file systems."""

import struct

from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import HEX, HEX32, SIZE, address, name_or, octal
from replay.tracers._strace.names import Flags, Names, hexadecimal
from replay.tracers._strace.shapes import Shape, scalar, several, structure

_TYPES = Names(
    "S_IF", "IFO=0x1000 CHR=0x2000 DIR=0x4000 BLK=0x6000 REG=0x8000 LNK=0xa000 SOCK=0xc000"
)
_SPECIAL_BITS = Flags("S_IS", "UID=0x800 GID=0x400 VTX=0x200")
STATX_MASK = Flags(
    "STATX_",
    """ALL=0xfff BASIC_STATS=0x7ff TYPE=1 MODE NLINK UID GID ATIME MTIME CTIME INO SIZE BLOCKS BTIME
    MNT_ID DIOALIGN""",
)
_STATX_ATTRIBUTES = Flags(
    "STATX_ATTR_",
    """COMPRESSED=4 IMMUTABLE=0x10 APPEND NODUMP ENCRYPTED=0x800 AUTOMOUNT MOUNT_ROOT
    VERITY=0x100000 DAX""",
    bits=64,
)
_FILE_SYSTEMS = Names(
    "",
    """EXT2_SUPER_MAGIC=0xef53 TMPFS_MAGIC=0x1021994 PROC_SUPER_MAGIC=0x9fa0 SYSFS_MAGIC=0x62656572
    BTRFS_SUPER_MAGIC=0x9123683e XFS_SUPER_MAGIC=0x58465342 OVERLAYFS_SUPER_MAGIC=0x794c7630
    NFS_SUPER_MAGIC=0x6969 FUSE_SUPER_MAGIC=0x65735546 CGROUP_SUPER_MAGIC=0x27e0eb
    CGROUP2_SUPER_MAGIC=0x63677270 DEVPTS_SUPER_MAGIC=0x1cd1 PIPEFS_MAGIC=0x50495045
    SOCKFS_MAGIC=0x534f434b SELINUX_MAGIC=0xf97cff8c SQUASHFS_MAGIC=0x73717368
    HUGETLBFS_MAGIC=0x958458f6 RAMFS_MAGIC=0x858458f6 MSDOS_SUPER_MAGIC=0x4d44
    V9FS_MAGIC=0x1021997 F2FS_SUPER_MAGIC=0xf2f52010""",
)
_MOUNT_STATE = Flags(
    "ST_",
    """VALID=0x20 RDONLY=1 NOSUID NODEV NOEXEC SYNCHRONOUS MANDLOCK=0x40 NOATIME=0x400 NODIRATIME
    RELATIME""",
)
_FILE_TYPE = 0xF000
_MOST_ENTRY_BYTES = 8 << 20


def file_mode(context: Context, mode: int) -> str:
    kind = _TYPES.get(mode & _FILE_TYPE)
    if mode & _FILE_TYPE and not kind:
        return octal(mode & 0xFFFF)
    return "|".join(filter(None, [kind, *_SPECIAL_BITS.split(mode & 0o7000), octal(mode & 0o777)]))


def is_device(mode: int) -> bool:
    return _TYPES.get(mode & _FILE_TYPE) in ("S_IFCHR", "S_IFBLK")


def device(context: Context, value: int) -> str:
    major = value >> 8 & 0xFFF | value >> 32 & 0xFFFFF000
    minor = value & 0xFF | value >> 12 & 0xFFFFFF00
    return f"makedev({hexadecimal(major)}, {hexadecimal(minor)})"


def _stat(context: Context, data: bytes) -> str:
    mode, rdev, size = struct.unpack("<24xI12xQQ", data)
    detail = f"st_rdev={device(context, rdev)}" if is_device(mode) else f"st_size={size}"
    return f"{{st_mode={file_mode(context, mode)}, {detail}, ...}}"


STAT = Shape(56, _stat)
STATX = structure(
    "I4xQ12xH10xQ",
    stx_mask=STATX_MASK,
    stx_attributes=_STATX_ATTRIBUTES,
    stx_mode=file_mode,
    stx_size=SIZE,
    more=True,
)
STATFS = structure(
    "7Q8s3Q",
    f_type=name_or(_FILE_SYSTEMS, HEX),
    f_bsize=SIZE,
    f_blocks=SIZE,
    f_bfree=SIZE,
    f_bavail=SIZE,
    f_files=SIZE,
    f_ffree=SIZE,
    f_fsid=structure("8s", val=several(2, scalar(4, HEX32))),
    f_namelen=SIZE,
    f_frsize=SIZE,
    f_flags=_MOUNT_STATE,
)


def directory_entries(context: Context, pointer: int) -> str:
    """Both forms of an entry have their length at the same place."""
    data = context.read(pointer, min(context.result, _MOST_ENTRY_BYTES))
    if data is None:
        return address(pointer)
    count = offset = 0
    while length := int.from_bytes(data[offset + 16 : offset + 18], "little"):
        count += 1
        offset += length
    return f"{pointer:#x} /* {count} entries */"
