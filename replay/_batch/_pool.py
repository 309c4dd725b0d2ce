"""Runs jobs on this machine, each in a fork, which spares it the imports."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from multiprocessing.connection import wait

from replay._batch._job import GRACE, Job, Outcome, outcome_of, serve
from replay._batch._plugins import Entry
from replay._plugin import Plugin

_POLL = 0.5  # for a job whose pipe a child of its plugin keeps open


class _Fork:
    def __init__(self, job: Job, entries: Sequence[Entry]) -> None:
        self.job, self._entries = job, entries
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115
        context = multiprocessing.get_context("fork")
        self.process = context.Process(target=self._work, args=(os.getpid(),))
        self.process.start()

    def _work(self, parent: int) -> None:
        os.dup2(2, 1)  # standard output is for the result
        sys.stdout = sys.stderr
        serve(self.job, self._plugins, self._answer, parent)

    def _plugins(self) -> dict[str, Plugin]:
        return {each.label: each.fresh(self.job.path) for each in self._entries}

    def finish(self) -> Outcome:
        with self._answer as answer:
            self.process.join()
            answer.seek(0)
            return outcome_of(answer.read(), self.process.exitcode or 0)


def _end(forks: list[_Fork]) -> None:
    deadline = time.monotonic() + GRACE
    try:
        for fork in forks:
            fork.process.terminate()
        for fork in forks:
            fork.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for fork in forks:
            fork.process.kill()
            fork.finish()


def run_here(
    jobs: Sequence[Job], entries: Sequence[Entry], most: int | None
) -> Generator[tuple[Job, Outcome], None, None]:
    most = most or len(os.sched_getaffinity(0))
    waiting = list(reversed(jobs))
    running: list[_Fork] = []
    try:
        while waiting or running:
            while waiting and len(running) < most:
                job = waiting.pop()
                # Or else Ctrl-C could fall between a fork and its being noted.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
                try:
                    running.append(_Fork(job, entries))
                    continue
                except OSError as error:
                    failure = f"cannot start a process: {error.strerror}\ntry a smaller -j"
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                yield job, Outcome(error=failure)
            wait([fork.process.sentinel for fork in running], _POLL if running else 0)
            for fork in [each for each in running if not each.process.is_alive()]:
                running.remove(fork)
                yield fork.job, fork.finish()
    finally:
        _end(running)
