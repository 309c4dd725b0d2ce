"""Records one test: `python _hunter.py FOLDER`.

A hunt forks, which the pytest process, with whatever threads and patches a project has given it,
may not survive. So it has a process of its own, which stops when its standard input ends.
"""

import contextlib
import os
import select
import sys

from pinballs import PinballError
from pytest_pinball import _job
from pytest_pinball._job import Job, Verdict
from replay.debug._hunt import Hunt, Result, TimeLimit, exit_at_signals
from replay.debug._hunt_catch import check_replay, keep
from replay.debug._hunt_run import Command

_START_PYTEST = "from pytest_pinball._recorded import main; main()"


def _stop_if_abandoned() -> None:
    if select.select([0], [], [], 0)[0]:
        raise SystemExit(1)


def _has_failed(result: Result, folder: str) -> bool:
    """The status alone does not tell, since a test may call os._exit(0)."""
    has_finished = any(kind == "finished" for kind, _ in _job.read(folder, _job.EVENTS))
    return not has_finished or result.ending.status not in (_job.PASSED, _job.NOT_WORTH_REPEATING)


def _conclude(job: Job, result: Result, has_failed: bool) -> Verdict:
    limit = f"; the limit was {result.limit}" if result.ending.kind == "timeout" else ""
    verdict = Verdict(result.number, result.seed, result.ending.status, f"{result.ending}{limit}")
    if not has_failed:
        return verdict
    try:
        check_replay(result, lambda *_: _stop_if_abandoned())
        os.makedirs(os.path.dirname(job.pinball), exist_ok=True)
        keep(result, job.pinball)
    except (PinballError, OSError) as error:
        return verdict._replace(problem=str(error))
    return verdict._replace(is_kept=True)


def _hunt(job: Job, folder: str) -> Verdict:
    command = Command([*job.python, "-P", "-c", _START_PYTEST, folder], job.env, chaos=job.chaos)
    with (
        open(os.path.join(folder, _job.OUTPUT), "ab", buffering=0) as output,
        Hunt(command, TimeLimit(job.timeout), echo=output.write, tick=_stop_if_abandoned) as hunt,
    ):
        for result in hunt.results(job.runs, jobs=1, first_seed=None):
            has_failed = _has_failed(result, folder)
            if has_failed or result.ending.status != _job.PASSED or result.number == job.runs:
                break
            output.truncate(0)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, _job.EVENTS))
        return _conclude(job, result, has_failed)


def main(folder: str) -> None:
    exit_at_signals()
    try:
        verdict = _hunt(Job(*next(_job.read(folder, _job.JOB))), folder)
    except PinballError as error:
        verdict = Verdict(problem=str(error))
    _job.write(folder, _job.VERDICT, verdict)


if __name__ == "__main__":
    main(sys.argv[1])
