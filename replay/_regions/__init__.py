"""Cuts region pinballs out of a pinball, any number in one replay.

At a region's start the replay is forked, and that copy stands still. Within the region, probes
collect the pages that are touched, and its records are set aside. At its end those pages are read
from the copy, and the records are clipped to them.
"""

from replay._regions._cutter import cut
from replay._regions._window import Window

__all__ = ["Window", "cut"]
