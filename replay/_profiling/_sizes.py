"""The sizes of messages, and of reads and writes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Transfer(NamedTuple):
    group: str
    call: str
    direction: str
    """`send`, `receive`, `collective`, `read` or `write`."""
    peer: int | None = None
    """A rank of MPI_COMM_WORLD, if it is known."""
    size: str = "exact"
    """Or `at most`, for the room in a receiver's buffer; or `unknown`."""


@dataclass(slots=True)
class Sizes:
    """In bytes."""

    count: int
    total: int
    least: int
    most: int
    squares: int

    def __add__(self, other: "Sizes") -> "Sizes":
        return Sizes(
            self.count + other.count,
            self.total + other.total,
            min(self.least, other.least),
            max(self.most, other.most),
            self.squares + other.squares,
        )


def note(table: dict[Transfer, Sizes], transfer: Transfer, size: int) -> None:
    new = Sizes(1, size, size, size, size * size)
    table[transfer] = table[transfer] + new if transfer in table else new


def by_call(
    tables: Iterable[dict[Transfer, Sizes]], *, with_peers: bool = False
) -> dict[Transfer, Sizes]:
    """Summed over the tables, the largest total first."""
    sums: dict[Transfer, Sizes] = {}
    for transfer, sizes in (item for table in tables for item in table.items()):
        key = transfer if with_peers else transfer._replace(peer=None)
        sums[key] = sums[key] + sizes if key in sums else sizes
    return dict(sorted(sums.items(), key=lambda item: (item[0].group != "mpi", -item[1].total)))
