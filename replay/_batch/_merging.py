"""The merge of reports whose plugin has none of its own. docs/batch.md has the rules."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

_ID_ENDINGS = {"id", "pid", "tid", "pc", "address", "addr", "position"}
_IDS = _ID_ENDINGS | {
    *("ppid", "ip", "rip", "target", "start", "offset", "line", "fd", "errno", "signal"),
    *("thread", "process", "parent", "page", "index", "rank", "cluster", "status", "exit_status"),
}
_NO_IDS = {"set_tid_address"}  # which is in every count of system calls
_LEVELS = {"max", "maximum", "min", "minimum", "peak", "mean", "average", "median", "depth"}
_ABSENT: Any = object()

_Row = dict[Any, Any]


class Weight(NamedTuple):
    share: float
    factor: float | None = None
    """For an estimate: how many times a count occurs in the whole run."""


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_known(value: object) -> bool:
    return value is not None and value is not _ABSENT


def _frozen(value: object) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({_frozen(value): value for value in values}.values())


def _descends(values: Iterable[Any]) -> bool:
    numbers = list(values)
    return all(map(_is_number, numbers)) and all(a >= b for a, b in pairwise(numbers))


def _were_ranked(columns: list[list[Any]]) -> bool:
    return all(map(_descends, columns)) and any(len(set(each)) > 1 for each in columns)


def weighted_mean(values: Sequence[float], weights: Sequence[float]) -> float:
    if len(set(values)) == 1:
        return values[0]
    weights = weights if any(weights) else [1] * len(values)
    return math.fsum(v * w for v, w in zip(values, weights, strict=True)) / math.fsum(weights)


class Merger:
    """Each list of values has one for each pinball, in the order of the weights."""

    def __init__(self, weights: Sequence[Weight], keys: Collection[str] = ()) -> None:
        self._weights, self._keys = weights, keys

    def _is_id(self, name: object) -> bool:
        word = str(name).lower()
        is_known = word in _IDS or word.rpartition("_")[2] in _ID_ENDINGS
        return name in self._keys or (is_known and word not in _NO_IDS)

    def merge(self, values: Sequence[Any], name: object = "") -> Any:
        known = list(filter(_is_known, values))
        if not known:
            return None
        if all(isinstance(each, dict) for each in known):
            return self._dictionaries(values)
        if all(isinstance(each, list) for each in known):
            return self._lists(values, name)
        if all(map(_is_number, known)) and not self._is_id(name):
            return self._numbers(values, name)
        labels = _distinct(known)
        return labels[0] if len(labels) == 1 else labels

    def _numbers(self, values: Sequence[Any], name: object) -> float:
        is_count = not any(isinstance(each, float) for each in values)
        is_count = is_count and _LEVELS.isdisjoint(str(name).lower().split("_"))
        filled = (0 if is_count and each is _ABSENT else each for each in values)
        pairs = [pair for pair in zip(filled, self._weights, strict=True) if _is_known(pair[0])]
        shares = [weight.share for _, weight in pairs]
        if is_count and self._weights[0].factor is not None:
            total = math.fsum(value * (weight.factor or 0) for value, weight in pairs)
            return round(total / (math.fsum(shares) or 1))
        return weighted_mean([value for value, _ in pairs], shares)

    @staticmethod
    def _members(values: Sequence[Any], key: object) -> list[Any]:
        """What lies in something absent is absent, and in something unavailable unavailable."""
        return [each.get(key, _ABSENT) if isinstance(each, dict) else each for each in values]

    def _dictionaries(self, values: Sequence[Any]) -> _Row:
        known = list(filter(_is_known, values))
        keys = dict.fromkeys(chain.from_iterable(known))
        merged = {key: self.merge(self._members(values, key), key) for key in keys}
        # A record, unlike a ranking, has the same keys in the same order everywhere.
        is_record = all(list(each) == list(keys) for each in known)
        is_ranking = not is_record and _were_ranked([list(each.values()) for each in known])
        if is_ranking and all(map(_is_number, merged.values())):
            return dict(sorted(merged.items(), key=lambda item: -item[1]))
        return merged

    def _lists(self, values: Sequence[Any], name: object) -> list[Any]:
        items = list(chain.from_iterable(filter(_is_known, values)))
        word = str(name)
        if all(isinstance(each, dict) for each in items):
            return self._tables(values, items)
        if any(map(self._is_id, (word, word.removesuffix("s"), word.removesuffix("es")))):
            return _distinct(items)
        if all(isinstance(each, list) for each in items) and len(set(map(len, items))) == 1:
            tables = [
                [dict(enumerate(row)) for row in each] if _is_known(each) else each
                for each in values
            ]
            return [list(row.values()) for row in self._lists(tables, "")]
        if all(each is None or _is_number(each) for each in items):
            return self._by_place(values, name)
        return _distinct(items)

    def _by_place(self, values: Sequence[Any], name: object) -> list[Any]:
        places = [dict(enumerate(each)) if _is_known(each) else each for each in values]
        longest = max(map(len, filter(_is_known, values)))
        return [self.merge(self._members(places, place), name) for place in range(longest)]

    def _key_columns(self, tables: list[list[_Row]], rows: list[_Row]) -> list[Any]:
        def is_label(value: object) -> bool:
            is_names = isinstance(value, list) and any(isinstance(each, str) for each in value)
            return is_names or isinstance(value, str | bool)

        columns = list(dict.fromkeys(chain.from_iterable(rows)))
        keys = [c for c in columns if self._is_id(c) or any(is_label(r.get(c)) for r in rows)]
        if keys or len(columns) < 2 or (columns[0] == 0 and len(columns) > 2):  # a matrix
            return keys
        firsts = [[row.get(columns[0]) for row in table] for table in tables]
        are_whole = all(type(value) is int for value in chain.from_iterable(firsts))
        return columns[:1] if are_whole and all(len(set(f)) == len(f) for f in firsts) else []

    def _tables(self, values: Sequence[Any], rows: list[_Row]) -> list[_Row]:
        tables = list(filter(_is_known, values))
        keys = self._key_columns(tables, rows)
        if not keys:
            return self._by_place(values, "")
        indexes = [_indexed(each, keys) if _is_known(each) else each for each in values]
        merged = []
        for identity in dict.fromkeys(chain.from_iterable(filter(_is_known, indexes))):
            alike = self._members(indexes, identity)
            first = next(filter(_is_known, alike))
            merged.append(
                {
                    c: first.get(c) if c in keys else self.merge(self._members(alike, c), c)
                    for c in dict.fromkeys(chain.from_iterable(filter(_is_known, alike)))
                }
            )
        for column in (each for each in rows[0] if each not in keys):
            is_ranking = _were_ranked([[row.get(column) for row in table] for table in tables])
            if is_ranking and all(_is_number(row.get(column)) for row in merged):
                return sorted(merged, key=lambda row: -row[column])
        return merged


def _indexed(table: list[_Row], keys: list[Any]) -> dict[Hashable, _Row]:
    """Of rows with the same key, the first meets the first of another table, and so on."""
    repeats: dict[Hashable, int] = {}
    index: dict[Hashable, _Row] = {}
    for row in table:
        key = _frozen([row.get(column) for column in keys])
        repeats[key] = repeats.get(key, 0) + 1
        index[key, repeats[key]] = row
    return index
