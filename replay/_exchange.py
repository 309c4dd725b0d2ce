"""The contract between the engine and a sandbox. tracer/sandbox/exchange.h is the twin."""

import struct
from enum import IntEnum
from typing import NamedTuple

from pinballs.steps import REGISTERS

RUNTIME_SIZE = 0x0F000000
MAX_DESCRIPTORS = 32
MAX_THREADS = 1 << 14
INPUT_OFFSET, INPUT_SIZE = 4096, 8 << 20
OUTPUT_OFFSET, OUTPUT_SIZE = INPUT_OFFSET + INPUT_SIZE, 4 << 20
SIZE = OUTPUT_OFFSET + OUTPUT_SIZE
NEVER = 2**64 - 1

GREETING = struct.Struct("<II")  # base, xcr0
REQUEST = struct.Struct("<4Q")  # command, argument, size, pause position
REPLY = struct.Struct("<7Q")
REPLY_REGISTERS = struct.Struct(f"<{len(REGISTERS)}Q")
OUTPUT_HEADER = struct.Struct("<II")  # stream, size


class Command(IntEnum):
    APPLY = 0
    CONTINUE = 1
    FORK = 2
    READ = 3


class Operation(IntEnum):
    SWITCH = 6
    EXPECT = 7
    COPY_THREAD = 8
    MAP = 9
    UNMAP = 10
    PROTECT = 11
    MOVE = 12
    DISCARD = 13


class Status(IntEnum):
    DONE = 0
    PAUSED = 1
    OUTPUT_FULL = 2
    MALFORMED = 3
    REFUSED = 4
    WRONG_STOP = 5
    WRONG_REGISTERS = 6
    WRONG_OUTPUT = 7
    BAD_ADDRESS = 8
    MISSING_STATE = 9


class Reply(NamedTuple):
    """The sandbox runs a stranger's code, so any of these may be a lie."""

    status: int
    detail: int
    step_offset: int
    position: int
    expected_position: int
    last_signal: int
    output_size: int
