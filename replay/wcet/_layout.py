"""Finds the delimiter, the headings and the first row of data, from the start of a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from replay._errors import UsageError
from replay.wcet._numbers import Decimal, decimal_shown, is_number
from replay.wcet._units import POWERS, split_heading, unit_of

Row = list[str]
_DELIMITERS = "\t", ";", "|", ",", " "
_ALONE = "\x1f"  # the delimiter of a single column
_LATEST_HEADING = 30
_TIME_WORDS = re.compile(
    r"time|dur|latenc|elapsed|cycle|tick|instr|wall|real|exec|cost|sample$|value|respon|delay|rtt"
    r"|zeit|dauer|zyklen|temps"
)
_NO_DURATIONS = re.compile(
    r"stamp|\bdate|^(deadline|timeout|budget|limit)$|\b(start|begin|end|id|index|no|nr|iteration)$"
    r"|^(run|iter|lauf)$"
)
_MISSING = r"[+-]?(n/?a|nan|inf(inity)?|null|none|#[A-Z/0]+[!?A])"
_FAILED = r"time[d -]*out|err(or)?|fail(ed|ure)?|dnf|killed|abort(ed)?|crash(ed)?|[<>≥~]=? ?\d.*"
_NO_RESULT = re.compile(f"(?i){_MISSING}|{_FAILED}")
_NO_HEADING = re.compile(rf"{_NO_RESULT.pattern}|[+-]?\d.*|-+")
_RULES = re.compile(r" *-{2,}( {2,}-{2,})+\s*")


@dataclass
class Layout:
    delimiter: str
    first_line: int = 0
    """How many lines come before the data."""
    headings: Row = field(default_factory=list)
    width: int = 1
    numeric: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """The first ones of the data."""

    def names(self) -> list[str]:
        return [split_heading(each)[0] for each in self.headings]

    def decimal_shown(self) -> Decimal | None:
        return decimal_shown([cell for row in self.rows for cell in row])


def rows_of(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """A row for each line, unless a quoted cell spans several."""
    if delimiter == " ":
        lines = (re.sub(r"(?<=\S) (?=[(\[]|[nuµμm]?s\b)", "\xa0", each.strip()) for each in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def with_tabs(head: list[str], rest: Iterable[str]) -> tuple[list[str], Iterable[str]]:
    """Parts the columns of a table that has a rule of dashes under each heading, as nsys prints."""
    rules = [number for number, line in enumerate(head) if number and _RULES.fullmatch(line)]
    if not rules or "\t" in head[rules[-1] - 1]:
        return head, rest
    # A cell that is too wide reaches into the gap before it, or beyond the last rule.
    ends = [0, *[rule.end() + 1 for rule in re.finditer("-+", head[rules[-1]])][:-1], None]
    spans = [slice(*each) for each in pairwise(ends)]

    def parted(line: str) -> str:
        if any(line[end - 1 : end].strip() for end in ends if end):  # it ignores the rules
            return re.sub(r" {2,}", "\t", line.strip()) + "\n"
        return "\t".join([line[span].strip() for span in spans]) + "\n"

    return list(map(parted, head)), map(parted, rest)


def is_no_result(cell: str) -> bool:
    """What stands for a run that gave no number, and may have been the slowest."""
    return bool(_NO_RESULT.fullmatch(cell.strip()))


def is_no_duration(heading: str) -> bool:
    name, unit = split_heading(heading)
    return bool(_NO_DURATIONS.search(name)) and not (unit and name in ("run", "iter", "iteration"))


def is_timelike(heading: str) -> bool:
    name, unit = split_heading(heading)
    return not is_no_duration(heading) and bool(unit in POWERS or _TIME_WORDS.search(name))


def is_counter(cells: Iterable[str]) -> bool:
    numbers = [re.sub(r"[,. ]", "", cell) for cell in cells]
    if len(numbers) < 3 or not all(each.isdecimal() and len(each) < 30 for each in numbers):
        return False
    steps = Counter(int(b) - int(a) for a, b in pairwise(numbers))
    return steps[1] > 0.8 * steps.total()


def _bulk(lines: list[str]) -> list[str]:
    """Lines that are data, most likely: the later ones, without the very last."""
    filled = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    return filled[len(filled) // 4 : -1] if len(filled) > 8 else filled[len(filled) // 2 :]


def _has_one_column(lines: list[str], mark: str, hint: bool | None, where: str) -> bool:
    """For lines such as `1,234` or `1 234`, which can be one number or two."""
    bulk = [line.strip() for line in _bulk(lines)]
    if sum(map(is_number, bulk)) < 0.9 * len(bulk):
        return False
    rows = [row for row in rows_of(bulk, mark) if row]
    first = next(number for number, line in enumerate(lines) if is_number(line))
    above = [line for line in lines[:first] if line.strip()]
    if len({len(row) for row in rows}) > 1 or len(rows[0]) == 1:
        return True
    if is_counter(row[0] for row in rows):
        return False
    if above:
        [heading] = rows_of(above[-1:], mark)
        if len(heading) != len(rows[0]):
            return True
        if mark == ",":
            is_unit = unit_of(heading[-1]) in POWERS and split_heading(heading[0])[1] is None
            return is_unit and is_timelike(heading[0])
    if any(re.match(r"0\d", row[-1]) for row in rows):
        return True
    # Thousands would pass through 000 to 099, unless they stay within one.
    if mark == " " and len({row[0] for row in rows}) == 1:
        return True
    if hint is None:
        raise UsageError(
            f"{where}, row {first + 1}: {lines[first].strip()} can be one number or two\n"
            "for one, give --decimal comma or --decimal point; for two, choose one with --column"
        )
    return hint


def _delimiter(lines: list[str], is_one_column: bool | None, where: str) -> str:
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    bulk = [re.sub(r'"[^"]*"', "q", line).strip(" \r\n") for line in _bulk(lines)]
    for each in _DELIMITERS:
        if bulk and sum(each in line for line in bulk) > len(bulk) / 2:
            if each in ", " and _has_one_column(lines, each, is_one_column, where):
                break
            return each
    return _ALONE


def _is_heading(row: Row, numeric: list[int]) -> bool:
    cells = [row[each].strip() if each < len(row) else "" for each in numeric]
    is_wide = len(row) > max(numeric) or len(row) > 1
    # Among other headings, `timeout` or `error` is one too.
    words = [cell for cell in cells if cell and not is_no_result(cell)]
    return (
        is_wide and bool(words) and not any(is_number(w) or _NO_HEADING.fullmatch(w) for w in words)
    )


def _holds_units(row: Row) -> bool:
    """As a second row of headings does."""
    cells = [cell.strip("()[] ") for cell in row]
    words = [cell for cell in cells if cell.strip("-")]
    is_short = all(unit_of(w) or (len(w) < 5 and not _NO_HEADING.fullmatch(w)) for w in words)
    return is_short and (len(row) > 2 or any(map(unit_of, words)))


def _with_units(names: Row, units: Row) -> Row:
    pairs = zip(
        names, [*(unit.strip("()[]- ") for unit in units), *[""] * len(names)], strict=False
    )
    return [
        f"{name} ({unit})" if unit and not split_heading(name)[1] else name for name, unit in pairs
    ]


def _place_heading(layout: Layout, rows: dict[int, Row], first: int) -> None:
    candidates = [
        number
        for place, (number, row) in enumerate(rows.items())
        if (number < first or place < _LATEST_HEADING) and _is_heading(row, layout.numeric)
    ]
    above = [number for number in candidates if number < first]
    # A row such as `Runs;5000` can look like data, and yet lie above the headings.
    later = [n for n in candidates if n > first and any(map(is_timelike, rows[n]))]
    later = [n for n in later if layout.width > 1 and all(rows[n] != rows[a] for a in above)]
    if later and not (above and any(map(is_timelike, rows[above[-1]][1:]))):
        above.append(later[0])
    # A first value with a remark, such as `about 12`, is a fault and not the headings.
    if len(above) > 1 and any(map(is_timelike, rows[above[-2]])):
        cells = [cell for column, cell in enumerate(rows[above[-1]]) if column in layout.numeric]
        if any(map(is_number, " ".join(cells).split())):
            above.pop()
    # Of several comments, only one that names a time is taken for the headings.
    plain = [n for n in above if not rows[n][0].startswith("#")]
    above = plain or [n for n in above if any(map(is_timelike, rows[n]))]
    if not above:
        unreadable = (
            n for n, row in rows.items() if layout.width == 1 and _NO_HEADING.fullmatch(row[0])
        )
        layout.first_line = min(first, next(unreadable, first))
        return
    line = above[-1]
    if (
        line - 1 in above
        and _holds_units(rows[line])
        and any(split_heading(c)[1] for c in rows[line])
    ):
        line -= all(rows[line - 1][column:] and rows[line - 1][column] for column in layout.numeric)
    layout.headings, layout.first_line = rows[line], line + 1
    if line + 1 in rows and _holds_units(rows[line + 1]):
        layout.headings, layout.first_line = _with_units(rows[line], rows[line + 1]), line + 2
    layout.headings = [each.lstrip("# ").strip() for each in layout.headings]


def _numbered(lines: list[str], delimiter: str) -> Iterator[tuple[int, Row]]:
    """A stray quote in a title spoils no later row."""
    end = 0
    while (start := end) < len(lines):
        is_odd = [line.count('"') % 2 for line in lines[start : start + 2]]
        end += 2 if is_odd == [1, 1] else 1
        text = [re.sub("^# +", "#", line) for line in lines[start:end]]
        yield start, next(rows_of(text, delimiter), [])


def find_layout(lines: list[str], is_one_column: bool | None, where: str) -> Layout | None:
    """None if there are no numbers. `is_one_column` is what the user's options suggest."""
    layout = Layout(_delimiter(lines, is_one_column, where))
    rows = {n: row for n, row in _numbered(lines, layout.delimiter) if "".join(row).strip()}
    numbers = {n: [c for c, cell in enumerate(row) if is_number(cell)] for n, row in rows.items()}
    filled = [number for number, columns in numbers.items() if columns]
    if not filled:
        return None
    bulk = filled[len(filled) // 4 :]
    layout.width = Counter(len(rows[number]) for number in bulk).most_common(1)[0][0]
    tally = Counter(column for number in bulk for column in numbers[number])
    layout.numeric = sorted(c for c, count in tally.items() if count >= max(tally.values()) / 2)
    always = {column for column in layout.numeric if tally[column] >= 0.9 * max(tally.values())}
    first = next((number for number in filled if always <= set(numbers[number])), filled[0])
    _place_heading(layout, rows, first)
    layout.rows = [rows[number] for number in filled if number >= layout.first_line]
    named = len(layout.headings)
    if layout.delimiter == " " and not layout.numeric[-1] < named <= layout.width:
        layout.headings = []  # which word belongs to which column is anyone's guess
    elif 0 < named <= layout.numeric[-1]:
        # A number holds the delimiter, or a column lacks its heading. Reading names the row.
        layout.width, layout.numeric = named, [c for c in layout.numeric if c < named] or [0]
    layout.width = max(layout.width, len(layout.headings), layout.numeric[-1] + 1)
    return layout
