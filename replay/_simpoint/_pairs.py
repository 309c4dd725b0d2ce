"""Parses the lines `T:id:count :id:count ...` of a vector file, many at a time."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_COLON, _ZERO = b":0"
_WORD = 8
_DIGIT_MASKS = np.array([0x0F0F0F0F0F0F0F0F << 8 * (_WORD - n) & 2**64 - 1 for n in range(9)], "u8")
_PAIR = re.compile(
    r"\s*:\s*([0-9]{1,19})\s*:\s*([0-9]{1,19}(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,2})?)(?:\s+|$)"
)
_LONGEST_QUOTE = 30


class Pairs(NamedTuple):
    ids: NDArray[Any]
    values: NDArray[Any]
    sizes: NDArray[Any]
    """How many each line has."""


class MalformedError(Exception):
    def __init__(self, line: str, at: int) -> None:
        rest = line[at:].strip()
        super().__init__(rest[:_LONGEST_QUOTE] + "..." * (len(rest) > _LONGEST_QUOTE))
        self.line = line


def _last_digits(words: NDArray[Any], ends: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """The value of up to eight digits before each end: twos, then fours, then eights are joined."""
    numbers: NDArray[Any] = words.take(ends) & _DIGIT_MASKS.take(lengths, mode="clip")
    for digits, mask in (1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF):
        numbers *= np.uint64((10**digits << 8 * digits) + 1)
        numbers >>= np.uint64(8 * digits)
        numbers &= np.uint64(mask)
    return numbers


def _parse_plain(lines: list[str]) -> Pairs | None:
    """None unless they are as tools write them."""
    text = "".join([" " * _WORD, *lines, "\n"]).encode()
    characters = np.frombuffer(text, np.uint8)[_WORD:]
    is_digit, is_colon = characters - np.uint8(_ZERO) < 10, characters == _COLON
    is_known = is_digit | is_colon
    for blank in b" \t\n":
        is_known |= characters == blank
    if len(is_known) - np.count_nonzero(is_known) != len(lines):  # the T of each
        return None
    if not np.array_equal(is_colon[:-1], is_digit[1:] > is_digit[:-1]):
        return None
    edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
    ends, lengths = edges[1::2] + 1, edges[1::2] - edges[::2]
    is_id = is_colon.take(ends)
    if not is_id[::2].all() or is_id[1::2].any() or lengths.max(initial=0) > 2 * _WORD:
        return None
    words = np.ndarray(len(characters), "<u8", text, strides=(1,))  # each ends before its index
    numbers = _last_digits(words, ends, lengths)
    if len(long := np.flatnonzero(lengths > _WORD)):
        numbers[long] += _last_digits(words, ends[long] - _WORD, lengths[long] - _WORD) * 10**_WORD
    line_ends = np.cumsum([0, *map(len, lines)])
    return Pairs(numbers[::2], numbers[1::2], np.diff(np.searchsorted(ends[::2], line_ends)))


def _parse_any(lines: list[str]) -> Pairs:
    ids, values, sizes = [], [], []
    for line in lines:
        at, end, size = 1, len(line.rstrip()), 0
        while at < end:
            pair = _PAIR.match(line, at)
            if pair is None:
                raise MalformedError(line, at)
            ids.append(int(pair[1]))
            values.append(float(pair[2]))
            at, size = pair.end(), size + 1
        sizes.append(size)
    return Pairs(np.array(ids, np.uint64), np.array(values), np.array(sizes))


def parse(lines: list[str]) -> Pairs:
    """Each line starts with T and ends with a newline."""
    return _parse_plain(lines) or _parse_any(lines)


def vector_line(ids: NDArray[Any], values: NDArray[Any]) -> str:
    numbers = np.column_stack([ids, values]).ravel().tolist()
    return "T" + (":%d:%d " * len(ids) % tuple(numbers)).rstrip() + "\n"
