"""Backtraces, against glibc."""

import functools
import random
import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from images.loading import PAGE, line_of, open_bytes, reader, without_sections
from support import run

from replay._events import Registers
from replay._images import Symbols, backtrace, unwind


class Step(NamedTuple):
    expected: list[int]
    in_handler: Registers
    stepped: Registers
    memory: list[tuple[int, bytes]]


class Stacks(NamedTuple):
    files: list[tuple[str, bytes, int, int]]
    generated: range
    steps: list[Step]

    def symbols(self, change=lambda name, data: data):
        return Symbols(
            open_bytes(change(name, data), name).place(address, offset)
            for name, data, address, offset in self.files
        )


def context_registers(data):
    names = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip rflags"
    values = dict(zip(names.split(), struct.unpack_from("<18Q", data), strict=True))
    return Registers(**values, fs_base=0, gs_base=0)


@functools.cache
def stacks(program):
    result = run(program, cwd=program.parent)
    assert result.returncode == 0
    pieces, at = [], 0
    while at < len(result.stdout):
        address, size = struct.unpack_from("<QQ", result.stdout, at)
        at += 16 + size
        pieces.append((address, result.stdout[at - size : at]))
    (_, maps), (_, vdso), generated, *pieces = pieces
    files, code = [], [generated]
    for row in re.findall(r"(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*|\[vdso])", maps.decode()):
        start, end, offset = (int(number, 16) for number in row[:3])
        data = vdso if row[3] == "[vdso]" else Path(row[3]).read_bytes()
        files.append((row[3], data, start, offset))
        code.append((start, data[offset : offset + end - start]))
    steps = []
    for at in range(0, len(pieces), 5):
        (_, trace), (_, own), (_, stepped), *memory = pieces[at : at + 5]
        expected = np.frombuffer(trace, np.uint64).tolist()
        registers = context_registers(own), context_registers(stepped)
        steps.append(Step(expected, *registers, memory + code))
    return Stacks(files, range(generated[0], generated[0] + PAGE), steps)


def names_at(symbols, step):
    frames = unwind(symbols, step.stepped, reader(step.memory), 64)
    return [symbols.locate(f.pc - bool(depth)).name for depth, f in enumerate(frames)]


@pytest.mark.parametrize(
    "command, has_sections",
    [
        ("gcc", True),
        ("gcc", False),
        ("gcc -O0", True),
        ("gcc -static", True),
        ("gcc -static", False),
        ("clang -fuse-ld=lld", True),
    ],
)
def test_unwinding_agrees_with_glibc_at_every_instruction(compiled, command, has_sections):
    dump = stacks(compiled("stacks.c", command))
    symbols = dump.symbols(lambda name, data: data if has_sections else without_sections(data))
    assert len(dump.steps) > 400
    for expected, in_handler, stepped, memory in dump.steps:
        read = reader(memory)
        frames = unwind(symbols, stepped, read, 64)
        pcs = [frame.pc for frame in frames]
        # glibc gives up at code without unwinding information.
        is_whole = symbols.locate(expected[-1]).image and len(expected) > 3
        assert (pcs if is_whole else pcs[: len(expected) - 2]) == expected[2:]
        for frame, caller in zip(frames, frames[1:], strict=False):
            assert read(frame.cfa - 8, 8) == struct.pack("<Q", caller.pc)
        assert frames[-1].cfa == 0
        handler, trampoline, *rest = unwind(symbols, in_handler, read, 64)
        assert (handler.is_signal, trampoline.is_signal) == (False, True)
        assert (trampoline.pc, rest) == (expected[1], frames)


def test_generated_code_is_unwound_by_frame_pointers(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    steps = [step for step in dump.steps if step.expected[-1] in dump.generated]
    assert sum(step.stepped.rip in dump.generated for step in steps) == 6
    for step in steps:
        names = names_at(symbols, step)
        callers = names[names.index("through_generated") :]
        assert len(names) - len(callers) == (1 if step.stepped.rip in dump.generated else 2)
        assert (callers[1], callers[-1]) == ("main", "_start")


def test_debug_frame_serves_without_eh_frame(compiled):
    dump = stacks(compiled("stacks.c", "gcc -fno-asynchronous-unwind-tables"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    assert names_at(symbols, step)[:7] == ["leaf", "realigned", *["recursive"] * 4, "main"]


def test_backtraces(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    frames = backtrace(symbols, step.stepped, reader(step.memory), 8)
    assert [(frame.function, frame.inlined) for frame in frames] == [
        ("leaf", False),
        ("inlined", True),
        ("realigned", False),
        *[("recursive", False)] * 4,
        ("main", False),
    ]
    for frame in frames[1], frames[2], frames[7]:
        line = line_of("stacks.c", frame.function)
        assert str(frame) == f"{frame.function} at stacks.c:{line} (stacks)"
    # What a signal interrupts at its first instruction must not be looked up one byte earlier.
    from_handler = backtrace(symbols, step.in_handler, reader(step.memory), 10)
    assert {tuple(frames)} == {tuple(from_handler[2:])}

    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "finish")
    frames = backtrace(symbols, step.stepped, reader(step.memory), 3)
    assert [frame.function for frame in frames] == ["finish", "last_call", "main"]


def test_a_call_through_a_null_pointer_shows_its_caller(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    step = next(s for s in dump.steps if symbols.locate(s.stepped.rip).name == "leaf")
    crashed = step._replace(stepped=step.stepped._replace(rip=0))
    assert names_at(symbols, crashed) == ["0x0", *names_at(symbols, step)[1:]]


def test_garbage_on_the_stack_ends_a_backtrace(compiled):
    dump = stacks(compiled("stacks.c"))
    symbols = dump.symbols()
    chance = random.Random(0)
    for step in chance.sample(dump.steps, 200):
        values = [0, 2**64 - 1, *step.expected, *step.stepped]
        start, stack = step.memory[1]
        garbage = np.array(chance.choices(values, k=len(stack) // 8), np.uint64).tobytes()
        frames = unwind(symbols, step.stepped, reader([(start, garbage), *step.memory[2:]]), 50)
        assert frames[0].pc == step.stepped.rip and len(frames) <= 50
