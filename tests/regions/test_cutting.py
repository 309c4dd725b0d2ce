"""Regions against the windows that they were cut from."""

import io
import random
from collections import Counter

import pytest
from plugins.harness import Log
from regions.comparing import assert_regions_match, tiles
from test_programs import expected_status, setting

import pinballs
import replay
from replay._regions import Window, _symbols, _writing, cut

STARTING_UP = 100_000
SCENES = [
    *("memory/mremap", "memory/mprotect", "memory/file_truncate", "memory/madvise_dontneed"),
    *("memory/aliases", "code/dlopen", "code/rep_fault", "code/rewrite_through_alias"),
    *("signals/state_preserved", "threads/leader_exits_first", "threads/exec_with_threads"),
    *("processes/vfork", "processes/shared_memory", "processes/file_changed_by_other"),
]


@pytest.mark.parametrize("name", SCENES)
def test_regions_tile_a_program_that_does_odd_things(studio, name, tmp_path):
    flags = tuple(setting(name, "flags").split())
    recording = studio.record(f"../programs/{name}.c", status=expected_status(name), cflags=flags)
    for process in recording.info["processes"][:2]:
        first = STARTING_UP if process["instructions"] > 1.2 * STARTING_UP else 0
        last = min(process["instructions"], first + 300_000)
        spans = [(first + a, b) for a, b in tiles(last - first, 3, random.Random(name))]
        assert_regions_match(recording.path, process["pid"], spans, tmp_path)


@pytest.fixture(scope="module")
def threaded(studio):
    return studio.record("../probes/busy.c", "threads", flags=("--slice", "2000"))


def test_random_windows_of_a_threaded_run_may_overlap(threaded, tmp_path):
    draw, total = random.Random(1).randrange, threaded.info["instructions"]
    starts = [0, total - 1, *(draw(total) for _ in range(10))]
    spans = [
        (start, 1 + draw(min(total - start, 80_000)), draw(2) * draw(9000)) for start in starts
    ]
    paths = assert_regions_match(threaded.path, threaded.pids[0], spans, tmp_path)
    threads = [pinballs.verify(path)["processes"][0]["threads"] for path in paths]
    assert max(sum(each["instructions"] > 0 for each in some) for some in threads) >= 3


def test_a_region_of_a_region_knows_the_first_origin(threaded, tmp_path):
    (pid,), outer, inner = threaded.pids, tmp_path / "outer", tmp_path / "inner"
    cut(threaded.path, pid, [Window(outer, 300_000, 50_000, warmup=10_000)])
    assert_regions_match(outer, pid, [(0, 100), (20_000, 40_000)], tmp_path)
    (info,) = cut(outer, pid, [Window(inner, 15_000, 700, 50, 0.25, 4)])
    assert info["region"] == {
        **{"origin": str(threaded.path), "start": 305_000, "warmup": 50, "length": 700},
        **{"whole": threaded.info["instructions"], "weight": 0.25, "cluster": 4},
    }


class Misses(replay.Plugin):
    counted_events = "PAPI_TOT_INS", "PAPI_L1_TCM"
    sample_period = 1

    def __init__(self, **scope):
        self.scope, self.costs, self.trees = replay.Scope(**scope), Counter(), Counter()
        self.sampled = 0

    def on_costs(self, costs):
        self.costs.update({name: int(column.sum()) for name, column in costs.events.items()})

    def on_call_tree(self, tree):
        self.trees.update({name: int(column.sum()) for name, column in tree.exclusive.items()})

    def on_samples(self, batch):
        self.sampled += len(batch)


def test_a_warm_up_warms_the_model_and_is_not_counted(threaded, tmp_path):
    window = Window(tmp_path / "region", 300_000, 20_000, warmup=30_000)
    cut(threaded.path, threaded.pids[0], [window])
    warming, both = Misses(start=270_000, length=30_000), Misses(start=270_000, length=50_000)
    threaded.run(warming, both)
    log, region = Log("on_instructions", "on_warmup_end"), Misses()
    assert replay.run(window.path, [region, log]) == 0
    assert region.costs == region.trees and +region.costs == both.costs - warming.costs
    assert region.sampled == 20_000 and (log.region.warmup, both.region) == (30_000, None)
    end = [name for name, _ in log.events].index("on_warmup_end")
    assert log.events[end - 1][1].position[-1] == 29_999
    assert log.events[end + 1][1].position[0] == 30_000


def visit_window(recording, path):
    (start,), (end,) = (
        recording.stops("at_entry", name, lambda stop: stop.position)
        for name in ("visit", "finish")
    )
    return Window(path, start, end - start)


def test_only_touched_pages_are_kept_and_the_rest_cannot_be_read(studio, tmp_path):
    recording = studio.record("../regions/scattered.c", "200", status=3)
    window = visit_window(recording, tmp_path / "region")
    cut(recording.path, recording.pids[0], [window])
    assert 100 * 4096 < window.path.stat().st_size < 1 << 20
    seen = []

    def look(stop):
        seen.extend(frame.function for frame in stop.backtrace()[:2])
        assert stop.read(stop.registers.rdi + 2 * 4096, 8)
        with pytest.raises(replay.UnreadableError):
            stop.read(stop.registers.rdi + 4096, 8)

    (plugin := Log()).at_position(0, look)
    assert replay.run(window.path, [plugin]) == 0
    assert seen == ["visit", "main"]


def test_gaps_are_filled_where_there_would_be_too_many_mappings(studio, tmp_path, monkeypatch):
    recording = studio.record("../regions/scattered.c", "200", status=3)
    monkeypatch.setattr(_writing, "_MOST_RANGES", 30)
    window = visit_window(recording, tmp_path / "region")
    cut(recording.path, recording.pids[0], [window])
    with pinballs.Reader(window.path) as reader:
        assert sum(type(each) is pinballs.records.Map for each in reader.records()) < 60


def test_the_last_instructions_end_as_the_program_did(studio, tmp_path):
    recording = studio.record("../regions/scattered.c", "200", status=3)
    start = visit_window(recording, None).start
    window = Window(tmp_path / "region", start, recording.info["instructions"] - start)
    cut(recording.path, recording.pids[0], [window])
    assert replay.run(window.path, stdout=(output := io.BytesIO())) == 3
    assert output.getvalue().decode() == recording.output


@pytest.mark.parametrize("keeps_debug", [False, True])
def test_large_debug_sections_are_left_to_a_debug_file(studio, tmp_path, monkeypatch, keeps_debug):
    recording = studio.record("../regions/scattered.c", "200", status=3)
    monkeypatch.setattr(_symbols, "MOST_DEBUG_BYTES", 0)
    window = visit_window(recording, tmp_path / "region")
    cut(recording.path, recording.pids[0], [window], keeps_debug=keeps_debug)
    for folders in [], [studio.program("../regions/scattered.c").parent]:
        (plugin := Log()).at_position(0, (stops := []).append)
        replay.run(window.path, [plugin], debug_folders=folders)
        place = stops[0].symbols.locate(stops[0].registers.rip)
        assert place.name == "visit" and bool(place.sources) == (keeps_debug or bool(folders))


def test_a_cut_off_pinball_can_be_cut_up_to_its_end(threaded, tmp_path):
    source = tmp_path / "cut-off"
    with pinballs.Reader(threaded.path) as reader, source.open("wb") as file:
        writer = pinballs.Writer(file)
        for record in reader.records():
            if writer.info["instructions"] < 200_000:
                writer.write(record)
                writer.flush()
    window = Window(tmp_path / "region", writer.info["instructions"] - 500, 500)
    (info,) = cut(source, threaded.pids[0], [window])
    assert info["complete"] and replay.run(window.path) == 0


@pytest.mark.parametrize(
    "start, length, words", [(10**9, 1, "past the end"), (5, 10**9, "the most"), (5, 0, "length")]
)
def test_a_wrong_window_is_refused_and_no_file_is_touched(threaded, tmp_path, start, length, words):
    with pytest.raises(replay.UsageError, match=words):
        cut(threaded.path, threaded.pids[0], [Window(tmp_path / "region", start, length)])
    assert list(tmp_path.iterdir()) == []
