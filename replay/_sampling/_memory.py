"""Follows a replay, to tell what each sampled address belongs to at that moment."""

from collections import defaultdict
from functools import cached_property

from replay._allocators import Effect
from replay._batches import CallBatch
from replay._events import Process, Return, Stop, Syscall, Thread
from replay._images import Symbols
from replay._images._image import PAGE
from replay._plugin import Plugin
from replay._sampling._heap import NO_REQUESTS, Allocator, Heap
from replay._sampling._mappings import ALLOCATOR, Birth, Mappings
from replay._sampling._samples import DataObject, Owners, Samples
from replay._sampling._sites import Callers, Sites
from replay._sampling._variables import UNKNOWN, Frames, Place, ThreadStorage, in_image, owners_of

_CONTROL_BLOCK = 2304  # glibc's struct pthread, which starts at the thread pointer
_MOST_ARGUMENT_PAGES = 2048
_CLONES = "clone", "clone3", "fork", "vfork"


class _Knowledge:
    """What follows from one set of images."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.sites, self.frames = Sites(symbols), Frames(symbols)
        self.storage = ThreadStorage(symbols)

    @cached_property
    def allocator(self) -> Allocator:
        return Allocator(self.symbols, self.sites)


class _Thread:
    def __init__(self) -> None:
        self.callers = Callers()
        self.request = NO_REQUESTS
        """The call of the allocator that it is in, if any."""


class _Space:
    def __init__(self) -> None:
        self.heap, self.mappings = Heap(), Mappings()
        self.threads: defaultdict[int, _Thread] = defaultdict(_Thread)
        self.knowledge = _Knowledge(Symbols(()))

    def knowing(self, symbols: Symbols) -> _Knowledge:
        if self.knowledge.symbols is not symbols:
            self.knowledge = _Knowledge(symbols)
        return self.knowledge

    def _thread_local(self, tid: int, address: int) -> Place | None:
        storage, pointer = self.knowledge.storage, self.mappings.thread_pointers.get(tid)
        if pointer is None or not -storage.size <= address - pointer < _CONTROL_BLOCK:
            return None
        whole = DataObject("tls", f"thread-local storage of thread {tid}"), -1
        return storage.at(address - pointer) or whole

    def place_of(self, tid: int, address: int) -> Place:
        place = (
            self._thread_local(tid, address)
            or in_image(self.knowledge.symbols, address)
            or self.heap.at(address)
        )
        if place or not (region := self.mappings.regions.at(address)):
            return place or UNKNOWN
        return region.owner, address - region.origin if region.owner.kind == "mapping" else -1


class MemoryWatcher(Plugin):
    """It must see the whole run, and come before the sampler."""

    call_values = True

    def __init__(self) -> None:
        self._spaces: defaultdict[int, _Space] = defaultdict(_Space)
        self._births: dict[int, Birth] = {}
        """By the thread that is making another."""
        # Its result is in memory, where on_calls does not look.
        self.at_return("posix_memalign", self._aligned, missing_ok=True)

    def owners(self, samples: Samples) -> Owners | None:
        code, tid, space = samples.code, samples.tid, self._spaces[samples.pid]
        columns = samples.position, samples.address, samples.instruction
        if code is None or any(column is None for column in columns):
            return None
        frames = space.knowing(samples.symbols).frames
        places: list[Place | None] = []
        rows = zip(*(column.tolist() for column in columns if column is not None), strict=True)
        for position, address, number in rows:
            if not address:
                places.append(None)
                continue
            space.heap.advance(position)
            place = space.place_of(tid, address)
            if place[0].kind == "stack" and (local := frames.accessed_by(code[number])):
                place = local, -1
            places.append(place)
        return owners_of(places)

    def on_calls(self, batch: CallBatch) -> None:
        space = self._spaces[batch.pid]
        thread, allocator = space.threads[batch.tid], space.knowing(batch.symbols).allocator
        changes, thread.request = allocator.follow(batch, thread.callers, thread.request)
        space.heap.expect(changes)
        thread.callers.follow(batch)

    def _aligned(self, done: Return) -> None:
        space = self._spaces[done.pid]
        request = space.threads[done.tid].request
        request = request[request["effect"] == Effect.ALLOCATE_THROUGH_POINTER]
        if len(request) and not done.value & 0xFFFFFFFF:
            allocator, block = (
                space.knowing(done.symbols).allocator,
                done.read_int(done.call.args[0]),
            )
            space.heap.expect(allocator.changes(request, [done.position], [block]))

    def on_syscall_entry(self, call: Syscall) -> None:
        if call.name in _CLONES:
            self._births[call.tid] = Birth.of(call)

    def on_syscall(self, call: Syscall) -> None:
        space = self._spaces[call.pid]

        def anonymous() -> DataObject:
            thread, sites = space.threads[call.tid], space.knowing(call.symbols).sites
            if len(thread.request):
                return ALLOCATOR
            return sites.object("mapping", sites.of_stack([call.pc, *thread.callers.innermost()]))

        space.mappings.note(call, anonymous)

    def on_process_start(self, process: Process) -> None:
        if process.parent is None:
            self._await_program(process)
            return
        parent, child = self._spaces[process.parent], _Space()
        child.heap, child.mappings = parent.heap.copy(), parent.mappings.copy()
        child.knowledge = parent.knowledge
        self._spaces[process.pid] = child

    def on_thread_start(self, thread: Thread) -> None:
        if thread.creator is None:
            return
        mappings = self._spaces[thread.pid].mappings
        if thread.tid == thread.pid:
            mappings.hand_over(thread.creator, thread.tid)
        mappings.start_thread(thread.tid, self._births.pop(thread.creator, Birth()))

    def on_thread_end(self, thread: Thread) -> None:
        space = self._spaces[thread.pid]
        space.threads.pop(thread.tid, None)
        space.mappings.thread_pointers.pop(thread.tid, None)

    def on_exec(self, process: Process) -> None:
        self._spaces[process.pid] = _Space()
        self._await_program(process)

    def on_process_end(self, process: Process) -> None:
        self._spaces.pop(process.pid, None)

    def _await_program(self, process: Process) -> None:
        self.at_position(process.position, self._program_starts)

    def _program_starts(self, stop: Stop) -> None:
        rsp = stop.registers.rsp
        pages = range(rsp & -PAGE, rsp + _MOST_ARGUMENT_PAGES * PAGE, PAGE)
        end = next((page for page in pages if stop._view.read(page, 1) is None), pages.stop)
        self._spaces[stop.pid].mappings.start_program(stop.tid, rsp, end)
