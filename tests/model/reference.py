"""The processor of docs/model.md, written the slow and obvious way, on the batched hooks."""

from collections import Counter, defaultdict

import replay
from replay import BranchKind


class Cache:
    def __init__(self, entries, ways):
        self.sets, self.set_count, self.ways = defaultdict(list), entries // ways, ways

    def has(self, key):
        row = self.sets[key % self.set_count]
        found = key in row
        row[:] = [key, *(each for each in row if each != key)][: self.ways]
        return found


def level_of(key, *caches):
    return next((n for n, cache in enumerate(caches, 1) if cache.has(key)), len(caches) + 1)


class Reference(replay.Plugin):
    """`counts` is by pc and event; `rows` has what a sample would say, by position."""

    def __init__(self, model):
        self.model, self.counts, self.rows, self.fetches = model, Counter(), {}, []
        for name in "l1i", "l1d", "l2", "l3":
            size, ways = getattr(model, name)
            setattr(self, name, Cache(size // model.line_size, ways))
        for name in "itlb", "dtlb", "stlb":
            setattr(self, name, Cache(*getattr(model, name)))
        self.accesses, self.branches = defaultdict(list), {}
        self.counters, self.targets, self.returns = {}, {}, {}
        self.line = self.history = self.trail = self.depth = 0

    def on_memory(self, batch):
        columns = batch.position, batch.address, batch.size, batch.is_write
        for position, *access in zip(*(each.tolist() for each in columns), strict=True):
            self.accesses[position].append(access)

    def on_branches(self, batch):
        columns = batch.position, batch.kind, batch.taken, batch.target
        for position, *branch in zip(*(each.tolist() for each in columns), strict=True):
            self.branches[position] = branch

    def reach(self, pc, side, first, last):
        """Returns the levels of cache and TLB, and the cycles."""
        model, is_fetch = self.model, side == "I"
        caches = self.l1i if is_fetch else self.l1d, self.l2, self.l3
        tlbs = self.itlb if is_fetch else self.dtlb, self.stlb
        lines = range(first // model.line_size, last // model.line_size + 1)
        pages = range(first // model.page_size, last // model.page_size + 1)
        cache = max(level_of(line, *caches) for line in lines)
        tlb = max(level_of(page, *tlbs) for page in pages)
        for level in range(1, cache):
            self.counts[pc, f"PAPI_L{level}_{'ICM' if is_fetch else side}"] += 1
        self.counts[pc, "PAPI_TLB_IM" if is_fetch else "PAPI_TLB_DM"] += tlb > 1
        self.counts[pc, "model:::PAGE_WALKS"] += tlb > 2
        cycles = sum(
            [model.l1_miss_cycles, model.l2_miss_cycles, model.l3_miss_cycles][: cache - 1]
        )
        return cache, tlb, cycles + sum([model.tlb_miss_cycles, model.page_walk_cycles][: tlb - 1])

    def is_mispredicted(self, pc, size, kind, taken, target):
        model, is_wrong = self.model, False
        if kind == BranchKind.CONDITIONAL:
            index = (pc ^ self.history) % model.branch_counters
            state = self.counters.get(index, 1)
            self.counters[index] = min(state + 1, 3) if taken else max(state - 1, 0)
            self.history = (2 * self.history + taken) % 2**model.branch_history
            self.counts[pc, "PAPI_BR_TKN"] += taken
            self.counts[pc, "PAPI_BR_MSP"] += (is_wrong := (state > 1) != taken)
        elif kind == BranchKind.RETURN:
            self.depth -= 1
            is_wrong = self.returns.get(self.depth % model.return_stack) != target
            self.counts[pc, "model:::RETURN_MSP"] += is_wrong
        elif kind in (BranchKind.INDIRECT_JUMP, BranchKind.INDIRECT_CALL):
            index = (pc ^ self.trail) % model.branch_targets
            is_wrong, self.targets[index] = self.targets.get(index) != target, target
            self.trail = (
                16 * self.trail + ((target - pc) * 0x9E3779B97F4A7C15 % 2**64 >> 60)
            ) % 2**64
            self.counts[pc, "model:::INDIRECT_MSP"] += is_wrong
        if kind in (BranchKind.CALL, BranchKind.INDIRECT_CALL):
            self.returns[self.depth % model.return_stack] = pc + size
            self.depth += 1
        return is_wrong

    def parts_of(self, address, size):
        step = self.model.line_size
        inner = range(address - address % step + step, address + size, step) if size > step else ()
        return zip([address, *inner], [*inner, address + size], strict=True)

    def run_one(self, position, pc, size):
        step = self.model.line_size
        for line in range(pc // step, (pc + size - 1) // step + 1):
            if line != self.line:
                cache, tlb, cycles = self.reach(pc, "I", line * step, line * step)
                self.fetches.append((position, line * step, cache, tlb, cycles))
                self.counts[pc, "PAPI_TOT_CYC"] += cycles
            self.line = line
        latency, slowest = 1, (0, 0, 0)
        for address, length, is_write in self.accesses.pop(position, ()):
            for start, end in self.parts_of(address, length):
                cache, tlb, cycles = self.reach(pc, "STM" if is_write else "LDM", start, end - 1)
                self.counts[pc, "PAPI_L1_DCW" if is_write else "PAPI_L1_DCR"] += 1
                latency += cycles
                slowest = (cache, tlb, start) if (cache, tlb) > slowest[:2] else slowest
        branch = self.branches.pop(position, None)
        is_wrong = bool(branch) and self.is_mispredicted(pc, size, *branch)
        latency += is_wrong * self.model.mispredict_cycles
        self.counts[pc, "PAPI_TOT_CYC"] += latency
        self.counts[pc, "PAPI_TOT_INS"] += 1
        self.rows[position] = pc, *slowest, latency, bool(branch), is_wrong

    def on_instructions(self, batch):
        for row in zip(
            batch.position.tolist(), batch.pc.tolist(), batch.size.tolist(), strict=True
        ):
            self.run_one(*row)
