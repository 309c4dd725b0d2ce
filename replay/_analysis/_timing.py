"""The cost of each call of one function, which a call tree can give as it grows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._analysis._subscription import Edges
from replay._costs._demand import Demand
from replay._costs._tables import CallTree
from replay._images import Symbols
from replay._images._names import is_piece
from replay._plugin import Plugin
from replay._stream import Tree
from replay._stream._stopwatch import Stopwatch


class ThreadCalls(NamedTuple):
    pid: int
    tid: int
    ended: NDArray[Any]
    unfinished: NDArray[Any]
    """Those that were still open when the thread, its program or the window ended."""


class CallTimer(Plugin):
    """Times the function of its scope, in its one counted event."""

    def __init__(self) -> None:
        self.threads: list[ThreadCalls] = []

    def on_call_tree(self, tree: CallTree) -> None:
        """Only so that there are trees."""


class Timing:
    """For one thread."""

    def __init__(self, timer: CallTimer, demand: Demand, tree: Tree) -> None:
        [factors] = demand.events_of(np.eye(len(demand.tallies), dtype=np.int64)).values()
        self._timer, self._stopwatch = timer, Stopwatch(tree, factors)
        self._edges: Edges | None = None

    def aim(self, symbols: Symbols, edges: Edges | None) -> None:
        if edges is not None and edges != self._edges:
            self._edges, name = edges, self._timer.scope.function or ""
            starts = {at for image in symbols.images for at, _ in image._function_extents(name)}
            found = {at: symbols.locate(at).symbol for at in starts}
            pieces = [at for at, symbol in found.items() if symbol and is_piece(symbol.raw_name)]
            self._stopwatch.aim(edges, pieces)

    def before_cut(self) -> None:
        self._ended = self._stopwatch.take()

    def after_cut(self, pid: int, tid: int) -> None:
        self._timer.threads.append(ThreadCalls(pid, tid, self._ended, self._stopwatch.take()))
