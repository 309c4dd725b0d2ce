"""Runs plugins over many pinballs, and merges their reports by weight.

Each pinball is replayed in a process of its own, here or under a Dask worker, so that nothing that
happens to it can harm the others. Only the process that asked for the batch reads the cache.
"""

from replay._batch._batch import Batch, Settings, Summary

__all__ = ["Batch", "Settings", "Summary"]
