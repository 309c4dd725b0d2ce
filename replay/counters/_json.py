"""Counts as JSON, and back."""

import dataclasses
import json
import math
from typing import Any, get_args

from replay._costs._processor import Processor
from replay._errors import UsageError
from replay._plugin import Scope
from replay.counters._values import Counts, Kind, Region, Row, Value, Values


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _value(value: Value) -> dict[str, Any]:
    rest = {**vars(value), "coverage": value.coverage if value.coverage < 1 else None}
    return {"value": value.value, **_given(rest)}


def _events(values: Values) -> dict[str, Any]:
    return {name: _value(value) for name, value in values.items()}


def as_json(counts: Counts) -> dict[str, Any]:
    def part(row: Row | Region) -> dict[str, Any]:
        return _given({**vars(row), "events": _events(row.events)})

    return _given(
        {
            **vars(counts),
            "events": _events(counts.events),
            "rows": list(map(part, counts.rows)),
            "regions": list(map(part, counts.regions)),
        }
    )


def settings_of(processor: Processor, scope: Scope) -> dict[str, Any]:
    """What two runs must share to be compared. Ids of processes and threads differ anyway."""
    limits = _given({**vars(scope), "start": scope.start or None, "process": None, "thread": None})
    settings = {"model": dataclasses.asdict(processor), "scope": limits}
    return dict(json.loads(json.dumps(settings)))


def _read_value(data: dict[str, Any]) -> Value:
    number = data["value"]
    if not (number is None or math.isfinite(number)) or data["kind"] not in get_args(Kind):
        raise ValueError(data)
    return Value(number, str(data["unit"]), data["kind"], data.get("reason"))


def _read_events(data: dict[str, Any]) -> Values:
    return {name: _read_value(value) for name, value in data["events"].items()}


def read_report(path: str) -> tuple[Counts, dict[str, Any]]:
    """The counts and the settings in what `pinball counters --json` has written."""
    try:
        with open(path, "rb") as file:
            data = json.load(file)
        counts = Counts(
            events=_read_events(data),
            rows=[
                Row(function=str(row["function"]), events=_read_events(row))
                for row in data.get("rows", ())
                if row.keys() <= {"function", "image", "events"}
            ],
            regions=[
                Region(name=str(row["name"]), calls=int(row["calls"]), events=_read_events(row))
                for row in data.get("regions", ())
                if "pid" not in row
            ],
            exit_status=data.get("exit_status"),
        )
    except (OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
        raise UsageError(
            f"{path} is no report of counters\nwrite one with `pinball counters FILE --json -o OUT`"
        ) from None
    if data.get("complete") is False:
        raise UsageError(f"{path} covers only a part of its run\nrecord the baseline again")
    return counts, {key: data[key] for key in ("model", "scope") if key in data}
