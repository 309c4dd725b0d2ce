"""A tiny pinball that needs no recorder, for `pinball doctor`."""

import struct
import zlib

from pinballs import Writer, records, steps
from replay._emulator._layout import PAGE, R11, RAX, RBX, RCX, RFLAGS, RIP, RSP
from replay._exchange import RUNTIME_SIZE

_PID, _CODE, _HOLE, _ROUNDS = 1, 0x400000, 0x70000000, 1000
_STACK_TOP = _CODE + 2 * PAGE
_PROGRAM = bytes.fromhex(
    "e8 05000000"  # again: call add
    "e2 f9"  #               loop again
    "53"  #                  push rbx
    "0f05"  #                syscall
    "4801cb"  #       add:   add rbx, rcx
    "c3"  #                  ret
)
_AFTER_SYSCALL = _CODE + 10

INSTRUCTIONS = 4 * _ROUNDS + 2


def write_trial(path: str) -> None:
    total, flags, top = sum(range(_ROUNDS + 1)), 0x202, _STACK_TOP - 8
    after = {RBX: total, RCX: _AFTER_SYSCALL, RSP: top, R11: flags, RIP: _AFTER_SYSCALL}
    checksum = steps.checksum([after.get(number, 0) for number in range(RFLAGS)])
    work: list[steps.Step] = [
        steps.Registers({RAX: 0, RCX: _ROUNDS, RSP: _STACK_TOP, RIP: _CODE, RFLAGS: flags}),
        steps.Run(INSTRUCTIONS, steps.Stop.SYSCALL, checksum),
        steps.Print(1, top, 8, zlib.crc32(struct.pack("<Q", total))),
    ]
    made: list[records.Record] = [
        records.Start([b"trial"], 0, b"x86-64-v2", [], 3, []),
        records.Process(_PID, 0, 0, 0),
        records.Exec(_PID, b"trial", [b"trial"], _HOLE, RUNTIME_SIZE),
        records.Object(1, PAGE, b"trial"),
        records.ObjectWrite(1, 0, _PROGRAM),
        records.Map(_PID, _CODE, PAGE, records.EXECUTE, 1, 0),
        records.Map(_PID, _CODE + PAGE, PAGE, records.WRITE, 0, 0),
        records.Steps(_PID, _PID, INSTRUCTIONS, steps.encode(work)),
        records.ProcessEnd(_PID, 0, 0),
        records.End(),
    ]
    with open(path, "wb") as file:
        writer = Writer(file)
        for record in made:
            writer.write(record)
        writer.finish()
