"""Pinballs that no recorder made."""

import contextlib
import struct

import msgpack
import zstandard

from pinballs import _container, records, steps
from pinballs._summary import Summary
from pinballs.records import EXECUTE, READ, SHARED, WRITE

PID, PAGE = 10, 4096
IMAGE, DATA, STACK, SHARED_DATA = 0x400000, 0x500000, 0x600000, 0x700000
RUNTIME, RUNTIME_SIZE = 0x70000000, 0x0FF00000
CODE = IMAGE + 128
RBX, RSP, RIP, RFLAGS = map(steps.REGISTERS.index, ("rbx", "rsp", "rip", "rflags"))
CALLS = {0: b"read", 1: b"write", 7: b"poll", 42: b"connect", 47: b"recvmsg", 202: b"futex"}

# Nine instructions up to the first system call, whose number is in rbx, and ten to each next one.
LOOP = bytes.fromhex(
    "e806000000"  # again: call fill
    "89d8"  # mov %ebx, %eax
    "0f05"  # syscall
    "ebf5"  # jmp again
    "bf00005000"  # fill: mov $DATA, %edi
    "b940000000"  # mov $64, %ecx
    "f3aa"  # rep stosb
    "f0ff07"  # lock incl (%rdi)
    "48894708"  # mov %rax, 8(%rdi)
    "c3"  # ret
)


def image(code):
    size = CODE - IMAGE + len(code)
    header = struct.pack(
        "<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 2, 62, 1, CODE, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    segment = struct.pack("<IIQQQQQQ", 1, 5, 0, IMAGE, IMAGE, size, size, PAGE)
    return (header + segment).ljust(CODE - IMAGE, b"\0") + code


def turn(*made, pid=PID, tid=None):
    count = sum(step.instructions for step in made if isinstance(step, steps.Run))
    return records.Steps(pid, tid or pid, count, steps.encode(made))


def opening(code=LOOP, name=b"/bin/crafted", argv=(b"crafted",), contents=None):
    """The records that bring one process to the start of `code`."""
    names = [CALLS.get(number, b"") for number in range(max(CALLS) + 1)]
    contents = contents or image(code)
    return [
        records.Start(list(argv), 1, b"x86-64-v2", [], 3, names),
        records.Process(PID, 0, 0, 0),
        records.Exec(PID, name, list(argv), RUNTIME, RUNTIME_SIZE),
        records.Object(1, len(contents), name),
        records.ObjectWrite(1, 0, contents),
        records.Map(PID, IMAGE, PAGE, READ | EXECUTE, 1, 0),
        records.Map(PID, DATA, 16 * PAGE, READ | WRITE, 0, 0),
        records.Map(PID, STACK, PAGE, READ | WRITE, 0, 0),
        turn(
            steps.Registers({RIP: CODE, RSP: STACK + PAGE // 2, RFLAGS: 0x202}),
            steps.VectorState({}),
        ),
    ]


def closing(signal=0):
    return [records.ProcessEnd(PID, 0, signal), records.End()]


def call(number, *effects, instructions=10, result=0):
    """The steps of one round of LOOP."""
    run = steps.Run(instructions, steps.Stop.SYSCALL, None)
    return steps.Registers({RBX: number}), run, *effects, steps.Result(number, result)


def busy_run(**names):
    """One with threads, a child, shared memory, output and a crash."""
    thread, child = PID + 1, PID + 2
    return [
        *opening(**names),
        records.Object(2, 2 * PAGE, b"/dev/shm/crafted"),
        records.Map(PID, SHARED_DATA, 2 * PAGE, READ | WRITE | SHARED, 2, 0),
        turn(*call(0, steps.Write(DATA + 256, b"hello"), instructions=9, result=5)),
        records.Thread(PID, thread, PID),
        turn(steps.Registers({RSP: STACK + PAGE}), *call(202), *call(7), tid=thread),
        turn(*call(1, steps.Print(1, DATA + 256, 5, 0x3610A686), result=5), *call(42)),
        records.Process(child, PID, PID, 0),
        turn(*call(47), pid=child),
        records.ObjectWrite(2, 8, b"shared"),
        records.ObjectZero(2, 0, 2 * PAGE),
        records.ObjectResize(2, PAGE),
        records.Output(child, 2, b"said\n"),
        records.Time(1000),
        records.Sensors([b"heat"], [b"K"], [b"level"]),
        records.Readings(900, bytes(8)),
        records.ProcessEnd(child, 0, 0),
        records.Protect(PID, SHARED_DATA, PAGE, READ | SHARED),
        records.Move(PID, SHARED_DATA, PAGE, READ | SHARED, 2 * SHARED_DATA),
        records.Discard(PID, DATA + PAGE, PAGE),
        records.Unmap(PID, SHARED_DATA, SHARED_DATA + PAGE),
        records.ObjectEnd(2),
        records.Notice(b"a warning"),
        records.Signal(PID, thread, 10, 0, CODE + 9, 0, 0, bytes(48)),
        turn(*call(202), tid=thread),
        records.ThreadEnd(PID, thread),
        turn(*call(0), steps.Run(4, steps.Stop.COUNT, None)),
        records.Signal(PID, PID, 11, 1, CODE + 21, 1, DATA, bytes(48)),
        *closing(signal=11),
    ]


def sealed(chunks, index=None):
    """A file whose checksums are right, whatever its chunks hold."""
    file = _container.header()
    for number, data in enumerate([*chunks, *filter(None, [index])]):
        offset, stored = len(file), zstandard.compress(data, 1)
        tag = _container.RECORDS if number < len(chunks) else _container.INDEX
        file += _container.chunk_header(tag, number, stored, len(data)) + stored
    return file + _container.trailer(offset) if index else file


def index_of(made):
    summary = Summary()
    for record in made:
        with contextlib.suppress(ValueError):
            summary.add(record)
    return {"info": summary.info, "chunks": [_container.HEADER_SIZE]}


def file_of(made):
    """Unlike the writer, it takes records that make no sense."""
    index = None
    with contextlib.suppress(OverflowError):
        index = msgpack.packb(index_of(made))
    return sealed([b"".join(map(records.encode, made))], index)


def saved(made, path):
    path.write_bytes(file_of(made))
    return path
