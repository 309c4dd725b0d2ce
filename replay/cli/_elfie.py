"""Turn a region into a static executable, for a simulator or for perf.

The executable needs no files and no environment. It runs the region's
instructions natively, and exits with 0 at their end. It makes none of the
program's system calls: their recorded effects are built in. Its threads take
turns in the recorded order, unless --parallel lets them overlap. It is the
program's own code and runs with your rights, so run it only if you trust the
pinball.

examples:
  pinball elfie out/region-3.pinball -o region-3 && perf stat ./region-3
  pinball elfie out/region-3.pinball -o region-3 --marks gem5
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from replay._text import byte_size, counted, printable
from replay.cli._console import Progress, check_output, report, say
from replay.cli._scope import add_debug_option

if TYPE_CHECKING:
    from replay._elfie import Elfie


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="REGION", help="a region, or any pinball of one process")
    add("-o", "--output", dest="executable", metavar="EXE", required=True, help="the executable")
    add(
        "--marks",
        choices=("ssc", "sniper", "gem5"),
        help="mark the end of the warm-up and of the region for this kind of simulator",
    )
    add("--parallel", action="store_true", help="let threads overlap where no result can change")
    add("--json", action="store_true", help="report as JSON")
    add_debug_option(parser)
    parser.set_defaults(output=None)


def _threads(elfie: "Elfie", is_parallel: bool) -> str:
    if not (elfie.switches or elfie.parallel):
        return "1" if elfie.threads == 1 else f"{elfie.threads:,}, of which one runs"
    if elfie.parallel:
        share = elfie.parallel / (elfie.warmup + elfie.length)
        return f"{elfie.threads:,}, side by side for {share:.1%} of the instructions"
    why = "no long stretches are independent" if is_parallel else "--parallel lets them overlap"
    return f"{elfie.threads:,}, one at a time in the recorded order; {why}"


def _lines(path: str, elfie: "Elfie", is_parallel: bool) -> Iterator[str]:
    warmup = f" after {elfie.warmup:,} of warm-up" if elfie.warmup else ""
    yield f"{printable(path)}: {byte_size(elfie.size)}"
    yield f"Region:        {counted(elfie.length, 'instruction')}{warmup} (exact)"
    added = elfie.marker_cost + elfie.driver_cost
    share = added / (elfie.warmup + elfie.length)
    yield f"Start-up:      {elfie.startup_cost:,} more instructions (estimated)"
    yield f"Stops:         {added:,} more instructions, or {share:.2%} (estimated)"
    if elfie.unrolled:
        yield f"Unrolled:      {elfie.unrolled:,} of the region's run in copies of their loops"
    yield f"Threads:       {_threads(elfie, is_parallel)}"
    calls = f"{elfie.syscalls:,}, none of them made: the recorded effects are built in"
    yield f"System calls:  {calls if elfie.syscalls else 'none in the region'}"
    if elfie.inputs:
        yield f"Other inputs:  {elfie.inputs:,} such as rdtsc and cpuid, with the recorded results"
    if elfie.signals:
        yield f"Signals:       {elfie.signals:,}, whose handlers start where they did"


def _data(path: str, elfie: "Elfie") -> dict[str, Any]:
    names = "size", "warmup", "length", "threads", "switches", "syscalls", "inputs", "signals"
    return {
        "path": path,
        **{name: getattr(elfie, name) for name in (*names, "parallel", "unrolled", "traps")},
        "added": {
            "kind": "estimated",
            "startup": elfie.startup_cost,
            "stops": elfie.marker_cost + elfie.driver_cost,
        },
    }


def run(arguments: argparse.Namespace) -> int:
    from replay._elfie import make

    check_output(arguments.executable, arguments.file)
    with Progress("making an ELFie", " instructions") as progress:
        elfie = make(
            arguments.file,
            arguments.executable,
            marks=arguments.marks or "none",
            is_parallel=arguments.parallel,
            progress=progress.update if progress.is_wanted else None,
            debug_folders=arguments.debug_dir,
        )
    lines = list(_lines(arguments.executable, elfie, arguments.parallel))
    report(arguments, _data(arguments.executable, elfie), lines)
    if elfie.traps:
        say(
            f"warning: {counted(elfie.traps, 'patch', 'patches')} had no room for a jump, and will"
            " raise SIGSEGV instead\n"
            "the ELFie handles that, but gem5 cannot; move the window a little"
        )
    return 0
