"""What can be read straight from the file, with no replay."""

import contextlib
import re
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from typing import BinaryIO

from pinballs import DamagedError, _container, records, steps
from pinballs._summary import text
from replay._secrets._keys import Keys, Place
from replay._secrets._patterns import Match, is_secret_option, is_secret_variable
from replay._secrets._tally import Tally

_RSP = steps.REGISTERS.index("rsp")
_MAX_FIRST_STACK = 1 << 24
_MAX_LIVE = 1 << 16
_MAX_DAMAGED_PLACES = 100
_BLOCK = 1 << 20
_LONGEST_VALUE = 4096
_READS = {"read", "pread64", "readv", "preadv", "preadv2", "recvfrom", "recvmsg", "recvmmsg"}
# A region has no first stack frame to follow, but may have the page with the strings.
_LIKELY_VARIABLE = re.compile(rb"\0([A-Z][A-Z0-9_]{1,80}=(?!%)[^\0-\x08]*+)(?=\0|\Z)")


def _next_chunk(file: BinaryIO, after: int) -> int | None:
    for at in count(after + 1, _BLOCK):
        file.seek(at)
        block = file.read(_BLOCK + len(_container.RECORDS) - 1)
        if (found := block.find(_container.RECORDS)) >= 0:
            return at + found
        if len(block) <= _BLOCK:
            break
    return None


def salvaged_records(path: str, progress: Callable[[int], None]) -> Iterator[records.Record]:
    """Those after a damaged place too, which do not replay, but can be read all the same."""
    offset: int | None = _container.HEADER_SIZE
    failures = 0
    with open(path, "rb") as file:
        while offset is not None and failures < _MAX_DAMAGED_PLACES:
            progress(file.seek(offset))
            try:
                chunk = _container.read_chunk(file, path)
            except DamagedError:
                offset, failures = _next_chunk(file, offset), failures + 1
                continue
            offset = file.tell()
            with contextlib.suppress(ValueError):
                yield from records.decode(chunk.data) if chunk.tag == _container.RECORDS else ()


def _environment(writes: list[steps.Write], rsp: int) -> Iterator[bytes]:
    """From the stack that a program starts with: argc, argv and envp."""
    start, stack = 0, bytearray()
    for address, data in writes:
        if address != start + len(stack):
            if start <= rsp < start + len(stack):
                break
            start, stack = address, bytearray()
        stack += data

    def word(index: int) -> int:
        at = rsp - start + 8 * index
        return int.from_bytes(stack[at : at + 8], "little") if at >= 0 else 0

    end = 0
    for index in count(word(0) + 2):
        # The strings follow each other, so no byte is read twice.
        if not end <= (at := word(index) - start) < len(stack) or not word(index):
            return
        end = stack.find(0, at) % (len(stack) + 1) + 1
        yield bytes(stack[at : end - 1])


class Stored:
    def __init__(self, keys: Keys, files: Tally, is_region: bool) -> None:
        self.variables = Tally()
        self._keys, self._files, self._is_being_made = keys, files, is_region
        self._call_names: list[bytes] = []
        self._objects: dict[int, tuple[str, bool]] = {}  # with whether it is code
        self._positions: dict[int, int] = {}
        self._calls: dict[int, int] = {}  # the position of each thread's latest
        self._starting: int | None = None  # the process whose first stack is being written
        self._stack: list[steps.Write] = []
        self._stack_size = 0

    def add(self, record: records.Record) -> None:
        for table in self._objects, self._positions, self._calls:
            if len(table) > _MAX_LIVE:
                table.clear()  # places become vague, but nothing is missed
        match record:
            case records.Steps():
                self._steps(record)
            case records.Start(argv):
                self._call_names = record.syscall_names
                self._arguments(argv)
            case records.Process(pid):
                self._positions[pid] = 0
            case records.Exec(pid, _, argv):
                self._arguments(argv)
                self.leave_stack()
                self._starting = None if self._is_being_made else pid
            case records.ProcessEnd(pid):
                self._positions.pop(pid, None)
                self._calls.pop(pid, None)
            case records.ThreadEnd(_, tid):
                self._calls.pop(tid, None)
            case records.Region():
                self._is_being_made = False
            case records.Object(key, _, name):
                self._objects[key] = text(name), False
            case records.ObjectWrite():
                self._object_write(record)
            case records.ObjectEnd(key):
                self._objects.pop(key, None)
            case records.Output(pid, stream, data):
                self._keys.feed(("output", stream), data, Place("the output", pid))

    def _arguments(self, argv: list[bytes]) -> None:
        place = Place("the command line")
        self._keys.search(b"\0".join(argv), place)
        for word, following in pairwise([*argv, b""]):
            option, is_joined, value = word.partition(b"=")
            value = value if is_joined else following
            if is_secret_option(option, value):
                self._keys.add(Match("named like a secret", 0, value[:_LONGEST_VALUE]), place)

    def _object_write(self, record: records.ObjectWrite) -> None:
        name, is_code = self._objects.get(record.object_id, ("a mapped file", False))
        if record.offset == 0 and record.data.startswith(b"\x7fELF"):
            self._objects[record.object_id] = name, (is_code := True)
        if not name.startswith("[vdso"):
            self._files.add((name, "mapped"), len(record.data))
        self._keys.feed(("object", record.object_id), record.data, Place(name), is_code=is_code)

    def _variable(self, entry: bytes) -> None:
        raw_name, _, value = entry.partition(b"=")
        self.variables.add((name := text(raw_name),))
        place = Place(f"the variable {name[:80]}")
        if not self._keys.search(entry, place) and is_secret_variable(name, value):
            self._keys.add(Match("named like a secret", 0, value[:_LONGEST_VALUE]), place)

    def leave_stack(self, rsp: int = 0) -> None:
        writes, self._stack, self._stack_size, self._starting = self._stack, [], 0, None
        has_variables = False
        for entry in _environment(writes, rsp):
            self._variable(entry)
            has_variables = True
        for write in () if has_variables else writes:
            self._keys.search(write.data, Place("the command line"))

    def _steps(self, record: records.Steps) -> None:
        pid, position = record.pid, self._positions.get(record.pid)
        written: list[bytes] = []
        with contextlib.suppress(ValueError, TypeError):  # the replay names the damage
            for step in steps.decode(record.steps):
                if type(step) is steps.Run and written:
                    # Saved vector registers hold pieces of whatever was last copied.
                    self._keys.feed("frames", b"\0".join(written), Place("a signal's frame", pid))
                    written = []
                if type(step) is steps.Run and position is not None:
                    position += step.instructions
                    if step.stop == steps.Stop.SYSCALL:
                        self._calls[record.tid] = position - 1
                elif type(step) is steps.Write and tuple(map(type, step)) == (int, bytes):
                    written += self._write(pid, step)
                elif type(step) is steps.Result and (written or step.value == 0):
                    self._input(record, self._name_of(step.syscall), written)
                    written = []
                elif type(step) is steps.Registers and pid == self._starting:
                    self.leave_stack(step.values.get(_RSP, 0))
        if written:
            self._input(record, "read", written)  # a long one goes on in the next record
        if pid in self._positions:
            self._positions[pid] += record.instructions

    def _name_of(self, number: int) -> str:
        return text(self._call_names[number]) if 0 <= number < len(self._call_names) else ""

    def _write(self, pid: int, write: steps.Write) -> list[bytes]:
        """Returns its data if a system call has brought that."""
        if self._is_being_made:
            for found in _LIKELY_VARIABLE.finditer(b"\0" + write.data):
                self._variable(found[1])
            self._keys.feed("memory", write.data, Place("the memory at the start"))
        elif pid == self._starting and self._stack_size < _MAX_FIRST_STACK:
            self._stack.append(write)
            self._stack_size += len(write.data) + 256
        else:
            return [write.data]
        return []

    def _input(self, record: records.Steps, call: str, pieces: list[bytes]) -> None:
        place = Place("input", record.pid, self._calls.get(record.tid))
        if call in _READS:
            self._keys.feed(("read", record.tid), b"".join(pieces) or b"\0", place)
        elif pieces:
            self._keys.feed("other calls", b"\0".join([*pieces, b""]), place)
