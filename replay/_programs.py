"""The programs that are built from tracer/."""

import os
import sys

import replay
from pinballs import PinballError


def find(name: str) -> str:
    system = f"Linux on {os.uname().machine}" if sys.platform == "linux" else sys.platform
    if system != "Linux on x86_64":
        raise PinballError(
            f"recording and replay need Linux on x86-64, and this is {system}\n"
            "use a virtual machine; `pinball info` and `pinball verify` work anywhere"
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
