"""Probabilistic worst-case execution time, by extreme value theory. docs/wcet.md is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from replay.wcet._analysis import analyse
    from replay.wcet._calls import time_calls
    from replay.wcet._cupti import time_kernels
    from replay.wcet._drawing import plot
    from replay.wcet._files import read
    from replay.wcet._results import Analysis, Bound, Check, Fit, Samples, SlowestCall
    from replay.wcet._runs import time_runs

__all__ = [
    "Analysis",
    "Bound",
    "Check",
    "Fit",
    "Samples",
    "SlowestCall",
    "analyse",
    "plot",
    "read",
    "time_calls",
    "time_kernels",
    "time_runs",
]

if not TYPE_CHECKING:
    _HOMES = {
        "analyse": "_analysis",
        "plot": "_drawing",
        "read": "_files",
        "time_calls": "_calls",
        "time_kernels": "_cupti",
        "time_runs": "_runs",
    }

    def __getattr__(name: str) -> object:
        """A file needs no engine, and a mistake is reported before SciPy has been loaded."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, '_results')}"), name)

    def __dir__() -> list[str]:
        return __all__
