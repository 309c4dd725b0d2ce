"""Vectors from a replay: fixed intervals, and slices that end at loops."""

import csv
import json
from bisect import bisect_left
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import RECORDING, build, record

import pinballs
import replay
from replay._simpoint._loops import is_parallel, loop_profile
from replay._simpoint._profile import Run
from replay._simpoint._profile_fixed import fixed_profile
from replay._simpoint._validation import CPI, METRICS
from replay.cli import main

PROGRAMS = Path(__file__).parent / "programs"
SLICE = 50_000


def recorded(factory, name, *arguments, flags=(), env=None):
    folder = factory.mktemp(name)
    record(build(PROGRAMS / f"{name}.c", folder, *flags), *arguments, cwd=folder, env=env)
    with pinballs.Reader(folder / RECORDING) as reader:
        (process,) = reader.info()["processes"]
    return Run(folder / RECORDING, process["pid"], 0, process["instructions"])


@pytest.fixture(scope="module")
def seasons(tmp_path_factory):
    return recorded(tmp_path_factory, "seasons")


@pytest.fixture(scope="module")
def scramble(tmp_path_factory):
    return recorded(tmp_path_factory, "scramble")


def vectors_of(take, run, size, *options):
    vectors = []

    def emit(ids, values):
        assert ids[0] >= 1 and (np.diff(ids) > 0).all() and (values > 0).all()
        vectors.append(dict(zip(ids.tolist(), values.tolist(), strict=True)))

    return take(run, size, emit, *options), vectors


@pytest.fixture
def simpoint(capsys, tmp_path):
    def run_command(run, *words, status=0):
        assert main(["simpoint", str(run.path), "-o", str(tmp_path), *map(str, words)]) == status
        output = capsys.readouterr()
        return json.loads(output.out) if "--json" in words else output.out + output.err

    return run_command


class Execs(replay.Plugin):
    def __init__(self):
        self.unloads = 0

    def on_exec(self, process):
        self.position = process.position

    def on_image_unload(self, event):
        self.unloads += 1


class Executions(replay.Plugin):
    def __init__(self, addresses):
        self.positions = defaultdict(list)
        self.addresses = list(addresses)

    def on_instructions(self, batch):
        for pc in self.addresses:
            self.positions[pc] += batch.position[batch.pc == pc].tolist()


def test_intervals_are_whole_across_dlclose_and_exec_and_programs_share_no_ids(seasons):
    profile, vectors = vectors_of(fixed_profile, seasons, SLICE)
    replay.run(seasons.path, [events := Execs()])
    assert events.unloads == 6
    full, rest = divmod(seasons.end, SLICE)
    sums = [sum(vector.values()) for vector in vectors]
    assert sums == profile.work.tolist() == [SLICE] * full + [rest] * bool(rest)
    middle = events.position // SLICE
    assert set().union(*vectors[:middle]).isdisjoint(set().union(*vectors[middle + 1 :]))
    ids = set().union(*vectors)
    assert ids == set(range(1, len(ids) + 1))
    assert vectors_of(fixed_profile, seasons, SLICE)[1] == vectors


def test_slices_go_on_across_dlclose_and_exec(seasons):
    profile, vectors = vectors_of(loop_profile, seasons, 10 * SLICE)
    assert [sum(vector.values()) for vector in vectors] == profile.work.tolist()
    assert profile.bounds[-1] == seasons.end
    assert 0.99 * seasons.end < profile.work.sum() <= seasons.end
    assert vectors[1].keys().isdisjoint(vectors[-1])


def test_markers_and_the_csv_agree_with_the_instructions_that_ran(scramble, simpoint, tmp_path):
    profile, vectors = vectors_of(loop_profile, scramble, SLICE)
    assert [sum(vector.values()) for vector in vectors] == profile.work.tolist()
    assert (profile.work[:-1] >= SLICE).all() and profile.work.max() < 2 * SLICE
    assert {"scramble", "libc.so.6"} <= {marker.image for marker in profile.markers}
    replay.run(scramble.path, [ran := Executions({marker.pc for marker in profile.markers})])
    places = [ran.positions[marker.pc][marker.execution - 1] for marker in profile.markers]
    assert places == [*profile.bounds[:-1], scramble.end - 1]

    simpoint(scramble, "--loops", "--interval", SLICE, "--warmup", SLICE + 1, "-k", 5)
    rows = list(csv.reader((tmp_path / "regions.csv").read_text().splitlines()))[1:]
    starts, ends, predicted = {}, {}, 0
    for row in rows:
        assert len(row) == 16
        start = ran.positions[int(row[3], 16)][int(row[6]) - 1]
        closing = ran.positions[int(row[7], 16)]
        end = closing[int(row[10]) - 1]
        assert closing[bisect_left(closing, start) + int(row[11]) - 1] == end
        assert int(row[12]) == profile.work[places.index(start) : places.index(end)].sum()
        predicted += int(row[12]) * float(row[14])
        if row[15] == "simulation":
            starts[row[2]] = start
        else:
            ends[row[15].removeprefix("warmup:")] = end
            assert places.index(start) == max(places.index(end) - 2, 0)
    assert ends == {region: start for region, start in starts.items() if start}
    assert predicted == pytest.approx(profile.work.sum(), rel=1e-4)


def test_spinning_changes_neither_vectors_nor_markers(tmp_path_factory):
    results = []
    for patience, spins in ("00000", "00000"), ("90000", "20000"):
        options = {"flags": ["-fopenmp"], "env": {"GOMP_SPINCOUNT": spins}}
        run = recorded(tmp_path_factory, "relay", patience, **options)
        # What the threads do besides their turns depends on the schedule.
        excluded = ["dawdle", "main*", "*@plt", "ld-linux", "libc"]
        results.append(vectors_of(loop_profile, run, 20_000, excluded))
    (calm, calm_vectors), (busy, busy_vectors) = results
    assert busy.instructions > 5 * calm.instructions
    assert calm_vectors == busy_vectors and len(calm_vectors) > 20
    assert [m[1:4] for m in calm.markers[:-1]] == [m[1:4] for m in busy.markers[:-1]]

    class Hits(replay.Plugin):
        def __init__(self):
            self.counts, self.places = Counter(), []
            for pc in {marker.pc for marker in busy.markers[1:3]}:
                self.at_address(pc, self.count)

        def count(self, stop):
            self.counts[stop.registers.rip] += 1
            if stop.position in busy.bounds:
                self.places.append((stop.registers.rip, self.counts[stop.registers.rip]))
            if len(self.places) == 2:
                self.end_replay()

    replay.run(busy.run.path, [counter := Hits()])
    assert counter.places == [(marker.pc, marker.execution) for marker in busy.markers[1:3]]
    # Both threads run the same two loops, and each has ids of its own for them.
    assert len({max(vector, key=vector.get) for vector in calm_vectors[:-1]}) >= 4


@pytest.mark.parametrize(
    ("counts", "expected"), [([9], False), ([0], False), ([5, 990, 5], False), ([5, 60, 40], True)]
)
def test_loops_are_the_default_only_if_several_threads_work(counts, expected):
    assert is_parallel({"threads": [{"instructions": count} for count in counts]}) is expected


def test_the_output_says_which_boundaries_it_uses(scramble, simpoint):
    size = "--interval", 10 * SLICE
    assert "LoopPoint" in simpoint(scramble, *size)
    assert "LoopPoint" not in simpoint(scramble, *size, "--no-loops")
    assert "--exclude nothing names no" in simpoint(scramble, *size, "--exclude", "nothing")
    assert "less than one slice" in simpoint(scramble, *size, "--exclude", "*", status=2)
    assert "drop --no-loops" in simpoint(scramble, "--no-loops", "--exclude", "x", *size, status=2)


class Totals(replay.Plugin):
    counted_events = ("PAPI_TOT_INS", *(event for metric in METRICS for event in metric.events))
    processor = replay.Processor(l1d=(8192, 4))

    def __init__(self):
        self.sums = Counter()

    def on_costs(self, costs):
        self.sums.update({name: int(column.sum()) for name, column in costs.events.items()})

    def rates(self):
        sums = [sum(self.sums[event] for event in metric.events) for metric in METRICS]
        return np.array(sums) / self.sums["PAPI_TOT_INS"]


def test_the_estimate_is_what_the_cut_regions_give(seasons, simpoint, tmp_path):
    words = "--interval", SLICE, "--warmup", 7000, "-k", 4, "--model", "l1d=8K:4"
    data = simpoint(seasons, *words, "--validate", "--regions", "--json")["validation"]
    estimate, used = 0, 0
    for path in tmp_path.glob("region-*.pinball"):
        replay.run(path, [totals := Totals()])
        estimate += totals.region.weight * totals.rates()
        used += totals.region.warmup + totals.region.length
    replay.run(seasons.path, [whole := Totals()])
    scales = np.array([100 if m.is_exact else 1000 if m.delay else 1 for m in METRICS])
    metrics = list(data["metrics"].values())
    assert [m["estimate"] for m in metrics] == pytest.approx(estimate * scales, rel=1e-9)
    assert [m["whole"] for m in metrics] == pytest.approx(whole.rates() * scales, rel=1e-9)
    assert metrics[CPI]["error"] == pytest.approx(estimate[CPI] / whole.rates()[CPI] - 1)
    assert data["instructions_used"] == used
    assert data["metrics"]["floating_point"]["rare"] and not data["metrics"]["loads"]["rare"]


def test_the_advice_names_the_larger_cause(seasons, simpoint, tmp_path_factory):
    words = "--interval", SLICE, "--validate"
    assert "More warm-up is the cure" in simpoint(seasons, *words, "-k", 12)
    outlier = recorded(tmp_path_factory, "outlier", flags=["-static"])
    assert "More regions are the cure" in simpoint(outlier, *words, "-k", 1, "--warmup", "10M")


def test_a_target_adds_regions_and_warmup_or_says_that_it_cannot(seasons, simpoint, tmp_path):
    # So short a run cannot warm the outer caches or a large predictor with less than all of it.
    model = "l2_miss_cycles=0,l3_miss_cycles=0,page_walk_cycles=0,branch_history=0"
    words = "--interval", SLICE, "-k", 1, "--target-error", "3%", "--model", model
    result = simpoint(seasons, *words, "--json")
    data = result["validation"]
    assert data["target_met"] and data["fitted"] and abs(data["metrics"]["cpi"]["error"]) <= 0.03
    assert len((tmp_path / "regions.simpts").read_text().splitlines()) > 1
    assert result["points"][-1]["warmup"] > 0
    text = simpoint(seasons, *words, "--warmup", 0, status=1)
    assert "NOT met" in text and "Raise --warmup" in text


@pytest.mark.parametrize("boundaries", ["--loops", "--no-loops"])
def test_a_cut_off_pinball_is_validated_as_far_as_it_goes(seasons, simpoint, tmp_path, boundaries):
    path = tmp_path / RECORDING
    with pinballs.Reader(seasons.path) as reader, path.open("wb") as file:
        writer = pinballs.Writer(file)
        for each in reader.records():
            if writer.info["instructions"] < 5 * SLICE:
                writer.write(each)
                writer.flush()
    words = "--interval", 2 * SLICE, "-k", 2, "--validate", boundaries
    text = simpoint(seasons._replace(path=path), *words, status=125)
    assert "Modelled CPI is off by" in text and "could be replayed" in text
