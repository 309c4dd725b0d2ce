from collections import Counter

import replay


class InstructionCount(replay.Plugin):
    """Count the instructions, in all and by thread."""

    def __init__(self) -> None:
        self.by_thread: Counter[tuple[int, int]] = Counter()

    def on_slice(self, piece: replay.Slice) -> None:
        self.by_thread[piece.pid, piece.tid] += piece.instructions

    def report(self) -> dict[str, object]:
        return {
            "instructions": self.by_thread.total(),
            "threads": [
                {"pid": pid, "tid": tid, "instructions": count}
                for (pid, tid), count in self.by_thread.items()
            ],
        }
