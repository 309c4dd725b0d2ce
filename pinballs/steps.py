"""The steps inside a `Steps` record. tracer/runtime/steps.h is the twin."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgpack

from pinballs._packed import container_budget, decode_each

_MAX_SIZE, _MAX_FIELDS = 8 << 20, 64

REGISTERS = (
    *("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"),
    *(f"r{number}" for number in range(8, 16)),
    *("rip", "rflags", "fs_base", "gs_base"),
)
"""By their numbers in a pinball."""


class Stop(IntEnum):
    """What ends a run."""

    COUNT = 0
    SYSCALL = 1
    INPUT = 2
    FAULT = 3


class Run(NamedTuple):
    instructions: int
    stop: int
    checksum: int | None


class Registers(NamedTuple):
    values: dict[int, int]


class Write(NamedTuple):
    address: int
    data: bytes


class VectorState(NamedTuple):
    components: dict[int, bytes]


class Result(NamedTuple):
    syscall: int
    value: int


class Print(NamedTuple):
    stream: int
    address: int
    size: int
    checksum: int


Step = Run | Registers | Write | VectorState | Result | Print

_CLASSES = (Run, Registers, Write, VectorState, Result, Print)
_BY_KIND: dict[int, Any] = dict(enumerate(_CLASSES))


def checksum(registers: Sequence[int]) -> int:
    """That of a `Run`."""
    total = 0
    for value in registers[: REGISTERS.index("rflags")]:
        total = (total ^ value) * 0x9E3779B97F4A7C15 % 2**64
        total ^= total >> 32
    return total % 2**32


def encode(steps: Iterable[Step]) -> bytes:
    packed = []
    for step in steps:
        fields: Iterable[object] = step
        if isinstance(step, Registers | VectorState):
            fields = [item for pair in step[0].items() for item in pair]
        packed.append(msgpack.packb((_CLASSES.index(type(step)), *fields)))
    return b"".join(packed)


def _make(kind: int, fields: list[Any]) -> Step:
    cls = _BY_KIND[kind]
    if cls in (Registers, VectorState):
        fields = [dict(zip(fields[::2], fields[1::2], strict=True))]
    step: Step = cls._make(fields)
    return step


def decode(data: bytes) -> Iterator[Step]:
    """Raises ValueError if `data` is not a series of steps."""
    if len(data) > _MAX_SIZE:
        raise ValueError("a record is larger than the limit")
    # Only large data is worth the hook. No step is shorter than two bytes.
    budget = container_budget(len(data) // 2) if len(data) > 1 << 21 else None
    return decode_each(data, "step", _make, max_array_len=_MAX_FIELDS, list_hook=budget)
