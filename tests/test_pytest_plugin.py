"""pytest --pinball. Each recorded test costs a start of pytest, so the suites here are small."""

import os
import re
import signal
import sys
from importlib.metadata import entry_points
from xml.etree import ElementTree

import pytest
from support import describe, finish, pinball, run, start
from test_hunt import is_alive, pids_in, wait_until

from pytest_pinball._identity import file_name

PYTEST = [sys.executable, "-m", "pytest", "-p", "pytest_pinball"]
ONLY_NAMED_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}

ORDINARY = """
import logging, sys, warnings
import pytest

@pytest.fixture
def leaky(answer):
    yield answer
    raise OSError("in the teardown")

class TestGroup:
    @pytest.mark.parametrize("word", ["a/b::c [\\n] é"])
    def test_fails(self, word, leaky, record_property):
        record_property("answer", range(leaky))
        print("to stdout")
        print("to stderr", file=sys.stderr)
        logging.error("to the log")
        warnings.warn("old", DeprecationWarning)
        assert [word] == [leaky]

def test_passes(answer, request):
    assert (answer, request.config.getini("python_functions")) == (42, ["test_", "check_"])

@pytest.mark.xfail(reason="known")
def check_xfails():
    assert False

def test_skips():
    pytest.skip("not today")

@pytest.mark.skip(reason="never")
def test_is_marked():
    pass

def test_is_deselected():
    assert False
"""


def run_pytest(folder, *words, source=None, status=1):
    if source:
        (folder / "test_it.py").write_text(source)
    result = run(*PYTEST, *words, cwd=folder, env=ONLY_NAMED_PLUGINS)
    assert result.returncode == status, describe(result)
    return (result.stdout + result.stderr).decode()


def kept(folder, name="failed-pinballs"):
    return sorted((folder / name).glob("*"))


def test_the_report_is_that_of_plain_pytest_and_only_failures_are_kept(tmp_path):
    (tmp_path / "own.ini").write_text(
        "[pytest]\npython_functions = test_ check_\njunit_family = legacy\n"
    )
    (tmp_path / "extra.py").write_text("import pytest\n@pytest.fixture\ndef answer(): return 42\n")
    words = ["-c", "own.ini", "-p", "extra", "-k", "not deselected", "-rA", "--junitxml=junit.xml"]
    plain = run_pytest(tmp_path, *words, source=ORDINARY)
    recorded = run_pytest(tmp_path, *words, "--pinball")
    (path,) = kept(tmp_path)
    summary = r"=+ pinballs of the failures =+\n.*test_fails.*\n  pinball debug (.*)\n"
    assert tmp_path / re.search(summary, recorded)[1] == path

    def comparable(text):
        return re.sub(r"0x\w+|=+ | =+| in [\d.]+s.*", "", re.sub(summary, "", text))

    assert comparable(recorded) == comparable(plain)
    properties = {
        (p.get("name"), p.get("value"))
        for p in ElementTree.parse(tmp_path / "junit.xml").iter("property")
    }
    assert properties == {("answer", "range(0, 42)"), ("pinball", str(path))}
    assert b"OSError: in the teardown" in pinball("replay", path, cwd=tmp_path, status=1).stdout


def test_crashes_and_deadlocks_are_failures_even_in_workers(tmp_path):
    source = """
import ctypes, threading
def test_crashes(worker_id):
    assert worker_id.startswith("gw")
    ctypes.string_at(0)
def test_deadlocks():
    threading.Event().wait()
"""
    words = ["-p", "xdist.plugin", "-n", 2, "--pinball", "--pinball-dir", "a/b"]
    output = run_pytest(tmp_path, *words, source=source)
    assert "2 failed" in output and output.count("pinball debug ./a/b/") == 2
    assert "killed by SIGSEGV" in output and "line 5 in test_crashes" in output
    assert "ended in a deadlock" in output
    pinball("replay", kept(tmp_path, "a/b")[0], cwd=tmp_path, status=139)


def test_a_hang_is_a_failure_and_x_stops_there(tmp_path):
    source = "import time\ndef test_hangs(): time.sleep(100)\ndef test_next(): pass\n"
    output = run_pytest(tmp_path, "-x", "--pinball", "--pinball-timeout", 0.5, source=source)
    assert "did not end in time; the limit was 0.5 s" in output
    assert "stopping after 1 failures" in output and len(kept(tmp_path)) == 1


def test_a_hunt_keeps_the_first_failure_and_repeats_no_skip(tmp_path):
    source = """
import os, pytest
@pytest.mark.parametrize("changing", [os.getpid()])
def test_flaky(changing):
    with open("runs", "a") as runs:
        print("number", runs.tell() + runs.write("x"))
    assert os.path.getsize("runs") != 2
def test_skips():
    with open("skips", "a") as skips:
        skips.write("x")
    pytest.skip()
"""
    output = run_pytest(tmp_path, "-s", "--pinball-hunt", 5, source=source)
    assert "1 failed, 1 skipped" in output and "failed in run 2 of 5" in output
    assert re.findall(r"number \d", output) == ["number 2"]
    assert [(tmp_path / name).read_text() for name in ("runs", "skips")] == ["xx", "x"]
    assert len(kept(tmp_path)) == 1


def test_ending_the_process_is_a_failure_but_ending_the_session_is_not(tmp_path):
    source = """
import os, pytest
def test_vanishes(): os._exit(0)
def test_stops(): pytest.exit("enough")
"""
    output = run_pytest(tmp_path, "--pinball", source=source, status=2)
    assert "enough" in output and "1 failed" in output and "exited with status 0" in output
    assert [path.name for path in kept(tmp_path)] == [file_name("test_it.py::test_vanishes")]


def test_an_interrupted_session_leaves_nothing(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os, time\ndef test_waits():\n"
        "    with open('pids', 'w') as file: print(os.getpid(), os.getppid(), file=file)\n"
        "    time.sleep(100)\n"
    )
    env = ONLY_NAMED_PLUGINS | {"TMPDIR": str(tmp_path)}
    with start(*PYTEST, "--pinball", cwd=tmp_path, env=env) as process:
        wait_until(lambda: pids_in(tmp_path))
        os.killpg(process.pid, signal.SIGINT)
        result = finish(process)
    assert (result.returncode, result.stderr) == (2, b""), describe(result)
    assert not any(map(is_alive, pids_in(tmp_path)))
    assert list(tmp_path.glob("*pinball*")) == []


@pytest.mark.parametrize("word", ["--pinball-hunt=0", "--pinball-timeout=-1", "--pdb"])
def test_impossible_options_are_refused(tmp_path, word):
    assert word.partition("=")[0] in run_pytest(tmp_path, "--pinball", word, status=4)


def test_it_is_installed_and_imports_nothing_unless_asked(tmp_path):
    assert "pytest_pinball" in {point.value for point in entry_points(group="pytest11")}
    source = """
import sys
def test_modules():
    assert {"pinballs", "replay", "pytest_pinball._session"}.isdisjoint(sys.modules)
"""
    run_pytest(tmp_path, source=source, status=0)


def test_file_names_are_safe_and_distinct():
    ids = ["t.py::f[a/b]", "t.py::f[a b]", "../../x", "-rf", "[é\udc80\0]", "x" * 999, "x" * 998]
    names = [file_name(nodeid) for nodeid in ids]
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"\w[\w.-]{0,140}\.pinball", name, re.ASCII) for name in names)
    assert names[0].startswith("t.py-f-a-b-")
