"""The programs that are built from tracer/."""

import os
import sys

import replay
from pinballs import PinballError

_SYSTEMS = {"darwin": "macOS", "win32": "Windows"}
_PURPOSES = {"recorder": "recording", "runtime": "recording", "sandbox": "the native engine"}


def other_system() -> str | None:
    """What this is, unless it is the one that the C parts are for."""
    system = f"Linux on {os.uname().machine}" if sys.platform == "linux" else sys.platform
    return None if system == "Linux on x86_64" else _SYSTEMS.get(system, system)


def find(name: str) -> str:
    if system := other_system():
        raise PinballError(
            f"{_PURPOSES.get(name, 'this')} needs Linux on x86-64, and this is {system}\n"
            "use a virtual machine; a pinball recorded with --cpu x86-64-v2 replays anywhere"
        )
    # An editable install keeps what it builds in site-packages, apart from the sources.
    installed = [os.path.join(entry, "replay") for entry in sys.path if entry.endswith("-packages")]
    for folder in (*replay.__path__, *installed):
        path = os.path.join(folder, "_native", f"pinball-{name}")
        if os.path.exists(path):
            return path
    raise PinballError(
        f"pinball-{name} is missing from this installation\n"
        "install pinball again with pip, on a machine that has a C compiler"
    )


def ask_recorder(option: str) -> list[str]:
    import subprocess

    return subprocess.check_output([find("recorder"), option], text=True).splitlines()
