"""The rows of data in a table, as people and spreadsheets save them."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from pinballs import PinballError
from replay._text import counted, shortened
from replay.wcet._layout import Layout, Row, is_no_result, rows_of
from replay.wcet._numbers import Column, Decimal, Hints, is_number, parse_column
from replay.wcet._units import split_heading

_SUMMARY = re.compile(
    r"(?i)(grand |sub)?(totals?|summe?|gesamt|mean|average|avg|mittelwert|median|count|"
    r"(min|max)(imum)?|st(an)?d(ard)?[. _]*(dev\w*)?)\b.{0,30}"
)
_PADDING = "\ufeff\x1a"  # at the start and the end of files that Windows has joined
_BATCH, _FOOTER_ROWS = 512, 12


class Table:
    def __init__(self, where: str, layout: Layout, lines: Iterable[str]) -> None:
        self.where, self.layout = where, layout
        self.notes: list[str] = []
        self.lines = array("l")
        """Of each row that `batches` has given."""
        self._lines = lines

    def _is_data(self, row: Row, column: int, line: int, gaps: list[int]) -> bool:
        if len(row) == self.layout.width and row[column][:1].isdigit() and row[0][:1] != "#":
            return True
        cells, headings = [cell.strip(_PADDING).strip() for cell in row], self.layout.headings
        if len(cells) == 1 and re.match(r"#\D", cells[0]) and not is_no_result(cells[0]):
            return False
        if not any(cells) or cells[0].startswith(("# ", "##", "//", "```")) or cells[0] == "#":
            return False
        if all(re.fullmatch(r"[-=:+ ]*", cell) for cell in cells) and "--" in "".join(cells):
            return False
        if headings and [c.casefold() for c in cells] == [h.casefold() for h in headings]:
            return False
        if any(cells[self.layout.width :]):
            raise PinballError(
                f"{self.where}, row {line:,} has {len(cells)} cells, and the table"
                f" {counted(self.layout.width, 'column')}\n"
                "if a number or a name holds the delimiter, put it in quotes"
            )
        if column >= len(cells) or not cells[column]:
            gaps.append(line)
            return False
        return True

    def _check_quotes(self, row: Row, line: int) -> None:
        """A quote that is never closed swallows the rows after it."""
        delimiter, width = self.layout.delimiter, self.layout.width
        for part in (part for cell in row for part in cell.split("\n")[:-1]):
            if len(cells := part.split(delimiter)) >= width and any(map(is_number, cells)):
                raise PinballError(
                    f"{self.where}, row {line:,} opens a quote and does not close it\n"
                    "correct that row, or remove it"
                )

    def _data_in(self, batch: list[Row], lines: range, column: int, gaps: list[int]) -> list[Row]:
        if len(lines) == len(batch) and set(map(len, batch)) == {self.layout.width}:
            cells, firsts = (list(map(itemgetter(each), batch)) for each in (column, 0))
            # All that sorts between these begins with a digit.
            if min(cells) >= "0" and max(cells) < ":" and "#" not in "".join(firsts):
                self.lines.extend(lines)
                return batch
        kept, line = [], lines.start
        for row in batch:
            if self._is_data(row, column, line, gaps):
                self.lines.append(line)
                kept.append(row)
            text = "".join(row)
            if "\n" in text:
                self._check_quotes(row, line)
            line += 1 + text.count("\n")
        return kept

    def batches(self, column: int) -> Iterator[list[Row]]:
        """Of the rows that have something in this column."""
        line, gaps, held = self.layout.first_line + 1, list[int](), list[Row]()
        reader: Any = rows_of(islice(self._lines, line - 1, None), self.layout.delimiter)
        while batch := list(islice(reader, _BATCH)):
            lines = range(line, line := self.layout.first_line + reader.line_num + 1)
            held += self._data_in(batch, lines, column, gaps)
            yield held[: -4 * _FOOTER_ROWS]
            del held[: -4 * _FOOTER_ROWS]
        yield self._without_footer(held, column)
        gaps = [line for line in gaps if self.lines and line < self.lines[-1]]
        if gaps:
            rows = counted(len(gaps), "row")
            self.notes.append(f"Left out: {rows} without a value, first row {gaps[0]:,}.")

    def _without_footer(self, rows: list[Row], column: int) -> list[Row]:
        def is_summary(row: Row) -> bool:
            return any(_SUMMARY.fullmatch(cell.strip()) for cell in row)

        # A name such as `max` can also be that of a task.
        has_sums = not any(map(is_summary, rows[:-_FOOTER_ROWS]))
        kept, first = len(rows), len(self.lines) - len(rows)
        for index in reversed(range(max(1, len(rows) - _FOOTER_ROWS), len(rows))):
            is_apart = self.lines[first + index] > self.lines[first + index - 1] + 1
            if has_sums and is_summary(rows[index]):
                kept = index
            elif is_number(rows[index][column]) or is_no_result(rows[index][column]):
                break
            elif (
                is_apart or " " in rows[index][column].strip() and rows[index][column][0].isalpha()
            ):
                kept = index
        if kept < len(rows):
            self.notes.append(f"Left out: the footer from row {self.lines[first + kept]:,}.")
            del self.lines[first + kept :]
        return rows[:kept]

    def parse(self, cells: list[str], column: int, decimal: Decimal | None) -> Column:
        layout = self.layout
        unit = split_heading(layout.headings[column])[1] if layout.headings[column:] else None
        hints = Hints(unit, decimal, layout.delimiter == ";", layout.decimal_shown())

        def describe(index: int, cell: str) -> str:
            return f"{self.where}, row {self.lines[index]:,}: {shortened(cell)!r}"

        return parse_column(cells, hints, describe)
