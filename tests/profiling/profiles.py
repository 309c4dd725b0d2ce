"""Runs `pinball profile` in process."""

import contextlib
import io
import json
from pathlib import Path

from replay.cli import main

HERE = Path(__file__).parent


def write(recording, name, *words):
    output = recording.folder / name
    assert main(["profile", str(recording.path), *map(str, words), "-o", str(output)]) == 0
    return output


def ask(recording, *words):
    return json.loads(write(recording, "profile.json", "--json", *words).read_text())


def refusal(*words):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        return main(["profile", *map(str, words)]), errors.getvalue()


def by_name(rows):
    return {row["name"]: row for row in rows}


def stacks(data):
    """The rows of the tree, by their whole paths."""
    stack, found = [], {}
    for row in data["paths"]:
        stack[row["depth"] :] = [row["name"]]
        found[tuple(stack)] = row
    return found
