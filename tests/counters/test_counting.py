"""The counters of a replay, against counts that follow from the programs' text."""

import json

import pytest

import replay
from replay import counters
from replay.cli import main

ROUNDS = 1000
KNOWN = {
    "PAPI_TOT_INS": 18 * ROUNDS + 20,
    "PAPI_LD_INS": 4 * ROUNDS,
    "PAPI_SR_INS": 4 * ROUNDS,
    "PAPI_LST_INS": 8 * ROUNDS,
    "PAPI_SYC_INS": ROUNDS,
    "PAPI_INT_INS": 3 * ROUNDS + 5,
    "PAPI_BR_INS": 5 * ROUNDS,
    "PAPI_BR_UCN": 4 * ROUNDS,
    "PAPI_BR_CN": ROUNDS,
    "PAPI_BR_TKN": ROUNDS - 1,
    "PAPI_BR_NTK": 1,
    "replay:::CALLS": 2 * ROUNDS,
    "replay:::RETURNS": 2 * ROUNDS,
    "replay:::INDIRECT_BRANCHES": ROUNDS,
    "PAPI_FP_INS": 4 * ROUNDS,
    **dict.fromkeys(("PAPI_FAD_INS", "PAPI_FML_INS", "PAPI_FDV_INS", "PAPI_FSQ_INS"), ROUNDS),
    "PAPI_FMA_INS": 0,
    "PAPI_VEC_INS": 3 * ROUNDS,
    "PAPI_VEC_SP": ROUNDS,
    "PAPI_VEC_DP": ROUNDS,
    "PAPI_SP_OPS": 4 * ROUNDS,
    "PAPI_DP_OPS": 3 * ROUNDS,
    "PAPI_FP_OPS": 8 * ROUNDS,
    "replay:::SYSCALLS": 5,
    "appio:::OPEN_CALLS": 1,
    "appio:::READ_BYTES": 100,
    "appio:::WRITE_BYTES": 7,
    "appio:::WRITE_CALLS": 2,
    "appio:::WRITE_ERR": 1,
}
ROOTS = "PAPI_FSQ_INS"


@pytest.fixture(scope="module")
def known(studio):
    return studio.record("../counters/known.S").path


@pytest.fixture(scope="module")
def slower(studio):
    return studio.record("../counters/known.S", cflags=("-DROUNDS=1030",)).path


@pytest.fixture(scope="module")
def marked(studio):
    return studio.record("../counters/marked.c").path


@pytest.fixture
def ask(capsys):
    def run(*words, status=0):
        assert main(["counters", *map(str, words)]) == status
        output, errors = capsys.readouterr()
        return json.loads(output) if "--json" in words and output else output + errors

    return run


def numbers(values):
    return {name: each.value for name, each in values.items()}


def test_exact_events_equal_the_known_counts(known):
    events = counters.count(known, KNOWN).events
    assert numbers(events) == KNOWN
    assert {each.kind for each in events.values()} == {"exact"}


def test_transfers_in_vectors_and_batches(marked):
    expected = {
        **{"SEND_BYTES": 21, "SEND_CALLS": 1, "RECV_BYTES": 21, "RECV_CALLS": 2, "RECV_ERR": 1},
        **{"READ_BYTES": 3 + 9, "WRITE_BYTES": 16 + 9, "WRITE_CALLS": 2, "SEEK_CALLS": 1},
    }
    names = [f"appio:::{name}" for name in expected]
    [region] = counters.count(marked, names, regions="transfer").regions
    assert list(numbers(region.events).values()) == list(expected.values())


def test_rows_by_function_and_interval(known, ask):
    answer = ask(known, "-e", "PAPI_TOT_INS,IPC", "--by", "function", "--json")
    rows = [(row["function"], row["events"]["PAPI_TOT_INS"]["value"]) for row in answer["rows"]]
    assert rows == [("floats", 8 * ROUNDS), ("memory", 6 * ROUNDS), ("_start", 4 * ROUNDS + 20)]
    assert answer["events"]["IPC"]["kind"] == "modelled"
    window = replay.Scope(start=2, length=4500)
    rows = counters.count(known, "PAPI_SYC_INS", interval=1.8e3, scope=window).rows
    found = [(row.start, row.events["PAPI_SYC_INS"].value) for row in rows]
    assert found == [(2, 100), (1802, 100), (3602, 50)]


def test_all_splits_at_once_add_up(marked):
    names = "PAPI_TOT_INS", "PAPI_TOT_CYC", ROOTS
    counts = counters.count(marked, names, by="thread,function,interval")
    for name in names:
        assert sum(row.events[name].value for row in counts.rows) == counts.events[name].value
    assert {row.function for row in counts.rows if row.events[ROOTS].value} == {"roots"}
    assert len({row.tid for row in counts.rows}) == 2


def test_marked_regions_count_their_own_thread(marked):
    counts = counters.count(marked, ROOTS, by="thread")
    found = sorted((each.name, each.calls, each.events[ROOTS].value) for each in counts.regions)
    assert found == [("inner\033", 6, 21), ("outer", 1, 71), ("work", 1, 500), ("work", 1, 3000)]
    assert len(counts.warnings) == 1 and "stray" in counts.warnings[0]


def test_functions_as_regions(marked):
    names = "descend", "work", "unused", "strlen"
    counts = counters.count(marked, ROOTS, regions=names)
    found = {each.name: (each.calls, each.events[ROOTS].value) for each in counts.regions}
    assert found.pop("strlen")[0] >= 1
    assert found == {"descend": (5, 50), "work": (2, 3500), "unused": (0, 0)}


def test_other_plugins_drive_an_event_set(known):
    events = counters.ReplayEventSet("PAPI_TOT_INS,PAPI_SR_INS")
    readings = []

    class Driver(replay.Plugin):
        def __init__(self):
            self.at_position(2, lambda _: events.start())
            self.at_position(20, lambda _: readings.append(events.accumulate()))
            self.at_position(38, lambda _: events.reset())
            self.at_position(56, lambda _: events.begin("late"))
            self.at_position(74, lambda _: readings.append(events.accumulate()))
            self.at_position(92, lambda _: readings.append(events.stop()))

    replay.run(known, [Driver(), events])
    found = [tuple(numbers(each).values()) for each in (*readings, events.read())]
    assert found == [(18, 4), (54, 12), (18, 4), (18, 4)]
    assert [each.events["PAPI_TOT_INS"].value for each in events.regions()] == [36]


def test_the_text_names_kinds_and_escapes_regions(marked, ask):
    text = ask(
        marked, "-e", f"{ROOTS},PAPI_L1_DCM,stealtime:::TOTAL", "--by", "function", "--top", 1
    )
    assert "3,571  instructions  exact" in text and "modelled" in text and "--sensors" in text
    assert "inner\\x1b" in text and "\033" not in text and "--top 0" in text


def test_marked_regions_fit_the_screen_with_the_default_events(marked, ask):
    assert max(map(len, ask(marked).splitlines())) <= 100


def test_recorded_sensors_line_up_with_intervals(studio):
    flags = "--sensor", "stealtime:::ELAPSED"
    path = studio.record("../counters/known.S", cflags=("-DROUNDS=200000",), flags=flags).path
    names = "stealtime:::ELAPSED,PACE=PAPI_TOT_INS/stealtime:::ELAPSED"
    counts = counters.count(path, names, interval=10**6)
    total = counts.events["stealtime:::ELAPSED"]
    parts = [row.events["stealtime:::ELAPSED"].value for row in counts.rows]
    assert len(parts) == 4 and min(parts) >= 0 and sum(parts) == total.value > 0
    assert counts.events["PACE"].kind == "measured" and "recorder" in total.note
    rows = counters.count(path, names, by="function").rows
    assert {row.events["PACE"].value for row in rows} == {None}
    [absent] = counters.count(path, "stealtime:::CORRECTED").events.values()
    assert "not among the recorded" in absent.reason
    with pytest.raises(replay.UsageError, match="1,000,000 intervals"):
        counters.count(path, names, interval=1)


def test_a_cut_off_pinball_gives_what_it_has(studio, ask, tmp_path):
    whole = studio.record("../counters/marked.c").path.read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-1])
    answer = ask(tmp_path / "cut", "-e", ROOTS, "--json", status=125)
    assert answer["complete"] is False and 0 <= answer["events"][ROOTS]["value"] <= 3571


def test_the_gate(known, slower, ask):
    text = ask(slower, "--against", known, "--max-increase", "2%", status=1)
    assert "+3.00%" in text and text.index("+240") < text.index("floats") < text.index("memory")
    ask(known, "--against", slower, "--max-increase", "0")
    limits = "--max-increase", "0,PAPI_FP_OPS=3%,PAPI_BR_CN=+29", "-e", "replay:::SYSCALLS"
    answer = ask(slower, "--against", known, *limits, "--json", status=1)
    verdicts = {each["event"]: each["regressed"] for each in answer["comparison"]}
    assert verdicts == {"replay:::SYSCALLS": False, "PAPI_FP_OPS": False, "PAPI_BR_CN": True}


def test_the_gate_on_a_region_against_a_report(known, slower, ask, tmp_path):
    stored = tmp_path / "baseline"
    ask(known, "--by", "function", "--region", "memory", "--json", "-o", stored)
    gate = slower, "--against", stored, "--max-increase", "2%"
    [change] = ask(*gate, "--region", "memory", "--json", status=1)["comparison"]
    assert (change["region"], change["baseline"], change["value"]) == ("memory", 6000, 6180)
    assert change["functions"][0] == {"function": "floats", "baseline": 8000, "value": 8240}
    assert "lacks PAPI_FP_OPS" in ask(*gate, "-e", "PAPI_FP_OPS", status=2)
    assert "another model" in ask(*gate, "-e", "CPI,PAPI_TOT_CYC", "--model", "l2=1M", status=2)
    stored.write_text(stored.read_text().replace('"exact"', '"measured"'))
    assert "but measured in the baseline" in ask(*gate, status=2)
    stored.write_text('{"events": 3}')
    assert "no report" in ask(*gate, status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-e", "PAPI_L1_DCN"], "did you mean PAPI_L1_DC"),
        (["-e", "perf::task-clock"], "a replay measures nothing"),
        (["--by", "threads"], "did you mean thread?"),
        (["--region", "memroy"], "did you mean memory?"),
        (["--interval", "0"], "at least one"),
        (["--start", "1G"], "past the end"),
        (["--max-increase", "2%"], "--against"),
        (["--against", "FILE", "--max-increase", "2"], "such as 2%"),
        (["--against", "FILE", "-e", "IPC", "--max-increase", "2%"], "limit CPI instead"),
        (["-e", "instructions"], "did you mean PAPI_TOT_INS"),
        (["-e", "PAPI_LD_INS/PAPI_TOT_INS"], "needs a name"),
    ],
)
def test_mistakes_are_explained(known, ask, words, message):
    assert message in ask(known, *(known if word == "FILE" else word for word in words), status=2)
