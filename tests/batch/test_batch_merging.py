import pytest

from replay._batch._merging import Merger, Weight

CASES = {
    "numbers": (8, 4, 7),
    "nested": ({"a": {"b": 1.0}}, {"a": {"b": 3.0}}, {"a": {"b": 1.5}}),
    "a missing count is 0": ({"a": {"b": 4}}, {}, {"a": {"b": 3}}),
    "a missing ratio is unknown": ({"a": 0.5}, {}, {"a": 0.5}),
    "None is unknown": ({"a": 4, "b": None}, {"a": None, "b": None}, {"a": 4, "b": None}),
    "labels": (
        {"same": "x", "other": "y", "pid": 1, "hot_pc": 8, "ok": True},
        {"same": "x", "other": "z", "pid": 5, "hot_pc": 8, "ok": False},
        {"same": "x", "other": ["y", "z"], "pid": [1, 5], "hot_pc": 8, "ok": [True, False]},
    ),
    "a system call is no id": ({"set_tid_address": 4}, {}, {"set_tid_address": 3}),
    "histogram": ([4, 4], [8, 0, 4], [5, 3, 1]),
    "lists of ids": ({"addresses": [1, 2]}, {"addresses": [2, 3]}, {"addresses": [1, 2, 3]}),
    "table": (
        [{"tid": 1, "name": "f", "n": 4}, {"tid": 2, "name": "f", "n": 8}],
        [{"tid": 2, "name": "f", "n": 4}],
        [{"tid": 1, "name": "f", "n": 3}, {"tid": 2, "name": "f", "n": 7}],
    ),
    "a ranking stays one": ([["f", 8], ["g", 4]], [["g", 40]], [["g", 13], ["f", 6]]),
    "first column as key": (
        [{"size": 8, "n": 4}],
        [{"size": 16, "n": 4}],
        [{"size": 8, "n": 3}, {"size": 16, "n": 1}],
    ),
    "mixed shapes": ({"a": 1}, "none", [{"a": 1}, "none"]),
    "empty": ([], [], []),
}


@pytest.mark.parametrize("first, second, merged", CASES.values(), ids=CASES)
def test_reports_merge_by_weight(first, second, merged):
    assert Merger([Weight(0.75), Weight(0.25)]).merge([first, second]) == merged


def test_a_named_key_is_not_averaged():
    tables = [[{"name": "f", "ways": ways, "n": 2}] for ways in (2, 4)]
    merged = Merger([Weight(0.5)] * 2, ["ways"]).merge(tables)
    assert [(row["ways"], row["n"]) for row in merged] == [(2, 1), (4, 1)]


def test_an_estimate_scales_counts_but_not_ratios_or_levels():
    reports = [{"n": 3, "rate": 0.5, "max_depth": 4}, {"n": 1, "rate": 1.5, "max_depth": 8}]
    merger = Merger([Weight(0.5, 10), Weight(0.5, 20)])
    assert merger.merge(reports) == {"n": 50, "rate": 1.0, "max_depth": 6}
