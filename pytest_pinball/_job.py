"""What the three processes tell each other, through the files of a private folder."""

import marshal
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

JOB, EVENTS, OUTPUT, VERDICT = "job", "events", "output", "verdict"

# The exit statuses of the recorded pytest, beside 1 for a failure.
PASSED, NOT_WORTH_REPEATING = 0, 77

# The lines between which the recorded pytest prints only what the test does.
BEGINNING, END = "pinball: the test begins\n", "pinball: the test has ended\n"
SHUTDOWN = "pinball: pytest has ended\n"


class Job(NamedTuple):
    python: list[str]
    env: dict[str, str]
    sys_path: list[str]
    args: list[str]
    plugins: list[str]
    worker: dict[str, Any] | None
    basetemp: str | None
    file: str
    name: tuple[str, ...]
    place: tuple[object, ...]
    runs: int
    chaos: bool
    timeout: float | None
    pinball: str


class Verdict(NamedTuple):
    """How the last run ended."""

    runs: int = 0
    seed: int = 0
    status: int | None = None
    """None if no recording could be made."""
    ending: str = ""
    is_kept: bool = False
    problem: str = ""


def _plain(value: object) -> Any:
    """Reports can hold any object, such as the value of a property."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return str.__str__(str(value))


def encode(message: object) -> bytes:
    """Unlike JSON, this keeps tuples, which pytest tells from lists."""
    return marshal.dumps(_plain(message))


def write(folder: str, name: str, message: object) -> None:
    with open(os.path.join(folder, name), "wb") as file:
        file.write(encode(message))


def read(folder: str, name: str) -> Iterator[Any]:
    """The messages in a file, as far as its writer got."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            while True:
                yield marshal.load(file)
    except (FileNotFoundError, EOFError):
        return
