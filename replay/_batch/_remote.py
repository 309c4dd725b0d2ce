"""What runs on a Dask worker: a task, and the process that it starts for its job.

A plugin that crashes then takes no worker with it, and a cancelled job can be ended.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pinballs import PinballError
from replay._batch._job import GRACE, Job, outcome_of, serve
from replay._batch._plugins import Recipe, make
from replay._plugin import Plugin
from replay.cli._loader import find_class

_POLL = 0.2
_CHILD = "from replay._batch._remote import main; main()"


class Order(NamedTuple):
    version: str
    folder: str
    job: Job
    plugins: dict[str, Recipe | Plugin]


def own_version() -> str:
    from importlib.metadata import version

    return version("pinball-replay")


def _is_cancelled() -> bool:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled" or worker.status.name.startswith("clos")


def run_order(order: bytes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="pinball-batch-") as scratch:
        Path(scratch, "order").write_bytes(order)
        (answer := Path(scratch, "answer")).touch()
        command = [sys.executable, "-P", "-c", _CHILD, scratch, str(os.getpid())]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as child:
            try:
                while child.poll() is None and not _is_cancelled():
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL)
            finally:
                child.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(GRACE)
                child.kill()
        return outcome_of(answer.read_bytes(), child.returncode).encode()


def _is_here(folder: str, sources: dict[str, bytes]) -> bool:
    try:
        return all(Path(folder, name).read_bytes() == text for name, text in sources.items())
    except OSError:
        return False


def _class_of(recipe: Recipe, scratch: str) -> type[Plugin]:
    if (folder := recipe.folder) is None:
        return find_class(recipe.name)
    if not _is_here(folder, recipe.sources):
        folder = tempfile.mkdtemp(dir=scratch)
        for name, source in recipe.sources.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(source)
    return find_class(os.path.join(folder, os.path.basename(recipe.name)))


def _plugins(order: Order, scratch: str) -> dict[str, Plugin]:
    path, host = order.job.path, os.uname().nodename
    if order.version != own_version():
        raise PinballError(
            f"the worker on {host} has pinball {own_version()}, not {order.version}\n"
            "install the same version everywhere"
        )
    if not os.path.exists(path):
        raise PinballError(
            f"the worker on {host} cannot see {path}\n"
            "put the pinballs on a file system that the workers share, under the same path"
        )
    return {
        label: make(_class_of(each, scratch), each, path) if isinstance(each, Recipe) else each
        for label, each in order.plugins.items()
    }


def main() -> None:
    scratch, parent = sys.argv[1:]
    order: Order = pickle.loads(Path(scratch, "order").read_bytes())
    with contextlib.suppress(OSError):
        os.chdir(order.folder)
    with Path(scratch, "answer").open("wb") as answer:
        serve(order.job, lambda: _plugins(order, scratch), answer, int(parent))
