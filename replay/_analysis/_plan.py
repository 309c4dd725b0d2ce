"""What the plugins need of one process, for as long as none of it changes."""

import math
from bisect import bisect_right
from collections.abc import Iterable

from replay._analysis._breakpoints import Breakpoints
from replay._analysis._names import Names
from replay._analysis._subscription import Audience, Edges, Subscription
from replay._analysis._triggers import Request
from replay._analysis._watches import place_watches
from replay._machine import Probe, Probes
from replay._state import Process

_BY_ZONE = Probe.RUNS | Probe.COUNTS


def lies_within(address: int, edges: Edges | None) -> bool:
    return edges is None or bisect_right(edges, address) % 2 == 1


def _zones(audience: Audience) -> tuple[tuple[int, bool], ...]:
    probing = {owner: edges for owner, edges in audience.items() if owner.probes & _BY_ZONE}
    # A model is right only if it sees all code.
    everywhere = any(edges is None or s.demand for s, edges in probing.items())
    starts = {0, *(edge for edges in probing.values() for edge in edges or ())}
    return tuple(
        (start, everywhere or not probing or any(lies_within(start, e) for e in probing.values()))
        for start in sorted(starts)
    )


class Plan:
    def __init__(
        self,
        process: Process,
        subscriptions: Iterable[Subscription],
        requests: list[Request],
        names: Names,
        breakpoints: Breakpoints,
    ) -> None:
        space, now = process.space, process.position
        present = [each for each in subscriptions if each.sees_process(process.pid)]
        scopes = {each: names.edges(space, each) for each in present}
        edges = (edge for each in present for edge in (each.start, each.end) if edge > now)
        self.until = min(edges, default=math.inf)
        self.audience: Audience = {
            each: scopes[each]
            for each in present
            if each.start <= now < each.end
            and not each.is_muted
            and each.scope.thread in (None, *process.threads)
        }
        self._by_thread: dict[int, Audience] = {}

        # A resolver runs once, perhaps long before the window in which its function is wanted.
        wanted = [r.trigger._target for r in requests] + [s.scope.function for s in present]
        resolvers = names.unresolved(space, {name for name in wanted if isinstance(name, str)})
        self.named = [
            trigger
            for trigger in (request.trigger for request in requests)
            if isinstance(trigger._target, str)
            and any(
                trigger._kind == "watch" or s.kind != "variable"
                for s in names.find(space, trigger._target)
            )
        ]
        """The triggers whose names mean something here."""
        active = [request for request in requests if request.owner in self.audience]
        self.breakpoints = breakpoints.place(space, active, resolvers)
        self.watches = place_watches(names, space, active)

        kinds = Probe.BREAKPOINTS if self.breakpoints else Probe(0)
        if resolvers or any(request.trigger._kind == "return" for request in active):
            kinds |= Probe.RETURNS
        for _, watch in self.watches:
            kinds |= Probe.WRITES | Probe.READS if watch.reads else Probe.WRITES
        for each in self.audience:
            kinds |= each.probes
        self.probes = Probes(int(kinds), _zones(self.audience), tuple(sorted(self.breakpoints)))

    def audience_of(self, tid: int) -> Audience:
        if tid not in self._by_thread:
            self._by_thread[tid] = {
                each: edges
                for each, edges in self.audience.items()
                if each.scope.thread in (None, tid)
            }
        return self._by_thread[tid]
