"""Single-steps a program, and reads what stepper.c saw at each step."""

import functools
import json
import struct
from collections import namedtuple
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import iced_x86 as iced
from oracle.assembly import symbols_of
from support import run

Registers = namedtuple(
    "Registers",
    "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs rflags rsp ss "
    "fs_base gs_base ds es fs gs",
)
_REGISTERS = struct.Struct("<27Q")
_REST = struct.Struct("<16sIIQ")
_VECTORS_SIZE = 32 * 64 + 8 * 8 + 8 * 8


class Outcome(IntEnum):
    RETIRED = 0
    FAULTED = 1
    BY_KERNEL = 2
    """The loading of the program, or the entry to a signal's handler."""


@dataclass(slots=True)
class Step:
    position: int
    outcome: Outcome
    before: Registers
    after: Registers
    instruction: iced.Instruction
    code: bytes
    vectors: bytes
    changes: dict[int, int]
    """The new values of the bytes that changed, between state_begin and state_end."""

    def vector(self, register: int) -> bytes:
        """An mm, k, xmm, ymm or zmm register, before the step."""
        info = iced.RegisterInfo(register)
        starts = {iced.Register.K0: 2048, iced.Register.MM0: 2112}
        start = starts.get(info.base, 0) + info.number * (8 if info.base in starts else 64)
        return self.vectors[start : start + info.size]


@functools.cache
def _decode(pc: int, window: bytes) -> tuple[iced.Instruction, bytes]:
    instruction = iced.Decoder(64, window, ip=pc).decode()
    return instruction, window[: instruction.len]


def single_step(stepper: Path, program: Path) -> tuple[list[Step], int]:
    """All the steps, and the exit status."""
    symbols = symbols_of(program)
    begin, size = symbols["state_begin"], symbols["state_end"] - symbols["state_begin"]
    dump, report = program.with_suffix(".steps"), program.with_suffix(".jsonl")
    result = run(stepper, "-s", dump, report, begin, size, program, cwd=program.parent)
    assert result.returncode == 0, result.stderr

    data, offset, position, steps = dump.read_bytes(), 0, 0, []
    dump.unlink()
    while offset < len(data):
        before = Registers._make(_REGISTERS.unpack_from(data, offset))
        after = Registers._make(_REGISTERS.unpack_from(data, offset + _REGISTERS.size))
        window, outcome, has_vectors, count = _REST.unpack_from(data, offset + 2 * _REGISTERS.size)
        offset += 2 * _REGISTERS.size + _REST.size
        vectors = data[offset : offset + has_vectors * _VECTORS_SIZE]
        offset += len(vectors)
        packed = struct.unpack_from(f"<{count}I", data, offset)
        offset += 4 * count
        changes = {begin + (change >> 8): change & 0xFF for change in packed}
        decoded = _decode(before.rip, window)
        steps.append(Step(position, Outcome(outcome), before, after, *decoded, vectors, changes))
        position += outcome == Outcome.RETIRED
    return steps, json.loads(report.read_text().splitlines()[-1])["status"]
