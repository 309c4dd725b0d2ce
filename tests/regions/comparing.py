"""Cuts windows, and compares each region with the same window of the whole run."""

import zlib
from collections import defaultdict

import replay
from replay._regions import Window, cut
from replay.tracers._strace import DecodedCall


class Digest(replay.Plugin):
    """All that happens in a window, with positions counted from its start."""

    def __init__(self, pid=None, start=0, length=None):
        self.scope = replay.Scope(process=pid, start=start, length=length)
        self.sums, self.events, self.calls, self.results = defaultdict(int), [], {}, {}

    def add(self, table, batch, *names):
        columns = {name: getattr(batch, name) for name in names}
        for name, column in {**columns, "position": batch.position - self.scope.start}.items():
            key = table, name, batch.tid
            self.sums[key] = zlib.crc32(column.tobytes(), self.sums[key])

    def on_instructions(self, batch):
        self.add("instructions", batch, "pc", "size")

    def on_memory(self, batch):
        self.add("memory", batch, "address", "size", "is_write")

    def on_syscall_entry(self, call):
        self.calls[call.tid] = decoded = DecodedCall(call)
        where = str(call.symbols.locate(call.pc))
        self.events.append((call.position - self.scope.start, call.tid, where, decoded.head))

    def on_syscall(self, call):
        if call.result is not None:
            self.results[call.position - self.scope.start] = str(self.calls[call.tid].finish(call))

    def on_signal(self, signal):
        if 0 < (position := signal.position - self.scope.start) != self.scope.length:
            self.events.append((position, signal.tid, signal.name, signal.pc))


def assert_regions_match(path, pid, spans, folder):
    """`spans` are starts and lengths. Returns the paths of the regions."""
    windows = [Window(folder / f"{pid}-{n}.pinball", *span) for n, span in enumerate(spans)]
    infos = cut(path, pid, windows)
    wholes = [Digest(pid, each.first, each.end - each.first) for each in windows]
    replay.run(path, wholes, process=pid)
    for window, info, whole in zip(windows, infos, wholes, strict=True):
        part = Digest(length=whole.scope.length)
        replay.run(window.path, [part])
        assert info["instructions"] == whole.scope.length
        assert (part.sums, part.events) == (whole.sums, whole.events), window
        assert part.results.items() <= whole.results.items(), window
    return [each.path for each in windows]


def tiles(instructions, count, random):
    """Windows that together cover a run."""
    edges = sorted({0, instructions, *(random.randrange(instructions) for _ in range(count - 1))})
    return [(start, end - start) for start, end in zip(edges, edges[1:], strict=False)]
