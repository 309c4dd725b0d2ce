"""Run a program, and capture all that it and its children take in.

The program keeps its terminal, standard input, environment and descriptors, and
pinball exits as it did. The recording ends when the last process has ended.

examples:
  pinball record -o run.pinball -- python3 script.py
  mpirun -n 2 pinball record -o 'run.%r.pinball' -- ./app
"""

import argparse
import contextlib
import os
import re
import shlex
import signal
import sys
from collections.abc import Mapping

from pinballs import Info, records
from pinballs._summary import text
from replay._errors import OWN_FAILURE, UsageError
from replay._launchers import RANK_VARIABLES
from replay._recording import CPUS, GRACE, MAX_SLICE, Recording, Settings
from replay._text import byte_size, counted, signal_name
from replay.cli._console import count, say, size_in_bytes

# tracer/recorder/job.c takes the same ones.
_PASSED_SIGNALS = "HUP INT QUIT ABRT USR1 USR2 ALRM TERM CONT XCPU VTALRM PROF IO PWR"


def _slice(word: str) -> int:
    if not 0 < count(word) <= MAX_SLICE:
        raise argparse.ArgumentTypeError(f"it must be from 1 to {MAX_SLICE:,} instructions")
    return count(word)


def _seconds(word: str) -> float:
    with contextlib.suppress(ValueError):
        if float(word) >= 0:
            return float(word)
    raise argparse.ArgumentTypeError(f"{word!r} is not a number of seconds, or inf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [--] PROGRAM [ARGUMENT ...]"
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the pinball to write (default: PROGRAM.pinball); in the name, %%r is the MPI rank,"
        " %%p the id of this process, %%h the host and %%%% a percent sign",
    )
    parser.add_argument(
        "--cpu",
        choices=CPUS,
        default="x86-64-v3",
        help="the processor that the program sees, and so the least that can replay it"
        " (default: %(default)s, as far as this machine has it)",
    )
    parser.add_argument(
        "--slice",
        type=_slice,
        metavar="N",
        help="switch threads after about N instructions (default: 4M); short slices are slow,"
        " but find more races",
    )
    parser.add_argument(
        "--chaos", action="store_true", help="pick a rare schedule, to bring out intermittent bugs"
    )
    parser.add_argument(
        "--seed", type=count, metavar="N", help="seed for the choices of the scheduler"
    )
    parser.add_argument(
        "--sensors",
        action="store_true",
        help="store a timeline of the machine's energy, heat, steal time and network traffic",
    )
    parser.add_argument(
        "--sensor",
        action="append",
        default=[],
        metavar="EVENT,...",
        help="store a timeline of just these measured events; can be repeated",
    )
    parser.add_argument(
        "--max-size",
        type=size_in_bytes,
        metavar="BYTES",
        help="kill the program and end the pinball before it outgrows this, as in 500M or 2GiB",
    )
    parser.add_argument(
        "--grace",
        type=_seconds,
        default=GRACE,
        metavar="SECONDS",
        help="kill the program if it outlives a SIGTERM by this long, so that the pinball is"
        " complete (default: %(default)g; inf for never)",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="say only what went wrong")
    parser.add_argument("--no-buffering", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def expand_name(pattern: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1] != "r":
            return {"p": str(os.getpid()), "h": os.uname().nodename, "%": "%"}[match[1]]
        for variable in RANK_VARIABLES:
            if variable in os.environ:
                return os.environ[variable]
        raise UsageError(
            f"{pattern} has %r, but no MPI rank is set\nrun pinball under mpirun, or use %p"
        )

    return re.sub("%([rph%])", replace, pattern)


def original_environment() -> Mapping[str, str]:
    """Python may have added LC_CTYPE to its own."""
    try:
        with open("/proc/self/environ", "rb") as file:
            pairs = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    except OSError:
        return os.environ
    return {name: value for name, equals, value in pairs if name and equals}


def _pass_signals_to(recording: Recording) -> None:
    def handle(number: int, _: object) -> None:
        if not recording.pass_signal(number) and number != signal.SIGCONT:
            raise SystemExit(128 + number)

    if sys.platform != "linux":
        return
    for name in _PASSED_SIGNALS.split():
        number = getattr(signal, f"SIG{name}")
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handle)
    # The program may send these to its whole group, which this process is in.
    for number in range(signal.SIGRTMIN, signal.SIGRTMAX + 1):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


class _Watcher:
    """Passes on warnings, and remembers where the first process was killed."""

    def __init__(self) -> None:
        self.first_pid = 0
        self.death: records.Signal | None = None

    def __call__(self, record: records.Record) -> None:
        if isinstance(record, records.Notice):
            say(f"warning: {text(record.text)}")
        elif isinstance(record, records.Process):
            self.first_pid = self.first_pid or record.pid
        elif isinstance(record, records.Signal) and record.fatal and record.pid == self.first_pid:
            self.death = self.death or record


def _conclude(info: Info, path: str, death: records.Signal | None, quiet: bool) -> None:
    if death:
        position = info["processes"][0]["instructions"]
        say(
            f"the program was killed by {signal_name(death.signal)} in thread {death.tid},"
            f" at position {position:,} and address {death.pc:#x}; a replay names the function"
        )
    if not quiet and os.path.isfile(path):
        say(
            f"recorded {counted(info['instructions'], 'instruction')} in {path}"
            f" ({byte_size(os.path.getsize(path))})\n"
            f"replay it with: pinball replay {shlex.quote(path)}"
        )


def _sensors(arguments: argparse.Namespace) -> list[str] | None:
    if not arguments.sensor:
        return [] if arguments.sensors else None
    from replay.counters._live import split_names

    return split_names(",".join(arguments.sensor))


def run(arguments: argparse.Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise UsageError("there is no program to record\nfor example: pinball record -- ls -l")
    default = f"{os.path.basename(command[0]) or 'run'}.pinball"
    path = default if arguments.output is None else expand_name(arguments.output)
    settings = Settings(
        arguments.cpu,
        arguments.seed,
        arguments.slice,
        not arguments.no_buffering,
        arguments.chaos,
        is_job=True,
        sensors=_sensors(arguments),
        max_size=arguments.max_size,
        grace=arguments.grace,
    )
    watcher = _Watcher()
    recording = Recording(command, path, settings, original_environment(), watch=watcher)
    _pass_signals_to(recording)
    info = recording.run()
    _conclude(info, path, watcher.death, arguments.quiet)
    return OWN_FAILURE if info["exit_status"] is None else info["exit_status"]
