"""Write system-calls.md from the table in the installed recorder."""

import errno
from collections import Counter
from pathlib import Path

from replay._programs import ask_recorder

PAGE = Path(__file__).with_name("system-calls.md")

TREATMENTS = {
    "recorded": "The recorder stops the program at the call, and logs its effects.",
    "buffered": "Recorded without a stop, which is faster, whenever it cannot wait.",
    "refused": "Fails with the error shown and does nothing, so that programs fall back.",
    "unsupported": "Ends the recording with an error that names the call.",
}

INTRODUCTION = """\
# System calls

<!-- Written by generate_system_calls.py. Edit the rows in tracer/recorder/syscalls/ instead. -->

How `pinball record` treats each x86-64 system call. One that is not listed fails with ENOSYS and
gives a warning. [Contributing](../CONTRIBUTING.md#adding-a-system-call) says how to add one.
"""


def render() -> str:
    rows = [line.split("\t") for line in ask_recorder("--syscalls")]
    counts = Counter(row[2] for row in rows)
    lines = [INTRODUCTION, "| Treatment | Calls | Meaning |", "|-|-:|-|"]
    lines += [f"| {name} | {counts[name]} | {meaning} |" for name, meaning in TREATMENTS.items()]
    lines += ["", "| Number | Name | Treatment | Note |", "|-:|-|-|-|"]
    for number, name, treatment, error, note in rows:
        refusal = f" ({errno.errorcode[int(error)]})" if treatment == "refused" else ""
        lines.append(f"| {number} | `{name}` | {treatment}{refusal} | {note} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
