"""One session with a debugger: the table of packets, and the answers that need no move."""

import re
from collections.abc import Callable
from typing import NoReturn

from replay.cli._console import say
from replay.debug._gdb import _signals
from replay.debug._gdb._connection import Connection
from replay.debug._gdb._framing import PACKET_SIZE, Refusal, escape, number, numbers, unhex
from replay.debug._gdb._monitor import Monitor
from replay.debug._gdb._motion import Motion
from replay.debug._gdb._registers import Layout
from replay.debug._gdb._target import Target
from replay.debug._gdb._threads import Threads

_FEATURES = b"""QStartNoAckMode multiprocess swbreak hwbreak vContSupported QPassSignals
ConditionalBreakpoints ReverseContinue ReverseStep"""
# The long names end at a separator, and the others after a letter or two.
_NAME = re.compile(rb"([qQv][A-Za-z?]*)[:;,]?|(b.|.)", re.DOTALL)
_MAX_DATA = PACKET_SIZE // 2 - 16
_SIGINFO_SIZE = 128
_READ_ONLY = "a replay cannot be changed"


class Server:
    def __init__(self, target: Target, connection: Connection, *, has_hooks: bool = False) -> None:
        self.target, self.timeline, self._connection = target, target.timeline, connection
        self.layout = Layout(target.timeline.xcr0)
        self.threads = Threads(target.timeline)
        self.motion = Motion(target, connection, self.threads)
        target.files.hides_debug_links = has_hooks
        self._monitor = Monitor(target, self.motion, has_hooks)
        self._is_extended = self._is_over = False

    def serve(self) -> None:
        """Until the debugger goes away."""
        self.target.connection = self._connection
        while not self._is_over and (packet := self._connection.receive()) is not None:
            self._connection.reply(self._answer(packet))

    def _answer(self, packet: bytes) -> bytes | None:
        name = _NAME.match(packet)
        handler = name and _PACKETS.get(name[1] or name[2])
        if not name or not handler:
            return b""
        try:
            return handler(self, packet[name.end() :])
        except Refusal as refusal:
            return f"E.{refusal}".encode() if refusal.args else b"E01"

    def supported(self, offered: bytes) -> bytes:
        self.motion.features = set(offered.split(b";"))
        self.threads.names_processes = b"multiprocess+" in self.motion.features
        objects = set(_OBJECTS)
        # Some builds of gdb, such as conda-forge's, cannot read XML.
        if b"xmlRegisters=" not in offered:
            objects -= {b"features", b"libraries-svr4"}
            self.layout = Layout(0)
        features = [*_FEATURES.split(), *(b"qXfer:%s:read" % name for name in sorted(objects))]
        return b"PacketSize=%x;" % PACKET_SIZE + b";".join(each + b"+" for each in features)

    def extend(self, _: bytes) -> bytes:
        self._is_extended = True
        return b"OK"

    def note_symbols(self, _: bytes) -> bytes:
        """gdb sends this whenever it has loaded an image."""
        self.motion.tracks_libraries = True
        return b"OK"

    def status(self, _: bytes) -> bytes:
        return self.motion.stop_reply(self.timeline.tid, _signals.TRAP)

    def restart(self, _: bytes) -> bytes:
        """Any arguments are ignored: the run is the recorded one."""
        self.target.seek(self.timeline.begin)
        self.motion.has_stale_libraries = self.motion.stays = False
        return self.status(b"")

    def leave(self, _: bytes) -> bytes:
        """In extended mode, `run` may follow."""
        self.motion.forget_traps()
        self._is_over = not self._is_extended
        return b"OK"

    def kill(self, _: bytes) -> None:
        self.leave(b"")

    def registers(self, _: bytes) -> bytes:
        return self.layout.pack(self.target.values(self.threads.selected)).hex().encode()

    def register(self, word: bytes) -> bytes:
        registers = self.layout.registers
        if number(word) >= len(registers):
            raise Refusal
        return registers[number(word)].get(self.target.values(self.threads.selected)).hex().encode()

    def memory(self, arguments: bytes) -> bytes:
        address, size = numbers(arguments, 2)
        data = self.target.read(address, min(size, _MAX_DATA))
        if not data:
            raise Refusal
        return data.hex().encode()

    def write_memory(self, _: bytes) -> NoReturn:
        # gdb would only say that it cannot access the memory.
        say(f"{_READ_ONLY}, so its memory cannot be written")
        raise Refusal

    def write_register(self, _: bytes) -> NoReturn:
        raise Refusal(f"{_READ_ONLY}: no setting of registers, call, jump or return")

    def tls_address(self, arguments: bytes) -> bytes:
        thread, _, rest = arguments.partition(b",")
        offset, link_map = numbers(rest, 2)
        block = self.target.tls_block(self.threads.live(thread), link_map)
        if block is None:
            raise Refusal
        return b"%x" % ((block + offset) % 2**64)

    def siginfo(self) -> bytes:
        signal = self.timeline.signal
        if signal is None or signal.tid != self.threads.selected:
            raise Refusal
        return signal.info.ljust(_SIGINFO_SIZE, b"\0")

    def transfer(self, arguments: bytes) -> bytes:
        fields = arguments.split(b":")
        if fields[0] not in _OBJECTS or fields[1:2] != [b"read"]:
            return b""
        offset, size = numbers(fields[-1], 2)
        rest, size = _OBJECTS[fields[0]](self)[offset:], min(size, _MAX_DATA)
        return (b"m" if len(rest) > size else b"l") + escape(rest[:size])

    def monitor(self, command: bytes) -> bytes:
        self._connection.show(
            self._monitor.answer(unhex(command).decode(errors="replace")).encode()
        )
        return b"OK"

    def is_alive(self, thread: bytes) -> bytes:
        if tid := self.threads.parse(thread):
            self.motion.correct_guess(tid)
        self.threads.live(thread)
        return b"OK"

    def list_threads(self, _: bytes) -> bytes:
        self.motion.accept_stop()  # gdb lists them before it shows a stop
        return self.threads.listing()

    def resume_plainly(self, action: bytes) -> bytes:
        """For debuggers that do not use `vCont`."""
        tid = self.threads.resumed
        return self.motion.resume(action + (b":%x;c" % tid if tid else b";c"))


_OBJECTS: dict[bytes, Callable[[Server], bytes]] = {
    b"features": lambda server: server.layout.description(),
    b"auxv": lambda server: server.timeline.auxv,
    b"exec-file": lambda server: server.target.program_name.encode(),
    b"libraries-svr4": lambda server: server.target.library_list(),
    b"siginfo": Server.siginfo,
}

_PACKETS: dict[bytes, Callable[[Server, bytes], bytes | None]] = {
    # The session.
    b"qSupported": Server.supported,
    b"QStartNoAckMode": lambda server, _: b"OK",  # the connection has seen to it
    b"!": Server.extend,
    b"?": Server.status,
    b"qAttached": lambda server, _: b"0",
    b"qSymbol": Server.note_symbols,
    b"vRun": Server.restart,
    b"vKill": Server.leave,
    b"D": Server.leave,
    b"k": Server.kill,
    b"qRcmd": Server.monitor,
    # Threads.
    b"H": lambda server, arguments: server.threads.choose(arguments),
    b"T": Server.is_alive,
    b"qC": lambda server, _: b"QC" + server.threads.name(server.threads.selected),
    b"qfThreadInfo": Server.list_threads,
    b"qsThreadInfo": lambda server, _: b"l",
    b"qGetTLSAddr": Server.tls_address,
    # State.
    b"g": Server.registers,
    b"p": Server.register,
    b"m": Server.memory,
    b"G": Server.write_register,
    b"P": Server.write_register,
    b"M": Server.write_memory,
    b"qXfer": Server.transfer,
    b"vFile": lambda server, request: server.target.files.answer(request),
    # Moves.
    b"Z": lambda server, point: server.motion.set_point(point, wanted=True),
    b"z": lambda server, point: server.motion.set_point(point, wanted=False),
    b"QPassSignals": lambda server, signals: server.motion.pass_signals(signals),
    b"vCont?": lambda server, _: b"vCont;c;C;s;S;r",
    b"vCont": lambda server, actions: server.motion.resume(actions),
    b"c": lambda server, rest: server.resume_plainly(b"c" + rest),
    b"C": lambda server, rest: server.resume_plainly(b"C" + rest),
    b"s": lambda server, rest: server.resume_plainly(b"s" + rest),
    b"S": lambda server, rest: server.resume_plainly(b"S" + rest),
    b"bc": lambda server, _: server.motion.reverse(is_step=False),
    b"bs": lambda server, _: server.motion.reverse(is_step=True),
}
