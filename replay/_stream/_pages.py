"""A filter for accesses to pages that have been seen."""

import numpy as np
from numpy.typing import NDArray

from replay._stream._models import address_of, library, new_column


class RecentPages:
    def __init__(self) -> None:
        self._pages = np.full(1 << 16, -1, np.int64)

    def forget(self) -> None:
        self._pages[:] = -1

    def sift(self, address: NDArray[np.uint64], size: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """The rows that may touch a new page."""
        address, size = np.ascontiguousarray(address), np.ascontiguousarray(size, np.uint32)
        rows = new_column(len(address), np.uint32)
        pointers = address_of(self._pages), address_of(address), address_of(size)
        return rows[: library.pages_sift(*pointers, len(rows), address_of(rows))]
