"""on_call_tree against the rows of on_calls, and on runs whose paths must be bounded."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import replay
from replay._analysis import _trees

INS = "PAPI_TOT_INS"


class Trees(replay.Plugin):
    def __init__(self, *events, **scope):
        self.counted_events, self.scope, self.trees = [INS, *events], replay.Scope(**scope), []

    def on_call_tree(self, tree):
        self.trees.append(tree)

    def flat(self, table, event=INS, key="name"):
        found = Counter()
        for tree in self.trees:
            column = tree.calls if table == "calls" else getattr(tree, table)[event]
            for place, value in zip(tree.functions, column.tolist(), strict=True):
                found[tree.tid, getattr(place, key)] += value
        return +found


class Stacks(replay.Plugin):
    """Charges each instruction to the functions on its thread's stack, in which tail calls nest."""

    def __init__(self, **scope):
        self.scope, self.stacks = replay.Scope(**scope), defaultdict(list)
        self.calls, self.exclusive, self.inclusive = Counter(), Counter(), Counter()
        self.since = {}

    def charge(self, pid, tid, position):
        names = [name for _, name in self.stacks[tid]]
        if names and self.since.get(pid, (0, 0))[0] == tid:
            amount = position - self.since[pid][1]
            self.exclusive[tid, names[-1]] += amount
            self.inclusive.update(dict.fromkeys(((tid, name) for name in names), amount))
            self.since[pid] = tid, position

    def on_thread_switch(self, switch):
        self.charge(switch.pid, self.since.get(switch.pid, (0, 0))[0], switch.position)
        self.since[switch.pid] = switch.tid, switch.position

    def on_calls(self, batch):
        stack = self.stacks[batch.tid]
        columns = batch.position, batch.function, batch.is_return, batch.depth, batch.kind
        for position, function, leaves, depth, kind in zip(*map(list, columns), strict=True):
            self.since.setdefault(batch.pid, (batch.tid, position))
            self.charge(batch.pid, batch.tid, position)
            if kind != replay.CallKind.TAIL_CALL:
                stack[:] = [each for each in stack if each[0] < depth]
            if not leaves:
                stack.append((depth, int(function)))
                self.calls[batch.tid, stack[-1][1]] += 1


def paths_of(tree):
    paths = []
    for parent, function in zip(tree.path_parent, tree.path_function, strict=True):
        name = tree.functions[function].name if function >= 0 else "(merged)"
        paths.append((*(paths[parent] if parent >= 0 else ()), name))
    return dict(zip(paths, tree.path_exclusive[INS].tolist(), strict=True))


@pytest.mark.parametrize(
    "events", [(), ("PAPI_LD_INS",), ("PAPI_L1_DCM",), ("PAPI_TOT_CYC", "appio:::READ_BYTES")]
)
@pytest.mark.parametrize("start", [0, 50_000])
def test_trees_agree_with_calls_and_costs(studio, events, start):
    recording = studio.record("../probes/calls.c", cflags=("-Wl,-z,now",))
    # Rows have nothing for a coroutine that is resumed.
    (end,) = recording.stops("at_entry", "contexts_below", lambda stop: stop.position)
    window = {"start": start, "length": end - start}
    trees, stacks, totals = Trees(*events, **window), Stacks(**window), Counter()
    trees.on_costs = lambda c: totals.update(
        {(c.tid, e): int(v.sum()) for e, v in c.events.items()}
    )
    recording.run(trees)
    recording.run(stacks)
    for table in "calls", "exclusive", "inclusive":
        assert trees.flat(table, key="address") == +getattr(stacks, table)
    for table in "exclusive", "path_exclusive":
        sums = Counter()
        for tree in trees.trees:
            sums.update({(tree.tid, e): int(v.sum()) for e, v in getattr(tree, table).items()})
        assert sums == totals


def tables_of(tree):
    names = "calls", "edge_function", "edge_pc", "edge_calls", "path_parent", "path_calls"
    costs = tree.exclusive, tree.edge_inclusive, tree.path_exclusive
    return [getattr(tree, name).tolist() for name in names] + [c[INS].tolist() for c in costs]


@pytest.mark.parametrize("most_paths", [200, _trees.MOST_PATHS])
@pytest.mark.parametrize(
    "command", ["probes/calls.c", "model/paths.c wide", "model/paths.c deep", "model/paths.c chain"]
)
def test_a_tree_is_the_same_with_and_without_habits(studio, monkeypatch, command, most_paths):
    """Only the stream's one reader learns them."""
    monkeypatch.setattr(_trees, "MOST_PATHS", most_paths)
    recording, other = studio.record(*f"../{command}".split()), replay.Plugin()
    other.on_calls = lambda batch: None
    recording.run(alone := Trees())
    recording.run(shared := Trees(), other)
    assert alone.trees
    assert list(map(tables_of, alone.trees)) == list(map(tables_of, shared.trees))


def test_calls_are_the_same_whether_or_not_every_piece_is_noted(studio):
    recording = studio.record("../probes/calls.c", cflags=("-Wl,-z,now",))
    alone, shared = recording.log("on_calls"), recording.log("on_calls", "on_branches")
    for name in alone["on_calls"][0].columns:
        one, other = ([b.columns[name] for b in log["on_calls"]] for log in (alone, shared))
        assert np.array_equal(np.concatenate(one), np.concatenate(other)), name


def test_a_window_within_the_first_turn_of_a_thread_has_its_callers(studio):
    recording = studio.record("../model/mixed.c", cflags=("-static",))
    (stop,) = (s for s in recording.stops("at_entry", "qsort") if s.tid != s.pid)
    recording.run(trees := Trees(start=stop.position, length=1))
    assert [path[-3:] for path, cost in paths_of(trees.trees[0]).items() if cost] == [
        ("start_thread", "work", "qsort")
    ]


def test_a_coroutine_is_charged_for_its_own_instructions(studio):
    trees, by_address = Trees(), Counter()

    def add(costs):
        for pc, count in zip(costs.pc.tolist(), costs.events[INS].tolist(), strict=True):
            by_address[costs.tid, costs.symbols.locate(pc).name] += count

    trees.on_costs = add
    studio.record("../model/coroutines.c", cflags=("-static",)).run(trees)
    own = [(trees.trees[0].tid, name) for name in ("first", "second", "swapcontext", "main")]
    assert [trees.flat("exclusive")[key] for key in own] == [by_address[key] for key in own]
    assert by_address[own[1]] > 5 * 200


def test_cheap_paths_are_merged_and_functions_stay_exact(studio, monkeypatch):
    recording = studio.record("../model/paths.c", "wide")
    recording.run(whole := Trees("PAPI_SR_INS"))
    monkeypatch.setattr(_trees, "MOST_PATHS", 512)
    recording.run(bounded := Trees("PAPI_SR_INS"))
    for table in "calls", "exclusive", "inclusive":
        assert bounded.flat(table, "PAPI_SR_INS") == whole.flat(table, "PAPI_SR_INS")
    few, many = paths_of(bounded.trees[0]), paths_of(whole.trees[0])
    assert sum(few.values()) == sum(many.values()) and len(few) < len(many) / 2
    assert all(path[-1] == "(merged)" or cost <= many[path] for path, cost in few.items())
    (late,) = (path for path in many if path[-1] == "late")
    assert few[late] == many[late]


def test_mutual_recursion_makes_no_endless_path(studio):
    studio.record("../model/paths.c", "deep").run(trees := Trees())
    (tree,), calls = trees.trees, {name: n for (_, name), n in trees.flat("calls").items()}
    assert (calls["ping"], calls["pong"]) == (5001, 5000)
    assert max(map(len, paths_of(tree))) == 256
    exclusive, inclusive = trees.flat("exclusive"), trees.flat("inclusive")
    assert inclusive[tree.tid, "ping"] == exclusive[tree.tid, "ping"] + exclusive[tree.tid, "pong"]


def test_a_chain_of_tail_calls_holds_each_function_once(studio):
    studio.record("../model/paths.c", "chain").run(trees := Trees())
    (tree,), calls = trees.trees, {name: n for (_, name), n in trees.flat("calls").items()}
    assert (calls["is_even"], calls["is_odd"]) == (50_001, 50_000)
    tails = {path[path.index("main") :] for path in paths_of(tree) if "is_even" in path}
    assert tails == {("main", "is_even"), ("main", "is_even", "is_odd")}
