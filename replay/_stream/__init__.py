"""From the notes of a sandbox's probes to NumPy columns. The loops are in tracer/models."""

from replay._stream._calls import CallStack, Functions
from replay._stream._decoder import Columns, Decoder, Stretch, Words
from replay._stream._forms import Forms
from replay._stream._meter import Meter
from replay._stream._models import BLOCK_COLUMNS, CALL_VALUES, Block
from replay._stream._pages import RecentPages
from replay._stream._tree import Tree

__all__ = [
    "BLOCK_COLUMNS",
    "CALL_VALUES",
    "Block",
    "CallStack",
    "Columns",
    "Decoder",
    "Forms",
    "Functions",
    "Meter",
    "RecentPages",
    "Stretch",
    "Tree",
    "Words",
]
