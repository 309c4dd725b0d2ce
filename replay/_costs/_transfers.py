"""The tallies that follow from the result of a system call."""

import contextlib
from typing import TYPE_CHECKING

from replay._errors import UnreadableError

if TYPE_CHECKING:
    from replay._events import Syscall

TRANSFERS = (
    *("io_opens", "io_seeks"),
    *(
        f"io_{way}_{what}"
        for way in ("read", "write", "recv", "send")
        for what in ("bytes", "calls", "err")
    ),
)

_PLAIN = {
    **dict.fromkeys(("open", "openat", "openat2", "creat", "open_by_handle_at"), "io_opens"),
    "lseek": "io_seeks",
}
_WAYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("read", "readv", "pread64", "preadv", "preadv2"), ("read",)),
    **dict.fromkeys(("write", "writev", "pwrite64", "pwritev", "pwritev2"), ("write",)),
    **dict.fromkeys(("sendfile", "copy_file_range", "splice", "tee"), ("read", "write")),
    **dict.fromkeys(("recvfrom", "recvmsg", "recvmmsg"), ("recv",)),
    **dict.fromkeys(("sendto", "sendmsg", "sendmmsg"), ("send",)),
    "vmsplice": ("write",),
}
_RESTARTS = range(512, 517)
_MMSGHDR_SIZE, _MSG_LEN_OFFSET = 64, 56


def _bytes_moved(call: "Syscall") -> int:
    result = max(call.result or 0, 0)
    if not call.name.endswith("mmsg"):
        return result
    total = 0
    with contextlib.suppress(UnreadableError):  # another thread has unmapped the headers
        for number in range(result):
            total += call.read_int(call.args[1] + number * _MMSGHDR_SIZE + _MSG_LEN_OFFSET, 4)
    return total


def transfers(call: "Syscall") -> dict[str, int]:
    """What a finished call adds. Like its instruction, it counts again if it is restarted."""
    if call.name in _PLAIN:
        return {_PLAIN[call.name]: 1}
    found = {}
    for way in _WAYS.get(call.name, ()):
        found[f"io_{way}_calls"] = 1
        if call.errno and call.errno not in _RESTARTS:
            found[f"io_{way}_err"] = 1
        elif moved := _bytes_moved(call):
            found[f"io_{way}_bytes"] = moved
    return found
