"""What plugins see of a process, in the terms of a Pin tool."""

from collections import Counter, defaultdict

import replay


class View(replay.Plugin):
    """Threads have Pin's numbers. `instructions` are (thread, pc), from `scope.start` on."""

    def __init__(self, recording, pid=None, **scope):
        self.scope = replay.Scope(process=pid or recording.pids[0], **scope)
        self.instructions, self.branches, self.tids = [], [], []
        self.accesses = defaultdict(list)
        recording.run(self, process=self.scope.process)

    def number(self, tid):
        if tid not in self.tids:
            self.tids.append(tid)
        return self.tids.index(tid)

    def on_instructions(self, batch):
        thread = self.number(batch.tid)
        self.instructions += [(thread, pc) for pc in batch.pc.tolist()]

    def on_branches(self, batch):
        columns = batch.pc, batch.taken, batch.target
        self.branches += zip(*(each.tolist() for each in columns), strict=True)

    def on_memory(self, batch):
        thread = self.number(batch.tid)
        columns = batch.position, batch.pc, batch.is_write, batch.address, batch.size
        for position, *row in zip(*(each.tolist() for each in columns), strict=True):
            self.accesses[position].append((thread, *row))

    def counts(self):
        return Counter(thread for thread, _ in self.instructions)

    def rows(self):
        """(thread, pc, is_write, address, size) of each access."""
        return [row for rows in self.accesses.values() for row in rows]


def joined(instructions):
    """Rows as View has them, from a list for each iteration of each instruction."""
    rows = []
    for first, *others in instructions:
        for n, (*head, address, size) in enumerate(first):
            lowest = min([address, *(each[n][-2] for each in others)])
            rows.append((*head, lowest, size * (1 + len(others))))
    return rows


def states(recording, positions, take=lambda stop: tuple(stop.registers), pid=None):
    """What `take` makes of the stop before each position."""
    plugin, taken = replay.Plugin(), {}
    plugin.scope = replay.Scope(process=pid or recording.pids[0])
    for position in positions:
        plugin.at_position(position, lambda stop: taken.update({stop.position: take(stop)}))
    recording.run(plugin, process=plugin.scope.process)
    return taken
