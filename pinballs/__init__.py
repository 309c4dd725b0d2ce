"""The pinball file format. docs/format.md is its specification.

PYTEST_DONT_REWRITE, as for `replay`.
"""

from pinballs._container import FORMAT
from pinballs._errors import DamagedError, PinballError
from pinballs._reader import Reader, verify
from pinballs._summary import Info, ProcessInfo, RegionInfo, ThreadInfo
from pinballs._writer import Writer

__all__ = [
    "FORMAT",
    "DamagedError",
    "Info",
    "PinballError",
    "ProcessInfo",
    "Reader",
    "RegionInfo",
    "ThreadInfo",
    "Writer",
    "verify",
]
