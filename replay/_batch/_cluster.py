"""Runs jobs on a Dask cluster."""

import logging
import os
import queue
from collections.abc import Callable, Generator, Sequence
from typing import Any

from pinballs import PinballError
from replay._batch._job import Job, Outcome
from replay._batch._plugins import Entry
from replay._batch._remote import Order, own_version, run_order
from replay._errors import UsageError

_CONNECT_SECONDS, _PATIENCE = 10, 5


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "a scheduler needs Dask\ninstall it with: pip install 'pinball-replay[dask]'"
        ) from None
    is_file = address.endswith(".json")
    if is_file and not os.path.isfile(address):  # Dask would wait for it for ever
        raise UsageError(f"there is no scheduler file {address}")
    where = {"scheduler_file" if is_file else "address": address}
    try:
        return Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, KeyError) as error:
        raise PinballError(
            f"cannot reach the scheduler {address}: {error}\n"
            "give the address that `dask scheduler` prints, such as tcp://head:8786"
        ) from None


def _packed(job: Job, entries: Sequence[Entry]) -> bytes:
    import cloudpickle

    plugins = {each.label: each.recipe or each.plugin for each in entries}
    absolute = job._replace(path=os.path.abspath(job.path))
    try:
        return bytes(cloudpickle.dumps(Order(own_version(), os.getcwd(), absolute, plugins)))
    except Exception as error:
        raise UsageError(
            f"cannot send the plugins to the workers: {error}\nname each by its file instead"
        ) from None


def _outcome(future: Any) -> Outcome:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return Outcome.decode(future.result()) or Outcome(error="its worker gave no answer")
    except KilledWorker:
        return Outcome(error="each worker that ran it died\nit may need more memory than they have")
    except CancelledError:
        return Outcome(error="the scheduler cancelled it, or went away\nrun the batch again")
    except Exception as error:
        advice = "the scheduler and the workers need the same pinball and Dask as this machine"
        return Outcome(error=f"the cluster could not run it: {error!r}\n{advice}")


def _has_no_workers(client: Any) -> bool:
    try:
        return not client.nthreads()
    except Exception:  # the scheduler is gone, which the futures will tell
        return False


def run_on_cluster(
    jobs: Sequence[Job],
    entries: Sequence[Entry],
    most: int | None,
    address: str,
    notify: Callable[[str], None],
) -> Generator[tuple[Job, Outcome], None, None]:
    """The scheduler gives the jobs of a worker that dies to another."""
    waiting = list(reversed(jobs))
    running: dict[str, tuple[Job, Any]] = {}
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    was_told = False
    client, logger = _connect(address), logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # it logs tracebacks for what the outcomes say
    try:
        while waiting or running:
            while waiting and len(running) < (most or len(jobs)):
                order = _packed(job := waiting.pop(), entries)
                try:
                    future = client.submit(run_order, order, pure=False, priority=len(waiting))
                except Exception:
                    yield job, Outcome(error="the scheduler went away\nrun the batch again")
                    continue
                running[future.key] = job, future
                future.add_done_callback(done.put)
            try:
                ended = [done.get(timeout=_PATIENCE if running else 0)]
            except queue.Empty:
                ended = [f for _, f in running.values() if f.done() or client.status == "closed"]
                if not (ended or was_told) and _has_no_workers(client):
                    was_told = True
                    notify(f"waiting for a worker to join {address}")
            for future in (each for each in ended if each.key in running):
                yield running.pop(future.key)[0], _outcome(future)
    finally:
        client.close()  # which cancels what still runs
        logger.setLevel(level)
