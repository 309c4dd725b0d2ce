"""Runs the command in this process."""

import contextlib
import io
import json
from pathlib import Path

from replay.cli import main

HERE = Path(__file__).parent


def command(*words, status=0):
    """Its standard output and standard error."""
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        found = main(list(map(str, words)))
    assert status in (None, found), (found, output.getvalue(), errors.getvalue())
    return output.getvalue(), errors.getvalue()


def answer(*words, status=None):
    return json.loads(command("wcet", "--json", *words, status=status)[0])


def refusal(*words, status=2):
    return command("wcet", *words, status=status)[1]
