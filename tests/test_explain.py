"""`pinball explain`."""

import json
from pathlib import Path

import pytest
from support import RECORDING, SYSTEM_PYTHON, build, pinball, record, require

from pinballs import Reader, Writer, records
from replay.cli import main
from replay.debug._explain._stacks import Place, stack_lines

SOURCES = Path(__file__).parent / "explain"


def line_of(mark, source="crashes.c"):
    lines = (SOURCES / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* line: {mark} */" in line)


@pytest.fixture(scope="module")
def crashes(tmp_path_factory):
    return {
        level: build(SOURCES / "crashes.c", tmp_path_factory.mktemp("crashes"), level)
        for level in ("-O0", "-O2")
    }


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    return build(SOURCES / "hangs.c", tmp_path_factory.mktemp("hangs"))


def facts(*command, cwd, **options):
    record(*command, cwd=cwd, status=None, **options)
    assert main(["explain", str(cwd / RECORDING), "--json", "-o", str(cwd / "facts")]) == 0
    return json.loads((cwd / "facts").read_text())


def words(*command, cwd):
    record(*command, cwd=cwd, status=None)
    return pinball("explain", RECORDING, cwd=cwd).stdout.decode()


def links(found, kind):
    return [link for link in found["history"] if link["kind"] == kind and not link["is_passing"]]


def own_frame(holder):
    place = next(place for place in holder["backtrace"] if place["is_own"])
    return place["function"], place["line"]


@pytest.mark.parametrize(
    ("level", "mode", "cause", "variable", "value"),
    [
        ("-O0", "overwritten", "a null pointer", "table[1].value", 0),
        ("-O2", "held", "a null pointer", "table[1].value", 0),
        ("-O2", "in_libc", "a null pointer", "name", 0),
        ("-O2", "inherited", "a null pointer", "table[1].value", 0),
        ("-O2", "handled", "a null pointer", "table[1].value", 0),
        ("-O0", "bad_index", "a bad address", "table[2].key", 1 << 30),
        ("-O2", "bad_call", "it called 0x1234", "callback", 0x1234),
        (
            "-O0",
            "bad_return",
            "it returned to",
            "the return address of bad_return",
            0x4242424242424242,
        ),
    ],
)
def test_the_last_write_is_found(crashes, tmp_path, level, mode, cause, variable, value):
    found = facts(crashes[level], mode, cwd=tmp_path)
    assert (found["verdict"], found["signal"]) == ("crash", "SIGSEGV")
    assert cause in found["cause"]
    write = links(found, "write")[0]
    assert (write["variable"], write["new"]) == (variable, value)
    assert own_frame(write) == ("scribble", line_of("scribble"))
    assert found["commands"]["the write"].endswith(f"--start {write['position']}")


def test_a_copy_is_followed_to_its_source(crashes, tmp_path):
    copy, original = links(facts(crashes["-O2"], "copied", cwd=tmp_path), "write")
    assert (copy["variable"], original["variable"]) == ("copy.value", "table[1].value")
    assert own_frame(original)[0] == "scribble"
    assert original["position"] < copy["position"]


def test_the_kernel_can_be_the_writer(crashes, tmp_path):
    [write] = links(facts(crashes["-O0"], "by_kernel", cwd=tmp_path, stdin=b"a" * 24), "write")
    assert write["by_kernel"]
    assert write["new"] == 0x6161616161616161 != write["old"]
    assert own_frame(write) == ("by_kernel", line_of("read"))


def test_a_value_that_was_never_in_memory_has_an_origin(crashes, tmp_path):
    [origin] = links(facts(crashes["-O2"], "returned", cwd=tmp_path), "origin")
    assert own_frame(origin)[0] == "lookup"


@pytest.mark.parametrize(
    ("mode", "kind", "cause"),
    [
        ("reused", "freed", "a use after free"),
        ("unmapped", "unmapped", "a dangling pointer"),
        ("twice", "freed", "a double free"),
    ],
)
def test_who_freed_the_block(crashes, tmp_path, mode, kind, cause):
    found = facts(crashes["-O2"], mode, cwd=tmp_path)
    assert found["cause"].startswith(cause)
    assert own_frame(links(found, kind)[0]) == ("release", line_of("release"))


def test_a_block_that_is_rightly_used_again_is_no_use_after_free(crashes, tmp_path):
    found = facts(crashes["-O0"], "recycled", cwd=tmp_path)
    assert found["cause"].startswith("a null pointer")
    assert links(found, "write") and not links(found, "freed")


def test_a_deleted_object(tmp_path):
    require("g++")
    found = facts(build(SOURCES / "shapes.cc", tmp_path, "-lstdc++"), cwd=tmp_path)
    assert found["cause"].startswith("a use after free")
    frames = [(p["function"], p["line"]) for p in links(found, "freed")[0]["backtrace"]]
    assert ("main", line_of("reset", "shapes.cc")) in frames


def test_a_thread_that_was_yet_to_write(crashes, tmp_path):
    text = words(crashes["-O2"], "too_early", cwd=tmp_path)
    assert "loaded from settings" in text and "Nothing ever wrote it" in text
    assert f"was yet to write it, in too_early at crashes.c:{line_of('late')}" in text
    assert "waits to join thread" in text and "The last thread switches:" in text


def test_another_thread_is_named_as_the_writer(crashes, tmp_path):
    found = facts(crashes["-O2"], "other_thread", cwd=tmp_path)
    writer = links(found, "write")[0]["tid"]
    assert writer != found["tid"]
    assert (writer, found["tid"]) in [(s["previous"], s["following"]) for s in found["switches"]]


def test_an_uninitialised_local(crashes, tmp_path):
    [write] = links(facts(crashes["-O0"], "uninitialised", cwd=tmp_path), "write")
    assert write["variable"] == "unset.value (a local of forgets)"
    assert write["text"].startswith("It is uninitialised")


def test_a_divisor(crashes, tmp_path):
    found = facts(crashes["-O2"], "divides", cwd=tmp_path)
    [write] = links(found, "write")
    assert (found["cause"], write["old"], write["new"]) == ("a division by zero", 5, 0)
    assert own_frame(write) == ("divides", line_of("divisor"))


def test_recursion_is_folded(crashes, tmp_path):
    text = words(crashes["-O2"], "recurses", cwd=tmp_path)
    assert "a stack overflow" in text and "more times" in text and " main at " in text
    assert len(text.splitlines()) < 30


def test_mutual_recursion_is_folded():
    stack = [Place(1, name, "a.c", 1, "a", 1, True) for name in ["odd", "even"] * 50 + ["main"]]
    assert [line.strip() for line in stack_lines(stack)] == [
        "#0  odd at a.c:1",
        "#1  even at a.c:1",
        "... those 2 calls 49 more times",
        "#100 main at a.c:1",
    ]


def test_an_assertion_in_a_pipeline_that_succeeds(crashes, tmp_path):
    text = words("sh", "-c", f"{crashes['-O2']} asserts 2>&1 | cat", cwd=tmp_path)
    assert text.startswith("crashes (process") and "SIGABRT: an assertion failed" in text
    assert "Assertion `target == 2' failed" in text and "exited with status 0" in text


def test_an_exit_status_is_traced_to_the_child_that_gave_it(crashes, tmp_path):
    text = words("sh", "-c", f"/bin/false; {crashes['-O2']} exits; exit $?", cwd=tmp_path)
    assert f"status 3, in exit, called from exits at crashes.c:{line_of('exit')}" in text
    assert r"no such \x1b[2Jthing" in text and "\x1b" not in text
    assert 'write(2, "no such' in text
    other = text.partition("Also, false (process ")[2].partition(")")[0]
    chosen = pinball("explain", RECORDING, "--process", other, cwd=tmp_path).stdout
    assert chosen.startswith(f"false (process {other}) exited with status 1".encode())


def test_python_in_ctypes(tmp_path):
    script = "import ctypes; ctypes.string_at(8)"
    found = facts(require(SYSTEM_PYTHON), "-S", "-Xfaulthandler", "-c", script, cwd=tmp_path)
    assert (found["cause"], found["address"]) == ("a null pointer: it read from 0x8", 8)
    assert any("string_at" in line for line in found["output"])


def test_a_run_that_passed_and_wrong_arguments(crashes, tmp_path):
    assert words(crashes["-O2"], cwd=tmp_path).startswith("The run passed")
    wrong = pinball("explain", RECORDING, "--process", 0, cwd=tmp_path, status=2)
    assert b"has no process 0" in wrong.stderr
    (tmp_path / "stub").write_bytes((tmp_path / RECORDING).read_bytes()[:200])
    assert b"Traceback" not in pinball("explain", "stub", cwd=tmp_path, status=125).stderr


def test_a_deadlock_of_two_mutexes(hangs, tmp_path):
    found = facts(hangs, "locks", cwd=tmp_path)
    [cycle] = found["deadlocks"]
    one, other = (thread for thread in found["threads"] if thread["tid"] in cycle)
    assert (one["wait"]["targets"], other["wait"]["targets"]) == ([other["tid"]], [one["tid"]])
    assert {t["wait"]["variable"] for t in (one, other)} == {"accounts[0].lock", "accounts[1].lock"}
    assert own_frame(one) == ("transfer", line_of("second", "hangs.c"))
    assert own_frame(one["wait"]["locked"]) == ("transfer", line_of("first", "hangs.c"))


def test_each_kind_of_wait(hangs, tmp_path):
    text = words(hangs, "objects", cwd=tmp_path)
    assert "none is left to wake another" in text and "Each of 6 threads" in text
    for wait in (
        "the barrier crowd, which 6 of 9 threads have reached",
        "the semaphore tokens",
        "the rwlock shared, held by thread",
        "the condition variable ready",
    ):
        assert f"waits for {wait}" in text


def test_a_deadlock_through_a_pipe(hangs, tmp_path):
    found = facts(hangs, "pipe", cwd=tmp_path)
    assert [len(cycle) for cycle in found["deadlocks"]] == [2]
    assert {thread["wait"]["kind"] for thread in found["threads"]} == {"child", "read"}


def test_a_spin_in_a_pinball_that_is_cut_off(hangs, tmp_path):
    record(hangs, "spin", cwd=tmp_path, status=137)
    with Reader(tmp_path / RECORDING) as reader, open(tmp_path / "cut", "wb") as file:
        writer = Writer(file)
        for each in reader.records():
            if isinstance(each, records.ProcessEnd | records.Signal):
                break
            writer.write(each)
        writer.flush()
    text = pinball("explain", "cut", cwd=tmp_path).stdout.decode()
    assert "was spinning. The pinball ends there." in text and "reading flag" in text


@pytest.mark.parametrize("how", ["shared", "discarded"])
def test_a_write_of_a_good_value_is_not_blamed(tmp_path, how):
    text = words(build(SOURCES / "unseen.c", tmp_path), how, cwd=tmp_path)
    assert "Another process or a change of mapping changed it" in text, text
    assert "Last written" not in text
