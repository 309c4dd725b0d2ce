"""The contract between the engine and a sandbox. tracer/sandbox/exchange.h is the twin."""

import struct
from enum import IntEnum, IntFlag
from typing import NamedTuple

from pinballs.steps import REGISTERS

RUNTIME_SIZE = 0x0FF00000
MAX_DESCRIPTORS = 32
MAX_THREADS = 1 << 14
INPUT_OFFSET, INPUT_SIZE = 4096, 8 << 20
OUTPUT_OFFSET, OUTPUT_SIZE = INPUT_OFFSET + INPUT_SIZE, 4 << 20
STREAMS_OFFSET, STREAM_WORDS = OUTPUT_OFFSET + OUTPUT_SIZE, 1 << 19
COUNTERS_OFFSET, MAX_PIECES = STREAMS_OFFSET + 2 * 8 * STREAM_WORDS, 1 << 20
PROBES_OFFSET = COUNTERS_OFFSET + 4 * MAX_PIECES
GUIDE_OFFSET = PROBES_OFFSET + (1 << 20)
SIZE = GUIDE_OFFSET + (9 << 20)
NEVER = 2**64 - 1

GREETING = struct.Struct("<II")  # base, xcr0
REQUEST = struct.Struct("<6Q")  # command, argument, size, pause position, options, enough words
REPLY = struct.Struct("<11Q")
REPLY_REGISTERS = struct.Struct(f"<{len(REGISTERS)}Q")
VECTOR_COMPONENTS = {0: 416, 2: 256, 5: 64, 6: 512, 7: 1024}  # with their sizes
OUTPUT_HEADER = struct.Struct("<II")  # stream, size


class Command(IntEnum):
    APPLY = 0
    CONTINUE = 1
    FORK = 2
    READ = 3
    THREAD = 4


class Option(IntFlag):
    STOP_AT_SYSCALLS = 1
    RESTART_PROBES = 2
    SECOND_STREAM = 4


class Hit(IntFlag):
    FULL = 1
    EXHAUSTED = 2
    BREAKPOINT = 4
    RETURN = 8
    REACH = 16
    REACHED = 32
    CALL = 64
    NEW_CODE = 128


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
    PROBE = 3
    BEFORE_WRITE = 4
    AFTER_WRITE = 5
    SYSCALL_ENTRY = 6
    SYSCALL_EXIT = 7
    MALFORMED = 8
    REFUSED = 9
    WRONG_STOP = 10
    WRONG_REGISTERS = 11
    WRONG_OUTPUT = 12
    BAD_ADDRESS = 13
    MISSING_STATE = 14


class Reply(NamedTuple):
    """The sandbox runs a stranger's code, so any of these may be a lie."""

    status: int
    detail: int
    step_offset: int
    position: int
    expected_position: int
    last_signal: int
    output_size: int
    stream_words: int
    reach_start: int
    reach_end: int
    top_of_stack: int
