"""Finds where two runs of a program part. `_analysis.compare` does it, and `_words` prints it.

Each run is replayed up to three times: to log its inputs and hash its branches, to list the
branches of the stretches whose hashes differ, and to take backtraces.
"""
