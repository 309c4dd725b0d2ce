"""Counts, comparisons and lists as text."""

import math
import os
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from replay._text import counted, printable
from replay.counters._gate import Change
from replay.counters._listing import ListedEvent
from replay.counters._values import Counts, Region, Row, Value, Values

_UNAVAILABLE = "n/a"
_SIGNIFICANT = 3
_WIDTH = 100


def _number(value: float | None) -> str:
    if value is None:
        return _UNAVAILABLE
    if isinstance(value, int) or not value:
        return f"{int(value):,}"
    decimals = max(_SIGNIFICANT - 1 - math.floor(math.log10(abs(value))), 2)
    return f"{value:,.{decimals}f}" if decimals < 10 and abs(value) < 1e18 else f"{value:.3g}"


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`sides` has < or > for each column. Empty columns are left out."""
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True)]
    padded = []
    for side, column in zip(sides, columns, strict=True):
        if width := max(map(len, column)):
            padded.append([f"{cell:{side}{width}}" for cell in column])
    return ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]


def _remark(value: Value) -> str:
    if value.minimum is not None:
        return f"mean; from {_number(value.minimum)} to {_number(value.maximum)}"
    is_scaled = value.value is not None and value.coverage < 1
    return f"scaled up from {value.coverage:.1%} of the time" if is_scaled else ""


def _totals(values: Values) -> list[str]:
    rows = [
        (name, _number(each.value), each.unit, each.kind, _remark(each))
        if each.value is not None
        else (name, _UNAVAILABLE, "", "", "")
        for name, each in values.items()
    ]
    return _aligned(rows, "<><<<")


def footnotes(tables: Iterable[Values]) -> list[str]:
    """Each reason and note once, with the events that it is about."""
    notes: dict[str, dict[str, None]] = {}
    for values in tables:
        for name, each in values.items():
            if text := f"unavailable: {each.reason}" if each.value is None else each.note:
                notes.setdefault(text, {})[name] = None
    return [printable(f"{', '.join(names)}: {text}") for text, names in notes.items()]


def _wrapped(note: str) -> list[str]:
    return textwrap.wrap(note, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _labels(part: Row | Region) -> tuple[dict[str, object], dict[str, object]]:
    """The columns before and after the figures. Long names do least harm at the end."""
    if isinstance(part, Region):
        ids = {"pid": part.pid, "tid": part.tid}
        return {**ids, "calls": _number(part.calls)}, {"region": part.name}
    start = None if part.start is None else _number(part.start)
    return (
        {"pid": part.pid, "program": part.program, "tid": part.tid, "start": start},
        {"image": part.image and os.path.basename(part.image), "function": part.function},
    )


def _table(parts: Sequence[Row | Region]) -> list[str]:
    befores, afters = zip(*map(_labels, parts), strict=True)
    columns: list[tuple[str, list[str]]] = []

    def add_labels(labels: Sequence[dict[str, object]], side: str) -> None:
        for key in labels[0]:
            if any(each[key] is not None for each in labels):
                cells = ("" if each[key] is None else str(each[key]) for each in labels)
                columns.append(("<" if key == "program" else side, [key, "", *cells]))

    add_labels(befores, ">")
    for name, value in parts[0].events.items():
        cells = [_number(part.events[name].value) for part in parts]
        columns.append((">", [name, value.kind, *cells]))
    add_labels(afters, "<")
    sides, contents = zip(*columns, strict=True)
    return _aligned(list(zip(*contents, strict=True)), "".join(sides))


def _foremost(rows: list[Row], top: int) -> list[Row]:
    """The first `top` functions of each process, thread or interval."""
    seen: dict[object, int] = {}
    shown = []
    for row in rows:
        group = row.pid, row.tid, row.start
        seen[group] = seen.get(group, 0) + 1
        if not top or seen[group] <= top:
            shown.append(row)
    return shown


def describe_counts(counts: Counts, top: int) -> list[str]:
    lines = _totals(counts.events)
    if counts.seconds is not None:
        lines += "", f"It took {counts.seconds:.3f} s, and exited with {counts.exit_status}."
    shown = _foremost(counts.rows, top)
    if shown:
        lines += "", *_table(shown)
    if hidden := len(counts.rows) - len(shown):
        lines.append(f"and {counted(hidden, 'more function')}; --top 0 shows all")
    if counts.regions:
        lines += "", *_table(counts.regions)
    parts: list[Counts | Row | Region] = [counts, *shown, *counts.regions]
    notes = [line for note in footnotes(part.events for part in parts) for line in _wrapped(note)]
    return [*lines, "", *notes] if notes else lines


def _change_row(change: Change) -> list[str]:
    if change.percent is not None:
        percent = f"{change.percent:+.2f}%" if change.value != change.baseline else "same"
    else:
        percent = "new" if change.value and change.baseline == 0 else _UNAVAILABLE
    verdict = "" if change.limit is None else "REGRESSION" if change.regressed else "ok"
    figures = _number(change.baseline), _number(change.value), percent, change.limit or ""
    return [change.event, change.kind, *figures, verdict, change.region or ""]


def describe_changes(changes: list[Change]) -> Iterator[str]:
    judged = [change for change in changes if change.limit is not None]
    regressed = [change for change in changes if change.regressed]
    region = "region" * any(change.region for change in changes)
    head = ["event", "kind", "baseline", "now", "change", "limit" * bool(judged), "", region]
    yield from _aligned([head, *map(_change_row, changes)], "<<>>>><<")
    explained = regressed if judged else changes[:1]
    for name, functions in {each.event: each.functions for each in explained}.items():
        if functions:
            rows = [
                (f"+{_number(now - then)}", _number(then), _number(now), function)
                for function, then, now in functions
            ]
            yield from ("", printable(f"In the whole run, {name} grew most in:"))
            yield from _aligned([("growth", "baseline", "now", "function"), *rows], ">>><")
    if judged:
        yield from ("", counted(len(regressed), "regression") if regressed else "No regression")


def describe_events(events: list[ListedEvent]) -> Iterator[str]:
    reasons: dict[str, int] = {}

    def no(*why: str | None) -> str:
        numbers = (
            reasons.setdefault(each, len(reasons) + 1) for each in dict.fromkeys(why) if each
        )
        return f"no [{','.join(map(str, numbers))}]"

    rows = [("event", "replay", "live", "unit", "description")]
    for each in events:
        is_preset = each.kind == "measured" and each.reason != each.live_reason
        replayed = each.kind if each.kind != "measured" else no(each.reason) if is_preset else "-"
        live = no(each.live_reason) if each.live_reason else "measured"
        rows.append((each.name, replayed, live, each.unit, each.description))
    yield from _aligned(rows, "<<<<<")
    if reasons:
        yield ""
    yield from (printable(f"[{number}] {reason}") for reason, number in reasons.items())
