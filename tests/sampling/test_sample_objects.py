"""The data object that each sampled address belongs to."""

import subprocess
from pathlib import Path

import pytest
from plugins.harness import Recording
from support import record, require

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def recording(studio):
    return studio.record(str(HERE / "owners.c"))


@pytest.fixture(scope="module")
def report(recording, sample):
    return sample(recording.path, "--period", 40, "--image", "owners", "--json")


def read_by(report, reader):
    """The one object that the loop of a reader touches: its kind, name, symbol and the offset."""
    found = {
        (each["data_kind"], each["data_object"], each["data_symbol"], each["data_offset"])
        for each in report["samples"]
        if each["function"] == f"in_{reader}" and each["is_load"] and each["size"] == 1
    }
    assert len(found) == 1, found
    return found.pop()


def marked(source, mark):
    lines = (HERE / source).read_text().splitlines()
    return f"{source}:{next(n for n, line in enumerate(lines, 1) if f'/* {mark} */' in line)}"


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        ("global", ("global", "table", "table", 40)),
        ("static", ("global", "counts", "counts", 40)),
        ("tls", ("tls", "own (thread-local)", "own", 40)),
        ("thread_tls", ("tls", "own (thread-local)", "own", 40)),
        ("local", ("stack", "scratch (local of in_local)", "scratch", None)),
        ("freed", ("heap", "heap, outside live blocks", None, None)),
        ("file", ("mapping", "mapping of /bin/sh", None, 4096 + 40)),
    ],
)
def test_objects_with_names(report, reader, expected):
    assert read_by(report, reader) == expected


def test_data_without_a_symbol_has_its_section(report):
    assert read_by(report, "literal")[:3] == ("section", ".rodata of owners", None)


def test_each_thread_has_its_stack(recording, report):
    first, second = (each["tid"] for each in recording.info["processes"][0]["threads"])
    assert read_by(report, "stack")[1] == f"stack of thread {first}"
    assert read_by(report, "thread_stack")[1] == f"stack of thread {second}"


@pytest.mark.parametrize(
    ("reader", "function", "offset"),
    [
        *(
            (reader, "use_heap", 40)
            for reader in ("malloc", "reused", "calloc", "realloc", "aligned", "memalign", "posix")
        ),
        ("wrapped", "use_heap", 40),
        ("large", "use_heap", 8040),
        ("merged", "use_heap", 20040),
        ("thread_heap", "worker", 40),
        ("inherited", "main", 40),
    ],
)
def test_blocks_have_the_site_of_that_moment(report, reader, function, offset):
    name = f"heap from {function} at {marked('owners.c', reader)}"
    assert read_by(report, reader) == ("heap", name, None, offset)


def test_a_mapping_keeps_its_site_when_it_moves(report):
    name = f"mapping from main at {marked('owners.c', 'anonymous')}"
    assert read_by(report, "anonymous") == ("mapping", name, None, 4096 + 40)
    assert read_by(report, "moved") == ("mapping", name, None, 40)


def test_a_scope_does_not_hide_where_a_block_came_from(recording, report, sample):
    child = recording.pids[1]
    scope = "--process", child, "--start", 500, "--image", "owners"
    part = sample(recording.path, *scope, "--period", 40, "--json")
    assert {each["pid"] for each in part["samples"]} == {child}
    assert min(each["position"] for each in part["samples"]) >= 500
    assert read_by(part, "inherited") == read_by(report, "inherited")


def test_the_data_view_adds_up_the_samples(report):
    assert sum(row["samples"] for row in report["data"]) == report["total"]["accesses"]
    row = next(row for row in report["data"] if row["symbol"] == "table")
    assert row["accessor"] == "in_global"
    assert row["loads"] == sum(each["data_symbol"] == "table" for each in report["samples"])


def test_the_forms_of_new_and_the_library_are_looked_through(tmp_path, sample):
    program = tmp_path / "operators"
    subprocess.run(
        [require("g++"), "-O1", "-fno-inline", "-g", "-o", program, HERE / "operators.cc"],
        check=True,
    )
    path = Recording(tmp_path, record(program, cwd=tmp_path).stdout).path
    report = sample(path, "--period", 40, "--image", "operators", "--json")
    for reader in "single", "array", "nothrow", "aligned", "both", "vector":
        name = f"heap from main at {marked('operators.cc', reader)}"
        assert read_by(report, reader) == ("heap", name, None, 40)
