"""Simulation points: the few weighted intervals that stand for a whole run.

Basic-block vectors come from a replay or from a file, and are projected as they come. The rows
are clustered, and the interval nearest to each centre is that cluster's point.
"""
