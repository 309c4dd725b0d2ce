"""Where the calls of MPI that move data have their arguments, counting from 0."""

from collections.abc import Iterator
from typing import NamedTuple


class Buffer(NamedTuple):
    direction: str
    length: int
    """The datatype comes next."""
    peer: int | None = None
    """The tag comes next."""
    communicator: int = 5
    status: int | None = None
    request: int | None = None
    address: int | None = None
    """Where it can be MPI_IN_PLACE, so that the length is `other_length`, if anything."""
    other_length: int | None = None
    is_array: bool = False
    """It has a length for each rank, and then their offsets, before the datatype."""


_SEND = Buffer("send", 1, 3)
_REDUCTION = Buffer("collective", 2)
_GATHER = Buffer("collective", 1, address=0, other_length=4)
_COLLECTIVES = {
    "Bcast": Buffer("collective", 1),
    **dict.fromkeys(("Reduce", "Allreduce", "Scan", "Exscan", "Reduce_scatter_block"), _REDUCTION),
    **dict.fromkeys(("Gather", "Allgather", "Alltoall"), _GATHER),
    **dict.fromkeys(("Gatherv", "Allgatherv"), _GATHER._replace(other_length=None)),
    **dict.fromkeys(("Neighbor_allgather", "Neighbor_alltoall"), Buffer("collective", 1)),
    "Scatter": Buffer("collective", 4, address=3, other_length=1),
    "Scatterv": Buffer("collective", 5, address=4),
    "Alltoallv": Buffer("collective", 1, communicator=8, address=0, is_array=True),
}
_SENDS = "Send", "Bsend", "Ssend", "Rsend"


def _rows() -> Iterator[tuple[str, tuple[Buffer, ...]]]:
    for name, buffer in (dict.fromkeys(_SENDS, _SEND) | _COLLECTIVES).items():
        yield name, (buffer,)
        yield f"I{name.lower()}", (buffer,)
    yield "Recv", (Buffer("receive", 1, 3, status=6),)
    yield "Irecv", (Buffer("receive", 1, 3, request=6),)
    yield "Sendrecv", (Buffer("send", 1, 3, 10), Buffer("receive", 6, 8, 10, 11))
    yield "Sendrecv_replace", (Buffer("send", 1, 3, 7), Buffer("receive", 1, 5, 7, 8))
    for name, direction in ("Put", "send"), ("Accumulate", "send"), ("Get", "receive"):
        yield name, (Buffer(direction, 1),)
    for way in "read", "write":
        for suffix, length in ("", 2), ("_all", 2), ("_at", 3), ("_at_all", 3):
            yield f"File_{way}{suffix}", (Buffer(way, length),)


CALLS = dict(_rows())
PERSISTENT = {
    **{f"{name}_init": _SEND._replace(request=6) for name in _SENDS},
    "Recv_init": Buffer("receive", 1, 3, request=6),
}
"""These move nothing until MPI_Start."""
