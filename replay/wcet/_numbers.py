"""From the cells of one column to numbers. The whole column decides what a comma or a point means.

The cells are joined into one text, so that the work for each is done by `re` and `str`.
"""

import contextlib
import re
import string
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from pinballs import PinballError
from replay._errors import UsageError
from replay.wcet._results import Floats
from replay.wcet._units import POWERS, unit_of

Decimal = Literal["point", "comma"]

_WHOLE_UNITS = "cycles", "ticks", "instructions", "ns"
_SPACES = " \t\xa0\u202f\u2009"
_UNIT_LETTERS = string.ascii_letters + "µμ" + _SPACES
_ALIKE = str.maketrans({**dict.fromkeys(_SPACES + "'’_", " "), "−": "-"})
_UNUSUAL = re.compile(r"[^0-9.,eE+\n-]")
_EXPONENT = r"(?:[eE][+-]?\d+)?"


def _pattern(mark: str, group: str) -> str:
    whole = rf"\d++|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_NUMBER = re.compile("|".join(_PATTERNS.values()), re.ASCII)
_MISFITS = {key: re.compile(rf"(?am)^(?!(?:{each})$).*") for key, each in _PATTERNS.items()}


class Column(NamedTuple):
    values: Floats
    unit: str | None
    notes: list[str]


class Hints(NamedTuple):
    """What is known from outside the column."""

    unit: str | None = None
    decimal: Decimal | None = None
    has_semicolons: bool = False
    shown_elsewhere: Decimal | None = None


def _bare(cell: str) -> str:
    return cell.strip().rstrip(_UNIT_LETTERS).translate(_ALIKE).lstrip()


def is_number(cell: str) -> bool:
    """With or without a unit."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    suffix = cell[len(cell.rstrip(_UNIT_LETTERS)) :]
    return bool(_NUMBER.fullmatch(_bare(cell))) and (not suffix or unit_of(suffix) is not None)


def decimal_shown(cells: Sequence[str]) -> Decimal | None:
    """The one mark with which all these numbers can be read."""
    text = "\n".join(_bare(cell) for cell in cells if is_number(cell))
    is_point, is_comma = (not misfit.search(text) for misfit in _MISFITS.values())
    return None if is_point == is_comma else "point" if is_point else "comma"


def _settle(text: str, hints: Hints, where: Callable[[int], str], notes: list[str]) -> Decimal:
    """For numbers such as 1,234 and 1.234, which can be read in both ways."""
    place = max(text.find(","), text.find("."))
    if place < 0:
        return "point"
    own: Decimal = "comma" if text[place] == "," else "point"
    if hints.shown_elsewhere:
        return hints.shown_elsewhere
    row = text.count("\n", 0, place)
    cell = text[text.rfind("\n", 0, place) + 1 :].partition("\n")[0]
    # With three decimals, hardly any cell would lack them. Below a thousand, all lack a separator.
    unmarked = text.count("\n") + 1 - text.count(text[place])
    if unmarked and own == "comma" and not hints.has_semicolons:
        notes.append(f"{cell} is read as {cell.replace(',', '')}; --decimal comma changes that.")
        return "point"
    if not unmarked and (own == "point" or hints.has_semicolons):
        if hints.has_semicolons or hints.unit in _WHOLE_UNITS:
            other = "point" if own == "comma" else "comma"
            notes.append(f"The {own} in {cell} is read as decimal; --decimal {other} changes that.")
        return own
    raise UsageError(
        f"{where(row)}: the {own} in {cell} can mark decimals or thousands\n"
        "say which mark is the decimal one, with --decimal point or --decimal comma"
    )


def _decimal(text: str, hints: Hints, where: Callable[[int], str], notes: list[str]) -> Decimal:
    choices: list[Decimal] = [hints.decimal] if hints.decimal else ["point", "comma"]
    misfits = {each: _MISFITS[each].search(text) for each in choices}
    fitting = [each for each in choices if not misfits[each]]
    if fitting:
        return fitting[0] if len(fitting) == 1 else _settle(text, hints, where, notes)
    mark, misfit = max(((k, m) for k, m in misfits.items() if m), key=lambda each: each[1].start())
    place = where(text.count("\n", 0, misfit.start()))
    if _NUMBER.fullmatch(misfit[0]):
        raise PinballError(
            f"{place}: {misfit[0]} does not go with a decimal {mark}\n"
            "write all numbers of the column alike"
        )
    raise PinballError(f"{place} is not a number\ncorrect that row, or remove it")


def _units(
    suffixes: list[str], unit: str | None, where: Callable[[int], str]
) -> tuple[str | None, dict[str, int]]:
    """The unit of the column, and the power of ten by which each suffix differs from it."""
    units = {suffix: unit_of(suffix) for suffix, _ in Counter(suffixes).most_common()}
    for suffix in (each for each, known in units.items() if each and not known):
        raise PinballError(
            f"{where(suffixes.index(suffix))} is not a number, with or without a unit of time\n"
            "correct that row, or remove it"
        )
    named = [each for each in units.values() if each]
    if "" in units and not unit and len(set(named)) > 1:
        raise PinballError(f"{where(suffixes.index(''))} lacks a unit\nthe others have several")
    unit = unit or next(iter(named), None)
    shifts = dict.fromkeys(units, 0)
    for suffix, known in units.items():
        if known in POWERS and unit in POWERS:
            shifts[suffix] = POWERS[known] - POWERS[unit]
        elif known not in (None, unit):
            place = where(suffixes.index(suffix))
            raise PinballError(f"{place} cannot be turned into {unit}\nuse one unit in the column")
    return unit, shifts


def _split_units(text: str) -> tuple[str, list[str]]:
    """The text with only its numbers, and what followed each."""
    lines, suffixes = unicodedata.normalize("NFKC", text.replace("\ufeff", "")).split("\n"), []
    for index, line in enumerate(map(str.strip, lines)):
        lines[index] = number = line.rstrip(_UNIT_LETTERS)
        suffixes.append(sys.intern(line[len(number) :]))
    return "\n".join(lines).translate(_ALIKE), suffixes


def _shifted(number: str, power: int) -> str:
    """As text, so that the result is the very number that a file in one unit would give."""
    digits, _, exponent = number.lower().partition("e")
    return f"{digits}e{int(exponent or 0) + power}"


def _plain(cells: list[str], text: str) -> Floats | None:
    """The quick way, for numbers as programs print them, if no point can mark thousands."""
    if "," not in text and ("." not in text or _MISFITS["comma"].search(text)):
        with contextlib.suppress(ValueError):
            values = np.fromiter(map(float, cells), np.float64, len(cells))
            return values if np.isfinite(values).all() else None
    return None


def parse_column(cells: list[str], hints: Hints, describe: Callable[[int, str], str]) -> Column:
    """`describe` names the place of a cell, from its index and its text."""

    def where(index: int) -> str:
        return describe(index, cells[index].strip())

    text, unit, notes = "\n".join(cells), hints.unit, list[str]()
    if text.count("\n") >= len(cells):
        text = "\n".join(cell.replace("\n", " ") for cell in cells)
    is_unusual = bool(_UNUSUAL.search(text))
    if not is_unusual and hints.decimal != "comma" and (plain := _plain(cells, text)) is not None:
        return Column(plain, unit, notes)
    suffixes: list[str] = []
    shifts: dict[str, int] = {}
    if is_unusual:
        text, suffixes = _split_units(text)
        unit, shifts = _units(suffixes, unit, where)
    if _decimal(text, hints._replace(unit=unit), where, notes) == "comma":
        text = text.replace(".", "").replace(",", ".")
    numbers: Iterable[str] = text.replace(",", "").replace(" ", "").split("\n")
    if any(shifts.values()):
        numbers = map(_shifted, numbers, map(shifts.__getitem__, suffixes))
    values = np.fromiter(map(float, numbers), np.float64, len(cells))
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        raise PinballError(f"{where(int(index))} is too large\ncorrect that row, or remove it")
    return Column(values, unit, notes)
