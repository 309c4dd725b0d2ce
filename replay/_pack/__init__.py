"""Makes a pinball smaller, and leaves its run as it is.

A replay under probes finds the pages of each object that any process touches. The records are then
copied without the other pages. Wherever one of those is mapped it loses all access, so that a
debugger does not take it for zeros, and the replay that checks the copy cannot touch it unseen.
"""

from replay._pack._packing import Packed, pack

__all__ = ["Packed", "pack"]
