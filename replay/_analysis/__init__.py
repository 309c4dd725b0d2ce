"""Turns what the engine and its machines do into calls of the plugins' hooks."""

from replay._analysis._dispatcher import Dispatcher
from replay._analysis._stage import HookError, ReplayEnded

__all__ = ["Dispatcher", "HookError", "ReplayEnded"]
