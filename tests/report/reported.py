"""Runs the command in this process."""

import contextlib
import io
import json
from pathlib import Path

from replay.cli import main

HERE = Path(__file__).parent
INSTRUCTIONS = "PAPI_TOT_INS"


def output_of(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(["report", *map(str, words)]) == 0
    return output.getvalue()


def data_of(*words):
    return json.loads(output_of(*words, "--json"))
