"""Turns what the engine and its machines do into calls of the plugins' hooks."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from replay._analysis._dispatcher import Dispatcher
    from replay._plugin import Plugin


class _Unwatched:
    """Ignores all that it is told."""

    in_lockstep = wants_signals = minds_order = False

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_: None


def dispatcher_for(plugins: "Sequence[Plugin]", only: int | None) -> "Dispatcher":
    """To import a real one takes as long as a short replay, so that waits for a plugin."""
    if not plugins:
        return cast("Dispatcher", _Unwatched())
    from replay._analysis._dispatcher import Dispatcher

    return Dispatcher(plugins, only)
