"""Samples, from whichever source. What a source cannot tell is None."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from numpy.typing import NDArray

    from replay._code import Code
    from replay._images import Symbols

CACHE_LEVELS = None, "l1", "l2", "l3", "memory"
TLB_LEVELS = None, "l1", "l2", "walk"


class DataObject(NamedTuple):
    """What an address belongs to."""

    kind: Literal["global", "section", "tls", "stack", "heap", "mapping", "unknown"]
    name: str
    """For people."""
    symbol: str | None = None
    """The bare name, if it is a variable."""
    image: str | None = None
    function: str | None = None
    """That allocated it, or whose frame it is in."""
    file: str | None = None
    line: int | None = None


class Owners(NamedTuple):
    """The data object of each sample."""

    objects: "Sequence[DataObject]"
    number: "NDArray[np.int64]"
    """An index into `objects`, or -1 without an address."""
    offset: "NDArray[np.int64]"
    """From the start of the variable, block or mapping, or -1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Samples:
    """Rows from one thread, while the same images were loaded. They tag instructions or fetches."""

    pid: int
    tid: int
    symbols: "Symbols"
    pc: "NDArray[np.uint64]"

    code: "Code | None" = None
    instruction: "NDArray[np.uint32] | None" = None
    """An index into `code`. Without it the bytes are taken from the image."""
    position: "NDArray[np.int64] | None" = None

    is_load: "NDArray[np.bool_] | None" = None
    is_store: "NDArray[np.bool_] | None" = None
    address: "NDArray[np.uint64] | None" = None
    """0 in a row that has none, as in the next three."""
    size: "NDArray[np.uint32] | None" = None
    cache_level: "NDArray[np.uint8] | None" = None
    """An index into CACHE_LEVELS."""
    tlb_level: "NDArray[np.uint8] | None" = None
    """An index into TLB_LEVELS."""
    latency: "NDArray[np.int64] | None" = None
    """In cycles."""
    owners: Owners | None = None

    is_branch: "NDArray[np.bool_] | None" = None
    taken: "NDArray[np.bool_] | None" = None
    mispredicted: "NDArray[np.bool_] | None" = None
    target: "NDArray[np.uint64] | None" = None

    def __len__(self) -> int:
        return len(self.pc)
