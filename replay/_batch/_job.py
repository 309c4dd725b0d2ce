"""The replay of one pinball, in a process that does nothing else."""

import ctypes
import dataclasses
import json
import os
import signal
import warnings
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple, NoReturn

from pinballs import DamagedError, PinballError
from replay._analysis._subscription import Subscription
from replay._engine import Engine
from replay._errors import IncompleteError
from replay._plugin import Plugin
from replay._text import signal_name
from replay.cli._loader import running_plugins
from replay.cli._reports import plain

GRACE = 2.0
"""Seconds between asking a process to end and killing it."""

_PR_SET_PDEATHSIG = 1
_PAIRS = "\0pairs"


class Job(NamedTuple):
    path: str
    hidden_warmup: int
    """The instructions that are kept from plugins which know nothing of warm-up."""
    debug_folders: Sequence[str]


class Outcome(NamedTuple):
    reports: dict[str, Any] | None = None
    """With an error, they are of the part that could be replayed."""
    error: str | None = None
    warnings: Sequence[str] = ()

    def encode(self) -> bytes:
        return json.dumps(_with_pairs(list(self))).encode()

    @staticmethod
    def decode(data: bytes) -> "Outcome | None":
        try:
            reports, error, said = json.loads(data, object_hook=_from_pairs)
            return Outcome(reports and dict(reports), error, list(said))
        except (ValueError, TypeError):
            return None


def _with_pairs(value: Any) -> Any:
    """JSON would turn keys that are numbers into strings."""
    if not isinstance(value, dict):
        return list(map(_with_pairs, value)) if isinstance(value, list) else value
    items = {key: _with_pairs(item) for key, item in value.items()}
    return items if all(isinstance(key, str) for key in items) else {_PAIRS: list(items.items())}


def _from_pairs(value: dict[str, Any]) -> dict[Any, Any]:
    return dict(value[_PAIRS]) if _PAIRS in value else value


def _hide_warmup(plugin: Plugin, warmup: int) -> None:
    wants = Subscription(plugin, None)
    if "on_warmup_end" not in wants.hooks and not wants.demand and wants.start < warmup:
        length = None if plugin.scope.length is None else max(int(wants.end) - warmup, 0)
        plugin.scope = dataclasses.replace(plugin.scope, start=warmup, length=length)


def _replay(job: Job, make_plugins: Callable[[], dict[str, Plugin]]) -> Outcome:
    said: list[str] = []
    failure = None
    try:
        with running_plugins():
            warnings.showwarning = lambda message, *_: said.append(str(message))
            plugins = make_plugins()
            for plugin in plugins.values():
                _hide_warmup(plugin, job.hidden_warmup)
            try:
                with Engine(job.path, plugins.values(), debug_folders=job.debug_folders) as engine:
                    engine.run()
            except (DamagedError, IncompleteError) as error:
                failure = str(error)
            return Outcome({k: plain(each.report()) for k, each in plugins.items()}, failure, said)
    except PinballError as error:
        return Outcome(None, failure or str(error), said)


def _leave(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def serve(
    job: Job, make_plugins: Callable[[], dict[str, Plugin]], answer: IO[bytes], parent: int
) -> None:
    """Makes this process the job's. It ends with its parent, however that ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        return
    signal.signal(signal.SIGINT, lambda *_: None)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, _leave)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT, signal.SIGTERM})
    answer.write(_replay(job, make_plugins).encode())
    answer.flush()


def outcome_of(answer: bytes, status: int) -> Outcome:
    """`status` is that of the job's process, and negative for a signal."""
    how = f"was killed by {signal_name(-status)}" if status < 0 else f"exited with {status}"
    advice = "it may have run out of memory; try fewer at once, with -j"
    if status != -signal.SIGKILL:
        advice = "`pinball replay` with the same --plugin may show why"
    return Outcome.decode(answer) or Outcome(error=f"the process that ran it {how}\n{advice}")
