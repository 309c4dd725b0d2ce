"""The example plugins, on programs whose answers are known."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from plugins.harness import HERE
from support import build, pinball, require, run

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
AS_WRITTEN = ("-O0", "-fno-builtin")
LIBC_BUFFERS = "ignore=_IO_file_doallocate,ignore=pthread_create"


def report(recording, example, options="", *words):
    # The user that runs it may be unable to read the source tree.
    shutil.copy(EXAMPLES / example, recording.folder)
    command = "replay", recording.path, "--plugin", f"{example}:{options}", *words
    pinball(*command, "--json", "-o", "report.json", cwd=recording.folder)
    return json.loads((recording.folder / "report.json").read_text())[example]


def own_frame(leak, program):
    return next(frame for frame in leak["backtrace"] if frame.endswith(f"({program})"))


def test_leaks_of_every_allocator_in_threads_and_children(studio):
    flags = "--slice", "100", "--seed", "1"
    recording = studio.record("leaky.c", "fork", cflags=AS_WRITTEN, flags=flags)
    found = report(recording, "leaks.py", f"top=99,{LIBC_BUFFERS}")
    main, child, other = recording.pids
    leaks = found["leaks"]
    assert [
        (own_frame(x, "leaky").split()[0], x["bytes"], x["blocks"], x["pid"]) for x in leaks
    ] == [
        ("by_malloc", 3000, 3, main),
        ("by_calloc", 700, 1, main),
        ("by_realloc", 600, 1, main),
        *(("by_alignment", size, 1, main) for size in (131, 130, 129, 128)),
        ("in_thread", 120, 3, main),
        ("after_exec", 88, 1, other),
        ("in_child", 77, 1, child),
        ("by_failed_realloc", 50, 1, main),
        ("by_strdup", 5, 1, main),
    ]
    assert found["bytes"] == sum(leak["bytes"] for leak in leaks)
    line = (HERE / "leaky.c").read_text().splitlines().index("        kept = malloc(1000);") + 1
    assert leaks[0]["backtrace"][0] == f"by_malloc at leaky.c:{line} (leaky)"


def test_leaks_of_new(studio):
    found = report(studio.record("shapes.cc"), "leaks.py", "depth=2")
    own = [leak for leak in found["leaks"] if leak["backtrace"][0].startswith("operator new")]
    assert [leak["bytes"] for leak in own] == [100, 64]
    assert all(leak["backtrace"][1].startswith("main at shapes.cc:") for leak in own)


def tracefile(path):
    text = path.read_text()
    lines = {int(line): int(count) for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", text)}
    return lines, {name: int(count) for count, name in re.findall(r"FNDA:(\d+),(.+)", text)}


def test_coverage_agrees_with_gcov_and_lcov_reads_it(studio, tmp_path):
    recording = studio.record("covered.c", cflags=AS_WRITTEN)
    (summary,) = report(recording, "line_coverage.py", "output=run.info")
    lines, functions = tracefile(recording.folder / "run.info")

    source = shutil.copy(HERE / "covered.c", tmp_path)
    run(build(source, tmp_path, *AS_WRITTEN, "--coverage"), cwd=tmp_path)
    gcov = run(require("gcov"), "--json-format", "--stdout", "covered.gcda", cwd=tmp_path)
    (truth,) = json.loads(gcov.stdout)["files"]
    assert functions == {each["name"]: each["execution_count"] for each in truth["functions"]}
    # gcov counts a function's head where the line table has its opening brace, and counts labels.
    text = (HERE / "covered.c").read_text().splitlines()
    statements = [n for n, line in enumerate(text, 1) if re.match(r" .*(;|\)( {)?)$", line)]
    counts = {each["line_number"]: each["count"] for each in truth["lines"]}
    assert {n: lines.get(n) for n in statements} == {n: counts.get(n) for n in statements}
    assert 0 in lines.values() and functions["unused"] == 0

    shutil.copy(recording.folder / "run.info", tmp_path)
    read = run(require("lcov"), "--summary", "run.info", cwd=tmp_path)
    assert f"({summary['executed']} of {summary['lines']} lines)".encode() in read.stdout
    assert b"(3 of 4 functions)" in read.stdout
    info = (tmp_path / "run.info").read_text().replace(summary["file"], str(source))
    (tmp_path / "run.info").write_text(info)
    assert run(require("genhtml"), "-o", "html", "run.info", cwd=tmp_path).returncode == 0
    assert "collatz" in next(tmp_path.glob("html/**/covered.c.gcov.html")).read_text()


def test_coverage_sums_over_processes(studio):
    recording = studio.record("covered.c", "again", cflags=AS_WRITTEN)
    report(recording, "line_coverage.py")
    _, functions = tracefile(recording.folder / "coverage.info")
    assert functions == {"main": 2, "collatz": 60, "classify": 60, "unused": 0}


def test_coverage_of_a_library_that_is_loaded_twice(studio):
    recording = studio.record("tasks.c", "libraries", studio.library())
    report(recording, "line_coverage.py", "library=library")
    _, functions = tracefile(recording.folder / "coverage.info")
    assert (functions["library_add"], functions["libraries"], functions["crash"]) == (4, 1, 0)


def test_an_example_refuses_a_wrong_option(studio):
    recording = studio.record("sweeps.S")
    shutil.copy(EXAMPLES / "working_set.py", recording.folder)
    command = "replay", recording.path, "--plugin", "working_set.py:interval=0"
    shown = pinball(*command, cwd=recording.folder, status=2).stderr
    assert b"must be above 0" in shown and b"Traceback" not in shown


def test_working_set(studio):
    recording = studio.record("sweeps.S")

    def sizes(options):
        rows = report(recording, "working_set.py", f"interval=1k,table,{options}")
        return [(row["position"], row["touched"], row["read"], row["written"]) for row in rows]

    assert sizes("plot=a.svg") == [(0, 100, 100, 0), (1000, 11, 2, 10), (2000, 1, 1, 1)]
    assert ElementTree.parse(recording.folder / "a.svg").getroot().tag.endswith("svg")
    assert sizes("unit=line,plot=a.png") == [(0, 100, 100, 0), (1000, 641, 2, 640), (2000, 1, 1, 1)]
    assert (recording.folder / "a.png").read_bytes().startswith(b"\x89PNG")
