"""Follows the calls that one rank makes of MPI."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import replay
from replay._launchers import RANK_VARIABLES, SIZE_VARIABLES
from replay._profiling._mpi_abi import CONSTRUCTORS, Mpich, abi_of, integers, signed
from replay._profiling._mpi_calls import CALLS, PERSISTENT, Buffer
from replay._profiling._run import Profiler
from replay._profiling._sizes import Transfer, note

Sequel = Callable[[replay.Stop], object]
"""What is left to do once a call has succeeded."""
Hook = Callable[[replay.Call], Sequel | None]


class Message(NamedTuple):
    transfer: Transfer
    size: int
    tag: int


Listener = Callable[[replay.Stop, Message], None]


def _environment(stop: replay.Stop) -> Iterator[tuple[str, str]]:
    for symbol in stop.symbols.find("__environ")[:1]:
        for slot in count(stop.read_int(symbol.address), 8):
            if not (entry := stop.read_int(slot)):
                return
            name, _, value = stop.read_string(entry, 64).partition("=")
            yield name, value


class Rank:
    """What one process has told its MPI library. Its hooks are called at a function's entry."""

    def __init__(self, profiler: Profiler, stop: replay.Stop, listener: Listener | None) -> None:
        self._profiler, self._listener = profiler, listener
        self._process = profiler.processes[stop.pid]
        self._abi: Mpich = abi_of(stop)
        self._worlds = {self._abi.world}  # the communicators that number the ranks as it does
        self._persistent: dict[int, Message] = {}
        self._posted: dict[int, Message] = {}
        numbers: dict[str, int] = {}
        with contextlib.suppress(replay.UnreadableError):
            numbers.update((k, int(v)) for k, v in _environment(stop) if v.isdecimal())
        self._process.rank = next((numbers[each] for each in RANK_VARIABLES if each in numbers), 0)
        self._size = next((numbers[each] for each in SIZE_VARIABLES if each in numbers), None)

    def _is_world(self, call: replay.Call, argument: int) -> bool:
        return self._abi.handle(call.argument(argument)) in self._worlds

    def _handle_at(self, stop: replay.Stop, address: int) -> int:
        return stop.read_int(address, self._abi.handle_size)

    def ask_rank(self, call: replay.Call) -> Sequel | None:
        def learn(stop: replay.Stop) -> None:
            self._process.rank = stop.read_int(call.args[1], 4)

        return learn if self._is_world(call, 0) else None

    def copy_communicator(self, new: int, reorder: int | None, call: replay.Call) -> Sequel | None:
        if not self._is_world(call, 0) or (reorder and signed(call.args[reorder])):
            return None
        return lambda stop: self._worlds.add(self._handle_at(stop, call.args[new]))

    def free_communicator(self, call: replay.Call) -> None:
        self._worlds.discard(self._handle_at(call, call.args[0]))

    def make_type(self, name: str, call: replay.Call) -> Sequel:
        members, new = CONSTRUCTORS[name]
        sizes = [(length, self._abi.type_size(call, old)) for length, old in members(call)]
        known = [length * size for length, size in sizes if size is not None]
        total, address = sum(known) if len(known) == len(sizes) else None, call.argument(new)
        return lambda stop: self._abi.derived.update({self._handle_at(stop, address): total})

    def free_type(self, call: replay.Call) -> None:
        self._abi.derived.pop(self._handle_at(call, call.args[0]), None)

    def _bytes(self, call: replay.Call, buffer: Buffer, is_large: bool) -> int | None:
        is_in_place = buffer.address is not None and call.args[buffer.address] == self._abi.in_place
        at = buffer.other_length if is_in_place else buffer.length
        if at is None:
            return None
        length = call.argument(at) if is_large else signed(call.argument(at))
        if buffer.is_array:
            if is_large or not self._size or not self._is_world(call, buffer.communicator):
                return None
            length, at = sum(integers(call, at, self._size)), at + 1
        size = self._abi.type_size(call, call.argument(at + 1)) if length else 0
        return None if size is None or length < 0 else length * size

    def _message(self, name: str, call: replay.Call, buffer: Buffer) -> Message | None:
        peer, tag = None, 0
        if buffer.peer is not None:
            peer, tag = signed(call.argument(buffer.peer)), signed(call.argument(buffer.peer + 1))
            if peer == self._abi.no_process:
                return None
            if peer < 0 or not self._is_world(call, buffer.communicator):
                peer = None
        size = self._bytes(call, buffer, name.endswith("_c"))
        is_room = buffer.direction == "receive" and buffer.peer is not None
        certainty = "unknown" if size is None else "at most" if is_room else "exact"
        transfer = Transfer("mpi", f"MPI_{name}", buffer.direction, peer, certainty)
        return Message(transfer, size or 0, tag)

    def _count(self, stop: replay.Stop, message: Message, request: int | None = None) -> None:
        """With a request, a receive has only begun."""
        if self._profiler.sees(stop):
            note(self._profiler.threads[stop.tid].transfers, message.transfer, message.size)
        if request is None or message.transfer.direction != "receive":
            self._tell(stop, message)
        elif self._listener:
            self._posted[request] = message

    def _tell(self, stop: replay.Stop, message: Message) -> None:
        if self._listener and self._profiler.sees(stop):
            self._listener(stop, message)

    def _receive(self, call: replay.Call, buffer: Buffer, message: Message) -> Sequel:
        if buffer.request is not None:
            request = call.argument(buffer.request)
            return lambda stop: self._count(stop, message, self._handle_at(stop, request))
        if buffer.status is None or (status := call.argument(buffer.status)) == self._abi.no_status:
            return lambda stop: self._count(stop, message)
        is_world = self._is_world(call, buffer.communicator)

        def finish(stop: replay.Stop) -> None:
            source, tag, size = self._abi.status(stop, status)
            transfer = message.transfer._replace(peer=source if is_world else None, size="exact")
            self._count(stop, Message(transfer, size, tag))

        return finish

    def move(self, name: str, buffers: tuple[Buffer, ...], call: replay.Call) -> Sequel | None:
        for buffer in buffers:
            if message := self._message(name, call, buffer):
                if _ends_later(buffer):  # it comes last
                    return self._receive(call, buffer, message)
                self._count(call, message)
        return None

    def prepare(self, name: str, call: replay.Call) -> Sequel | None:
        if (message := self._message(name, call, PERSISTENT[name])) is None:
            return None
        address = call.argument(PERSISTENT[name].request or 0)
        return lambda stop: self._persistent.update({self._handle_at(stop, address): message})

    def _requests(self, call: replay.Call, several: bool) -> list[int]:
        length, address = (signed(call.args[0]), call.args[1]) if several else (1, call.args[0])
        return [self._handle_at(call, address + n * self._abi.handle_size) for n in range(length)]

    def start(self, several: bool, call: replay.Call) -> None:
        for request in self._requests(call, several):
            if request in self._persistent:
                self._count(call, self._persistent[request], request)

    def free_request(self, call: replay.Call) -> None:
        self._persistent.pop(self._handle_at(call, call.args[0]), None)

    def wait(self, several: bool, call: replay.Call) -> Sequel:
        requests = self._requests(call, several)
        messages = [self._posted.pop(each) for each in requests if each in self._posted]
        return lambda stop: self._tell_all(stop, messages)

    def _tell_all(self, stop: replay.Stop, messages: list[Message]) -> None:
        for message in messages:
            self._tell(stop, message)

    def hooks(self, with_sizes: bool) -> Iterator[tuple[str, Hook, bool]]:
        """The name of each function to watch, its hook, and whether that can leave a sequel."""
        yield "Comm_rank", self.ask_rank, True
        if not with_sizes:
            return
        for name, buffers in CALLS.items():
            for spelling in name, f"{name}_c":
                yield spelling, partial(self.move, spelling, buffers), _ends_later(buffers[-1])
        yield from ((name, partial(self.make_type, name), True) for name in CONSTRUCTORS)
        yield from ((name, partial(self.prepare, name), True) for name in PERSISTENT)
        yield "Comm_dup", partial(self.copy_communicator, 1, None), True
        yield "Cart_create", partial(self.copy_communicator, 5, 4), True
        yield "Comm_free", self.free_communicator, False
        yield "Type_free", self.free_type, False
        yield "Request_free", self.free_request, False
        for suffix in "", "all":
            yield f"Start{suffix}", partial(self.start, bool(suffix)), False
            if self._listener:
                yield f"Wait{suffix}", partial(self.wait, bool(suffix)), True


def _ends_later(buffer: Buffer) -> bool:
    return buffer.status is not None or buffer.request is not None
