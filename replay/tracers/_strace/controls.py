"""fcntl and ioctl."""

from replay.tracers._strace.constants import OPEN_FLAGS, WHENCE
from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import FD, HEX, INT, LONG, PID, out
from replay.tracers._strace.names import Flags, Names, hexadecimal
from replay.tracers._strace.rows import ByCommand, Row, explained
from replay.tracers._strace.shapes import INT_BOX, SIZE_BOX, structure
from replay.tracers._strace.siginfo import SIGNAL, SIGNAL_RESULT
from replay.tracers._strace.terminals import TERMIOS, WINDOW_SIZE

_FCNTL = Names(
    "F_",
    """DUPFD GETFD SETFD GETFL SETFL GETLK SETLK SETLKW SETOWN GETOWN SETSIG GETSIG SETOWN_EX=15
    GETOWN_EX GETOWNER_UIDS OFD_GETLK=36 OFD_SETLK OFD_SETLKW SETLEASE=1024 GETLEASE NOTIFY
    CANCELLK=1029 DUPFD_CLOEXEC SETPIPE_SZ GETPIPE_SZ ADD_SEALS GET_SEALS
    GET_RW_HINT SET_RW_HINT""",
)
_FD_FLAGS = Flags("FD_", "CLOEXEC")
_LOCK_TYPES = Names("F_", "RDLCK WRLCK UNLCK")
_SEALS = Flags("F_SEAL_", "SEAL SHRINK GROW WRITE FUTURE_WRITE")
_NOTIFY = Flags("DN_", "ACCESS MODIFY CREATE DELETE RENAME ATTRIB MULTISHOT=0x80000000")
_OWNER_TYPES = Names("F_OWNER_", "TID PID PGRP")
_OWNER = structure("II", type=_OWNER_TYPES, pid=PID)
_LOCK = structure("HH4xQQ", l_type=_LOCK_TYPES, l_whence=WHENCE, l_start=LONG, l_len=LONG)
_HELD_LOCK = structure(
    "HH4xQQI", l_type=_LOCK_TYPES, l_whence=WHENCE, l_start=LONG, l_len=LONG, l_pid=PID
)

_IOCTL = Names(
    "",
    """FIBMAP=1 FIGETBSZ TCGETS=0x5401 TCSETS TCSETSW TCSETSF TCGETA TCSETA TCSETAW TCSETAF TCSBRK
    TCXONC TCFLSH TIOCEXCL TIOCNXCL TIOCSCTTY TIOCGPGRP TIOCSPGRP TIOCOUTQ TIOCSTI TIOCGWINSZ
    TIOCSWINSZ TIOCMGET TIOCMBIS TIOCMBIC TIOCMSET TIOCGSOFTCAR TIOCSSOFTCAR FIONREAD TIOCLINUX
    TIOCCONS TIOCGSERIAL TIOCSSERIAL TIOCPKT FIONBIO TIOCNOTTY TIOCSETD TIOCGETD TCSBRKP
    TIOCSBRK=0x5427 TIOCCBRK TIOCGSID TIOCGPTPEER=0x5441 FIONCLEX=0x5450 FIOCLEX FIOASYNC
    TCGETS2=0x802c542a TCSETS2=0x402c542b TCSETSW2 TCSETSF2 TIOCGPTN=0x80045430
    TIOCSPTLCK=0x40045431 FICLONE=0x40049409 FICLONERANGE=0x4020940d FS_IOC_GETFLAGS=0x80086601
    FS_IOC_SETFLAGS=0x40086602 FS_IOC_FIEMAP=0xc020660b BLKSSZGET=0x1268 BLKGETSIZE64=0x80081272
    SIOCATMARK=0x8905 SIOCGIFNAME=0x8910 SIOCGIFCONF=0x8912 SIOCGIFFLAGS SIOCGIFADDR=0x8915
    SIOCGIFNETMASK=0x891b SIOCGIFMTU=0x8921 SIOCGIFHWADDR=0x8927 SIOCGIFINDEX=0x8933""",
)
# Other drivers use the same numbers, and a request does not say which it is meant for.
_OTHER_MEANINGS = Names(
    "",
    """SNDCTL_TMR_START=0x5402 SNDCTL_TMR_STOP SNDCTL_TMR_CONTINUE BTRFS_IOC_CLONE=0x40049409
    BTRFS_IOC_CLONE_RANGE=0x4020940d""",
)
_DIRECTIONS = Flags("_IOC_", "NONE=0 READ=2 WRITE=1")
_QUEUES = Names("TC", "IFLUSH OFLUSH IOFLUSH")
_FLOW = Names("TC", "OOFF OON IOFF ION")


def _request(context: Context, value: int) -> str:
    if name := _IOCTL.get(value):
        return " or ".join(filter(None, [_OTHER_MEANINGS.get(value), name]))
    fields = map(hexadecimal, (value >> 8 & 0xFF, value & 0xFF, value >> 16 & 0x3FFF))
    return f"_IOC({_DIRECTIONS.show(value >> 30 & 3)}, {', '.join(fields)})"


def _bits_called(word: str, kind: Kind) -> Kind:
    return explained(
        HEX, lambda context, value: f"{word} {kind(context, value)}" if value else None
    )


ROWS = {
    "fcntl": ByCommand(
        Row(FD, _FCNTL),
        1,
        _FCNTL,
        {
            "F_DUPFD F_DUPFD_CLOEXEC F_SETOWN F_SETPIPE_SZ": Row(LONG),
            "F_GETOWN F_GETPIPE_SZ": Row(),
            "F_GETFD": Row(result=_bits_called("flags", _FD_FLAGS)),
            "F_SETFD": Row(_FD_FLAGS),
            "F_GETFL": Row(
                result=explained(HEX, lambda context, value: f"flags {OPEN_FLAGS(context, value)}")
            ),
            "F_SETFL": Row(OPEN_FLAGS),
            "F_GETLK F_OFD_GETLK": Row(out(_HELD_LOCK)),
            "F_SETLK F_SETLKW F_OFD_SETLK F_OFD_SETLKW": Row(_LOCK),
            "F_GETSIG": Row(result=SIGNAL_RESULT),
            "F_SETSIG": Row(SIGNAL),
            "F_GETOWN_EX": Row(out(_OWNER)),
            "F_SETOWN_EX": Row(_OWNER),
            "F_GETLEASE": Row(result=explained(HEX, _LOCK_TYPES)),
            "F_SETLEASE": Row(_LOCK_TYPES),
            "F_NOTIFY": Row(_NOTIFY),
            "F_GET_SEALS": Row(result=_bits_called("seals", _SEALS)),
            "F_ADD_SEALS": Row(_SEALS),
        },
        Row(HEX),
    ),
    "ioctl": ByCommand(
        Row(FD, _request),
        1,
        _IOCTL,
        {
            "FIOCLEX FIONCLEX TIOCEXCL TIOCNXCL TIOCNOTTY TIOCCONS TIOCSBRK TIOCCBRK": Row(),
            "TCGETS TCGETS2": Row(out(TERMIOS)),
            "TCSETS TCSETSW TCSETSF TCSETS2 TCSETSW2 TCSETSF2": Row(TERMIOS),
            "TIOCGWINSZ": Row(out(WINDOW_SIZE)),
            "TIOCSWINSZ": Row(WINDOW_SIZE),
            "FIONREAD TIOCOUTQ TIOCGPGRP TIOCGSID TIOCGETD TIOCGPTN": Row(out(INT_BOX)),
            "BLKSSZGET SIOCATMARK": Row(out(INT_BOX)),
            "BLKGETSIZE64": Row(out(SIZE_BOX)),
            "FIONBIO FIOASYNC TIOCSPGRP TIOCSETD TIOCPKT TIOCSPTLCK": Row(INT_BOX),
            "TCSBRK TCSBRKP TIOCSCTTY FICLONE": Row(INT),
            "TCFLSH": Row(_QUEUES),
            "TCXONC": Row(_FLOW),
        },
        Row(HEX),
    ),
}
