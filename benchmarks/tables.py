"""Prints Markdown tables, a row at a time, and the machine that they come from."""

import os
import platform
from pathlib import Path

import harness


def seconds(value: float) -> str:
    return f"{value:.2f} s"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}:\n")
    row(*columns)
    row("-", *["-:"] * (len(columns) - 1))


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    virtual = ", virtual" if "hypervisor" in cpu["flags"].split() else ""
    memory = harness.sizes("/proc/meminfo")["MemTotal"] / 2**30
    return (
        f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']}{virtual}), "
        f"{len(os.sched_getaffinity(0))} processors, {memory:.0f} GiB, "
        f"Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}"
    )
