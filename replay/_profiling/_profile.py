"""The profile of a thread, or of many: three tables, whose functions are numbers of `Functions`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from replay._costs._tables import CallTree
from replay._profiling._functions import MERGED, Functions
from replay._profiling._paths import NONE, Numbers, Paths, sum_by

_ROWS_WORTH_MERGING = 100_000


def _distinct(*keys: Numbers) -> tuple[Numbers, Numbers]:
    """A row of each distinct combination of keys, in order, and for each row which it is."""
    order = np.lexsort(keys[::-1])
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    index = np.empty(len(order), np.int64)
    index[order] = np.cumsum(is_new) - 1
    return order[is_new], index


def unite(keys: Sequence[Numbers], values: Sequence[Numbers]) -> list[Numbers]:
    """The columns of a table, sorted by `keys`, with rows of equal keys summed."""
    first, index = _distinct(*keys)
    return [*(key[first] for key in keys), *(sum_by(index, each, len(first)) for each in values)]


@dataclass(frozen=True, eq=False)
class Flat:
    """A row for each function that ran, by ascending number."""

    function: Numbers
    calls: Numbers
    exclusive: Numbers
    inclusive: Numbers

    def united(self) -> "Flat":
        return Flat(*unite([self.function], [self.calls, self.exclusive, self.inclusive]))


@dataclass(frozen=True, eq=False)
class Edges:
    """A row for each call site and function called, by ascending caller."""

    caller: Numbers
    """Or NONE."""
    function: Numbers
    site: Numbers
    """An address in the caller's file, or 0 if it is not known."""
    calls: Numbers
    inclusive: Numbers
    """Of the calls that found the function not yet on the stack."""

    def united(self) -> "Edges":
        return Edges(*unite([self.caller, self.function, self.site], [self.calls, self.inclusive]))


_Table = TypeVar("_Table", Flat, Edges, Paths)


def joined(tables: Sequence[_Table]) -> _Table:
    columns = ([getattr(table, each.name) for table in tables] for each in fields(tables[0]))
    return type(tables[0])(*map(np.concatenate, columns))


def rows_of(table: _Table, rows: "np.typing.NDArray[np.bool_]") -> _Table:
    return type(table)(*(getattr(table, each.name)[rows] for each in fields(table)))


@dataclass(frozen=True, eq=False)
class Profile:
    flat: Flat
    edges: Edges
    paths: Paths

    @property
    def total(self) -> list[int]:
        """For each event."""
        return [int(each) for each in self.flat.exclusive.sum(axis=0)]


def empty(events: int) -> Profile:
    none, costs = np.empty(0, np.int64), np.empty((0, events), np.int64)
    return Profile(
        Flat(none, none, costs, costs),
        Edges(none, none, none, none, costs),
        Paths(none, none, none, costs),
    )


def from_tree(tree: CallTree, functions: Functions, events: Sequence[str]) -> Profile:
    def costs(columns: Mapping[str, Numbers]) -> Numbers:
        return np.stack([columns[name] for name in events], axis=1)

    numbers = functions.numbers(tree.functions)
    biases = [each.image.bias % 2**64 if each.image else 0 for each in tree.functions]
    site = tree.edge_pc - np.array([*biases, 0], np.uint64)[tree.edge_caller_function]
    flat = Flat(numbers, tree.calls, costs(tree.exclusive), costs(tree.inclusive)).united()
    edges = Edges(
        np.append(numbers, NONE)[tree.edge_caller_function],
        numbers[tree.edge_function],
        np.where(tree.edge_pc != 0, site.astype(np.int64), 0),
        tree.edge_calls,
        costs(tree.edge_inclusive),
    )
    paths = Paths(
        tree.path_parent.astype(np.int64),
        np.append(numbers, MERGED)[tree.path_function],
        tree.path_calls,
        costs(tree.path_exclusive),
    )
    # A library that is loaded twice has each function at two addresses.
    has_twins = len(flat.function) < len(numbers)
    return Profile(flat, edges.united(), paths.united() if has_twins else paths)


def merge(profiles: Sequence[Profile]) -> Profile:
    """Of at least one."""
    if len(profiles) == 1:
        return profiles[0]
    forests, start = [], 0
    for paths in (each.paths for each in profiles):
        parent = np.where(paths.parent == NONE, NONE, paths.parent + start)
        forests.append(replace(paths, parent=parent))
        start += len(paths)
    return Profile(
        joined([each.flat for each in profiles]).united(),
        joined([each.edges for each in profiles]).united(),
        joined(forests).united(),
    )


class Sum:
    """Merges profiles as they come, but only once the new ones outweigh the sum so far."""

    def __init__(self) -> None:
        self.parts: list[Profile] = []
        self._new_rows = 0

    def add(self, profile: Profile) -> None:
        self._new_rows += len(profile.paths) if self.parts else 0
        self.parts.append(profile)
        if self._new_rows > max(len(self.parts[0].paths), _ROWS_WORTH_MERGING):
            self.parts, self._new_rows = [merge(self.parts)], 0
