"""Files of samples, as people and tools save them."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from wcet.bounding import answer, command, refusal

from replay import PinballError
from replay.wcet import read

VALUES = np.random.RandomState(1).gumbel(1000, 20, 700).round(2).tolist()


def rows(form, marks=",.", values=VALUES):
    """`marks` are those for thousands and decimals."""
    swap = str.maketrans(",.", marks)
    cells = ((f"{value:,.2f}".translate(swap), str(value).translate(swap)) for value in values)
    return "".join(form.format(n=n, grouped=g, x=x) for n, (g, x) in enumerate(cells, 1))


@pytest.fixture
def save(tmp_path):
    def save(content, name="samples.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


ALIKE = {
    "bare": (rows("{x}\n"), None),
    "one row": (rows("{x}, ").rstrip(", "), None),
    "old mac": ("time\r" + rows("{x}\r"), None),
    "counter and no headings": (rows("{n},{x}\n"), None),
    "decimal commas alone": ("Zeit\n" + rows("{x}\n", ".,"), None),
    "decimal commas and no heading": (rows("{x}\n", ".,"), None),
    "quoted commas": ("run,time\n" + rows('{n},"{x}"\n', ".,"), None),
    "thousands alone": ("time\n" + rows("{grouped}\n"), None),
    "thousands in points": ("Lauf;Dauer [ms]\n" + rows("{n};{grouped}\n", ".,"), "ms"),
    "thousands in spaces": ("TIME_US\n" + rows("{grouped}\n", "\u202f,"), "µs"),
    "swiss": ("time\n" + rows("{grouped}\n", "'."), None),
    "titles": ("\ufeffBench 2\r\nRuns;700\r\n;\r\nName;Time\r\n" + rows("a;{x}\r\n;\r\n"), None),
    "declared": ("sep=|\nrun|time\n" + rows("{n}|{x}\n"), None),
    "utf-16": (("Run\tTime (ns)\n" + rows("{n}\t{x}\n")).encode("utf-16"), "ns"),
    "windows": (("Run;Time\n" + rows("{n};{grouped} µs\n", "\xa0,")).encode("cp1252"), "µs"),
    "units in cells": (rows("{x} ms\n"), "ms"),
    "mixed units": (
        f"time (ms)\n{VALUES[0] / 1000:.5f} s\n" + rows("{x}ms\n", values=VALUES[1:]),
        "ms",
    ),
    "row of units": ("run,load,time\n-,%,us\n" + rows("{n},7,{x}\n"), "µs"),
    "blanks": ("# run  time (ms)\n" + rows("  {n}   {x}\n"), "ms"),
    "time stamps": ("timestamp,latency\n" + rows("17000{n:05}0,{x}\n"), None),
    "footer": ("run,time\n" + rows("{n},{x}\n") + "Total,701234.5\nMax,2000\n", None),
    "repeated headings": (
        "time\n" + rows("{x}\n", values=VALUES[:9]) + "time\n" + rows("{x}\n", values=VALUES[9:]),
        None,
    ),
    "line break in a cell": (
        f'name,time\n"a\nb",{VALUES[0]}\n' + rows("c,{x}\n", values=VALUES[1:]),
        None,
    ),
    "a total without a label": ("run,time\n" + rows("{n},{x}\n") + f",{sum(VALUES):.1f}\n", None),
    "a deadline beside": ("deadline_us,timeout,response\n" + rows("5000,0,{x}\n"), None),
    "remarks": ("time\n#cold\n" + rows("{x}\n") + "#end\n\x1a", None),
    "joined files": (
        "".join("\ufefftime\n" + rows("{x}\n", values=part) for part in (VALUES[:9], VALUES[9:])),
        None,
    ),
    "ruled": ("Run  Wall time (ms)\n---  --------------\n" + rows("{n:>3}  {grouped:>14}\n"), "ms"),
    "json": (json.dumps(VALUES), None),
}


@pytest.mark.parametrize("form", ALIKE)
def test_all_forms_read_alike(save, form):
    content, unit = ALIKE[form]
    [found] = read(save(content))
    assert (found.values.tolist(), found.unit) == (VALUES, unit)


@pytest.mark.parametrize(
    "content, message",
    [
        ("time\n1.5\nn/a\n2.5\n3.5\n4.5\n", "row 3: 'n/a' is not a number"),
        ("time\nabout 12\n2.5\n3.5\n", "row 2: 'about 12' is not a number"),
        ("timeout\n2.5\n3.5\n", "row 1: 'timeout' is not a number"),
        ("time\n" + rows("{x}\n") + "inf\n", "row 702: 'inf' is not"),
        ("time\n1\n1e999\n", "row 3: '1e999' is too large"),
        ("time\n1.5\n2.25\n3,5\n", "row 4: '3,5'"),
        ("time\n1,234\n2,345\n7,001\n", "row 2: '1,234': the comma in 1,234 can mark"),
        ("time\n998\n1.012\n997\n", "row 3: '1.012': the point in 1.012 can mark"),
        ("12,5\n17,25\n11,75\n", "row 1: 12,5 can be one number or two"),
        ("run,time\n" + rows("{n},{x}\n") + "701,3,5\n", "row 702 has 3 cells"),
        ("a;b\n1.5;2.5\n0.5;1.5\n", "several columns of numbers: a, b"),
        ("time\n5 ms\n7 cycles\n6 ms\n", "row 3: '7 cycles' cannot be turned into ms"),
        ("time\nDNF\n2.5\n3.5\n", "row 2: 'DNF' is not a number"),
        ("time\n>5000\n2.5\n3.5\n", "row 2: '>5000' is not a number"),
        ("time\n2.5\n3.5\n\ntimed out\n", "row 5: 'timed out' is not a number"),
        ("run,time\n" + rows("{n},{x}\n", ".,"), "row 2 has 3 cells"),
        ("size time\n23 512\n7 495\n16 681\n", "row 2: 23 512 can be one number or two"),
        ('name,time\n"a",1.5\n"a,9.5\n"a",2.5\n"a",3.5\n', "row 3 opens a quote"),
        ("start,end,core\n10,14,3\n20,27,1\n30,32,2\n", "no column of durations"),
        ("run\n1\n2\n3\n", "no column of durations"),
        ("elapsed,rss\n0:10.12,269\n0:09.95,116\n", "several columns of numbers: elapsed, rss"),
        ("time_us,count\n1,90\n2,30\n3,7\n4,9\n", "seems to be a histogram"),
        ("time\n0x3f4\n", "row 2 is '0x3f4'"),
        ("time\n", "holds no numbers"),
        (b"PK\3\4....", "save the sheet as CSV"),
        ('{"results": [{"times": [1, null]}]}', "item 2: null"),
        ("Total Time (ns),Instances,Avg (ns),Max (ns),Name\n9,3,3.0,4,k\n", "is a summary"),
        (b"SQLite format 3\0" + bytes(200), "cannot read the database"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(save, content, message):
    with pytest.raises(PinballError) as error:
        read(save(content))
    assert message in str(error.value)


@pytest.mark.parametrize(
    "content, note",
    [
        ("cycles\n20.240\n19.900\n", "The point in 20.240 is read as decimal"),
        ("run;time\n1;20,240\n2;19,900\n3;19,100\n", "The comma in 20,240 is read as decimal"),
        (rows("real {x}\nuser 0.01\n"), "tells of real, user"),
    ],
    ids=["point", "comma", "tasks"],
)
def test_a_doubtful_reading_has_a_note(save, content, note):
    assert note in read(save(content))[0].notes[0]


def test_options_settle_what_is_ambiguous(save):
    path = save("1,234\n7,345\n3,101\n")
    assert read(path, decimal="comma")[0].values[0] == 1.234
    assert read(path, decimal="point")[0].values[0] == 1234
    assert read(path, 2)[0].values[0] == 234
    path = save("Wall (ms);CPU (ms)\n1;5\n2;\n9;6\n")
    [found] = read(path, "cpu")
    assert found.values.tolist() == [5, 6] and "first row 3" in found.notes[0]
    assert "no column gpu" in refusal(path, "--column", "gpu")


def test_hyperfine_gives_a_series_for_each_command(save):
    results = [{"command": name, "times": times} for name, times in (("a", VALUES), ("b", [1, 2]))]
    path = save(json.dumps({"results": results}))
    both = answer(path, status=1)
    assert [(s["name"], s["trustworthy"]) for s in both["series"]] == [("a", True), ("b", False)]
    assert answer(path, "--column", "a", status=0)["bounds"] == both["bounds"]


GEMM = "void gemm<float, 4>(float *, int)"
LAUNCHES = [(30, 7, 8, GEMM), (10, 5, 8, GEMM), (20, 3, 8, "relu(float *)"), (40, 9, 16, GEMM)]


def gpu_trace(save):
    lines = [
        f'{at},{took},{grid},1,1,64,1,1,A100 (0),"{name}"' for at, took, grid, name in LAUNCHES
    ]
    head = "Processing...\nStart (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Device,Name"
    return save("\n".join([head, "5,900,,,,,,,A100 (0),[CUDA memcpy Host-to-Device]", *lines]))


def execution_trace(save):
    head = (
        "API Start (ns),API Dur (ns),Kernel Start (ns),Kernel Dur (ns),GridXYZ,BlockXYZ,Kernel Name"
    )
    lines = [
        f'1,99,{at},{took}, {grid}  1  1, 64  1  1,"{name}"' for at, took, grid, name in LAUNCHES
    ]
    return save("\n".join([head, *lines]))


def printed_reports(save):
    head = "Start (ns)  Duration (ns)  GrdX  GrdY  GrdZ  BlkX  BlkY  BlkZ   Device   Name"
    rule = "----------  -------------  ----  ----  ----  ----  ----  ----  --------  ----"
    lines = [
        f"{1000 * at:10,}  {took:13}  {grid:4}     1     1    64     1     1  A100 (0)  {name}"
        for at, took, grid, name in LAUNCHES
    ]
    copy = f"{5:10}  {900:13}{'':38}A100 (0)  [CUDA memset]"
    summary = "Processing [r.sqlite] with [sum.py]...\nTime (%)  Total Time (ns)\n100.0  24"
    return save("\n".join([" ** CUDA GPU Trace:\n", head, rule, copy, *lines, "", summary]))


def database(save):
    path = save(b"", "what?.sqlite")
    with contextlib.closing(sqlite3.connect(path)) as base, base:
        base.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        base.execute(
            "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, demangledName,"
            " gridX, gridY, gridZ, blockX, blockY, blockZ)"
        )
        base.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(["relu(float *)", GEMM]))
        base.executemany(
            "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, 0, ?, ?, 1, 1, 64, 1, 1)",
            [(at, at + took, name == GEMM, grid) for at, took, grid, name in LAUNCHES],
        )
    return path


@pytest.mark.parametrize("export", [gpu_trace, execution_trace, printed_reports, database])
def test_nsight_gives_a_series_for_each_kernel_in_the_order_of_starts(save, export):
    path = export(save)
    expected = [(GEMM, [5, 7, 9], "ns"), ("relu(float *)", [3], "ns")]
    assert [(s.name, s.values.tolist(), s.unit) for s in read(path)] == expected
    found = answer(path, "--kernel", "gemm", "--by-launch")["series"]
    assert [(each["name"], each["samples"]) for each in found] == [
        (f"{GEMM} <<<(8,1,1),(64,1,1)>>>", 2),
        (f"{GEMM} <<<(16,1,1),(64,1,1)>>>", 1),
    ]
    assert "did you mean relu?" in refusal(path, "--kernel", "rellu")
    command("wcet", path, "--save", copy := path.with_name("copy.csv"), status=1)
    assert [(s.name, s.values.tolist(), s.unit) for s in read(copy)] == expected


def test_files_are_joined_and_each_loses_its_warm_up(save):
    first, second = (save("9999\n" + rows("{x}\n"), name) for name in "ab")
    found = answer(first, "--skip", 1, second, "-p", "1e-4,1/1000")
    assert (found["samples"], found["observed_max"]) == (1400, max(VALUES))
    assert [bound["probability"] for bound in found["bounds"]] == [1e-4, 1e-3]


def test_the_text_and_the_plots(save, tmp_path):
    path = save("<t>$\x1b (ms)\n" + rows("{x}\n"))
    text, _ = command("wcet", path, "--plot", tmp_path / "p.svg")
    assert "\nTrustworthy\n" in text and "95% limit" in text and "\x1b" not in text
    words = set(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    assert {"Exceedance", "QQ plot of the peaks", "Series", "1e-9"} <= words
    heavy = "\n".join(map(str, np.random.RandomState(1).pareto(1, 300) + 1))
    command("wcet", save(heavy), "--plot", tmp_path / "p.svg")
    assert "1e0" in set(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    command("wcet", save("5\n5\n"), "--plot", tmp_path / "p.png", status=1)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_mistakes_come_before_the_work(save):
    path = save("1\n2\n")
    assert "another name with --save" in refusal(path, "--save", path)
    assert ".svg or .png" in refusal(path, "--plot", path.with_suffix(".gif"))
    assert "--event is for" in refusal(path, "--event", "cycles")
    assert "leaves none" in refusal(path, "--skip", 2)
    assert "No such file" in refusal(path.with_name("none"), status=125)


def test_a_pipe_is_read_without_the_engine_or_the_slow_libraries():
    code = "import sys, replay.cli; replay.cli.main(['wcet', '-']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], input=rows("{x}\n"), text=True)
    heavy = {"replay._engine", "scipy.stats", "scipy.optimize", "matplotlib", "pandas"}
    assert "700 samples" in output and not heavy & set(output.split())
