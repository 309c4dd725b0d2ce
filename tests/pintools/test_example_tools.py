"""Each example tool, in C++ and in Python, gives what the matching plugin does."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from pintools.plugin_view import View, joined
from pintools.scripting import EXAMPLES, HERE, SHORT_TURNS, STATIC, built, cut

import replay
from pintools_compat import _running
from replay import counters
from replay.plugins.icount import InstructionCount

view_of = cache(View)


@pytest.fixture(scope="module")
def recordings(studio):
    worker = str(HERE / "worker.c")
    threads = studio.record(worker, "together", cflags=STATIC, flags=SHORT_TURNS)
    # The start-up code takes in the environment, so the region is placed from the end.
    start = threads.info["instructions"] - 30_000
    return {
        "single": studio.record(worker, "alone", cflags=STATIC),
        "threads": threads,
        "region": cut(threads, "--start", start, "--length", 20_001),
    }


@pytest.fixture(
    params=[*product(["cpp", "py"], ["single", "threads"]), ("cpp", "region")], ids="-".join
)
def example(request, recordings, tmp_path, tmp_path_factory, monkeypatch):
    """Runs one, and gives the words of each line that it has written."""
    language, kind = request.param

    def run(name, *knobs):
        tool, output = EXAMPLES / f"{name}.py", tmp_path / "out"
        if language == "cpp":
            tool = built(HERE / "examples.cpp", tmp_path_factory)
            monkeypatch.setenv("EXAMPLE", name)
        words = ["-o", str(output), *knobs]
        assert (
            _running.run(str(run.recording.path), str(tool), words, pid=run.recording.pids[0]) == 0
        )
        return [line.split() for line in output.read_text().splitlines()]

    run.recording = recordings[kind]
    return run


@cache
def modelled(recording, *names, **settings):
    events = counters.ReplayEventSet(",".join(names), processor=replay.Processor(**settings))
    events.start()
    recording.run(events)
    return [each.value for each in events.stop().values()]


def test_instruction_count(example):
    example.recording.run(counter := InstructionCount())
    report = counter.report()
    *threads, total = example("inscount")
    assert total == ["total", str(report["instructions"])]
    assert sorted(int(count) for *_, count in threads) == sorted(
        each["instructions"] for each in report["threads"] if each["instructions"]
    )


def test_memory_trace(example):
    view = view_of(example.recording)
    rows = [
        (int(thread), int(pc, 16), kind == "W", int(address, 16), int(size))
        for thread, pc, kind, address, size in example("memtrace")
    ]
    # A plugin gets one row for all that an operand of a REP instruction covers.
    instructions, at = [], 0
    for expected in view.accesses.values():
        width, iterations = len(expected), expected[0][-1] // rows[at][-1]
        starts = range(at, at + iterations * width, width)
        instructions.append([rows[start : start + width] for start in starts])
        at += iterations * width
    assert at == len(rows) and joined(instructions) == view.rows()


class Routines(replay.Plugin):
    """The keys are the addresses of functions."""

    def __init__(self):
        self.instructions, self.entries, self.calls = Counter(), Counter(), Counter()

    def on_instructions(self, batch):
        for pc, count in zip(*np.unique(batch.pc, return_counts=True), strict=True):
            if (symbol := batch.symbols.locate(int(pc)).symbol) and symbol.kind != "stub":
                self.instructions[symbol.address] += count
                self.entries[symbol.address] += count * (pc == symbol.address)

    def on_calls(self, batch):
        self.calls.update(batch.function[~batch.is_return].tolist())


@cache
def routines_of(recording):
    recording.run(plugin := Routines())
    return plugin


def test_routine_counts(example):
    plugin = routines_of(example.recording)
    _, *lines = example("routines")
    rows = {int(address, 16): (int(count), int(entries)) for count, entries, address, _ in lines}
    for address, instructions in plugin.instructions.items():
        assert rows[address] == (instructions, plugin.entries[address])
    assert sum(count for count, _ in rows.values()) == example.recording.info["instructions"]
    addresses = {name: int(address, 16) for *_, address, name in lines}
    # A plugin also gets a call of each function in which a region begins.
    for name in () if example.recording.info["region"] else ("main", "work", "compare"):
        assert rows[addresses[name]][1] == plugin.calls[addresses[name]] > 0


def test_malloc_trace(example):
    plugin, expected = replay.Plugin(), []
    plugin.at_entry("malloc", lambda call: expected.append((call.tid, "malloc", call.args[0])))
    plugin.at_entry("free", lambda call: expected.append((call.tid, "free", call.args[0])))
    plugin.at_return("malloc", lambda end: expected.append((end.tid, "returns", end.value)))
    example.recording.run(plugin)
    tids, found = view_of(example.recording).tids, []
    for thread, what, value in example("malloctrace"):
        # A plugin gets no return from a call that began before a region.
        if what != "returns" or any(row[0] == tids[int(thread)] for row in found):
            found.append((tids[int(thread)], what, int(value, 16)))
    assert found == expected != []


def test_cache_simulator(example):
    accesses, misses = modelled(example.recording, "PAPI_L1_DCA", "PAPI_L1_DCM", l1d=(512, 2))
    found = example("cachesim", "-size", "512", "-ways", "2")
    assert found == [["accesses", str(accesses)], ["misses", str(misses)]] and misses > 100


def test_branch_predictor(example):
    branches, wrong = modelled(example.recording, "PAPI_BR_CN", "PAPI_BR_MSP")
    assert example("branchsim") == [["branches", str(branches)], ["mispredicted", str(wrong)]]


def test_the_tool_in_the_manual(course, tmp_path, capfd):
    manual = (HERE.parent.parent / "docs" / "pintools.md").read_text()
    tool = tmp_path / "calls.py"
    tool.write_text(manual.split("```python\n")[1].split("```")[0])
    assert _running.run(str(course.path), str(tool), pid=course.pids[0]) == 0
    assert capfd.readouterr().out == "_start calls callee\n" * 12
