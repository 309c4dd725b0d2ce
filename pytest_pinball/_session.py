"""Hands each test to a recorded pytest, and reports it as if it had run here."""

import contextlib
import faulthandler
import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, Literal

import pytest

from pytest_pinball import _job
from pytest_pinball._identity import file_name, name_of, place_of
from pytest_pinball._job import Job, Verdict

_PROPERTY = "pinball"
_SHOWN_LINES = 60

_Phase = Literal["setup", "call", "teardown"]


def _check(options: Any) -> None:
    if options.pinball_hunt is not None and options.pinball_hunt < 1:
        raise pytest.UsageError("--pinball-hunt needs at least 1 run")
    if options.pinball_timeout is not None and not options.pinball_timeout > 0:
        raise pytest.UsageError("--pinball-timeout needs a number of seconds above 0")
    if getattr(options, "usepdb", False) or getattr(options, "trace", False):
        raise pytest.UsageError("a recorded test has no terminal: drop --pdb and --trace")


def _made_up(item: pytest.Item, when: _Phase, failure: str | None = None) -> pytest.TestReport:
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    outcome: Literal["passed", "failed"] = "failed" if failure else "passed"
    return pytest.TestReport(item.nodeid, item.location, keywords, outcome, failure, when)


def _completed(
    item: pytest.Item, reports: list[pytest.TestReport], verdict: Verdict, output: str
) -> list[pytest.TestReport]:
    """Adds the failure that a pytest which crashed or hung could not report."""
    own = [report for report in reports if not hasattr(report, "context")]  # no subtests
    last = own[-1] if own else None
    has_ended = last is not None and last.when == "teardown"
    expected = (1,) if any(r.failed for r in reports) else (_job.PASSED, _job.NOT_WORTH_REPEATING)
    if has_ended and verdict.status in expected:
        return reports
    if verdict.status is None:
        failure = f"pinball could not record the test: {verdict.problem}"
    else:
        failure = f"the test's process {verdict.ending}{' after the test' if has_ended else ''}"
    last_words = output.split(_job.SHUTDOWN if has_ended else _job.BEGINNING)[-1]
    lines = last_words.replace(_job.END, "").strip().splitlines()
    failure = "\n".join([failure, "", *lines[-_SHOWN_LINES:]]).strip()
    if last is None:
        return [_made_up(item, "setup", failure), _made_up(item, "teardown")]
    if last.when == "setup" and last.passed:
        return [*reports, _made_up(item, "call", failure), _made_up(item, "teardown")]
    if has_ended and last.failed:
        last.sections.append(("pinball", failure))
        return reports
    return [*(reports[:-1] if has_ended else reports), _made_up(item, "teardown", failure)]


class RecordingSession:
    def __init__(self, config: pytest.Config, env: dict[str, str], sys_path: list[str]) -> None:
        _check(config.option)
        self._config, self._env, self._sys_path = config, env, sys_path
        self._start_folder = config.invocation_params.dir
        self._kept: dict[str, str] = {}

    def _describe(self, item: pytest.Item) -> Job:
        config, options = self._config, self._config.option
        factory = getattr(config, "_tmp_path_factory", None)
        # pytest-cov starts before options can be overridden, and would erase the earlier tests.
        coverage = ["--cov-append"] if getattr(options, "cov_source", None) else []
        return Job(
            python=[sys.executable, *subprocess._args_from_interpreter_flags()],  # type: ignore[attr-defined]
            env=self._env,
            sys_path=self._sys_path,
            args=[*coverage, *config.invocation_params.args],
            plugins=[p for p in config.invocation_params.plugins or () if isinstance(p, str)],
            worker=getattr(config, "workerinput", None),
            basetemp=factory and str(factory.mktemp("pinball")),
            file=str(item.path),
            name=name_of(item),
            place=place_of(item),
            runs=options.pinball_hunt or 1,
            chaos=options.pinball_hunt is not None,
            timeout=options.pinball_timeout,
            pinball=str(self._start_folder / options.pinball_dir / file_name(item.nodeid)),
        )

    def _record(self, job: Job, folder: str) -> Verdict:
        _job.write(folder, _job.JOB, job)
        hunter = subprocess.Popen(
            [sys.executable, "-P", "-m", "pytest_pinball._hunter", folder],
            stdin=subprocess.PIPE,
            cwd=self._start_folder,
            env=self._env,
        )
        try:
            hunter.wait()
        finally:
            hunter.communicate()  # the end of its input makes it clean up and stop
        silence = Verdict(problem=f"its hunt ended with status {hunter.returncode}")
        return Verdict(*next(_job.read(folder, _job.VERDICT), silence))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        if item.get_closest_marker("skip"):
            return None  # none of its code will run
        faulthandler.cancel_dump_traceback_later()  # the recorded pytest has its own timer
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        job = self._describe(item)
        with tempfile.TemporaryDirectory(prefix="pinball-") as folder:
            verdict = self._record(job, folder)
            events = list(_job.read(folder, _job.EVENTS))
            output = ""
            with contextlib.suppress(FileNotFoundError):
                output = Path(folder, _job.OUTPUT).read_text(errors="backslashreplace")
        reports = [self._revived(item, data) for kind, data in events if kind == "report"]
        exits = [content for kind, content in events if kind == "exit"]
        if not exits:
            reports = _completed(item, reports, verdict, output)
        self._show(output)
        for report in reports:
            self._annotate(report, job, verdict)
            item.ihook.pytest_runtest_logreport(report=report)
        for kind, content in events:
            if kind == "warning":
                self._warn(item, *content)
        for content in exits:
            raise pytest.exit.Exception(*content) if content else KeyboardInterrupt
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """pytest-timeout times the test in the recorded pytest, and not the hunt here."""
        return True

    def _revived(self, item: pytest.Item, data: dict[str, Any]) -> pytest.TestReport:
        data |= {"nodeid": item.nodeid, "location": item.location}
        report: pytest.TestReport = self._config.hook.pytest_report_from_serializable(
            config=self._config, data=data
        )
        return report

    def _show(self, output: str) -> None:
        """What was not captured, as with -s or live logs."""
        printed, has_ended, _ = output.partition(_job.BEGINNING)[2].partition(_job.END)
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if printed and has_ended and reporter:
            reporter.write(printed, flush=True)

    def _annotate(self, report: pytest.TestReport, job: Job, verdict: Verdict) -> None:
        if verdict.is_kept:
            report.user_properties.append((_PROPERTY, job.pinball))
        if not report.failed or verdict.status is None:
            return
        if job.chaos:
            note = (
                f"failed in run {verdict.runs} of {job.runs}, under chaos with seed {verdict.seed}"
            )
            report.sections.append(("pinball", note))
        if verdict.problem:
            report.sections.append(("pinball", f"there is no pinball: {verdict.problem}"))

    def _warn(self, item: pytest.Item, text: str, module: str, name: str, *where: Any) -> None:
        category = getattr(sys.modules.get(module), name, UserWarning)
        item.ihook.pytest_warning_recorded.call_historic(
            kwargs={
                "warning_message": warnings.WarningMessage(text, category, *where),
                "when": "runtest",
                "nodeid": item.nodeid,
                "location": None,
            }
        )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """With pytest-xdist, reports are all that the first process sees."""
        for name, path in report.user_properties:
            if name == _PROPERTY:
                self._kept[report.nodeid] = str(path)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._kept:
            terminalreporter.section("pinballs of the failures")
        for nodeid, path in self._kept.items():
            if Path(path).is_relative_to(self._start_folder):
                path = os.path.join(".", os.path.relpath(path, self._start_folder))
            terminalreporter.line(nodeid)
            terminalreporter.line(f"  pinball debug {shlex.quote(path)}")
