"""Words for people."""

import re
import shlex
from collections.abc import Collection, Iterable

# Those of Linux on x86-64, whatever system reads the pinball.
_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"""
_LONGEST_NAME = 100
CRASHES = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"}
"""The signals that a program brings on itself."""


def printable(untrusted: str) -> str:
    """Escapes whatever could steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in untrusted)


def shortened(name: str) -> str:
    """The arguments of templates can fill several lines."""
    while len(name) > _LONGEST_NAME and (short := re.sub("<[^<>]*>", "\0", name)) != name:
        name = short
    name = name.replace("\0", "<...>")
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def command_line(argv: Iterable[str]) -> str:
    return printable(shlex.join(argv))


def suggestion(word: str, choices: Collection[str], otherwise: str | None = None) -> str:
    """What to try instead of an unknown word."""
    import difflib

    if nearest := difflib.get_close_matches(word, choices, n=1):
        return printable(f"did you mean {nearest[0]}?")
    return otherwise or printable(f"known: {', '.join(sorted(choices)) or 'none'}")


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
