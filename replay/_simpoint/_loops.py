"""Slices a parallel run as LoopPoint does.

A slice ends at the first loop entry after it has done enough work, which is all but spinning.
To get there exactly, the replay runs on by the work that is missing, which cannot overshoot, and
then steps. Breakpoints on all loop entries flush the code cache, so they are set only when
stepping does not pay.
"""

import heapq
from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from pinballs import ProcessInfo
from replay._costs._tables import Costs
from replay._events import Process, Stop, Thread
from replay._plugin import Plugin, Scope, Trigger
from replay._simpoint._loops_code import Loops, Rank, image_at
from replay._simpoint._loops_spinning import Spinning
from replay._simpoint._profile import REMEMBERED_SLICES, Emit, Marker, Numbers, Profile, Run
from replay._simpoint._profile_keys import Numbering, Tally, summed, vector
from replay._text import counted

_WORKER_SHARE = 0.1
_MOST_STOPS = 100
_LOOKS_PER_SLICE = 16
_OVERSHOOTS = 0.25, 0.5
"""The shares of a slice after which each worse rank of boundary will do."""
_FREQUENT = 4
"""The runs of loop entries in one slice that make it worth waiting for another."""
_BLOCK_BITS = 32


def is_parallel(process: ProcessInfo) -> bool:
    """Whether the threads besides the busiest do a fair share."""
    counts = [thread["instructions"] for thread in process["threads"]]
    return sum(counts) - max(counts, default=0) > _WORKER_SHARE * sum(counts)


def _executions(keys: Numbers, counts: Numbers, key: int) -> int:
    place = np.searchsorted(keys, key)
    return int(counts[place]) if place < len(keys) and keys[place] == key else 0


class _Slicer(Plugin):
    interval = 2**62

    def __init__(self, run: Run, size: int, emit: Emit, spinning: Spinning, loops: Loops) -> None:
        self.scope = Scope(start=run.start)
        self.bounds = [run.start]
        self.work: list[int] = []
        self.markers: list[Marker] = []
        self.ranks: Counter[Rank] = Counter()
        self.lone_slices = self.most_lanes = 0
        self._size, self._emit, self._spinning, self._loops = size, emit, spinning, loops
        self._position, self._work, self._stops = run.start, 0, 0
        self._rank: Rank | None = None
        self._triggers: list[Trigger] = []
        self._lanes: dict[int, int] = {}
        self._free_lanes: list[int] = []
        self._by_lane: dict[int, Tally] = {}
        self._slice, self._earlier = Tally(), Tally()
        self._recent: deque[tuple[Numbers, Numbers]] = deque(maxlen=REMEMBERED_SLICES)
        self._blocks, self._ids = Numbering(), Numbering()
        self._last: Marker | None = None
        self.at_position(run.start, self._begin)
        self.at_position(max(run.end - 1, 0), self._mark_end)

    def on_thread_start(self, thread: Thread) -> None:
        # A new thread takes the part of the vector that an ended one has left.
        free = self._free_lanes
        self._lanes[thread.tid] = heapq.heappop(free) if free else len(self._lanes)
        self.most_lanes = max(self.most_lanes, len(self._lanes))

    def on_thread_end(self, thread: Thread) -> None:
        heapq.heappush(self._free_lanes, self._lanes.pop(thread.tid))

    def on_exec(self, process: Process) -> None:
        self._loops.places.forget_program()

    def on_costs(self, costs: Costs) -> None:
        self._position = costs.position + costs.length
        rows = np.flatnonzero(~self._spinning.covers(costs.symbols, costs.pc))
        if len(rows):
            keys, counts = self._loops.meet(costs, rows), costs.events["PAPI_TOT_INS"][rows]
            self._by_lane.setdefault(self._lanes[costs.tid], Tally()).add(keys, counts)
            self._slice.add(keys, counts)
            self._work += int(counts.sum())

    def on_finish(self) -> None:
        if self._work:
            self._end_slice()
        self.bounds[-1] = self._position
        if self._last:
            self.markers[len(self.work) :] = [self._last]

    def _end_slice(self) -> None:
        parts = Tally()
        lanes = {lane: tally.take() for lane, tally in sorted(self._by_lane.items())}
        whole = self._slice.take()
        blocks = self._blocks.numbers(self._loops.blocks(whole[0]))
        for lane, (keys, counts) in lanes.items():
            parts.add(*summed(lane << _BLOCK_BITS | blocks[whole[0].searchsorted(keys)], counts))
        self._emit(*vector(self._ids, *parts.take()))
        self._earlier.add(*whole)
        self._recent.appendleft(whole)
        self.bounds.append(self._position)
        self.work.append(self._work)
        self.lone_slices += len(lanes) == 1
        self._by_lane, self._work, self._stops, self._rank = {}, 0, 0, None

    def _marker(self, stop: Stop) -> Marker:
        pc = stop.registers.rip
        key, image = self._loops.places.key(stop.symbols, pc), image_at(stop.symbols, pc)
        earlier, present = self._earlier.peek(), self._slice.peek()
        slices = [present] * bool(self._work) + list(self._recent)
        return Marker(
            pc,
            image.name if image else "",
            pc - image.start if image else pc,
            _executions(*earlier, key) + _executions(*present, key) + 1,
            np.cumsum([_executions(*each, key) for each in slices], dtype=np.int64),
        )

    def _begin(self, stop: Stop) -> None:
        self.markers.append(self._marker(stop))
        self._go_on(stop)

    def _mark_end(self, stop: Stop) -> None:
        self.flush_costs()
        self._last = self._marker(stop)

    def _worst_rank(self) -> Rank:
        """The worst boundary that will do now."""
        if self._work < self._size:
            return Rank.OTHER_LOOP
        if self._rank is None:
            keys, counts = self._slice.peek()
            chosen = [k for k, e in self._loops.entries.items() if e.rank is Rank.CHOSEN_LOOP]
            is_frequent = counts[np.isin(keys, chosen)].sum() >= _FREQUENT
            self._rank = Rank.CHOSEN_LOOP if is_frequent else Rank.OTHER_LOOP
        overshoot = self._work / self._size - 1
        return max(self._rank, Rank(sum(overshoot >= each for each in _OVERSHOOTS)))

    def _rank_here(self, stop: Stop) -> Rank | None:
        pc = stop.registers.rip
        if self._spinning.covers(stop.symbols, np.array([pc], np.uint64))[0]:
            return None
        entry = self._loops.entries.get(self._loops.places.key(stop.symbols, pc))
        return entry.rank if entry else Rank.INSTRUCTION

    def _look(self, stop: Stop) -> None:
        for trigger in self._triggers:
            trigger.cancel()
        self.flush_costs()
        self._stops += 1
        if self._work >= self._size:
            rank = self._rank_here(stop)
            if rank is not None and rank <= self._worst_rank():
                self.ranks[rank] += 1
                self._end_slice()
                self.markers.append(self._marker(stop))
        self._go_on(stop)

    def _woken(self, stop: Stop) -> None:
        if self._work < self._size:
            self._stops = 0  # the spinning is over
        self._look(stop)

    def _go_on(self, stop: Stop) -> None:
        step = max(self._size - self._work, 1)
        self._triggers = []
        if self._stops >= _MOST_STOPS and step < self._size // _LOOKS_PER_SLICE:
            step = self._size // _LOOKS_PER_SLICE  # new loops can turn up meanwhile
            addresses = self._loops.loaded_entries(stop.symbols, self._worst_rank())
            self._triggers = [self.at_address(pc, self._woken) for pc in addresses]
        self._triggers.append(self.at_position(stop.position + step, self._look))


def _notes(slicer: _Slicer, size: int, images: Sequence[str]) -> list[str]:
    whole, work = slicer.bounds[-1] - slicer.bounds[0], sum(slicer.work)
    where = ", ".join(images) or "the executable"
    notes = [
        f"Slices end at a loop entry after {size:,} instructions of work;"
        f" {1 - work / max(whole, 1):.1%} of the run is spinning or excluded, and left out."
    ]
    for rank, what in (Rank.OTHER_LOOP, "in other images"), (Rank.INSTRUCTION, "outside loops"):
        if number := slicer.ranks[rank]:
            slices = counted(number, "slice ends", "slices end")
            notes.append(f"{slices} {what}, since no loop of {where} came in time.")
    if slicer.most_lanes > 1 and slicer.lone_slices > max(len(slicer.work) / 2, 1):
        notes.append(
            "Most slices hold the work of one thread, as the threads took long turns;"
            " a larger --interval needs fewer regions."
        )
    return notes


def loop_profile(
    run: Run, size: int, emit: Emit, excluded: Sequence[str] = (), images: Sequence[str] = ()
) -> Profile:
    spinning, loops = Spinning(excluded), Loops(images)
    slicer = _Slicer(run, size, emit, spinning, loops)
    error = run.replay([slicer])
    notes = _notes(slicer, size, images)
    notes += [f"--exclude {name} names no image or function." for name in spinning.unmatched]
    notes += [f"--loop-image {name} names no image whose loops ran." for name in loops.unmatched]
    bounds, work = np.array(slicer.bounds, np.int64), np.array(slicer.work, np.int64)
    return Profile(run, size, bounds, work, error, slicer.markers, spinning, notes)
