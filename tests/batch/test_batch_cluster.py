import contextlib
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from support import PINBALL, describe, finish, start

DASK = Path(sys.executable).with_name("dask")
ONLY_HERE = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
PLUGIN = """
import os, pathlib, time
import replay
import beside

class Held(replay.Plugin):
    def on_finish(self):
        with open("started", "a") as file:
            print(os.getppid(), os.getpid(), file=file)
        while not os.path.exists("go"):
            time.sleep(0.02)

    def report(self):
        return {"length": self.region.length * beside.FACTOR, "pid": os.getppid()}
"""


def wait_for(condition, *processes):
    deadline = time.monotonic() + 90
    while not condition():
        for process in processes:
            assert process.poll() is None, describe(finish(process))
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cluster_finishes_though_a_worker_is_killed(regions, tmp_path):
    if not DASK.exists() and not os.environ.get("CI"):
        pytest.skip("Dask is not installed")
    shutil.copytree(regions[0].parent, tmp_path / "regions")
    (sources := tmp_path / "sources").mkdir()
    (sources / "held.py").write_text(PLUGIN)
    (sources / "beside.py").write_text("FACTOR = 2")
    (started := tmp_path / "started").touch()
    file = tmp_path / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def launch(*words):
            env = {"TMPDIR": str(tmp_path)}
            return stack.enter_context(start(*words, cwd=tmp_path, env=env))

        scheduler = launch(DASK, "scheduler", "--port", 0, "--scheduler-file", file, *ONLY_HERE)
        words = "worker", "--scheduler-file", file, "--nthreads", 1, "--no-nanny", *ONLY_HERE
        workers = [launch(DASK, *words) for _ in range(2)]
        wait_for(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        words = "--scheduler", address, "--cache", "cache", "--json", "regions"
        batch = launch(PINBALL, "batch", "--plugin", "sources/held.py", *words)
        wait_for(lambda: started.read_text().count("\n") == 2, batch, *workers)
        shutil.rmtree(sources)  # from here on, the plugin can only have come with the job
        os.kill(workers[0].pid, signal.SIGKILL)
        workers[0].wait()
        (tmp_path / "go").touch()
        result = finish(batch)
    assert result.returncode == 0, describe(result)
    merged = json.loads(result.stdout)["merged"]["sources/held.py"]
    assert merged == {"length": pytest.approx(36_000), "pid": workers[1].pid}
    assert started.read_text().count("\n") == len(regions) + 1
