"""The modelled processor against a plain twin in Python, and against cachegrind."""

import re
from collections import Counter

import pytest
from model.reference import Reference
from support import require, run

import replay

SMALL = replay.Processor(
    line_size=32,
    **{"l1i": (512, 2), "l1d": (768, 3), "l2": (4096, 4), "l3": (12288, 16)},
    **{"itlb": (2, 2), "dtlb": (4, 1), "stlb": (12, 4)},
    **{"branch_counters": 256, "branch_history": 5, "branch_targets": 8, "return_stack": 4},
)
CACHES = [f"PAPI_L{level}_{kind}" for level in (1, 2, 3) for kind in ("ICM", "LDM", "STM")]
CACHES += ["PAPI_L1_DCR", "PAPI_L1_DCW"]
TLBS = ["PAPI_TLB_IM", "PAPI_TLB_DM", "model:::PAGE_WALKS"]
BRANCHES = ["PAPI_BR_TKN", "PAPI_BR_MSP", "model:::RETURN_MSP", "model:::INDIRECT_MSP"]
EVERYTHING = ["PAPI_TOT_INS", "PAPI_TOT_CYC", *CACHES, *TLBS, *BRANCHES]
SAMPLED = "pc", "cache_level", "tlb_level", "address", "latency", "is_branch", "mispredicted"


class Meter(replay.Plugin):
    def __init__(self, events, processor=SMALL, **settings):
        self.counted_events, self.processor = events, processor
        self.counts, self.tables = Counter(), []
        vars(self).update(settings)

    def on_costs(self, costs):
        self.tables.append(costs)
        for event, column in costs.events.items():
            for pc, value in zip(costs.pc.tolist(), column.tolist(), strict=True):
                self.counts[pc, event] += value

    def total(self, event):
        return sum(int(each.events[event].sum()) for each in self.tables)


class Sampler(Meter):
    def __init__(self, period, seed=0):
        super().__init__(EVERYTHING, sample_period=period, sample_seed=seed)
        self.rows, self.fetches = {}, []

    def on_samples(self, batch):
        rows = zip(*(getattr(batch, name).tolist() for name in SAMPLED), strict=True)
        self.rows |= zip(batch.position.tolist(), rows, strict=True)

    def on_fetch_samples(self, batch):
        names = "position", "address", "cache_level", "tlb_level", "latency"
        self.fetches += zip(*(getattr(batch, name).tolist() for name in names), strict=True)


@pytest.fixture(scope="module")
def mixed(studio):
    return studio.record("../model/mixed.c", cflags=("-static",), flags=("--slice", "3000"))


@pytest.fixture(scope="module")
def truth(mixed):
    mixed.run(reference := Reference(SMALL))
    assert {event for _, event in +reference.counts} == set(EVERYTHING)
    return reference


def only(counts, events):
    return {key: value for key, value in counts.items() if key[1] in events and value}


@pytest.mark.parametrize(
    "events",
    [EVERYTHING, CACHES, TLBS, BRANCHES, ["PAPI_BR_TKN"], ["PAPI_TOT_INS"]],
    ids=lambda events: events[-1] + f"-{len(events)}",
)
def test_each_instruction_costs_what_the_reference_says(mixed, truth, events):
    mixed.run(meter := Meter(events))
    assert only(meter.counts, events) == only(truth.counts, events)


def test_the_default_processor_agrees_too(mixed):
    reference, meter = Reference(replay.Processor()), Meter(EVERYTHING, replay.Processor())
    mixed.run(reference, meter)
    assert only(meter.counts, EVERYTHING) == only(reference.counts, EVERYTHING)


@pytest.mark.parametrize("events", [EVERYTHING, ["PAPI_TOT_INS"]], ids=["modelled", "counted"])
def test_stops_and_intervals_change_nothing(mixed, truth, events):
    meter, seen = Meter(events, interval=997), []

    def read(stop):
        meter.flush_costs()
        seen.append((stop.position, meter.total("PAPI_TOT_INS")))

    meter.at_entry("descend", read)
    meter.watch("heap", lambda access: None, size=16)
    mixed.run(meter)
    assert only(meter.counts, events) == only(truth.counts, events)
    assert len(seen) == 82 and all(position == total for position, total in seen)
    for costs in meter.tables:
        assert costs.position // 997 == (costs.position + costs.length - 1) // 997
        assert costs.events["PAPI_TOT_INS"].sum() == costs.length
    by_thread = Counter()
    for costs in meter.tables:
        by_thread[costs.tid] += costs.length
    threads = mixed.info["processes"][0]["threads"]
    assert by_thread == {each["tid"]: each["instructions"] for each in threads}


def test_a_scope_of_code_filters_rows_but_the_model_sees_everything(mixed, truth):
    mixed.run(meter := Meter(EVERYTHING, scope=replay.Scope(function="work")))
    (work,) = meter.tables[0].symbols.find("work")
    inside = {k: v for k, v in truth.counts.items() if 0 <= k[0] - work.address < work.size}
    assert only(meter.counts, EVERYTHING) == only(inside, EVERYTHING) != {}


@pytest.mark.parametrize("limit", ["window", "thread"])
def test_a_window_or_a_thread_has_a_model_to_itself(mixed, limit):
    tid = mixed.info["processes"][0]["threads"][1]["tid"]
    scope = replay.Scope(
        **({"thread": tid} if limit == "thread" else {"start": 9001, "length": 20000})
    )
    reference, meter = Reference(SMALL), Meter(EVERYTHING, scope=scope)
    counter = Meter(["PAPI_TOT_INS"], scope=scope)
    reference.scope = scope
    mixed.run(reference, meter, counter)
    assert only(meter.counts, EVERYTHING) == only(reference.counts, EVERYTHING) != {}
    assert counter.counts == only(reference.counts, ["PAPI_TOT_INS"])


def test_a_period_of_one_samples_everything(mixed, truth):
    mixed.run(sampler := Sampler(1))
    assert sampler.rows == truth.rows and sampler.fetches == truth.fetches


def test_samples_are_true_and_follow_the_seed_alone(mixed, truth):
    first, again, other = Sampler(50), Sampler(50), Sampler(50, seed=1)
    again.interval = 331
    mixed.run(first, other)
    mixed.run(again)
    assert first.rows.items() <= truth.rows.items() and set(first.fetches) <= set(truth.fetches)
    assert (first.rows, first.fetches) == (again.rows, again.fetches) and first.rows != other.rows
    assert len(first.rows) == pytest.approx(len(truth.rows) / 50, rel=0.05)
    assert len(first.fetches) == pytest.approx(len(truth.fetches) / 50, rel=0.15)
    assert only(first.counts, EVERYTHING) == only(truth.counts, EVERYTHING)


def test_misses_are_within_two_percent_of_cachegrind(studio):
    recording = studio.record("../model/caches.c", cflags=("-static",))
    geometry = "--I1=16384,4,64", "--D1=32768,8,64", "--LL=524288,8,64"
    program = studio.program("../model/caches.c", "-static")
    tool = require("valgrind"), "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out"
    assert run(*tool, *geometry, program, cwd=recording.folder).returncode == 0
    report = (recording.folder / "out").read_text()
    names, values = (
        re.search(f"(?m)^{key}: (.*)", report)[1].split() for key in ("events", "summary")
    )
    theirs = dict(zip(names, map(int, values), strict=True))
    events = {
        **{"Ir": "PAPI_TOT_INS", "Dr": "PAPI_L1_DCR", "Dw": "PAPI_L1_DCW", "I1mr": "PAPI_L1_ICM"},
        **{
            "D1mr": "PAPI_L1_LDM",
            "D1mw": "PAPI_L1_STM",
            "DLmr": "PAPI_L2_LDM",
            "DLmw": "PAPI_L2_STM",
        },
    }
    recording.run(meter := Meter(list(events.values()), replay.Processor(l1i=(16384, 4))))
    ours = {name: meter.total(event) for name, event in events.items()}
    assert ours == pytest.approx({name: theirs[name] for name in events}, rel=0.02)


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"counted_events": ["PAPI_L1_DCN"]}, "did you mean PAPI_L1_DC"),
        ({"counted_events": "PAPI_TOT_INS"}, "list of names"),
        ({"sample_period": 0}, "sample_period"),
        ({"interval": 0}, "interval"),
    ],
)
def test_wrong_settings_are_named(mixed, settings, words):
    vars(sampler := Sampler(10)).update(settings)
    with pytest.raises(replay.UsageError, match=words):
        mixed.run(sampler)


@pytest.mark.parametrize(
    "settings", [{"line_size": 48}, {"l1d": (1000, 8)}, {"l2": (2**40, 8)}, {"dtlb": (64, 0)}]
)
def test_an_impossible_geometry_is_refused(settings):
    with pytest.raises(replay.UsageError, match=next(iter(settings))):
        replay.Processor(**settings)


def test_costs_cannot_be_read_where_the_replay_has_run_on(mixed):
    meter = Meter(["PAPI_TOT_INS"])
    meter.on_blocks = lambda batch: meter.flush_costs()
    with pytest.raises(replay.UsageError, match="already run further"):
        mixed.run(meter)
