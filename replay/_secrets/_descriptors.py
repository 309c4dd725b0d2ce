"""The files and peers behind descriptors. Their names are arguments, which only a replay has."""

import contextlib
import posixpath
import struct
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from replay._errors import UnreadableError
from replay._events import Process, Syscall
from replay._plugin import Plugin
from replay._secrets._tally import Tally

_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_AT_FDCWD = -100
_DUPLICATING_COMMANDS = 0, 1030
_LONGEST_ADDRESS = 110
_MAX_DESCRIPTORS = 1 << 16


class _Source(NamedTuple):
    name: str
    is_socket: bool = False


def _signed(argument: int) -> int:
    return (argument + 2**31) % 2**32 - 2**31


def _peer(call: Syscall, pointer: int, size: int) -> str | None:
    data = call.read(pointer, min(size % 2**32, _LONGEST_ADDRESS)) if pointer else b""
    family, port = int.from_bytes(data[:2], "little"), int.from_bytes(data[2:4], "big")
    if family == _AF_INET and len(data) >= 8:
        return f"{IPv4Address(data[4:8])}:{port}"
    if family == _AF_INET6 and len(data) >= 24:
        host = IPv6Address(data[8:24])
        return f"{host.ipv4_mapped or f'[{host}]'}:{port}"
    if family == _AF_UNIX and len(data) > 2:
        path = data[2:].partition(b"\0")[0] or b"@" + data[3:].rstrip(b"\0")
        return "unix:" + path.decode(errors="backslashreplace")
    return None


def _returned_peer(call: Syscall, index: int) -> str | None:
    pointer, size_at = call.args[index : index + 2]
    return _peer(call, pointer, call.read_int(size_at, 4)) if pointer and size_at else None


def _message_peer(call: Syscall) -> str | None:
    return _peer(call, *struct.unpack("<QI", call.read(call.args[1], 12)))


class Descriptors(Plugin):
    def __init__(self, files: Tally, asked: Iterable[tuple[int | None, int | None]]) -> None:
        """`origins` will say what the calls at the `asked` processes and positions have read."""
        self.peers = Tally()
        self.origins: dict[tuple[int | None, int | None], str] = dict.fromkeys(asked, "")
        self._files = files
        self._tables: dict[int, dict[int, _Source]] = {}

    def on_process_start(self, process: Process) -> None:
        self._tables[process.pid] = dict(self._tables.get(process.parent or 0, {}))

    def on_process_end(self, process: Process) -> None:
        self._tables.pop(process.pid, None)

    def on_syscall(self, call: Syscall) -> None:
        if (call.pid, call.position) in self.origins:
            self.origins[call.pid, call.position] = f"the result of {call.name}"
        # Whom the program has tried to reach shows even if it failed.
        is_done = call.result is not None and not call.errno
        if (handler := _HANDLERS.get(call.name)) and (is_done or call.name == "connect"):
            with contextlib.suppress(UnreadableError):
                handler(self, call)

    def _source(self, call: Syscall, index: int = 0) -> _Source:
        number = _signed(call.args[index])
        unknown = _Source(f"descriptor {number}" if number else "standard input")
        return self._tables.get(call.pid, {}).get(number, unknown)

    def _set(self, call: Syscall, number: int | None, source: _Source) -> None:
        table = self._tables.setdefault(call.pid, {})
        if number is not None and (number in table or len(table) < _MAX_DESCRIPTORS):
            table[_signed(number)] = source

    def _open(self, call: Syscall) -> None:
        is_at = call.name != "open"
        path = call.string(is_at).encode(errors="surrogateescape").decode(errors="backslashreplace")
        if is_at and _signed(call.args[0]) != _AT_FDCWD:
            path = posixpath.join(self._source(call).name, path)[-4096:]
        self._set(call, call.result, _Source(path))

    def _close(self, call: Syscall) -> None:
        self._tables.get(call.pid, {}).pop(_signed(call.args[0]), None)

    def _duplicate(self, call: Syscall) -> None:
        if call.name != "fcntl" or call.args[1] in _DUPLICATING_COMMANDS:
            self._set(call, call.result, self._source(call))

    def _pair(self, call: Syscall) -> None:
        ends = call.read(call.args[3 if call.name == "socketpair" else 0], 8)
        for number in struct.unpack("<2i", ends):
            self._set(call, number, _Source("pipes"))

    def _meet(self, call: Syscall, number: int | None, peer: str | None) -> None:
        if peer:
            self.peers.add((peer,))
        if peer or number == call.result:
            self._set(call, number, _Source(peer or "unnamed sockets", is_socket=True))

    def _connect(self, call: Syscall) -> None:
        if peer := _peer(call, *call.args[1:3]):
            self._meet(call, call.args[0], peer)

    def _name_peer(self, call: Syscall) -> None:
        if peer := _returned_peer(call, 1):
            self._meet(call, call.args[0], peer)

    def _send(self, call: Syscall) -> None:
        if peer := _peer(call, *call.args[4:6]) if call.name == "sendto" else _message_peer(call):
            self.peers.add((peer,))

    def _take(self, call: Syscall, source: _Source, size: int, how: str = "read") -> None:
        if source.is_socket:
            self.peers.add((source.name,), size)
        elif size:
            self._files.add((source.name, how), size)
        if (call.pid, call.position) in self.origins:
            self.origins[call.pid, call.position] = source.name

    def _read(self, call: Syscall) -> None:
        how = "listed" if call.name.startswith("getdents") else "read"
        self._take(call, self._source(call), max(call.result or 0, 0), how)

    def _receive(self, call: Syscall) -> None:
        peer = _returned_peer(call, 4) if call.name == "recvfrom" else _message_peer(call)
        size = max(call.result or 0, 0)
        if call.name == "recvmmsg":  # it counts messages, whose headers have 64 bytes
            size = sum(call.read_int(call.args[1] + 64 * n + 56, 4) for n in range(min(size, 1024)))
        self._take(call, _Source(peer, is_socket=True) if peer else self._source(call), size)

    def _copy(self, call: Syscall) -> None:
        """The kernel's copies are in the pinball only if they were printed."""
        source, target = (1, 0) if call.name == "sendfile" else (0, 2)
        if self._source(call, target).name in ("descriptor 1", "descriptor 2"):
            self._take(call, self._source(call, source), max(call.result or 0, 0))


_HANDLERS: dict[str, Callable[[Descriptors, Syscall], None]] = {
    "close": Descriptors._close,
    "socket": lambda plugin, call: plugin._meet(call, call.result, None),
    "connect": Descriptors._connect,
    "getpeername": Descriptors._name_peer,
    **dict.fromkeys(
        ("accept", "accept4"),
        lambda plugin, call: plugin._meet(call, call.result, _returned_peer(call, 1)),
    ),
    **dict.fromkeys(("open", "openat", "openat2"), Descriptors._open),
    **dict.fromkeys(("dup", "dup2", "dup3", "fcntl"), Descriptors._duplicate),
    **dict.fromkeys(("pipe", "pipe2", "socketpair"), Descriptors._pair),
    **dict.fromkeys(("sendto", "sendmsg", "sendmmsg"), Descriptors._send),
    **dict.fromkeys(("recvfrom", "recvmsg", "recvmmsg"), Descriptors._receive),
    **dict.fromkeys(("sendfile", "splice", "copy_file_range"), Descriptors._copy),
    **dict.fromkeys(
        ("read", "pread64", "readv", "preadv", "preadv2", "getdents", "getdents64"),
        Descriptors._read,
    ),
}
