"""The pytest plugin: `pytest --pinball`.

Every pytest run imports this file, so it has only the options, and lies outside `replay`.
Each test then passes through three processes:

    pytest (_session.py) -> a hunt (_hunter.py) -> a recorded pytest (_recorded.py)

PYTEST_DONT_REWRITE: the recorded pytest imports this package before it starts.
"""

import os
import sys

import pytest

RECORDED_PLUGIN = "pinball-recorded"

_Origin = tuple[dict[str, str], list[str]]
_ORIGIN = pytest.StashKey[_Origin]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pinball", "recording tests with pinball")
    group.addoption(
        "--pinball",
        action="store_true",
        help="record each test, and keep the pinballs of those that fail",
    )
    group.addoption(
        "--pinball-hunt",
        type=int,
        metavar="N",
        help="record each test up to N times under chaos, and keep its first failure",
    )
    group.addoption(
        "--pinball-dir",
        default="failed-pinballs",
        metavar="DIR",
        help="where the pinballs go (default: %(default)s)",
    )
    group.addoption(
        "--pinball-timeout",
        type=float,
        metavar="S",
        help="a recorded run that takes longer, start-up included, is a hang"
        " (default: as for pinball hunt)",
    )


def _is_wanted(options: object) -> bool:
    return getattr(options, "pinball", False) or getattr(options, "pinball_hunt", None) is not None


def _origin() -> _Origin:
    return dict(os.environ), list(sys.path)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # The recorded pytest loads the same conftest files, so it must not inherit their changes.
    if _is_wanted(early_config.known_args_namespace):
        early_config.stash[_ORIGIN] = _origin()


def pytest_configure(config: pytest.Config) -> None:
    if _is_wanted(config.option) and not config.pluginmanager.has_plugin(RECORDED_PLUGIN):
        from pytest_pinball._session import RecordingSession

        origin = config.stash.get(_ORIGIN, None) or _origin()
        config.pluginmanager.register(RecordingSession(config, *origin), "pinball-session")
