"""Replays a pinball on both machines, and compares all that plugins are told."""

import io
from collections import defaultdict

import numpy as np

import replay

ENGINES = "native", "emulator"
V2 = "--cpu", "x86-64-v2"
ARITHMETIC_FLAGS = 0x8D5  # the native machine may have destroyed dead ones
RESUME_FLAG = 0x10000


def state_of(stop, with_vectors=True):
    registers = stop.registers._replace(
        rflags=stop.registers.rflags & ~(ARITHMETIC_FLAGS | RESUME_FLAG)
    )
    vectors = [stop.vector(number) for number in (0, 1, 7, 15) if with_vectors]
    return stop.pid, stop.tid, stop.position, registers, vectors


class Events(replay.Plugin):
    """The registers and the position at each event, and every `stride` instructions."""

    def __init__(self, stride=9973):
        self.seen, self._stride = [], stride

    def _note(self, name, event, *details):
        self.seen.append((name, event.pid, event.tid, event.position, *details))

    def _look(self, stop):
        self._note("position", stop, state_of(stop))
        self.at_position(stop.position + max(self._stride, stop.position // 16), self._look)

    def on_syscall_entry(self, call):
        self._note("entry", call, call.name, call.pc, state_of(call, False))

    def on_syscall(self, call):
        self._note("exit", call, call.result, state_of(call, False))

    def on_signal(self, signal):
        self._note("signal", signal, signal.name, state_of(signal))

    def on_slice(self, piece):
        self._note("slice", piece, piece.instructions)

    def on_process_start(self, process):
        self._note("process", process)
        if process.parent is None:
            self.at_position(self._stride, self._look)

    def on_process_end(self, process):
        self._note("end", process, process.exit_status)

    def on_thread_switch(self, switch):
        self._note("switch", switch, switch.previous)

    def on_image_load(self, event):
        self._note("image", event, event.image.path, event.image.bias)


class Batches(replay.Plugin):
    """Where a batch ends means nothing, so the rows of each hook are joined."""

    call_values = True
    interval = 25_000

    def __init__(self, **scope):
        self.scope, self._parts = replay.Scope(**scope), defaultdict(list)

    def _keep(self, hook, batch, **more):
        thread = np.full(len(batch), getattr(batch, "tid", batch.pid))
        for name, column in (batch.columns | more | {"tid": thread}).items():
            self._parts[hook, name].append(column)

    def on_instructions(self, batch):
        numbers, places = np.unique(batch.instruction, return_inverse=True)
        codes = np.array([batch.code[number].bytes for number in numbers], "S15")
        self._keep("instructions", batch, instruction=codes[places])

    def on_memory(self, batch):
        self._keep("memory", batch)

    def on_blocks(self, batch):
        self._keep("blocks", batch)

    def on_branches(self, batch):
        self._keep("branches", batch)

    def on_calls(self, batch):
        self._keep("calls", batch)

    def on_block_counts(self, counts):
        self._keep("counts", counts, position=np.full(len(counts), counts.position))

    def columns(self):
        return {key: np.concatenate(parts) for key, parts in self._parts.items()}


def assert_same_events(native, emulated):
    for expected, found in zip(native, emulated, strict=False):
        assert found == expected, (found, expected)
    assert len(emulated) == len(native) > 0


def assert_same_columns(native, emulated):
    assert emulated.keys() == native.keys()
    for (hook, name), expected in native.items():
        found = emulated[hook, name]
        shared = min(len(found), len(expected))
        for row in np.flatnonzero(found[:shared] != expected[:shared])[:1]:
            rows = [
                {n: c[row] for (h, n), c in side.items() if h == hook}
                for side in (emulated, native)
            ]
            raise AssertionError(f"{name} differs in row {row} of {hook}: {rows}")
        assert (len(found), found.dtype) == (len(expected), expected.dtype), (hook, name)


def on_both(path, *makers):
    """For each maker, its plugin of the native replay and that of the emulated one."""
    sides, endings = [], []
    for engine in ENGINES:
        sides.append([make() for make in makers])
        output = io.BytesIO()
        status = replay.run(path, sides[-1], engine=engine, stdout=output, stderr=output)
        endings.append((status, output.getvalue()))
    assert endings[1] == endings[0]
    return list(zip(*sides, strict=True))


def cross_check(path, **scope):
    """`scope` is that of the batches."""
    events, batches = on_both(path, Events, lambda: Batches(**scope))
    assert_same_events(*(each.seen for each in events))
    assert_same_columns(*(each.columns() for each in batches))
    return events[1], batches[1]
