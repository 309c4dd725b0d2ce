"""Instruction-based sampling. docs/sampling.md is the manual.

A replay (`_sampler`) and a live run (`_live`) both give `Samples`. A `Tally` adds them up as they
come, and `_views` and `_annotation` turn that into plain data.
"""
