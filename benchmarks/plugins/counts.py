import replay


class Counts(replay.Plugin):
    """Block counters, in the intervals that SimPoint is usually given."""

    instructions = 0

    def on_block_counts(self, counts: replay.BlockCounts) -> None:
        self.instructions += int((counts.count * counts.instructions).sum())

    def report(self) -> int:
        return self.instructions
