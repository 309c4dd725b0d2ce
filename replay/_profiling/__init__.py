"""Exact profiles: what each function and call path has cost, and the formats that hold them.

run = Run(["PAPI_TOT_INS"])
replay.run(path, [Profiler(run, path)])
run.profile().flat
"""
