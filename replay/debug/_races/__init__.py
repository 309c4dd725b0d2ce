"""Finds data races by happens-before. docs/races.md says what counts as synchronisation.

The checks are in tracer/models/races. This package tells them what the code and the system calls
mean, and turns their findings into reports.
"""

from replay.debug._races._findings import Race, Races
from replay.debug._races._plugin import RaceFinder
from replay.debug._races._suppressions import read_suppressions

__all__ = ["Race", "RaceFinder", "Races", "read_suppressions"]
