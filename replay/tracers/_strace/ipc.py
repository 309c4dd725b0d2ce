"""System V's shared memory, semaphores and messages, and POSIX message queues."""

from replay.tracers._strace.constants import OPEN_BITS, OPEN_FLAGS
from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import (
    ADDRESS,
    FD,
    HEX,
    HEX32,
    INT,
    LONG,
    MODE,
    OUT_BUFFER,
    PATH,
    SHORT,
    SIZE,
    UINT,
    Count,
    address,
    buffer,
    int_in,
    name_or,
    number,
    octal,
    only_if,
    out,
    returned,
    show_bytes,
    signed,
    size_in,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row
from replay.tracers._strace.shapes import UINT_BOX, array, structure
from replay.tracers._strace.siginfo import SIGEVENT
from replay.tracers._strace.structures import TIMESPEC

_KEYS = Names("IPC_", "PRIVATE")
_KEY = name_or(_KEYS, HEX32)
_CREATION = Flags("IPC_", "CREAT=0x200 EXCL NOWAIT")
_ATTACH = Flags("SHM_", "RDONLY=0x1000 RND REMAP EXEC")
_SHM_COMMANDS = Names(
    "SHM_", ":IPC_RMID :IPC_SET :IPC_STAT :IPC_INFO LOCK=11 UNLOCK STAT INFO STAT_ANY"
)
_SEM_COMMANDS = Names(
    "SEM_",
    """:IPC_RMID :IPC_SET :IPC_STAT :IPC_INFO :GETPID=11 :GETVAL :GETALL :GETNCNT :GETZCNT :SETVAL
    :SETALL STAT INFO STAT_ANY""",
)
_MSG_COMMANDS = Names("MSG_", ":IPC_RMID :IPC_SET :IPC_STAT :IPC_INFO STAT=11 INFO STAT_ANY")
_SEM_FLAGS = Flags("SEM_", "UNDO=0x1000 :IPC_NOWAIT=0x800")
_MSG_FLAGS = Flags("MSG_", "NOERROR=0x1000 EXCEPT COPY :IPC_NOWAIT=0x800")
_FLAGS_AND_MODE = number(
    lambda value: "|".join([*_CREATION.split(value & ~0o777), octal(value & 0o777)])
)
_OPERATIONS = array(structure("3H", sem_num=UINT, sem_op=SHORT, sem_flg=_SEM_FLAGS), int_in(2))
_QUEUE = structure("4Q", mq_flags=OPEN_BITS, mq_maxmsg=LONG, mq_msgsize=LONG, mq_curmsgs=LONG)
_CREATES = OPEN_BITS.values["O_CREAT"]


def _message(size: Count) -> Kind:
    def show(context: Context, pointer: int) -> str:
        kind = context.read_int(pointer)
        if kind is None:
            return address(pointer)
        text = show_bytes(context, pointer + 8, size(context))
        return f"{{mtype={signed(kind, 64)}, mtext={text}}}"

    return show


ROWS = {
    "shmget": Row(_KEY, SIZE, _FLAGS_AND_MODE),
    "shmat": Row(INT, ADDRESS, _ATTACH, result=HEX),
    "shmdt": Row(ADDRESS),
    "shmctl": Row(INT, _SHM_COMMANDS, ADDRESS),
    "semget": Row(_KEY, INT, _FLAGS_AND_MODE),
    "semop": Row(INT, _OPERATIONS, UINT),
    "semtimedop": Row(INT, _OPERATIONS, UINT, TIMESPEC),
    "semctl": Row(INT, INT, _SEM_COMMANDS, ADDRESS),
    "msgget": Row(_KEY, _FLAGS_AND_MODE),
    "msgsnd": Row(INT, _message(size_in(2)), SIZE, _MSG_FLAGS),
    "msgrcv": Row(INT, out(_message(returned)), SIZE, LONG, _MSG_FLAGS),
    "msgctl": Row(INT, _MSG_COMMANDS, ADDRESS),
    "mq_open": Row(PATH, OPEN_FLAGS, only_if(1, _CREATES, MODE), only_if(1, _CREATES, _QUEUE)),
    "mq_unlink": Row(PATH),
    "mq_timedsend": Row(FD, buffer(size_in(2)), SIZE, UINT, TIMESPEC),
    "mq_timedreceive": Row(FD, OUT_BUFFER, SIZE, out(UINT_BOX), TIMESPEC),
    "mq_notify": Row(FD, SIGEVENT),
    "mq_getsetattr": Row(FD, _QUEUE, out(_QUEUE)),
}
