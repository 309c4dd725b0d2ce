"""Hides functions, and gives what they cost to their nearest shown callers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from replay._errors import UsageError
from replay._profiling._functions import HIDDEN, MERGED, Column, Function
from replay._profiling._groups import Group
from replay._profiling._paths import NONE, Numbers, Paths
from replay._profiling._profile import Edges, Flat, Profile, joined, rows_of
from replay._text import suggestion


def _is_like(text: str, pattern: str) -> bool:
    # C++ names are full of the characters that patterns give a meaning.
    return text == pattern or fnmatchcase(text, pattern)


def matcher(pattern: str) -> Callable[[Function], bool]:
    """For a name with wildcards, or for `image:NAME` or `group:NAME`."""
    kind, _, rest = pattern.partition(":")
    if kind == "group" and not rest.startswith(":"):
        groups = {group.word: group for group in Group}
        if rest.lower() not in groups:
            raise UsageError(f"there is no group {rest}\n{suggestion(rest, groups)}")
        return lambda function: function.group == groups[rest.lower()]
    if kind == "image" and not rest.startswith(":"):
        return lambda function: (
            _is_like(function.image, rest)
            or any(_is_like(function.image_name, each) for each in (rest, f"{rest}[.-]*"))
        )
    return lambda function: any(_is_like(name, pattern) for name in function.spellings)


class Filter:
    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self.patterns = {pattern: matcher(pattern) for pattern in (*include, *exclude)}
        self._include, self._exclude = include, exclude

    def shows(self, function: Function) -> bool:
        if function.location is None:
            return True
        if any(self.patterns[each](function) for each in self._exclude):
            return False
        return not self._include or any(self.patterns[each](function) for each in self._include)


def owners(paths: Paths, shown: Column) -> Numbers:
    """For each path, the function that is shown as having its cost."""
    row = paths.nearest((shown[paths.function] != 0) & (paths.function != MERGED))
    return np.append(paths.function, HIDDEN)[row]


def apportion(totals: Numbers, weights: Numbers) -> Numbers:
    """Splits each total among the rows, in whole numbers, as its column of weights says."""
    reached = np.cumsum(weights, axis=0).astype(object)
    marks = reached * totals.astype(object) // np.maximum(reached[-1:], 1)
    shares: Numbers = np.diff(marks.astype(np.int64), axis=0, prepend=0)
    return shares


def _flat(profile: Profile, shown: Column, owner: Numbers) -> Flat:
    flat, paths = profile.flat, profile.paths
    is_shown = shown[flat.function] != 0
    is_hidden, is_merged = shown[paths.function] == 0, paths.function == MERGED
    # Merged paths do not say which of their cost is that of hidden functions.
    untraced = flat.exclusive[~is_shown].sum(axis=0) - paths.exclusive[is_hidden].sum(axis=0)
    heir = np.concatenate([owner[is_hidden], owner[is_merged]])
    costs = np.concatenate(
        [paths.exclusive[is_hidden], apportion(untraced, paths.exclusive[is_merged])]
    )
    legacies = Flat(heir, np.zeros_like(heir), costs, costs * (heir == HIDDEN)[:, None])
    return joined([rows_of(flat, is_shown), legacies]).united()


def _edges(profile: Profile, shown: Column, owner: Numbers) -> Edges:
    edges, paths = profile.edges, profile.paths
    is_direct = (shown[edges.function] != 0) & ((edges.caller == NONE) | (shown[edges.caller] != 0))
    is_shown = shown[paths.function] != 0
    rows = is_shown & (paths.function != MERGED) & ~np.append(is_shown, True)[paths.parent]
    caller, function = owner[paths.parent[rows]], paths.function[rows]
    inclusive = paths.inclusive[rows] * paths.is_outermost[rows, None]
    caller[caller == HIDDEN] = NONE
    bridges = Edges(caller, function, np.zeros_like(caller), paths.calls[rows], inclusive)
    return joined([rows_of(edges, is_direct), _without_own_calls(bridges, edges, shown)]).united()


def _without_own_calls(bridges: Edges, edges: Edges, shown: Column) -> Edges:
    """The calls of a path include those that its function makes of itself, which have an edge."""
    bridges = bridges.united()
    calls = bridges.calls.copy()
    from_hidden = (edges.caller != NONE) & (shown[edges.caller] == 0)
    for function in np.intersect1d(edges.caller[edges.caller == edges.function], bridges.function):
        rows = bridges.function == function
        total = edges.calls[from_hidden & (edges.function == function)].sum(keepdims=True)
        calls[rows] = apportion(total, calls[rows])
    return replace(bridges, calls=calls)


def _paths(paths: Paths, is_shown: NDArray[np.bool_], owner: Numbers) -> Paths:
    """A new first row takes the cost that has no shown caller. It is no parent."""
    is_stray = ~is_shown & (owner == HIDDEN)
    is_root = (paths.parent == NONE) | is_stray[paths.parent]
    rooted = Paths(
        np.append(NONE, np.where(is_stray, 0, np.where(is_root, NONE, paths.parent + 1))),
        np.append(HIDDEN, paths.function),
        np.append(0, paths.calls),
        np.insert(paths.exclusive, 0, 0, axis=0),
    )
    kept = rooted.keeping(np.append(True, is_shown))
    if not is_stray.any():
        parent = np.maximum(kept.parent - 1, NONE)
        kept = rows_of(replace(kept, parent=parent), kept.function != HIDDEN)
    return kept.united()


def filtered(profile: Profile, shown: Column) -> Profile:
    paths = profile.paths
    owner = owners(paths, shown)
    return Profile(
        _flat(profile, shown, owner),
        _edges(profile, shown, owner),
        _paths(paths, shown[paths.function] != 0, owner),
    )
