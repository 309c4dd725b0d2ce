"""From the tables of the library's tree to a CallTree."""

import numpy as np

from replay._analysis._names import extent_at
from replay._costs._demand import Demand
from replay._costs._tables import CallTree
from replay._images import Location, Symbols
from replay._stream import Tree

MOST_PATHS = 1 << 18


class GrowingTree:
    def __init__(self, demand: Demand) -> None:
        self.tree = Tree(len(demand.tallies), MOST_PATHS)
        self._demand = demand
        self._eras: list[tuple[int, Symbols]] = []

    def use(self, symbols: Symbols) -> None:
        """These name the functions that are met from now on."""
        if not self._eras or self._eras[-1][1] is not symbols:
            self._eras.append((self.tree.function_count, symbols))

    def _locate(self, functions: list[tuple[int, bool]]) -> list[Location]:
        ends = [first for first, _ in self._eras[1:]] + [len(functions)]
        return [
            symbols.locate(extent_at(symbols, address)[0] if is_inside else address)
            for (first, symbols), end in zip(self._eras, ends, strict=True)
            for address, is_inside in functions[first:end]
        ]

    def finish(self, pid: int, tid: int, position: int) -> CallTree:
        tables, events = self.tree.finish(), self._demand.events_of
        inclusive = np.zeros_like(tables.exclusive)
        np.add.at(inclusive, tables.edges["callee"], tables.edge_inclusive)
        paths, path_costs = tables.paths[1:], tables.path_exclusive[1:]  # without the root
        return CallTree(
            pid=pid,
            tid=tid,
            position=position,
            functions=self._locate(tables.functions[["address", "is_inside"]].tolist()),
            calls=inclusive[:, 0],
            exclusive=events(tables.exclusive[:, 1:]),
            inclusive=events(inclusive[:, 1:]),
            edge_caller_function=tables.edges["caller"],
            edge_function=tables.edges["callee"],
            edge_pc=tables.edges["pc"],
            edge_calls=tables.edge_inclusive[:, 0],
            edge_inclusive=events(tables.edge_inclusive[:, 1:]),
            path_parent=paths["parent"] - np.int32(1),
            path_function=paths["function"],
            path_calls=path_costs[:, 0],
            path_exclusive=events(path_costs[:, 1:]),
        )
