"""Words for people."""

import shlex
from collections.abc import Iterable

# Those of Linux on x86-64, whatever system reads the pinball.
_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"""


def printable(untrusted: str) -> str:
    """Escapes whatever could steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in untrusted)


def command_line(argv: Iterable[str]) -> str:
    return printable(shlex.join(argv))


def signal_name(number: int) -> str:
    names = _SIGNALS.split()
    return f"SIG{names[number - 1]}" if 0 < number <= len(names) else f"signal {number}"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def byte_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
