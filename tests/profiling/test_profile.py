"""Calls and costs under every kind of control flow, and the formats that hold them."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from plugins.harness import Recording
from profiling.profiles import HERE, ask, by_name, refusal, stacks, write
from support import record, require, require_module, run

AWKWARD = 'a"b;c => d\n<e> & [{f'
OWN = "--include", "image:control", "--include", "image:library"


@pytest.fixture(scope="module")
def control(studio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")
    libraries = [
        studio.program(str(HERE / "library.c"), "-O0", "-shared", "-fPIC", f"-DSTEP={step}")
        for step in (1, 2)
    ]
    program = studio.program(str(HERE / "control.c"), "-O0")
    rename = [require("objcopy"), "--redefine-sym", f"awkward={AWKWARD}", program]
    subprocess.run(rename, check=True)
    return Recording(folder, record(program, *libraries, cwd=folder).stdout)


@pytest.fixture(scope="module")
def whole(control):
    return ask(control, "--view", "tree,groups", "--function", "leaf", "--by", "process")


@pytest.fixture(scope="module")
def own(whole):
    return by_name(row for row in whole["functions"] if row["image"].endswith("/control"))


def below_main(data):
    return {p[p.index("main") + 1 :]: row for p, row in stacks(data).items() if "main" in p}


def test_costs_sum_to_the_instruction_count(control, whole):
    counts = [process["instructions"] for process in control.info["processes"]]
    assert whole["events"]["PAPI_TOT_INS"]["kind"] == "exact"
    for view, count in zip([whole, *whole["parts"]], [sum(counts), *counts], strict=True):
        for table in "functions", "paths", "groups":
            assert sum(row["exclusive"] for row in view[table]) == count


def test_recursion_counts_once_in_inclusive_costs(own):
    assert own["fibonacci"]["calls"] == 177 + 1
    assert own["fibonacci"]["inclusive"] == own["fibonacci"]["exclusive"]
    ping, pong = own["ping"], own["pong"]
    assert (ping["calls"], pong["calls"]) == (21, 20)
    assert ping["inclusive"] == ping["exclusive"] + pong["exclusive"] + 20


def test_a_tail_call_is_a_call(whole, own):
    assert [own["jumper"][key] for key in ("calls", "exclusive", "inclusive")] == [7, 14, 21]
    (leaf,) = whole["focus"]
    callers = {row["name"]: (row["calls"], row["inclusive"]) for row in leaf["callers"]}
    assert callers == {"pong": (20, 20), "jumper": (7, 7), AWKWARD: (1, 1)}


def test_longjmp_signals_fork_and_exec(whole, own):
    paths = below_main(whole)
    assert paths["dive",]["calls"] == 5
    for name in "after_longjmp", "in_child", "after_exec":
        assert paths[name,]["calls"] == own[name]["calls"] == 1
    (handled,) = (path for path in paths if path[-1:] == ("handler",) and "exported" not in path)
    assert handled[0] in ("raise", "gsignal") and own["handler"]["calls"] == 3
    assert "in_child" not in by_name(whole["parts"][0]["functions"])


def test_functions_are_known_by_file_and_offset(whole):
    handlers = [row for row in whole["functions"] if row["name"] == "handler"]
    assert sorted(row["calls"] for row in handlers) == [1, 2, 3]
    assert len({row["image"] for row in handlers}) == 3


def test_exceptions(studio):
    data = ask(studio.record(str(HERE / "throwing.cc")), "--view", "tree")
    paths, functions = below_main(data), by_name(data["functions"])
    assert paths["caught()",]["calls"] == 3
    assert paths["middle(int)", "thrower(int)"]["calls"] == 4
    assert paths["middle(int)", "Guard::~Guard()"]["calls"] == 4
    assert functions["middle(int)"]["inclusive"] == paths["middle(int)",]["inclusive"]


def test_sizes_of_writes(whole):
    row = by_name(whole["transfers"])["write"]
    assert [row[key] for key in ("count", "bytes", "min", "max", "mean")] == [2, 9, 3, 6, 4.5]


def test_hidden_cost_goes_to_the_nearest_shown_caller(control, own):
    data = ask(control, *OWN, "--exclude", "po?g", "--view", "tree", "--function", "leaf")
    shown = by_name(data["functions"])
    assert "pong" not in shown and "dlopen" not in shown
    assert shown["ping"]["exclusive"] == own["ping"]["exclusive"] + own["pong"]["exclusive"]
    assert shown["dive"]["exclusive"] == own["dive"]["inclusive"]
    assert by_name(data["focus"][0]["callers"])["ping"]["calls"] == 20
    for table in "functions", "paths":
        assert sum(row["exclusive"] for row in data[table]) == control.info["instructions"]


def test_windows_of_two_pinballs(control):
    window = "--process", control.pids[0], "--start", 1000, "--length", "5k"
    data = ask(control, *window, "--view", "tree", "--max-depth", 1)
    assert sum(row["exclusive"] for row in data["paths"]) == 5000
    assert max(row["depth"] for row in data["paths"]) == 1
    twice = write(control, "twice.txt", control.path, *window).read_text()
    assert "PAPI_TOT_INS: 10,000 instructions (exact)" in twice


def test_folded(control):
    lines = write(control, "folded", "--format", "folded", *OWN).read_text().splitlines()
    costs = dict(line.rsplit(" ", 1) for line in lines)
    assert sum(map(int, costs.values())) == control.info["instructions"]
    assert costs["_start (control);main;jumper;leaf"] == "7"
    assert costs['_start (control);main;a"b:c => d\\n<e> & [{f;leaf'] == "1"


@pytest.mark.filterwarnings("ignore:::hatchet")
def test_hatchet_reads_tau(control):
    hatchet = require_module("hatchet", last_python=(3, 12))
    import pandas  # which comes with it

    events = "-e", "PAPI_TOT_INS,PAPI_L1_DCM,appio:::WRITE_BYTES"
    folder = write(control, "tau", "--format", "tau", "--io", *events, *OWN)
    # hatchet fills the names that a thread lacks with 0, which the strings of pandas 3 refuse.
    with pandas.option_context("future.infer_string", False):
        table = hatchet.GraphFrame.from_tau(str(folder)).dataframe
    assert table["PAPI_TOT_INS"].sum() == control.info["instructions"]
    assert table["appio:::WRITE_BYTES"].sum() == 9
    assert table[table["name"] == "jumper"]["PAPI_TOT_INS (inc)"].sum() == 21
    text = (folder / "MULTI__PAPI_L1_DCM" / "profile.0.0.0").read_text()
    assert "<value>modelled</value>" in text and '"Bytes for write (write)" 2 6 3 4.5 45\n' in text


def test_callgrind_annotate_reads_callgrind(control, own):
    path = write(control, "callgrind.out", "--format", "callgrind", *OWN)
    annotate = [require("callgrind_annotate"), "--threshold=100", "--show-percs=no", path]
    result = subprocess.run(annotate, capture_output=True, text=True, check=True)
    assert not result.stderr
    table = result.stdout.split("file:function")[1].split("-- Auto-annotated")[0]
    costs = Counter()
    for cost, name in re.findall(r"(?m)^ *([\d,]+) +[^:\n]*:(\S+)", table):
        costs[name] += int(cost.replace(",", ""))
    assert costs.total() == control.info["instructions"]
    assert costs["fibonacci"] == own["fibonacci"]["exclusive"]
    assert re.search(r"\d +return n < 2 \? n", result.stdout)
    assert re.search(r"jumper\(\);\n +21 +=> \S*:jumper \(7x\)", result.stdout)


def test_go_reads_pprof(control):
    path = write(control, "profile.pb.gz", "--format", "pprof", *OWN)
    top = require("go"), "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none", path
    text = run(*top, cwd=control.folder).stdout.decode()
    assert f"of {control.info['instructions']} total" in text
    assert not text.startswith("File: ld-linux") and text.startswith("File: ")
    assert re.search(r" 14 .* 21 .* jumper\n", text)


def test_otf2_has_nested_calls(control, own):
    otf2 = require_module("otf2", last_python=(3, 11))
    folder = write(control, "otf2", "--format", "otf2", *OWN)
    open_calls, calls, durations = {}, Counter(), Counter()
    with otf2.reader.open(str(folder / "traces.otf2")) as trace:
        for location, event in trace.events:
            stack = open_calls.setdefault(location, [])
            if isinstance(event, otf2.events.Enter):
                stack.append(event)
            else:
                assert stack[-1].region is event.region
                calls[event.region.name] += 1
                durations[event.region.name] += event.time - stack.pop().time
    assert list(open_calls.values()) == [[], []]
    assert (calls["fibonacci"], calls["leaf"]) == (178, 28)
    assert durations["dive"] > own["dive"]["inclusive"] and durations["leaf"] == 28


def test_otf2_names_its_extra(control, monkeypatch):
    monkeypatch.setitem(sys.modules, "otf2", None)
    monkeypatch.delitem(sys.modules, "replay._profiling._otf2", raising=False)
    status, message = refusal(control.path, "--format", "otf2", "-o", control.folder / "none")
    assert status == 125 and "pinball-replay[otf2]" in message


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("-e PAPI_TOT_INZ", "PAPI_TOT_INS"),
        ("--exclude group:opnmp", "openmp"),
        ("--format tau", "-o"),
        ("--format folded --json", "--json"),
        ("--process 1", "no process 1"),
        ("--start 1T", "past the end"),
    ],
)
def test_usage_errors(control, words, advice):
    status, message = refusal(control.path, *words.split())
    assert status == 2 and advice in message


def test_the_pinball_is_not_overwritten(control):
    assert refusal(control.path, "-o", control.path)[0] == 2
