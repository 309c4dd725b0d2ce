from collections import Counter

import replay


class InstructionCount(replay.Plugin):
    """Count the instructions, in all and by thread, and those of a region's warm-up apart."""

    def __init__(self) -> None:
        self.by_thread: Counter[tuple[int, int]] = Counter()
        self.warmup: Counter[tuple[int, int]] = Counter()

    def on_slice(self, piece: replay.Slice) -> None:
        self.by_thread[piece.pid, piece.tid] += piece.instructions
        if self.region and piece.position < self.region.warmup:
            self.warmup[piece.pid, piece.tid] += piece.instructions

    def _counts(self, total: int, warmup: int) -> dict[str, int]:
        apart = {"warmup": warmup, "region": total - warmup} if self.warmup else {}
        return {"instructions": total, **apart}

    def report(self) -> dict[str, object]:
        return {
            **self._counts(self.by_thread.total(), self.warmup.total()),
            "threads": [
                {"pid": pid, "tid": tid, **self._counts(count, self.warmup[pid, tid])}
                for (pid, tid), count in self.by_thread.items()
            ],
        }
