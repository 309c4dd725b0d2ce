"""The contract between the engine and a tool's process. tracer/pintool/protocol.h is the twin."""

import struct
from enum import IntEnum, auto
from typing import NamedTuple

SOCKET_VARIABLE = "PINBALL_TOOL_SOCKET"
PROCESS_VARIABLE = "PINBALL_TOOL_PROCESS"
HEADER = struct.Struct("<7Q")
WANTED_FACT = struct.Struct("<IB15s")
PLACE_KINDS = "general", "tool", "vector", "constant"
QUESTION_OF_FORMS = 0


class Message(NamedTuple):
    kind: int = 0
    tid: int = 0
    position: int = 0
    first: int = 0
    second: int = 0
    third: int = 0
    payload: bytes = b""


class Order(IntEnum):
    PROCESS = 0
    SPACE = auto()
    RENUMBER = auto()
    ADDRESSES = auto()
    THREAD = auto()
    STRETCH = auto()
    THREAD_END = auto()
    IMAGE = auto()
    IMAGE_END = auto()
    CONTROL = auto()
    NOTES = auto()
    NEW_CODE = auto()
    SYSCALL_ENTRY = auto()
    SYSCALL_EXIT = auto()
    SIGNAL = auto()
    EXITING = auto()
    FINISH = auto()


class Question(IntEnum):
    NEXT = 0
    NAME = auto()
    ANSWER = auto()
    FACTS = auto()
    ROUTINES = auto()
    ROUTINE_AT = auto()
    ROUTINE_EXTENT = auto()
    CODE = auto()
    PLACE = auto()
    TOOL_REGISTER = auto()
    RESULT_SIZE = auto()
    MEMORY = auto()
    REGISTERS = auto()
    VECTOR = auto()
    REFUSAL = auto()
    CRASH = auto()


class Side(IntEnum):
    BEFORE = 0
    AFTER = auto()
    STILL = auto()
    FAULTING = auto()


class Control(IntEnum):
    """`enum pinball_control` in pinball/library.h."""

    WARMUP_START = 0
    WARMUP_STOP = auto()
    START = auto()


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *(value & (2**64 - 1) for value in values))
