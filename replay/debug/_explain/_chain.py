"""The history of a bad value: the writes through which it came, latest first."""

from collections.abc import Iterator
from typing import Literal

from iced_x86 import Decoder, InstructionInfoFactory, OpAccess, Register

from replay._events import Stop
from replay._images import Symbols
from replay.debug._explain._facts import Link
from replay.debug._explain._heap import Event, last_release
from replay.debug._explain._history import History, Step, Write
from replay.debug._explain._slice import Slicer, Source, address_registers, mnemonic
from replay.debug._explain._stacks import own_place, place_at, stack_of, summary
from replay.debug._explain._survey import Life
from replay.debug._explain._variables import variable_at

_MOST_WRITES, _MOST_PASSING, _MOST_HOPS, _MOST_SEARCHED = 4, 3, 50_000, 1 << 16
_BELOW, _ABOVE, _DEEPEST = 1 << 20, 8 << 20, 256
_ORIGINS = {
    "constant": "The value is a constant, set",
    "computed": "The value was computed",
    "syscall": "The value is the result of a system call, made",
}
_CHANGED_UNSEEN = "Another process or a change of mapping changed it, after it was written"
_LEFT_OVER = "It is uninitialised. Its place on the stack was last written"
_FREEING = {"free", "cfree", "realloc", "__libc_free"}


def all_threads(stop: Stop) -> list[Stop]:
    return sorted(stop.threads(), key=lambda each: each.tid != stop.tid)


def event_link(
    history: History, kind: Literal["freed", "unmapped"], text: str, event: Event
) -> Link:
    stack = history.stack_before(event.position, event.tid)
    return Link(kind, text, history.pid, event.tid, event.position, stack)


def unmapping_link(history: History, life: Life, address: int, position: int) -> Link | None:
    for when, addresses in reversed(life.unmappings):
        if address in addresses and history.begin.position < when <= position:
            # The change is recorded when the call returns.
            tid = history.before(when - 1).tid
            link = event_link(history, "unmapped", "", Event(when - 1, tid, addresses))
            is_freed = any(place.function in _FREEING for place in link.backtrace)
            link.text = f"The memory at {address:#x} was {'freed' if is_freed else 'unmapped'}"
            return link
    return None


def add_write(history: History, link: Link, write: Write) -> None:
    assert link.address is not None and link.size
    writer = history.before(write.position, write.tid)
    link.kind, link.text, link.backtrace = "write", "Last written", stack_of(writer)
    link.pid, (link.position, link.tid, link.by_kernel) = history.pid, write
    link.variable = link.variable or variable_at([writer], link.address)
    link.old, link.new = history.written_values(write, link.address, link.size)


def _is_left_over(link: Link, symbols: Symbols) -> bool:
    """A local variable was written before its function was called."""
    owner = (link.variable or "").partition("(a local of ")[2].removesuffix(")")
    callers = (symbols.locate(p.pc - bool(n)).name for n, p in enumerate(link.backtrace))
    is_whole = 0 < len(link.backtrace) < _DEEPEST
    return bool(owner) and is_whole and not any(n.startswith(owner.split(".")[0]) for n in callers)


def _stores_to(stop: Stop, pc: int, address: int) -> Iterator[int]:
    """The instructions from `pc` to the end of its function that store to a global variable."""
    symbol = stop.symbols.locate(pc - 1).symbol
    size = min(symbol.address + symbol.size - pc, _MOST_SEARCHED) if symbol else 0
    factory = InstructionInfoFactory()
    for instruction in Decoder(64, stop._view.read(pc, size) or b"" if size > 0 else b"", ip=pc):
        for memory in factory.info(instruction).used_memory():
            is_store = memory.access in (OpAccess.WRITE, OpAccess.READ_WRITE)
            if is_store and memory.base == Register.NONE and memory.displacement == address:
                yield instruction.ip


class Chain:
    def __init__(self, history: History, life: Life, stacks: list[int]) -> None:
        """`stacks` are the stack pointers of the threads."""
        self._history, self._life, self._stacks = history, life, stacks
        self.slicer = Slicer(history)

    def _is_on_stack(self, address: int) -> bool:
        return any(-_BELOW < address - pointer < _ABOVE for pointer in self._stacks)

    def _is_spill(self, load: Step, store: Step, address: int) -> bool:
        if load.tid != store.tid or not self._is_on_stack(address):
            return False
        symbols = self._history.symbols
        functions = {symbols.locate(step.instruction.ip).symbol for step in (load, store)}
        is_direct = all(
            address_registers(step.instruction) in ([], [Register.RSP], [Register.RBP])
            for step in (load, store)
        )
        return is_direct and (len(functions) == 1 or mnemonic(store.instruction) == "PUSH")

    def _hops(self, source: Source) -> Iterator[tuple[Source, Write | None, bool]]:
        """Each load, with the write before it and whether that is a spill, and then the origin."""
        history, slicer, has_write = self._history, self.slicer, False
        for _ in range(_MOST_HOPS):
            if source.kind != "load" or source.step is None:
                yield source, None, False
                return
            write = history.last_write(source.address, source.size, source.step.position)
            store = history.step_at(write.position) if write and not write.by_kernel else None
            earlier = slicer.stored_by(store, source.address) if store else None
            is_spill = bool(
                store and earlier and self._is_spill(source.step, store, source.address)
            )
            yield source, write, is_spill
            has_write |= not is_spill
            if earlier is None or (has_write and not earlier.is_copy and earlier.kind == "load"):
                return
            source = earlier

    def links(self, source: Source) -> list[Link]:
        links: list[Link] = []
        loads: list[tuple[Source, Link]] = []
        for hop, write, is_spill in self._hops(source):
            if hop.step is None:
                break
            if hop.kind != "load":
                links += self._origin(hop.kind, hop.step, links)
            elif not is_spill:
                loads.append((hop, self._describe(hop, hop.step, write)))
                links.append(loads[-1][1])
            elif not loads and len(links) < _MOST_PASSING and self._is_variable(hop.step):
                links.append(self._describe(hop, hop.step, write))
                links[-1].is_passing = True
            if len(loads) == _MOST_WRITES or (
                links and links[-1].text in (_LEFT_OVER, _CHANGED_UNSEEN)
            ):
                break
        for load, link in loads[:2]:
            if remarks := self._freed(load, link) or self._pending(load):
                # Where the value came from before that is then beside the point.
                return links[: links.index(link) + 1] + remarks
        return links

    def _is_variable(self, load: Step) -> bool:
        is_own = place_at(self._history.symbols, load.instruction.ip).is_own
        return is_own and mnemonic(load.instruction) not in ("POP", "LEAVE")

    def _origin(self, kind: str, step: Step, links: list[Link]) -> list[Link]:
        stack = self._history.stack_before(step.position)
        if links and str(own_place(stack)) in map(str, links[-1].backtrace):
            return []
        return [Link("origin", _ORIGINS[kind], self._history.pid, step.tid, step.position, stack)]

    def _describe(self, load: Source, step: Step, write: Write | None) -> Link:
        history = self._history
        stop = history.before(step.position)
        link = Link("unwritten", "", history.pid, address=load.address, size=load.size)
        link.loaded_in = own_place(stack_of(stop))
        link.variable = variable_at(all_threads(stop), load.address)
        if mnemonic(step.instruction) == "RET":
            link.variable = f"the return address of {link.loaded_in.function or 'a function'}"
        loaded = history.read_int(load.address, load.size)
        if write is None:
            link.new, link.text = loaded, "Nothing ever wrote it"
            if loaded and link.variable is None:
                link.text = "Nothing wrote it here; it came with its mapping, which may have moved"
        else:
            add_write(history, link, write)
            if link.new != loaded:
                link.text = _CHANGED_UNSEEN
            elif write.tid == step.tid and _is_left_over(link, history.symbols):
                link.text = _LEFT_OVER
        return link

    def _pending(self, load: Source) -> list[Link]:
        assert load.step
        for stop in all_threads(self._history.before(load.step.position))[1:]:
            stack = stack_of(stop)
            for pc in dict.fromkeys(place.pc for place in stack[:64] if place.is_own):
                for store in _stores_to(stop, pc, load.address):
                    writer = place_at(stop.symbols, store)
                    text = (
                        f"Thread {stop.tid} was yet to write it, in {writer}:"
                        f" it had got only as far as {summary(stack)}"
                    )
                    return [Link("pending", text, stop.pid, stop.tid)]
        return []

    def _freed(self, load: Source, link: Link) -> list[Link]:
        history = self._history
        assert load.step
        is_static = history.symbols.locate(load.address).image is not None
        if is_static or (link.variable and self._is_on_stack(load.address)):
            return []
        release = last_release(history, load.address, load.step.position)
        if release is None and link.position is not None:
            if any(place.function in _FREEING for place in link.backtrace):
                return [Link("freed", "That write freed the block", history.pid)]
            release = last_release(history, load.address, link.position)
        if release is None or (release.reused and not self._is_older(load.step, release.freed)):
            return []
        links = [event_link(history, "freed", "That block was freed", release.freed)]
        if release.reused:
            links.append(event_link(history, "freed", "It was allocated anew", release.reused))
        return links

    def _is_older(self, load: Step, freed: Event) -> bool:
        """Whether the pointer through which a load went dates from before a block was freed."""
        for register in address_registers(load.instruction)[:1]:
            pointer = self.slicer.follow(load.tid, load.position, register)
            for _, (hop, write, __) in zip(range(16), self._hops(pointer), strict=False):
                if hop.step and self._is_in_allocator(hop.step):
                    return False
                if write and write.position < freed.position:
                    return True
        return False

    def _is_in_allocator(self, step: Step) -> bool:
        """What malloc hands out comes from its own lists, which are older than anything."""
        stack = self._history.stack_before(step.position)
        return any((place.function or "").endswith("alloc") for place in stack)
