"""Stops at addresses, and at the entries and returns of functions."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from replay._analysis._names import Names
from replay._analysis._stage import Stage
from replay._analysis._subscription import Subscription
from replay._analysis._triggers import Request
from replay._events import Call, Return, Stop
from replay._images import Symbol
from replay._state import Process, Space

_RETURN_ADDRESS_SIZE = 8


class Breakpoint(NamedTuple):
    request: Request | None
    """None for the resolver of an indirect function."""
    symbol: Symbol


class _OpenCall(NamedTuple):
    request: Request | None
    call: Call


def _symbol_at(space: Space, address: int) -> Symbol:
    place = space.symbols.locate(address)
    if place.symbol and not place.offset:
        return place.symbol
    return Symbol(str(place), str(place), address, 0, "function")


class Breakpoints:
    def __init__(self, stage: Stage, names: Names, on_resolved: Callable[[], None]) -> None:
        self._stage, self._names, self._on_resolved = stage, names, on_resolved
        # By the stack pointer at their entry. A tail call gives one several.
        self._open: WeakKeyDictionary[Space, dict[int, list[_OpenCall]]] = WeakKeyDictionary()

    def place(
        self, space: Space, requests: Iterable[Request], resolvers: Iterable[int]
    ) -> dict[int, list[Breakpoint]]:
        placed = {address: [Breakpoint(None, _symbol_at(space, address))] for address in resolvers}
        for request in requests:
            target = request.trigger._target
            if request.trigger._kind == "watch":
                continue
            if isinstance(target, str):
                found = [
                    each for each in self._names.find(space, target) if each.kind != "variable"
                ]
            else:
                found = [_symbol_at(space, target)]
            for symbol in {each.address: each for each in found}.values():
                placed.setdefault(symbol.address, []).append(Breakpoint(request, symbol))
        return placed

    def inherit(self, parent: Space, child: Space) -> None:
        self._open[child] = {rsp: list(calls) for rsp, calls in self._open.get(parent, {}).items()}
        for rsp in self._open[child]:
            child.machine.watch_return(rsp, True)

    def hit(
        self,
        process: Process,
        tid: int,
        placed: dict[int, list[Breakpoint]],
        audience: Collection[Subscription],
        return_address: int,
    ) -> int:
        """Returns the address."""
        registers = process.space.machine.registers()
        args = (
            registers.rdi,
            registers.rsi,
            registers.rdx,
            registers.rcx,
            registers.r8,
            registers.r9,
        )
        for request, symbol in placed.get(registers.rip, ()):
            if request and (request.owner not in audience or request.trigger._cancelled):
                continue
            if request and request.trigger._kind == "address":
                event = self._stage.stop(Stop, process, tid, registers=registers)
                self._stage.call(request.owner, request.trigger._hook, event, process)
                continue
            call = self._stage.stop(
                Call,
                process,
                tid,
                registers=registers,
                function=symbol,
                args=args,
                return_address=return_address,
            )
            if request and request.trigger._kind == "entry":
                self._stage.call(request.owner, request.trigger._hook, call, process)
            else:
                self._await_return(process.space, _OpenCall(request, call))
        return registers.rip

    def _await_return(self, space: Space, new: _OpenCall) -> None:
        """A function that loops back to its start, or calls itself last, still returns once."""
        calls, rsp = self._open.setdefault(space, {}), new.call.registers.rsp
        same = new.request, new.call.function
        calls[rsp] = [
            old for old in calls.get(rsp, ()) if (old.request, old.call.function) != same
        ] + [new]
        space.machine.watch_return(rsp, True)

    def _take(self, process: Process, slot: int) -> list[_OpenCall]:
        """A child of vfork runs on its parent's stack, and leaves the parent's calls open."""
        space = process.space
        calls = self._open.get(space, {}).pop(slot, [])
        kept = [each for each in calls if space.users > 1 and each.call.pid == process.parent]
        if kept:
            self._open[space][slot] = kept
        space.machine.watch_return(slot, bool(kept))
        return calls

    def calling(self, process: Process) -> None:
        """Any call that had the same place on the stack was left by longjmp or an exception."""
        rsp = process.space.machine.registers().rsp
        self._take(process, rsp - _RETURN_ADDRESS_SIZE)

    def returning(
        self, process: Process, tid: int, audience: Collection[Subscription], return_address: int
    ) -> None:
        space = process.space
        registers = space.machine.registers()
        calls = self._take(process, registers.rsp)
        # The innermost function first, but for each function in the order of the requests.
        for request, call in sorted(calls, key=lambda each: -each.call.position):
            if call.return_address != return_address:
                continue
            if request is None:
                self._names.resolved(space, call.function.address, registers.rax)
                self._on_resolved()
            elif request.owner in audience and not request.trigger._cancelled:
                event = self._stage.stop(
                    Return, process, tid, registers=registers, call=call, value=registers.rax
                )
                self._stage.call(request.owner, request.trigger._hook, event, process)
