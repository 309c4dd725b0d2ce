"""Pinballs that an earlier release could have stored. Every later one must replay them."""

import contextlib
import hashlib
import io
import json
from pathlib import Path

import pytest
from support import require_module

import pinballs
import replay
from pinballs import records, steps
from replay.plugins.icount import InstructionCount

HERE = Path(__file__).parent
STORED = sorted(HERE.glob("format-*/*.pinball"))


def holds(found, expected):
    """A later release may say more."""
    if isinstance(expected, dict):
        return all(holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("engine", ["native", "emulator"])
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_opens_and_replays(path, engine):
    if engine == "emulator":
        require_module("unicorn", (3, 99))
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    assert holds(pinballs.verify(path), expected["info"])
    output, counter = io.BytesIO(), InstructionCount()
    is_complete = expected["info"]["complete"]
    with (
        contextlib.nullcontext()
        if is_complete
        else pytest.raises(replay.PinballError, match="limit")
    ):
        assert replay.run(path, [counter], stdout=output, engine=engine) == expected["status"]
    assert hashlib.sha256(output.getvalue()).hexdigest() == expected["output"]
    assert counter.report()["instructions"] == expected["info"]["instructions"]


def test_those_of_the_present_format_hold_every_kind_of_record_and_step():
    found = set()
    for path in (HERE / f"format-{pinballs.FORMAT}").glob("*.pinball"):
        with pinballs.Reader(path) as reader:
            for record in reader.records():
                found.add(type(record))
                if isinstance(record, records.Steps):
                    found.update(map(type, steps.decode(record.steps)))
    assert {*records.Record.__args__, *steps.Step.__args__} - found == {records.Notice}
