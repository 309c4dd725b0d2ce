"""The data of the page, against what is known of the run."""

import json
import random
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from report.reported import INSTRUCTIONS, data_of

from replay import Scope
from replay._profiling._functions import Functions
from replay._profiling._paths import Paths
from replay._report import _calls, _sensors, _threads
from replay._report._figures import CHOICES
from replay._sensor_log import SensorLog, Series
from replay.cli import main

TINY = "../report/tiny.S"


@pytest.fixture(scope="module")
def run(stages):
    return stages.data["runs"][0]


def test_every_section_accounts_for_every_instruction(stages, run):
    total = stages.info["instructions"]
    assert run["summary"]["totals"][INSTRUCTIONS] == total
    assert run["intervals"]["edges"][0] == 0 and run["intervals"]["edges"][-1] == total
    for event in CHOICES:
        assert run["flame"]["inclusive"][event][0] == run["summary"]["totals"][event]
    threads = [thread for process in stages.info["processes"] for thread in process["threads"]]
    lanes = [{key: lane[key] for key in ("tid", "instructions")} for lane in run["threads"]]
    assert lanes == threads


def test_the_summary_says_what_kind_each_figure_is(stages, run):
    summary = run["summary"]
    figures = {each["label"]: (each["value"], each["kind"]) for each in summary["figures"]}
    assert figures["Floating-point operations"] == (170_000, "exact")
    assert figures["Bytes written"] == (5, "exact")
    ipc = summary["totals"][INSTRUCTIONS] / summary["totals"]["PAPI_TOT_CYC"]
    assert figures["Instructions per cycle"] == (pytest.approx(ipc, rel=1e-3), "modelled")
    assert (summary["exit_status"], summary["processes"], summary["threads"]) == (0, 2, 4)
    assert stages.data["model"]["l1d"] == [32768, 8]


def test_the_hottest_function_line_and_object(run):
    (multiply,) = [row for row in run["functions"]["PAPI_FP_OPS"] if row["exclusive"]]
    assert (multiply["name"], multiply["calls"], multiply["exclusive"]) == ("multiply", 4, 170_000)
    (line,) = run["lines"]["PAPI_FP_OPS"]
    assert (line["text"], line["count"]) == ("product = product * 1.000001;", 170_000)
    assert run["lines"]["PAPI_TLB_DM"][0]["text"].startswith("big_table[")
    assert max(run["data"]["objects"], key=lambda row: row["latency"])["name"] == "big_table"


def test_counters_and_threads_share_their_axis(run):
    intervals, child = run["intervals"], run["threads"][-1]
    start, end, _ = max(child["spans"], key=lambda span: span[2])
    floats = next(each for each in intervals["mix"] if each["label"] == "Floating point")
    middle = np.searchsorted(intervals["edges"], (start + end) // 2) - 1
    assert intervals["functions"][intervals["hottest"][middle][0][0]] == "multiply"
    assert floats["values"][middle] > 10 and floats["values"][-5] == 0
    assert intervals["functions"][intervals["hottest"][-5][0][0]] == "scatter"
    marks = [(mark["kind"], mark["at"]) for mark in child["marks"]]
    assert marks == [("start", child["start"]), ("end", child["spans"][-1][1])]
    assert child["marks"][1]["text"].endswith("exits with 3")
    assert any(mark["text"].endswith("SIGUSR1") for mark in run["threads"][0]["marks"])


def test_recorded_sensors_span_the_run(stages, run):
    sensors = run["sensors"]
    assert sensors["edges"][0] == 0 and sensors["edges"][-1] == stages.info["instructions"]
    names = [each["label"] for each in sensors["series"][1:]]
    names += sensors["zero"] + sensors["unread"] + sensors["left_out"]
    assert sorted(names) == sorted(stages.info["sensors"])


def test_a_window_of_one_process(stages):
    pid = stages.info["processes"][1]["pid"]
    options = "--process", pid, "--start", "50k", "--length", "1000", "--model", "l1d=4K:1"
    data = data_of(stages.path, *options)
    (run,) = data["runs"]
    assert run["intervals"]["edges"][0] == 50_000 and run["intervals"]["edges"][-1] == 51_000
    assert [(lane["spans"], lane["marks"]) for lane in run["threads"]] == [
        ([[50_000, 51_000, 1000]], [])
    ]
    assert run["sensors"]["edges"] == [50_000, 51_000]
    assert (run["summary"]["exit_status"], data["model"]["l1d"]) == (3, [4096, 1])


def test_three_instructions_without_lines_twice_over(studio, tmp_path):
    path, copy = studio.record(TINY).path, tmp_path / "copy.pinball"
    copy.write_bytes(path.read_bytes())
    data = data_of(path, copy)
    run = data["runs"][1]
    assert [row["text"] for row in run["lines"][INSTRUCTIONS]] == [
        *("mov eax, 0x3c", "xor edi, edi", "syscall")
    ]
    figures = {each["label"]: each["value"] for each in run["summary"]["figures"]}
    assert figures["L1 data miss rate"] is None and run["sensors"] is None
    assert data["merged"]["flame"]["inclusive"][INSTRUCTIONS] == [6, 6]
    assert data["merged"]["pinballs"]["imbalance"][INSTRUCTIONS] == 1
    assert data_of(path, "--length", 0)["runs"][0]["summary"]["totals"][INSTRUCTIONS] == 0


def test_a_cut_off_pinball_gives_the_part_before_and_an_error(studio, tmp_path, capsys):
    cut, output = tmp_path / "cut.pinball", tmp_path / "out.json"
    whole = studio.record(TINY).path
    cut.write_bytes(whole.read_bytes()[:-200])
    assert main(["report", str(cut), str(whole), "--json", "-o", str(output)]) == 125
    assert "only what could be replayed" in capsys.readouterr().err
    first, second = (run["summary"] for run in json.loads(output.read_text())["runs"])
    assert "only the part" in first["warnings"][0] and second["totals"][INSTRUCTIONS] == 3


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["-o", "{}"], 2, "would overwrite"),
        (["-o", "{}.folder/page.html"], 125, "cannot write"),
        (["--process", "1"], 2, "has no process 1"),
        (["--start", "3"], 2, "past the end"),
        (["{}.absent"], 125, "No such file"),
    ],
)
def test_mistakes_are_explained(studio, capsys, words, status, message):
    path = str(studio.record(TINY).path)
    assert main(["report", path, *(word.format(path) for word in words)]) == status
    printed = capsys.readouterr()
    assert message in printed.err and printed.out == ""


def test_a_huge_tree_is_pruned_to_its_widest_frames():
    rows, chain = 50_000, 1000
    generator = np.random.default_rng(0)
    parent = (generator.random(rows) * np.arange(rows)).astype(np.int64)
    parent[:chain] = np.arange(chain) - 1
    costs = generator.integers(0, 100, (rows, len(CHOICES)))
    costs[:, -1] = np.arange(rows) == np.flatnonzero(parent == 3)[-1]
    paths = Paths(parent, np.zeros(rows, np.int64), np.ones(rows, np.int64), costs)
    calls = _calls.Calls(Functions())
    calls._profiles = lambda: {"program": SimpleNamespace(paths=paths)}
    flame = calls.flame(2000)
    depths = [0]
    for row, above in enumerate(flame["parent"][1:], 1):
        assert above < row
        depths.append(depths[above] + 1)
    assert len(depths) == 2000 and max(depths) == _calls.DEEPEST - 1
    assert flame["inclusive"][INSTRUCTIONS][0] == costs[:, 0].sum()
    assert sum(flame["exclusive"][list(CHOICES)[-1]]) == 1, "cheap, but all there is of one event"


def test_the_timeline_of_thousands_of_threads_is_bounded():
    generator = random.Random(0)
    turns = [(generator.randint(1, 3000), generator.randint(1, 999)) for _ in range(60_000)]
    turns = [(tid % 20 + 1 if n % 2 else tid, length) for n, (tid, length) in enumerate(turns)]
    counts = dict.fromkeys(range(1, 3001), 0)
    for tid, length in turns:
        counts[tid] += length
    threads = [{"tid": tid, "instructions": count} for tid, count in counts.items()]
    process = {"pid": 1, "program": "/bin/many", "argv": [], "threads": threads}
    timeline = _threads.Timeline([process], Scope(), range(sum(counts.values())), 5000)
    for tid, length in turns:
        event = SimpleNamespace(pid=1, tid=tid, position=0, instructions=length, name="SIGALRM")
        timeline.on_slice(event)
        timeline.on_signal(event)
    lanes = timeline.data()
    assert len(lanes) == 17 and "2,984 threads of many" in [lane["label"] for lane in lanes]
    assert sum(len(lane["spans"]) for lane in lanes) <= 5000
    assert sum(lane["instructions"] for lane in lanes) == sum(counts.values())
    assert all(a[1] <= b[0] for lane in lanes for a, b in pairwise(lane["spans"]))
    assert max(len(lane["marks"]) for lane in lanes) <= 101
    assert sum(mark["count"] for lane in lanes for mark in lane["marks"]) == len(turns)


def test_many_processes_share_lanes_by_program():
    processes = [
        {
            "pid": pid,
            "program": "/bin/cc" if pid > 100 else f"/bin/tool{pid}",
            "argv": [],
            "threads": [{"tid": pid, "instructions": 10}],
        }
        for pid in range(1, 1001)
    ]
    timeline = _threads.Timeline(processes, Scope(), range(10_000), 5000)
    for pid in range(1, 1001):
        timeline.on_slice(SimpleNamespace(pid=pid, tid=pid, instructions=10))
    labels = [lane["label"] for lane in timeline.data()]
    assert len(labels) == _threads.MOST_LANES
    assert labels[-3:] == ["30 tool30", "900 processes of cc", "70 other processes"]


def test_counts_become_rates_and_a_failed_reading_a_gap():
    nan, times = np.nan, np.array([0, 100, 100, 100, 300])
    series = [
        Series("energy", "nJ", False, np.array([0, 40e9, 45e9, 50e9, 80e9])),
        Series("heat", "m°C", True, np.array([40e3, 50e3, 44e3, 42e3, nan])),
        Series("steal", "us", False, np.array([0, 0, 0, 0, 250e3])),
        Series("quiet", "bytes", False, np.zeros(5)),
        Series("broken", "RPM", True, np.full(5, nan)),
    ]
    log = SensorLog(series, np.arange(5.0), times, {})
    found = _sensors.lined_up(log, times, range(300), 10)
    assert found["edges"] == [0, 100, 100, 300]
    assert [(each["unit"], each["values"]) for each in found["series"]] == [
        ("instructions/s", [100, 0, 200]),
        ("W", [40, 5, 30]),
        ("°C", [50, 43, None]),
        ("%", [0, 0, 25]),
    ]
    assert (found["zero"], found["unread"]) == (["quiet"], ["broken"])
