"""Commands and the calling process, measured by the real kernel."""

import json
import mmap
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from live.machines import WORKERS, require_event, write_tree
from support import build, finish, start

from replay import RecordingError, UsageError
from replay.counters._live import Measurement, Sensors, _registry, live_events, run_command

INTERRUPTED = """
import json, sys
from replay.counters._live import Sensors, run_command
Sensors(None, 1).close()
run = run_command(["sh", "-c", "echo ready; exec sleep 30"], ["io:::wchar"])
print(json.dumps([run.exit_status, run.events["io:::wchar"].value, "numpy" in sys.modules]))
"""
OUTSIDE_COMPONENTS = """
from replay.counters import Component, EventInfo, Meter

class Ticks(Meter):
    count = 10
    def read(self):
        self.count += 7
        return [self.count]

class Good(Component):
    name = "good"
    def events(self):
        return [EventInfo(f"{self.name}:::TICKS", "ticks", "Ticks")]
    def open(self, names, target):
        return Ticks()

class Moody(Good):
    name = "moody"
    def open(self, names, target):
        raise RuntimeError("not today")
"""


def test_threads_and_children_are_counted(tmp_path):
    names = ["perf::task-clock", "perf::page-faults", "io:::wchar", "io:::syscw"]
    for name in names:
        require_event(name)
    run = run_command([str(build(WORKERS, tmp_path))], names)
    clock, faults, written, writes = (figure.value for figure in run.events.values())
    assert (run.exit_status, written, writes) == (3, 2 * 12345, 2)
    assert clock > 70e6 and 2000 <= faults < 2300


def test_counting_starts_at_the_exec(tmp_path):
    require_event("perf::page-faults:u")
    (tmp_path / "exit.S").write_text(".globl _start\n_start: mov $60, %eax\nsyscall\n")
    run = run_command([str(build(tmp_path / "exit.S", tmp_path))], ["perf::page-faults:u"])
    assert run.events["perf::page-faults:u"].value <= 1


def test_the_calling_process_includes_its_earlier_threads():
    def touch():
        with mmap.mmap(-1, 500 * mmap.PAGESIZE) as memory:
            memory[:: mmap.PAGESIZE] = bytes(500)

    require_event("perf::page-faults")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(threading.get_ident).result() != threading.get_ident()
        before = os.listdir("/proc/self/fd")
        with Measurement(["perf::page-faults"]) as measurement:
            pool.submit(touch).result()
            assert measurement.read()["perf::page-faults"].value >= 500
        assert len(os.listdir("/proc/self/fd")) <= len(before)


def test_sensors_see_the_output_of_a_running_grandchild():
    require_event("io:::wchar")
    script = "read x; (echo 12345; read x); true"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["sh", "-c", script], **pipes) as shell:
        sensors = Sensors(["io:::wchar"], shell.pid)
        shell.stdin.write(b"\n")
        shell.stdout.readline()
        while sensors.read() == [0]:  # the kernel counts a write after it has woken the reader
            pass
        assert sensors.read() == [6]
        shell.stdin.close()
        os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
        assert sensors.read() == [6]
        sensors.close()


@pytest.mark.parametrize(("name", "status"), [("missing", 127), (".", 126)])
def test_a_program_that_cannot_run(tmp_path, name, status):
    with pytest.raises(RecordingError, match="cannot run") as caught:
        run_command([f"{tmp_path}/{name}"], ["stealtime:::TOTAL"])
    assert caught.value.exit_status == status


def test_an_unknown_event_runs_nothing(tmp_path):
    with pytest.raises(UsageError, match="did you mean perf::task-clock"):
        run_command(["touch", str(tmp_path / "ran")], ["task-clock"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_run_has_a_result(tmp_path, send, number):
    require_event("io:::wchar")
    with start(sys.executable, "-c", INTERRUPTED, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"ready\n"
        send(process.pid, number)
        assert json.loads(finish(process).stdout) == [128 + number, 6, False]


def test_broken_components_leave_the_others_working(tmp_path, monkeypatch, request):
    entries = "good = outside:Good\nmoody = outside:Moody\nlost = no_such_module:Lost"
    files = {
        "outside.py": OUTSIDE_COMPONENTS,
        "outside-1.dist-info/METADATA": "Name: outside\nVersion: 1",
        "outside-1.dist-info/entry_points.txt": f"[pinball.components]\n{entries}",
    }
    monkeypatch.syspath_prepend(write_tree(tmp_path, files))
    _registry._installed.cache_clear()
    request.addfinalizer(_registry._installed.cache_clear)
    assert {"good:::TICKS", "lost:::*", "io:::rchar"} < {event.name for event in live_events()}
    run = run_command(["true"], ["good:::TICKS", "moody:::TICKS", "lost:::TICKS"])
    good, moody, lost = run.events.values()
    assert (good.value, moody.value, lost.value) == (7, None, None)
    assert "not today" in moody.unavailable and "no_such_module" in lost.unavailable
