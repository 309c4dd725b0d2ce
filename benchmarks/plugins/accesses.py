import numpy as np

import replay


class Accesses(replay.Plugin):
    """Every address and its direction go through NumPy; with `everything`, all five columns."""

    def __init__(self, everything: bool = False) -> None:
        self.names = ["address", *(["position", "pc", "size"] if everything else [])]
        self.accesses = self.stores = self.digest = 0

    def on_memory(self, batch: replay.MemoryBatch) -> None:
        self.accesses += len(batch)
        self.stores += int(np.count_nonzero(batch.is_write))
        for name in self.names:
            self.digest ^= int(np.bitwise_xor.reduce(getattr(batch, name)))

    def report(self) -> int:
        return self.accesses
