"""Finds the column of a table that holds the durations, and reads it."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from operator import itemgetter

import numpy as np

from pinballs import PinballError
from replay._errors import UsageError
from replay._text import shortened, suggestion
from replay.wcet._layout import Layout, is_counter, is_no_duration, is_timelike
from replay.wcet._numbers import Decimal, is_number
from replay.wcet._results import Floats, Samples
from replay.wcet._table import Table
from replay.wcet._units import split_heading

_TALLIES = {"count", "counts", "frequency", "occurrences", "anzahl", "häufigkeit"}
_MOST_LABELS, _FEWEST_FOR_A_TOTAL = 8, 20


def _heading(layout: Layout, column: int) -> str:
    return "".join(layout.headings[column : column + 1])


def _label(layout: Layout, column: int) -> str:
    return _heading(layout, column) or str(column + 1)


def _cells(layout: Layout, column: int) -> list[str]:
    """Those at the start of the table."""
    return [row[column].strip() for row in layout.rows if row[column:]]


def _named(table: Table, wanted: str) -> int:
    layout, (name, unit) = table.layout, split_heading(wanted)
    keys = [split_heading(each) for each in layout.headings]
    for matches in (
        [c for c, each in enumerate(layout.headings) if each == wanted],
        [c for c, key in enumerate(keys) if key == (name, unit)],
        [c for c, key in enumerate(keys) if key[0] == name and None in (unit, key[1])],
        [c for c in range(layout.width) if str(c + 1) == wanted],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            numbers = " and ".join(str(column + 1) for column in matches)
            raise UsageError(
                f"columns {numbers} of {table.where} are named {wanted}\ngive --column its number"
            )
    otherwise = f"it has no headings, so give a number from 1 to {layout.width}"
    advice = suggestion(wanted, layout.headings) if layout.headings else otherwise
    raise UsageError(f"{table.where} has no column {wanted}\n{advice}")


def _only_rises(layout: Layout, column: int) -> bool:
    """As the number of a run does, or the time of day."""
    cells = list(filter(is_number, _cells(layout, column)))
    keys = [(len(cell), cell) for cell in cells]
    return is_counter(cells) or (len(keys) > 10 and all(a < b for a, b in pairwise(keys)))


def _numbers_rows(layout: Layout, column: int) -> bool:
    cells = _cells(layout, column)
    return is_counter(cells) and cells[0] in ("0", "1")


def _candidates(table: Table) -> list[int]:
    """More than one if there is any doubt, since the wrong column gives a plausible result."""
    layout, names = table.layout, table.layout.names()
    varying = [c for c in layout.numeric if not _only_rises(layout, c)]
    timelike = [
        column
        for column, heading in enumerate(layout.headings)
        if is_timelike(heading) and not re.fullmatch(r"\D+", "".join(_cells(layout, column)))
    ]
    if found := [column for column in varying if column in timelike]:
        return found
    if timelike and _TALLIES & set(names):
        raise UsageError(
            f"{table.where} seems to be a histogram, and the checks need each duration in order\n"
            "if it is none, choose the durations with --column"
        )
    others = [c for c in varying if not is_no_duration(_heading(layout, c))]
    has_spans = {"start", "begin"} & set(names) and {"end", "stop", "finish"} & set(names)
    if others and (timelike or not has_spans):
        # A column such as `cycle` or `sample` can number the rows.
        return sorted(others + [c for c in timelike if not _numbers_rows(layout, c)])
    rest = timelike or [c for c in layout.numeric if not is_no_duration(_heading(layout, c))]
    if not rest or (has_spans and not timelike):
        raise UsageError(
            f"{table.where} has no column of durations: {shortened(', '.join(layout.headings))}\n"
            "add one, or choose one of these with --column"
        )
    return rest


def choose_column(table: Table, wanted: str | None) -> int:
    if wanted is not None:
        return _named(table, wanted)
    choices = _candidates(table)
    if len(choices) > 1:
        labels = ", ".join(_label(table.layout, column) for column in choices)
        raise UsageError(
            f"{table.where} has several columns of numbers: {shortened(labels)}\n"
            "choose one with --column"
        )
    return choices[0]


def _mixtures(layout: Layout) -> Iterator[str]:
    for column in (each for each in range(layout.width) if each not in layout.numeric):
        cells = [cell for cell in _cells(layout, column)[:-_MOST_LABELS] if cell[:1].isalpha()]
        if 1 < len(labels := dict.fromkeys(cells)) <= min(_MOST_LABELS, len(cells) // 10):
            shown = shortened(", ".join(labels))
            yield f"Column {_label(layout, column)} tells of {shown}, which all count as one task."


def _ends_in_total(values: Floats) -> bool:
    """As a sum without a label does, under a column of a spreadsheet."""
    if len(values) < _FEWEST_FOR_A_TOTAL or values[-1] <= 5 * values[:-1].max():
        return False
    with np.errstate(over="ignore"):
        return bool(np.isclose(values[-1], values[:-1].sum(), rtol=1e-4, atol=0))


def read_column(table: Table, wanted: str | None, decimal: Decimal | None) -> Samples:
    layout, column = table.layout, choose_column(table, wanted)
    cells = list(map(itemgetter(column), chain.from_iterable(table.batches(column))))
    if not cells:
        raise PinballError(
            f"column {_label(layout, column)} of {table.where} is empty\n"
            "choose another with --column"
        )
    values, unit, notes = table.parse(cells, column, decimal)
    if _ends_in_total(values):
        values = values[:-1]
        notes.append(f"Left out: row {table.lines[-1]:,}, which is the sum of the others.")
    name = _heading(layout, column) or table.where + f", column {column + 1}" * (layout.width > 1)
    return Samples(values, name, unit, None, [*table.notes, *notes, *_mixtures(layout)])
