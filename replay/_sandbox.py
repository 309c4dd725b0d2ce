"""The engine's end of one sandbox process."""

import contextlib
import mmap
import os
import select
import signal
import socket
import struct
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from pinballs import PinballError
from replay import _exchange, _programs
from replay._exchange import Command, Reply, Status
from replay._machine import MemoryUse
from replay._objects import memory_file
from replay._probe_settings import ProbeSettings

# A stream of this size hides the cost of Python, and it and its columns fit a shared cache.
_ENOUGH_WORDS = 1 << 18
_POLLS = 50
_CREDENTIALS = struct.Struct("<iII")
_NO_ROOM = "it cannot map its code cache; it needs 512 MiB of address space (ulimit -v)"
_TRIAL_BASE, _TRIAL_XCR0 = 0x70000000, 3
_EXITS = {
    3: _NO_ROOM,
    4: "it cannot install its seccomp filter, and will not run a pinball unconfined",
    5: "its code cache failed a check; this is a bug in pinball, or the pinball is hostile",
}


def _has_child(kind: int, number: int) -> bool:
    """A child's ids are its own until it is reaped. After that they can be a stranger's."""
    try:
        os.waitid(kind, number, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class _Group:
    """A sandbox and its copies. Hostile code can add more, but cannot leave the process group."""

    def __init__(self, leader: int) -> None:
        self.number, self.open_sandboxes = leader, 1


class Sandbox:
    def __init__(self) -> None:
        """Makes the channel; `spawn` or another sandbox's `fork` then makes the process."""
        self._pid = 0
        self._group: _Group | None = None
        self._has_replied = False
        with contextlib.ExitStack() as unless_made:
            self.memory_file = memory_file("pinball-exchange")
            unless_made.callback(os.close, self.memory_file)
            os.ftruncate(self.memory_file, _exchange.SIZE)
            self._memory = mmap.mmap(self.memory_file, _exchange.SIZE)
            self._socket, self._far_end = socket.socketpair()
            unless_made.pop_all()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self.probe_settings = ProbeSettings(self._memory)

    def spawn(self, base: int, xcr0: int) -> None:
        path = _programs.find("sandbox")
        self._socket.sendall(_exchange.GREETING.pack(base, xcr0))
        socket.send_fds(self._socket, [b"."], [self.memory_file])
        redirect = (os.POSIX_SPAWN_DUP2, self._far_end.fileno(), 0)
        # In a group of its own, Ctrl-C reaches only the engine, which then cleans up.
        self._pid = os.posix_spawn(path, [path], {}, file_actions=[redirect], setpgroup=0)
        self._group = _Group(self._pid)
        self._far_end.close()

    def fork(self, child: "Sandbox") -> None:
        assert self._group
        child._group = self._group
        self._group.open_sandboxes += 1
        child._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        reply = self.ask(Command.FORK, descriptors=[child._far_end.fileno(), child.memory_file])
        child._far_end.close()
        if reply.status != Status.DONE:
            raise PinballError("cannot replay a fork: the machine is out of processes or memory")
        # The kernel vouches for this id; one from the sandbox could name any process.
        with contextlib.suppress(ConnectionError):
            ancillary = child._socket.recvmsg(1, socket.CMSG_SPACE(_CREDENTIALS.size))[1]
            child._pid = _CREDENTIALS.unpack(ancillary[0][2])[0] if ancillary else 0
        if child._pid == self._pid:
            child._pid = 0

    def _take_pid(self) -> int:
        """One hostile process can answer for two sandboxes, and be reaped for the other."""
        pid, self._pid = self._pid, 0
        return pid if pid and _has_child(os.P_PID, pid) else 0

    def close(self) -> int:
        """Kills the process, and returns what `waitpid` takes to reap it, or 0.

        The last of a group to close kills all that is left of the group.
        """
        pid, group = self._take_pid(), self._group
        self._group = None
        if group:
            group.open_sandboxes -= 1
            if not group.open_sandboxes and _has_child(os.P_PGID, group.number):
                pid = -group.number
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._far_end.close()
        if self._socket.fileno() >= 0:
            os.close(self.memory_file)
        self._socket.close()
        self._memory.close()
        return pid

    def load(self, pieces: Sequence[bytes]) -> None:
        self._memory.seek(_exchange.INPUT_OFFSET)
        for piece in pieces:
            self._memory.write(piece)

    def send(
        self,
        command: Command,
        argument: int = 0,
        size: int = 0,
        *,
        pause: int = _exchange.NEVER,
        options: int = 0,
        descriptors: Sequence[int] = (),
    ) -> None:
        _exchange.REQUEST.pack_into(
            self._memory, 0, command, argument, size, pause, options, _ENOUGH_WORDS
        )
        with contextlib.suppress(ConnectionError):  # `receive` says why
            if descriptors:
                socket.send_fds(self._socket, [b"."], descriptors)
            else:
                self._socket.send(b".")

    def receive(self, *, is_soon: bool = False) -> Reply:
        """If the reply is likely to come soon, it is quicker not to fall asleep."""
        for _ in range(_POLLS if is_soon else 0):
            if self._poll.poll(0):
                break
            os.sched_yield()
        try:
            alive = self._socket.recv(1)
        except ConnectionError:
            alive = b""
        if not alive:
            raise PinballError(f"the process that runs the replay has ended: {self._post_mortem()}")
        self._has_replied = True
        return Reply._make(_exchange.REPLY.unpack_from(self._memory, _exchange.REQUEST.size))

    def ask(
        self, command: Command, argument: int = 0, size: int = 0, *, descriptors: Sequence[int] = ()
    ) -> Reply:
        self.send(command, argument, size, descriptors=descriptors)
        return self.receive(is_soon=command != Command.FORK)

    def _post_mortem(self) -> str:
        if not self._pid:
            return "it never started"
        if not (pid := self._take_pid()):
            return "for no known reason"
        try:
            os.kill(pid, signal.SIGKILL)  # it may only have closed its socket
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except (ProcessLookupError, ChildProcessError):
            return "for no known reason"
        if code == -signal.SIGSYS:
            return "it made a forbidden system call; the pinball may be hostile"
        if code == -signal.SIGSEGV and not self._has_replied:  # exec failed too late to return
            return _NO_ROOM
        if code == -signal.SIGKILL:
            return "it was killed, perhaps for lack of memory"
        return _EXITS.get(code, f"its status is {code}")

    def registers(self) -> tuple[int, ...]:
        offset = _exchange.REQUEST.size + _exchange.REPLY.size
        return _exchange.REPLY_REGISTERS.unpack_from(self._memory, offset)

    @cached_property
    def address(self) -> int:
        """Of the exchange, in this process."""
        import ctypes

        return ctypes.addressof(ctypes.c_char.from_buffer(self._memory))

    def memory_use(self) -> MemoryUse:
        with open(f"/proc/{self._pid}/smaps_rollup", encoding="ascii") as file:
            sizes = {
                words[0]: int(words[1]) << 10 for words in map(str.split, file) if words[-1] == "kB"
            }
        return MemoryUse(
            sizes["Anonymous:"], sizes.get("Pss_Anon:", sizes["Pss:"]), sizes["Private_Dirty:"]
        )

    def output(self, size: int) -> bytes:
        start = _exchange.OUTPUT_OFFSET
        return self._memory[start : start + min(size, _exchange.OUTPUT_SIZE)]

    def printed(self, reply: Reply) -> Iterator[tuple[int, bytes]]:
        """What the program printed, as runs of one stream."""
        data, at, header = self.output(reply.output_size), 0, _exchange.OUTPUT_HEADER
        current, parts = 0, list[bytes]()
        while at + header.size <= len(data):
            stream, size = header.unpack_from(data, at)
            stream = 1 if stream == 1 else 2
            at += header.size + size
            if parts and stream != current:
                yield current, b"".join(parts)
                parts = []
            current = stream
            parts.append(data[at - size : at])
        if parts:
            yield current, b"".join(parts)


@cache  # only a success is kept
def try_sandbox() -> None:
    """Raises what keeps any sandbox from starting here. No pinball has a say in that."""
    sandbox = Sandbox()
    try:
        sandbox.spawn(_TRIAL_BASE, _TRIAL_XCR0)
        sandbox.ask(Command.THREAD)
    finally:
        if group := sandbox.close():
            with contextlib.suppress(ChildProcessError):
                os.waitpid(group, 0)
