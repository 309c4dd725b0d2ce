"""The records of a pinball, in the order of their kinds. tracer/recorder/log.h is the twin.

Text is stored as the bytes that Linux had.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

import msgpack

from pinballs._packed import check_count, container_budget, decode_each

_MAX_RECORDS = _MAX_WORDS = 1 << 20  # in a chunk, and in a command line

READ, WRITE, EXECUTE, SHARED, VOLATILE = 1, 2, 4, 8, 16
"""The bits of a mapping's `access`."""


class Start(NamedTuple):
    argv: list[bytes]
    time: int
    cpu: bytes
    features: list[bytes]
    xcr0: int
    syscall_names: list[bytes]


class End(NamedTuple):
    """Every process has ended, and nothing is missing."""


class Notice(NamedTuple):
    """Something that may keep the replay from being exact."""

    text: bytes


class Failure(NamedTuple):
    """Why the recording stopped here."""

    exit_status: int
    text: bytes


class Process(NamedTuple):
    """A new process, whose one thread is a copy of `parent_tid`. The first has no parent."""

    pid: int
    parent_pid: int
    parent_tid: int
    shares_memory: int


class Exec(NamedTuple):
    """The process now has an empty address space, and one thread, whose id is its own."""

    pid: int
    program: bytes
    argv: list[bytes]
    hole_address: int
    hole_size: int


class ProcessEnd(NamedTuple):
    pid: int
    exit_code: int
    signal: int


class Thread(NamedTuple):
    pid: int
    tid: int
    creator_tid: int


class ThreadEnd(NamedTuple):
    pid: int
    tid: int


class Steps(NamedTuple):
    """What one thread does next; `pinballs.steps.decode` reads `steps`."""

    pid: int
    tid: int
    instructions: int
    steps: bytes


class Signal(NamedTuple):
    """An annotation; the steps that follow hold its effects."""

    pid: int
    tid: int
    signal: int
    fatal: int
    pc: int
    is_fault: int
    address: int
    info: bytes


class Output(NamedTuple):
    """Output that never passed through the program's memory."""

    pid: int
    stream: int
    data: bytes


class Map(NamedTuple):
    pid: int
    address: int
    size: int
    access: int
    object_id: int
    offset: int


class Unmap(NamedTuple):
    pid: int
    address: int
    size: int


class Protect(NamedTuple):
    pid: int
    address: int
    size: int
    access: int


class Move(NamedTuple):
    pid: int
    address: int
    size: int
    access: int
    new_address: int


class Discard(NamedTuple):
    pid: int
    address: int
    size: int


class Object(NamedTuple):
    object_id: int
    size: int
    name: bytes


class ObjectWrite(NamedTuple):
    object_id: int
    offset: int
    data: bytes


class ObjectZero(NamedTuple):
    object_id: int
    offset: int
    size: int


class ObjectResize(NamedTuple):
    object_id: int
    size: int


class ObjectEnd(NamedTuple):
    object_id: int


class Time(NamedTuple):
    """The steps so far were done by this time, on a clock that starts anywhere."""

    nanoseconds: int


class Sensors(NamedTuple):
    """What each `Readings` has a value for. A kind is `count` or `level`."""

    names: list[bytes]
    units: list[bytes]
    kinds: list[bytes]


class Readings(NamedTuple):
    """`values` are signed, of 64 bits, little-endian; NO_READING stands for a failed one."""

    nanoseconds: int
    values: bytes


class Region(NamedTuple):
    """The records so far have made the state of a process in the midst of another pinball."""

    origin: bytes
    start: int
    warmup: int
    length: int
    whole: int
    weight: bytes
    cluster: bytes
    auxv: bytes


NO_READING = -(2**63)

ObjectChange = ObjectWrite | ObjectZero | ObjectResize

Record = (
    Start
    | End
    | Notice
    | Failure
    | Process
    | Exec
    | ProcessEnd
    | Thread
    | ThreadEnd
    | Steps
    | Signal
    | Output
    | Map
    | Unmap
    | Protect
    | Move
    | Discard
    | Object
    | ObjectWrite
    | ObjectZero
    | ObjectResize
    | ObjectEnd
    | Time
    | Sensors
    | Readings
    | Region
)

_CLASSES = get_args(Record)
_KINDS = {cls: kind for kind, cls in enumerate(_CLASSES)}
_SHAPES = {
    kind: (cls, tuple(getattr(hint, "__origin__", hint) for hint in cls.__annotations__.values()))
    for kind, cls in enumerate(_CLASSES)
}


def encode(record: Record) -> bytes:
    return msgpack.packb((_KINDS[type(record)], *record))


def _is_sound(field: object) -> bool:
    if isinstance(field, list):
        return all(isinstance(item, bytes) for item in field)
    return not isinstance(field, int) or field >= 0


def _make(kind: int, fields: list[Any]) -> Record:
    cls, shape = _SHAPES[kind]
    if tuple(map(type, fields)) != shape or not all(map(_is_sound, fields)):
        raise ValueError(f"a record of kind {kind} has the wrong fields")
    record: Record = cls._make(fields)
    return record


def decode(data: bytes) -> Iterator[Record]:
    """Raises ValueError if `data` is anything but whole, well-formed records."""
    check_count(data, _MAX_RECORDS)
    budget = container_budget(2 * _MAX_RECORDS)
    return decode_each(data, "record", _make, max_array_len=_MAX_WORDS, list_hook=budget)
