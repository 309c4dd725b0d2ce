"""Samples from pinballs."""

import json
import shlex

import pytest
from support import pinball, require
from wcet.bounding import HERE, answer, command, refusal

import replay
from replay.wcet import time_calls


@pytest.fixture(scope="module")
def task(studio):
    return studio.record(str(HERE / "task.c"), cflags=("-static",))


def costs(task, function, *event, **options):
    return time_calls(task.path, function, *event, **options).values.tolist()


def test_each_recursive_call_counts_unless_only_the_outermost_should(task):
    assert costs(task, "nest") == [11, 7, 3, 7, 3]
    assert costs(task, "nest", outermost=True) == [11, 7]


def test_a_call_takes_in_its_tail_calls_and_each_process_follows_the_last(task):
    found = time_calls([task.path, task.path], "hand_over")
    assert found.values.tolist() == [22, 42, 1402] * 2 and found.kind == "exact"
    assert (found.slowest.pid, found.slowest.length) == (task.pids[1], 1402)


def test_what_other_threads_run_does_not_count(task):
    assert sorted(costs(task, "patient")) == [21] * 3 + [25] * 3
    assert sorted(costs(task, "patient", "PAPI_BR_CN")) == [5] * 3 + [6] * 3


def test_a_call_ends_by_longjmp_but_not_by_exit(task):
    assert len(costs(task, "leap")) == 2
    found = time_calls(task.path, "quit")
    assert len(found.values) == 1 and "more than any sample" in found.notes[0]


def test_cycles_sum_to_those_of_the_call_tree(task):
    class Total(replay.Plugin):
        counted_events, cycles = ["PAPI_TOT_CYC"], 0

        def on_call_tree(self, tree):
            for function, cycles in zip(
                tree.functions, tree.inclusive["PAPI_TOT_CYC"], strict=True
            ):
                self.cycles += cycles * (function.name == "step")

    task.run(total := Total())
    found = time_calls(task.path, "step", "cycles")
    assert (len(found.values), found.values.sum(), found.kind) == (1000, total.cycles, "modelled")


def test_the_commands_open_the_slowest_call(task, monkeypatch):
    monkeypatch.chdir(task.folder)
    found = answer(task.path, "--function", "step", status=0)
    slowest = found["slowest"]
    window = "--process", slowest["pid"], "--start", slowest["position"] - 1
    alone = answer(task.path, "--function", "step", *window, "--length", slowest["length"] + 2)
    assert (alone["samples"], alone["observed_max"]) == (1, found["observed_max"])
    command(*shlex.split(slowest["slice"])[1:])
    command("profile", "slowest.pinball", "--json", "-o", "profile.json")
    rows = json.loads((task.folder / "profile.json").read_text())["functions"]
    assert {row["name"]: row["inclusive"] for row in rows}["step"] == found["observed_max"]
    require("gdb")
    words = *shlex.split(slowest["debug"])[1:], "--", "-batch", "-ex", "info symbol $pc"
    assert b"step in section .text" in pinball(*words, cwd=task.folder).stdout


def test_a_function_without_samples_is_explained(task):
    assert "did you mean step?" in refusal(task.path, "--function", "stepp")
    assert "no call of main ended" in refusal(task.path, "--function", "main")
    assert "--function" in refusal(task.path)


def test_a_cut_off_pinball_gives_the_samples_so_far(task, tmp_path):
    (cut := tmp_path / "cut.pinball").write_bytes(task.path.read_bytes()[:-20])
    output, errors = command("wcet", task.path, cut, "--function", "step", "--json", status=125)
    assert json.loads(output)["complete"] is False and "covers only" in errors


def test_the_report_has_each_pinball_and_all_together(task, tmp_path):
    (copy := tmp_path / "copy.pinball").write_bytes(task.path.read_bytes())
    first = time_calls(task.path, "nest").slowest
    window = "--process", first.pid, "--start", first.position - 1, "--length", 13
    data = json.loads(command("report", task.path, copy, "--wcet", "nest", *window, "--json")[0])
    assert [run["wcet"][0]["samples"] for run in (*data["runs"], data["merged"])] == [3, 3, 6]
