"""The arithmetic on forests, against plain walks up each path."""

from collections import Counter

import numpy as np
import pytest

from replay._profiling._filter import filtered
from replay._profiling._functions import HIDDEN, MERGED
from replay._profiling._paths import Paths
from replay._profiling._profile import Flat, Profile, empty, merge


def forest(seed, rows=300):
    random = np.random.default_rng(seed)
    parent = np.maximum(np.arange(rows) - random.integers(1, 6, rows), -1)
    function, calls = random.integers(2, 8, rows), np.ones(rows, np.int64)
    return Paths(parent, function, calls, random.integers(0, 2**53, (rows, 2))).united()


def profile_of(paths):
    flat = Flat(paths.function, paths.calls, paths.exclusive, paths.exclusive).united()
    return Profile(flat, empty(2).edges, paths)


def spelt_out(paths):
    found = []
    for parent, function in zip(paths.parent, paths.function.tolist(), strict=True):
        found.append((*(found[parent] if parent >= 0 else ()), function))
    return found


def costs(paths):
    return Counter(dict(zip(spelt_out(paths), paths.exclusive[:, 1].tolist(), strict=True)))


@pytest.mark.parametrize("seed", range(3))
def test_forests(seed):
    paths, other = forest(seed), forest(seed + 10)
    stacks, own = spelt_out(paths), costs(paths)
    below = [sum(own[each] for each in stacks if each[: len(top)] == top) for top in stacks]
    assert paths.inclusive[:, 1].tolist() == below
    assert paths.is_outermost.tolist() == [each[-1] not in each[:-1] for each in stacks]
    assert [each[-1] for each in stacks] == paths.function.tolist()
    walk = [stacks[row] for row in paths.order]
    assert all(new[:-1] == old[: len(new) - 1] for old, new in zip(walk, walk[1:], strict=False))
    assert costs(merge([profile_of(paths), profile_of(other)]).paths) == own + costs(other)


@pytest.mark.parametrize("seed", range(3))
def test_hiding(seed):
    paths, shown = forest(seed), np.array([1, 1, 0, 1, 0, 1, 0, 1])
    expected = Counter()
    for stack, cost in costs(paths).items():
        kept = [each for each in stack if shown[each]] or [HIDDEN]
        expected[tuple(f for n, f in enumerate(kept) if kept[n - 1 : n] != [f] or not n)] += cost
    assert costs(filtered(profile_of(paths), shown).paths) == expected


def test_hidden_cost_in_merged_paths_is_shared_out():
    exclusive = np.array([[1, 1], [30, 0], [1, 1], [10, 0]])
    paths = Paths(
        np.array([-1, 0, 0, 2]), np.array([2, MERGED, 3, MERGED]), np.ones(4, int), exclusive
    )
    own = np.array([[1, 1], [21, 1], [20, 0]])
    whole = Profile(Flat(np.arange(2, 5), np.ones(3, int), own, own), empty(2).edges, paths)
    flat = filtered(whole, np.array([1, 1, 1, 1, 0])).flat
    assert flat.exclusive.tolist() == [[16, 1], [26, 1]]
