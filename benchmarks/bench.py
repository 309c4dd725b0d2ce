"""Measure pinball against native runs, Valgrind and strace, and print Markdown tables."""

import argparse
import sys
import tempfile
from pathlib import Path

import footprint
import peers
import workloads
from analyses import analyses
from growth import growth
from runner import Bench
from speed import speed
from tables import hardware

SECTIONS = {
    "speed": speed,
    "analyses": analyses,
    "growth": growth,
    "size": footprint.size,
    "packing": footprint.packing,
    "memory": footprint.memory,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all; with -k, speed)")
    add("-k", dest="only", action="append", choices=workloads.ALL, help="only this workload")
    add("-r", "--rounds", type=int, default=3, help="of the speed section (default: %(default)s)")
    add("--scale", type=float, default=1.0, help="of every workload's size (default: 1)")
    add("--all-compute", action="store_true", help="analyse all four compute workloads")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0 < arguments.scale < float("inf"):
        parser.error("--scale must be a number above 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    scale = "" if arguments.scale == 1 else f" Scale {arguments.scale:g}."
    print(f"{hardware()}, {peers.versions()}.{scale}", flush=True)
    failures = []
    for name in arguments.sections or (["speed"] if arguments.only else SECTIONS):
        only = arguments.only or []
        if name == "analyses" and arguments.all_compute:
            only = list(workloads.COMPUTE)
        with tempfile.TemporaryDirectory(prefix="pinball-bench-") as folder:
            bench = Bench(Path(folder), arguments.rounds, arguments.scale, only)
            SECTIONS[name](bench)
            failures += bench.failures
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
