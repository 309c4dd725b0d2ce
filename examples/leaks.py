"""A heap leak finder.

pinball replay run.pinball --plugin examples/leaks.py:top=5,ignore=_IO_file_doallocate
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import replay

# C++'s new, strdup, reallocarray and the like allocate through these.
SIZES: dict[str, Callable[[Sequence[int]], int]] = {
    "malloc": lambda args: args[0],
    "calloc": lambda args: args[0] * args[1],
    "realloc": lambda args: args[1],
    "aligned_alloc": lambda args: args[1],
    "memalign": lambda args: args[1],
    "posix_memalign": lambda args: args[2],
    "valloc": lambda args: args[0],
    "pvalloc": lambda args: args[0],
}


class Block(NamedTuple):
    size: int
    position: int
    stack: tuple[replay.Frame, ...]


class Leaks(replay.Plugin):
    """List the heap blocks that were never freed, by backtrace, largest first.

    It does not search memory for pointers, so a block that is still reachable counts too, and so
    do the buffers that libc and libstdc++ keep for themselves. A process answers only for what it
    allocated itself since its last exec.

    top: how many backtraces to show
    depth: the frames in each
    ignore: leave out the blocks with this function, or this image, among those frames
    """

    def __init__(self, top: int = 10, depth: int = 8, ignore: list[str] | None = None) -> None:
        self.top, self.depth, self.ignore = top, depth, set(ignore or ())
        self.heaps: defaultdict[int, dict[int, Block]] = defaultdict(dict)
        for name in SIZES:
            self.at_return(name, self.allocator(name), missing_ok=name != "malloc")
        # Not at its return: by then another thread may have been given the same address.
        self.at_entry("free", lambda call: self.heaps[call.pid].pop(call.args[0], None))

    def allocator(self, name: str) -> Callable[[replay.Return], None]:
        def returned(done: replay.Return) -> None:
            call, heap = done.call, self.heaps[done.pid]
            address, size = done.value, SIZES[name](call.args)
            if name == "posix_memalign":
                address = 0 if done.value & 0xFFFFFFFF else done.read_int(call.args[0])
            if name == "realloc" and (address or not size):
                old = heap.get(call.args[0])
                if old and old.position < call.position:  # or else it is another thread's by now
                    del heap[call.args[0]]
            if address:
                # Where one allocator calls another, the outer one returns last and prevails.
                heap[address] = Block(size, done.position, self.callers(done))

        return returned

    def callers(self, done: replay.Return) -> tuple[replay.Frame, ...]:
        frames = done.backtrace(self.depth + 4)  # the allocator may end in inlined calls
        return tuple(frame for frame in frames if frame.pc != done.registers.rip)[: self.depth]

    def on_exec(self, process: replay.Process) -> None:
        self.heaps.pop(process.pid, None)

    def report(self) -> dict[str, object]:
        sizes: Counter[tuple[int, tuple[str, ...]]] = Counter()
        blocks = sizes.copy()
        for pid, heap in self.heaps.items():
            for size, _, stack in heap.values():
                names = {f.function for f in stack} | {f.image.name for f in stack if f.image}
                if not names & self.ignore:
                    site = pid, tuple(map(str, stack))
                    sizes[site] += size
                    blocks[site] += 1
        leaks = [
            {"bytes": size, "blocks": blocks[pid, stack], "pid": pid, "backtrace": list(stack)}
            for (pid, stack), size in sizes.most_common(self.top)
        ]
        return {"bytes": sizes.total(), "blocks": blocks.total(), "leaks": leaks}
