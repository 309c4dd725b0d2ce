"""The pytest that is recorded. It gets the original command line, but runs only one test."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from pytest_pinball import RECORDED_PLUGIN, _job
from pytest_pinball._identity import name_of, place_of
from pytest_pinball._job import Job

# What the first pytest does for the whole session, and so must not be done again for each test.
_OVERRIDDEN_OPTIONS: dict[str, object] = {
    "cacheclear": False,
    "failedfirst": False,
    "lf": False,
    "log_file_mode": "a",
    "pastebin": None,
    "pyargs": False,
    "stepwise": False,
    "stepwise_reset": False,
    "stepwise_skip": False,
    "xmlpath": None,
    # pytest-xdist
    "dist": "no",
    "distload": False,
    "looponfail": False,
    "numprocesses": 0,
    # pytest-html, pytest-json-report and pytest-reportlog
    "htmlpath": None,
    "json_report": False,
    "report_log": None,
}

_Wrapper = Generator[None, object, object]


class _OneTest:
    __name__ = RECORDED_PLUGIN
    _config: pytest.Config

    def __init__(self, job: Job, folder: str) -> None:
        self._job = job
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        self._events = os.open(os.path.join(folder, _job.EVENTS), flags, 0o600)
        self._pid = os.getpid()
        self._collected: list[pytest.Item] = []
        self._outcomes: set[str] = set()
        self._has_finished = self._was_interrupted = False

    def finish(self) -> int:
        """Returns the exit status."""
        self._mark(_job.SHUTDOWN)
        self._send("finished", None)
        if self._was_interrupted:
            return _job.NOT_WORTH_REPEATING
        if "failed" in self._outcomes or not self._has_finished:
            return 1
        return _job.NOT_WORTH_REPEATING if "skipped" in self._outcomes else _job.PASSED

    def _send(self, kind: str, content: object) -> None:
        if os.getpid() == self._pid:  # a test may fork, and let the child return
            os.write(self._events, _job.encode((kind, content)))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> _Wrapper:
        self._config = config
        for name, value in _OVERRIDDEN_OPTIONS.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        config.option.basetemp = self._job.basetemp
        config.args = [self._job.file]
        if self._job.worker is not None:
            vars(config).update(workerinput=self._job.worker, workeroutput={})
        return (yield)

    def pytest_sessionstart(self) -> None:
        for name in "lfplugin", "nfplugin":  # they would write their view into the cache
            if self._config.pluginmanager.has_plugin(name):
                self._config.pluginmanager.unregister(name=name)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    def _find(self) -> pytest.Item | None:
        named = [item for item in self._collected if name_of(item) == self._job.name]
        placed = [item for item in self._collected if place_of(item) == self._job.place]
        return next(iter(named or placed), None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        item = self._find()
        if item is None:
            os.write(1, b"\npinball: the test was not found when its file was collected again\n")
            return True
        session.items = [item]
        self._mark(f"\n{_job.BEGINNING}")
        try:
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        finally:
            self._mark(_job.END)
        self._has_finished = True
        return True

    def _mark(self, line: str) -> None:
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(AttributeError, OSError, ValueError):  # a test closed it
                stream.flush()
        with contextlib.suppress(OSError):
            os.write(1, line.encode())

    @contextlib.contextmanager
    def _no_progress(self) -> Iterator[None]:
        """The first pytest prints the test's name and result."""
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            yield
            return
        writer = self._config.get_terminal_writer()
        file, writer._file = writer._file, io.StringIO()
        try:
            yield
        finally:
            writer._file = file

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> _Wrapper:
        with self._no_progress():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> _Wrapper:
        with self._no_progress():
            result = yield
        is_subtest = hasattr(report, "context")
        if report.failed or not is_subtest:
            self._outcomes.add(report.outcome)
        config = self._config
        self._send(
            "report", config.hook.pytest_report_to_serializable(config=config, report=report)
        )
        return result

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str) -> None:
        if when == "runtest":
            category = warning_message.category
            where = warning_message.filename, warning_message.lineno
            text = str(warning_message.message)
            self._send("warning", (text, category.__module__, category.__name__, *where))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[Any]) -> None:
        self._was_interrupted = True
        error = excinfo.value
        is_exit = isinstance(error, pytest.exit.Exception)
        self._send("exit", (error.msg, error.returncode) if is_exit else None)


def main() -> None:
    folder = sys.argv[1]
    job = Job(*next(_job.read(folder, _job.JOB)))
    sys.path[:], sys.argv[:] = job.sys_path, ["pytest", *job.args]
    plugin = _OneTest(job, folder)
    pytest.main(job.args, plugins=[*job.plugins, plugin])
    sys.exit(plugin.finish())
