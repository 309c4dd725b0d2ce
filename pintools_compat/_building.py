"""Compiles a tool against pin.H."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pinballs import PinballError

FLAGS = [
    *("-isystem", str(Path(__file__).parent / "include"), "-fPIC", "-pthread"),
    "-g",  # places a crash, and tells what type an If routine returns
    "-Wl,-Bsymbolic",  # or a variable such as `error` would be taken for the C library's function
]

# Pin's makefiles give the last two, and tools count on them.
_DEFAULTS = ["-shared", "-O2", "-fno-strict-aliasing", "-fno-stack-protector"]
_EXEMPTION = "--ignore-unresolved-symbol"
_LACKS_NAME = re.compile(
    r"not declared|not been declared|not name a|not a member of .std|undeclared identifier"
    r"|unknown type name|no template named|no member named .\w+. in namespace .std"
)
_SOURCE_ERROR = re.compile(r":\d+: (?:fatal )?error")
_CLASHES = re.compile(r"is ambiguous")


def _compile(command: list[str], std: int) -> subprocess.CompletedProcess[str]:
    """`std` is how much of that namespace pin.H opens."""
    chosen = [] if any("PINBALL_STD" in word for word in command) else [f"-DPINBALL_STD={std}"]
    try:
        return subprocess.run(
            [*command, *chosen],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C"},
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise PinballError(
            f"cannot run the C++ compiler {command[0]}: {error.strerror}\n"
            "install g++ or clang++, or name another in CXX"
        ) from None


def _compile_as_it_needs(command: list[str]) -> subprocess.CompletedProcess[str]:
    """Older tools count on the header for `using namespace std`, which can break newer ones."""
    first = _compile(command, 1)
    for symptom, std in (_LACKS_NAME, 2), (_CLASHES, 0):
        if first.returncode and symptom.search(first.stdout):
            second = _compile(command, std)
            return min(first, second, key=lambda result: len(_SOURCE_ERROR.findall(result.stdout)))
    return first


def build(sources: Sequence[str], output: str, flags: Sequence[str]) -> None:
    """The compiler's messages go to standard error."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    with tempfile.TemporaryDirectory() as folder:
        # The library's symbols are there when the tool is loaded, and no other may be missing.
        names = Path(folder) / "names"
        names.write_text(" ".join(f"{_EXEMPTION}={name}" for name in _library_names()))
        checks = ["-Wl,-z,defs", f"-Wl,@{names}", "-Wl,--require-defined=main"]
        command = [*compiler, *FLAGS, *_DEFAULTS, *sources, "-o", output, *flags]
        result = _compile_as_it_needs([*command, *checks])
    if _EXEMPTION in result.stdout:  # only GNU ld has it; with another, loading the tool checks
        result = _compile_as_it_needs(command)
    sys.stderr.write(result.stdout)
    if result.returncode:
        raise PinballError(f"cannot build {output}\n{_advice(result.stdout)}")


def _library_names() -> list[str]:
    headers = Path(FLAGS[1]) / "pinball"
    text = "".join((headers / name).read_text() for name in ("library.h", "threads.h"))
    declared = re.findall(r"(?:\bpinball_|each\()(\w+)[()]", text)
    return [f"pinball_{name}" for name in declared]


def _advice(messages: str) -> str:
    from pintools_compat._api.refusals import REFUSALS

    if any(refusal.reason in messages for refusal in REFUSALS):
        return (
            "it has a call that a replay cannot serve; if the tool never reaches that call,\n"
            "build it with -- -DPINBALL_REFUSE_WHEN_CALLED"
        )
    if re.search(r"fatal error.*(No such file|file not found)", messages):
        return (
            "name the folder of that header after --, as in -- -Iinclude;\n"
            f"{FLAGS[1]} has those that stand in for the Pin kit's"
        )
    if "undefined reference" in messages:
        return "name all of its sources, and its libraries after --, as in -- -lz"
    return "the compiler's messages are above"
